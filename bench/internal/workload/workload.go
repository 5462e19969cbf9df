// Package workload makes the OTLP requests that the benchmarks send, and knows what is in them.
package workload

import (
	"fmt"
	"iter"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// Services is the number of services that pods belong to.
const Services = 5

// Step is a group of requests that are sent at one time.
type Step struct {
	// At is that time, from the start of the run.
	At time.Duration
	// Requests are encoded as OTLP protobuf.
	Requests [][]byte
	// Items counts their points, spans or log records.
	Items int
	// Increase is what they add to the true total: observations, a counter's increase or a level's change.
	Increase int64
	// Untimed marks a step that brings the receiver to its steady state, or out of it.
	Untimed bool
}

// Steps is a workload. It yields the same steps each time.
type Steps = iter.Seq[Step]

// hash derives a random number from its arguments, so that generators need no state for each stream.
func hash(seed uint64, parts ...int) uint64 {
	for _, part := range parts {
		seed = (seed ^ uint64(part)) * 0x9e3779b97f4a7c15
		seed = (seed ^ seed>>32) * 0xd6e8feb86659fd93
		seed ^= seed >> 32
	}
	return seed
}

func describePod(attributes pcommon.Map, seed uint64, pod int) {
	service, id := fmt.Sprintf("service-%d", pod%Services), hash(seed, pod)
	attributes.EnsureCapacity(12)
	attributes.PutStr("service.name", service)
	attributes.PutStr("service.namespace", "shop")
	attributes.PutStr("service.version", "1.42.0")
	attributes.PutStr("service.instance.id", fmt.Sprintf("%016x%016x", id, pod))
	attributes.PutStr("deployment.environment.name", "production")
	attributes.PutStr("k8s.cluster.name", "eu-west-1-main")
	attributes.PutStr("k8s.namespace.name", "shop")
	attributes.PutStr("k8s.pod.name", fmt.Sprintf("%s-%010x", service, id>>24))
	attributes.PutStr("k8s.node.name", fmt.Sprintf("node-%d", pod/20))
	attributes.PutStr("telemetry.sdk.name", "opentelemetry")
	attributes.PutStr("telemetry.sdk.language", "go")
	attributes.PutStr("telemetry.sdk.version", "1.47.0")
}

func describeScope(scope pcommon.InstrumentationScope) {
	scope.SetName("go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp")
	scope.SetVersion("0.72.0")
}

// describeEndpoint puts six attributes, of which route and status tell endpoints apart.
func describeEndpoint(attributes pcommon.Map, endpoint int) {
	statuses := [...]int64{200, 204, 404, 500}
	attributes.PutStr("http.request.method", "GET")
	attributes.PutStr("http.route", route(endpoint/len(statuses)))
	attributes.PutInt("http.response.status_code", statuses[endpoint%len(statuses)])
	attributes.PutStr("url.scheme", "https")
	attributes.PutStr("network.protocol.version", "1.1")
	attributes.PutStr("server.address", "shop.example.com")
}

func route(n int) string { return fmt.Sprintf("/api/v1/resource%d/{id}", n) }

// must is for encoding pdata as protobuf, which has an error result but cannot fail.
func must(request []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return request
}
