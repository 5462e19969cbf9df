package promql

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/processor"

	"github.com/otelsketch/otelsketch/internal/testkit"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor"
)

const (
	interval = time.Minute
	// The pods export once an interval each, in turn, and are replaced one after another at each deploy.
	pods              = 4
	deployEvery       = 3 * time.Hour
	restartAfter      = 13*time.Hour + 20*time.Minute + 20*time.Second
	routes, customers = 3, 100
	requestsPerExport = 200
	failureRate       = 0.0003

	rules = `
merge:
  - metrics: [requests, latency]
    group_by: [service.name, route, status, customer]
    keep_top: {attribute: customer, k: 20}
    outputs: [exponential_histogram]
`
)

// failure is one failed request, at the time when its pod reported it.
type failure struct {
	at    time.Time
	route int
}

// export is the number of requests and of failures that a pod reported at one time.
type export struct {
	at               time.Time
	requests, errors int
}

// day is what happened in a simulated day, and what a backend is sent with and without the processor.
type day struct {
	restarted, end time.Time
	withStorage    bool
	exports        []export
	failures       []failure
	// raw has only the series of failures.
	raw, merged []delivery
}

type stream struct{ route, customer, status int }

// pod is a cumulative SDK with a counter and a histogram.
type pod struct {
	name  string
	start time.Time
	// streams is in order of appearance.
	streams []stream
	counts  map[stream]int
	// sampled holds the time of the last request of each stream that had one since the last export.
	sampled map[stream]time.Time
}

func newPod(number int) *pod {
	return &pod{name: fmt.Sprint("shop-", number), start: time.Now(), counts: map[stream]int{}, sampled: map[stream]time.Time{}}
}

func (p *pod) record(s stream, at time.Time) {
	if p.counts[s]++; p.counts[s] == 1 {
		p.streams = append(p.streams, s)
	}
	p.sampled[s] = at
}

func (p *pod) export(leastStatus int) pmetric.Metrics {
	md := pmetric.NewMetrics()
	resource := md.ResourceMetrics().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "shop")
	resource.Resource().Attributes().PutStr("service.instance.id", p.name)
	metrics := resource.ScopeMetrics().AppendEmpty().Metrics()
	requests, latency := metrics.AppendEmpty(), metrics.AppendEmpty()
	requests.SetName("requests")
	requests.SetEmptySum().SetIsMonotonic(true)
	requests.Sum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	latency.SetName("latency")
	latency.SetEmptyExponentialHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)

	for _, s := range p.streams {
		if s.status < leastStatus {
			continue
		}
		count := p.counts[s]
		number, histogram := requests.Sum().DataPoints().AppendEmpty(), latency.ExponentialHistogram().DataPoints().AppendEmpty()
		p.stamp(number, s)
		number.SetIntValue(int64(count))
		p.stamp(histogram, s)
		histogram.SetCount(uint64(count))
		histogram.SetSum(1.05 * float64(count))
		histogram.SetScale(3)
		histogram.Positive().BucketCounts().Append(uint64(count))
		if at, ok := p.sampled[s]; ok {
			exemplar, traceID := histogram.Exemplars().AppendEmpty(), pcommon.TraceID{}
			binary.BigEndian.PutUint64(traceID[:], uint64(at.UnixNano()))
			exemplar.SetTraceID(traceID)
			exemplar.SetSpanID(pcommon.SpanID(traceID[:8]))
			exemplar.SetTimestamp(pcommon.NewTimestampFromTime(at))
			exemplar.SetDoubleValue(1.01 + float64(at.UnixNano()%7)/100)
		}
	}
	return md
}

type dataPoint interface {
	Attributes() pcommon.Map
	SetStartTimestamp(pcommon.Timestamp)
	SetTimestamp(pcommon.Timestamp)
}

func (p *pod) stamp(dp dataPoint, s stream) {
	dp.Attributes().EnsureCapacity(3)
	dp.Attributes().PutInt("route", int64(s.route))
	dp.Attributes().PutInt("customer", int64(s.customer))
	dp.Attributes().PutInt("status", int64(s.status))
	dp.SetStartTimestamp(pcommon.NewTimestampFromTime(p.start))
	dp.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
}

// simulate runs a fleet through the processor for some time, on a simulated clock.
func simulate(t *testing.T, seed uint64, length time.Duration, withStorage bool) *day {
	d := &day{withStorage: withStorage}
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(seed, 0))
		customer := rand.NewZipf(random, 1.1, 1, customers-1)
		rig, collector := d.startCollector(t, nil)
		began := time.Now()
		time.Sleep(3 * time.Second)
		var fleet [pods]*pod
		for turn := 0; time.Since(began) < length; turn++ {
			if d.restarted.IsZero() && time.Since(began) > restartAfter {
				require.NoError(t, rig.Stop())
				d.merged = append(d.merged, delivery{time.Now(), pmetric.NewMetrics()})
				time.Sleep(time.Second)
				rig, collector = d.startCollector(t, rig.Storage.Values())
				d.restarted = time.Now()
			}
			if p := fleet[turn%pods]; p != nil {
				d.serve(p, random, customer)
				d.raw = append(d.raw, delivery{time.Now(), p.export(500)})
				require.NoError(t, collector.ConsumeMetrics(t.Context(), p.export(0)))
				clear(p.sampled)
			}
			if p := fleet[turn%pods]; p == nil || time.Since(p.start) >= deployEvery {
				fleet[turn%pods] = newPod(turn)
			}
			time.Sleep(interval / pods)
		}
		time.Sleep(2 * interval)
		require.NoError(t, rig.Stop())
		d.end = time.Now().Add(interval)
	})
	return d
}

// serve gives a pod the requests of the last interval.
func (d *day) serve(p *pod, random *rand.Rand, customer *rand.Zipf) {
	reported := export{at: time.Now(), requests: requestsPerExport}
	for i := range requestsPerExport {
		s := stream{route: random.IntN(routes), customer: int(customer.Uint64()), status: 200}
		if random.Float64() < failureRate {
			s.status = 500
			d.failures = append(d.failures, failure{time.Now(), s.route})
			reported.errors++
		}
		p.record(s, time.Now().Add(interval*time.Duration(i-requestsPerExport)/(requestsPerExport+1)))
	}
	d.exports = append(d.exports, reported)
}

func (d *day) startCollector(t *testing.T, stored map[string][]byte) (*testkit.Rig, processor.Metrics) {
	rig, config := testkit.NewRig(t), rules
	if d.withStorage {
		rig.Storage, config = testkit.NewStorage(stored), rules+"storage: "+testkit.StorageID
	}
	rig.Sink.Answer(func(request testkit.Request) error {
		d.merged = append(d.merged, delivery{time.Now(), request.Metrics})
		return nil
	})
	return rig, rig.Processor(sketchprocessor.NewFactory(), config)
}
