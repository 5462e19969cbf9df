package flood

import (
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
)

const (
	deltaMetric = "deltas"
	probeMetric = "probe"
)

// sink is a backend that keeps only the totals that a run checks.
type sink struct {
	refusesFlood atomic.Bool
	deltas       atomic.Uint64

	mu sync.Mutex
	// probes has the total of each tenant and route.
	probes map[[2]string]int64
}

func (s *sink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	tenant := r.Header.Get(backend.TenantHeader)
	body, err := io.ReadAll(r.Body)
	if err != nil || tenant == floodTenant && s.refusesFlood.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	if r.URL.Path != "/v1/metrics" {
		return
	}
	md, err := (&pmetric.ProtoUnmarshaler{}).UnmarshalMetrics(body)
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	for _, rm := range md.ResourceMetrics().All() {
		for _, sm := range rm.ScopeMetrics().All() {
			for _, m := range sm.Metrics().All() {
				s.add(tenant, m)
			}
		}
	}
}

func (s *sink) add(tenant string, m pmetric.Metric) {
	switch m.Name() {
	case deltaMetric:
		for _, dp := range m.ExponentialHistogram().DataPoints().All() {
			s.deltas.Add(dp.Count())
		}
	case probeMetric:
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, dp := range m.Sum().DataPoints().All() {
			if route, ok := dp.Attributes().Get("http.route"); ok {
				s.probes[[2]string{tenant, route.Str()}] += dp.IntValue()
			}
		}
	}
}

func (s *sink) probeOf(tenant, route string) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.probes[[2]string{tenant, route}]
}
