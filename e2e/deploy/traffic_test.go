package deploy

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
	"github.com/otelsketch/otelsketch/internal/testkit/exact"
)

const (
	duration = "http.server.request.duration"
	// marker is a gauge that no rule takes, so it shows at once that its request has reached its owner.
	marker = "export.number"

	perExport = 500
	// period is on the senders' clock, which runs ahead so that the test need not wait.
	period = 10 * time.Second
)

// stream is one pod's histogram. Export n adds observations in (2^n, 2^(n+1)], so that one
// export's loss cannot hide another's double count. Each pod has a route, and so a series, of its own.
type stream struct {
	tenant, service, pod string
	delta                bool
}

// metricFleet sends through a cluster's balancers.
type metricFleet struct {
	*cluster
	streams   []stream
	addresses map[string]string
	began     time.Time
	exports   int
}

func newMetricFleet(c *cluster) *metricFleet {
	f := &metricFleet{cluster: c, addresses: map[string]string{}, began: time.Now()}
	for _, tenant := range []string{"", "blue", "green"} {
		f.addresses[tenant] = c.balancer(tenant)
		for n := range 16 {
			service := fmt.Sprint("service-", n)
			if n == 0 {
				service = ""
			}
			f.streams = append(f.streams, stream{tenant, service, "a", false}, stream{tenant, service, "b", false}, stream{tenant, service, "c", true})
		}
	}
	return f
}

func (f *metricFleet) request(s stream) pmetric.Metrics {
	at := func(export int) pcommon.Timestamp {
		return pcommon.NewTimestampFromTime(f.began.Add(time.Duration(export) * period))
	}
	request := pmetric.NewMetrics()
	resource := request.ResourceMetrics().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.instance.id", s.service+s.pod)
	if s.service != "" {
		resource.Resource().Attributes().PutStr("service.name", s.service)
	}
	metrics := resource.ScopeMetrics().AppendEmpty().Metrics()

	gauge := metrics.AppendEmpty()
	gauge.SetName(marker)
	gauge.SetEmptyGauge().DataPoints().AppendEmpty().SetIntValue(int64(f.exports))

	metric := metrics.AppendEmpty()
	metric.SetName(duration)
	metric.SetUnit("s")
	histogram, first := metric.SetEmptyExponentialHistogram(), 0
	histogram.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	if s.delta {
		histogram.SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
		first = f.exports
	}
	point, buckets := histogram.DataPoints().AppendEmpty(), f.exports-first+1
	point.Attributes().PutStr("http.route", s.pod)
	point.Attributes().PutStr("customer.id", s.pod)
	point.SetStartTimestamp(at(first))
	point.SetTimestamp(at(f.exports + 1))
	point.SetCount(uint64(buckets * perExport))
	point.Positive().SetOffset(int32(first))
	point.Positive().BucketCounts().FromRaw(slices.Repeat([]uint64{perExport}, buckets))
	return request
}

// export has each pod send once, with a pause after each.
func (f *metricFleet) export(pause time.Duration) (err error) {
	for _, s := range f.streams {
		err = errors.Join(err, post(f.addresses[s.tenant], f.request(s)))
		time.Sleep(pause)
	}
	f.exports++
	return err
}

func post(address string, request pmetric.Metrics) error {
	body, err := new(pmetric.ProtoMarshaler).MarshalMetrics(request)
	if err != nil {
		return err
	}
	response, err := http.Post("http://"+address+"/v1/metrics", "application/x-protobuf", bytes.NewReader(body))
	if err != nil {
		return err
	}
	if response.Body.Close(); response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

// arrive waits until each request so far has reached its owner, once.
func (f *metricFleet) arrive() {
	f.t.Helper()
	harness.Await(f.t, "requests at their owners", f.exports*len(f.streams), func() int { return len(f.out.Points().Named(marker)) })
}

func (f *metricFleet) exportTimes(n int) {
	f.t.Helper()
	for range n {
		require.NoError(f.t, f.export(0))
		f.arrive()
	}
}

// outcome returns how many observations of each export the backend has, and how many series they are in.
func (f *metricFleet) outcome(s stream) (counts []uint64, writers int) {
	points := f.out.Points().Named(duration).Where("service.name", s.service).Where("http.route", s.pod).
		Filter(func(p backend.Point) bool { return p.Tenant == s.tenant })
	counts = make([]uint64, f.exports)
	for bucket, count := range points.Buckets() {
		counts[int(math.Log2(math.Sqrt(bucket.Lower*bucket.Upper)))] += count
	}
	return counts, len(points.Series())
}

// shoppers are the sessions of one tenant. Only the root span of each trace has the key, and it is sent last.
type shoppers struct {
	*fleet.Shop
	t      *testing.T
	visits fleet.Visits
	failed map[string]bool
}

const (
	sessions      = 60
	shopperTenant = "blue"
)

func newShoppers(c *cluster) *shoppers {
	shop, err := fleet.OpenShop(c.t.Context(), fleet.ShopConfig{Addresses: []string{c.balancer(shopperTenant)}})
	require.NoError(c.t, err)
	c.t.Cleanup(func() { _ = shop.Close(c.t.Context()) })
	return &shoppers{Shop: shop, t: c.t, visits: fleet.Visits{}, failed: map[string]bool{}}
}

// visit makes a trace in a session. The backends send their part at once.
func (s *shoppers) visit(n int, failure fleet.Failure) error {
	session := fmt.Sprint("session-", n%sessions)
	traceID, err := s.VisitWith(s.t.Context(), session, failure)
	s.visits[traceID], s.failed[session] = session, s.failed[session] || failure != fleet.Failure{}
	return errors.Join(err, s.FlushBackends(s.t.Context()))
}

// browse goes through the sessions, sending keys now and then, until stop is closed. It then sends the last keys.
func (s *shoppers) browse(stop <-chan struct{}) (err error) {
	for n := 0; err == nil; n++ {
		select {
		case <-stop:
			return s.Flush(s.t.Context())
		case <-time.After(20 * time.Millisecond):
		}
		if err = s.visit(n, fleet.Failure{}); err == nil && n%5 == 0 {
			err = s.Flush(s.t.Context())
		}
	}
	return err
}

// expected returns the sessions that the shipped config keeps, and the number of their spans and records.
func (s *shoppers) expected() (kept []string, items int) {
	for _, session := range s.visits {
		if s.failed[session] || exact.Kept(session, 10) {
			kept, items = append(kept, session), items+fleet.SpansPerVisit+fleet.LogsPerVisit
		}
	}
	slices.Sort(kept)
	return slices.Compact(kept), items
}

func (s *shoppers) arrive(out *backend.Backend) {
	s.t.Helper()
	_, items := s.expected()
	harness.Await(s.t, "spans and records", items, func() int { return len(out.Items()) })
}

func (s *shoppers) requireWhole(out *backend.Backend) {
	s.t.Helper()
	want, _ := s.expected()
	outcome := s.visits.Outcome(out.Items())
	require.NotEmpty(s.t, want)
	require.ElementsMatch(s.t, want, outcome.Kept, "kept")
	require.ElementsMatch(s.t, want, outcome.Whole, "whole")
	for _, item := range out.Items() {
		require.Equal(s.t, shopperTenant, item.Tenant)
		require.NotContains(s.t, item.Attributes, "otelsketch.route")
	}
}
