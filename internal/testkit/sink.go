package testkit

import (
	"context"
	"strings"
	"sync"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// TenantKey is the default metadata key of tenants.
const TenantKey = "x-scope-orgid"

// AsTenant returns the context of a request from a tenant.
func AsTenant(ctx context.Context, tenant string) context.Context {
	return client.NewContext(ctx, client.Info{Metadata: client.NewMetadata(map[string][]string{TenantKey: {tenant}})})
}

// TenantOf undoes AsTenant.
func TenantOf(ctx context.Context) string {
	return strings.Join(client.FromContext(ctx).Metadata.Get(TenantKey), ",")
}

// Request is what a Sink accepted in one call.
type Request struct {
	Tenant  string
	Metrics pmetric.Metrics
}

// Sink is a next consumer. Like a batching exporter, it empties what it is
// given, even when it then fails. The zero value accepts everything.
type Sink struct {
	mu       sync.Mutex
	requests []Request
	answer   func(Request) error
}

// Capabilities implements consumer.Metrics.
func (*Sink) Capabilities() consumer.Capabilities { return consumer.Capabilities{MutatesData: true} }

// ConsumeMetrics implements consumer.Metrics.
func (s *Sink) ConsumeMetrics(ctx context.Context, md pmetric.Metrics) error {
	request := Request{Tenant: TenantOf(ctx), Metrics: pmetric.NewMetrics()}
	md.ResourceMetrics().MoveAndAppendTo(request.Metrics.ResourceMetrics())

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.answer != nil {
		if err := s.answer(request); err != nil {
			return err
		}
	}
	s.requests = append(s.requests, request)
	return nil
}

// Answer has the sink refuse each request for which answer returns an error.
func (s *Sink) Answer(answer func(Request) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
}

// Fail has the sink refuse everything with err, or accept everything if it is nil.
func (s *Sink) Fail(err error) { s.Answer(func(Request) error { return err }) }

// Take returns the requests accepted since the last call.
func (s *Sink) Take() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}
