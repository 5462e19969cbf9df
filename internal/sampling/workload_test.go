package sampling

import (
	"crypto/rand"
	"encoding/binary"
	"strconv"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// workload makes an endless stream of items with 10 attributes, from resources with 12.
type workload struct {
	traceSize int
	// keyEvery gives one item in so many a key, or none if it is 0.
	keyEvery int
	// rootLag is the number of traces by which the items with a key trail the rest.
	rootLag int
	// bare leaves the attributes out.
	bare bool
	// noisy gives each item 64 bytes that do not compress.
	noisy bool

	made int
}

func (w *workload) spans(n int) ptrace.Traces {
	data := ptrace.NewTraces()
	resource := data.ResourceSpans().AppendEmpty()
	describeResource(resource.Resource())
	spans := resource.ScopeSpans().AppendEmpty().Spans()
	for range n {
		span := spans.AppendEmpty()
		id := w.next(span.Attributes())
		span.SetTraceID(id)
		span.SetSpanID(pcommon.SpanID(id[:8]))
		span.SetParentSpanID(pcommon.SpanID(id[8:]))
		span.SetName("GET /api/cart/{id}")
		span.SetStartTimestamp(1e18)
		span.SetEndTimestamp(1e18 + 1e6)
	}
	return data
}

func (w *workload) logs(n int) plog.Logs {
	data := plog.NewLogs()
	resource := data.ResourceLogs().AppendEmpty()
	describeResource(resource.Resource())
	records := resource.ScopeLogs().AppendEmpty().LogRecords()
	for range n {
		record := records.AppendEmpty()
		record.SetTraceID(w.next(record.Attributes()))
		record.Body().SetStr("the cart was updated")
	}
	return data
}

func (w *workload) next(attributes pcommon.Map) (id pcommon.TraceID) {
	trace := w.made / w.traceSize
	w.made++
	if !w.bare {
		attributes.EnsureCapacity(10)
		for _, name := range [...]string{"http.request.method", "http.route", "url.path", "url.scheme", "server.address", "client.address", "user_agent.original", "network.protocol.version", "customer.id"} {
			attributes.PutStr(name, "a usual value")
		}
	}
	if w.noisy {
		var noise [64]byte
		_, _ = rand.Read(noise[:])
		attributes.PutEmptyBytes("noise").FromRaw(noise[:])
	}
	switch {
	case w.keyEvery > 0 && w.made%w.keyEvery == 0:
		trace -= w.rootLag
		attributes.PutStr("session.id", "0f8fad5b-d9cb-469f-a165-70867"+strconv.Itoa(trace))
	case !w.bare:
		attributes.PutInt("http.response.status_code", 200)
	}
	binary.BigEndian.PutUint64(id[:8], uint64(trace))
	binary.BigEndian.PutUint64(id[8:], xxhash.Sum64(id[:8]))
	return id
}

func describeResource(resource pcommon.Resource) {
	for i := range 12 {
		resource.Attributes().PutStr("k8s.attribute."+strconv.Itoa(i), "checkout-7d9f8b6c5-x2x4k")
	}
}
