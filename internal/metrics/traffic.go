package metrics

import (
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/advisor"
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/output"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// trafficSpan is how long a stream counts as a rule's input after its last point, at least.
const trafficSpan = 5 * time.Minute

// traffic counts each rule's streams in and series out.
type traffic struct {
	// out is as of the last flush, by rule index.
	out atomic.Pointer[[]inspect.Cost]

	mu sync.Mutex
	// in has the streams of this span. Outside a dry run it leaves out those that the tracker counts for a rule.
	in []advisor.Streams
	// earlier has those of the span before.
	earlier []inspect.Cost
	since   time.Time
}

func newTraffic(rules int) *traffic {
	return &traffic{in: make([]advisor.Streams, rules), earlier: make([]inspect.Cost, rules), since: time.Now()}
}

// noteStreams counts the streams of a batch of metrics.
func (e *Engine) noteStreams(b *batch.Batch) {
	var (
		locked bool
		// Each rule takes at most 16 KiB, which is not worth a place in the budget.
		bytes int64
	)
	for i := range b.Runs {
		run := &b.Runs[i]
		for _, selector := range run.Selectors {
			if run.HasStreams() && selector.Index == run.RuleIndex() && !e.isDryRun() {
				continue
			}
			if !locked {
				e.traffic.mu.Lock()
				locked = true
			}
			for j := range run.Points {
				p, series := &run.Points[j], 1
				if run.Kind == batch.Histogram && p.Outcome != batch.NoValue {
					series = inspect.HistogramSeries(p.Histogram.ExplicitBuckets())
				}
				e.traffic.in[selector.Index].Add(p.Stream.Hi^p.Stream.Lo, series, &bytes)
			}
		}
	}
	if locked {
		e.traffic.mu.Unlock()
	}
}

// noteOutput follows each flush.
func (e *Engine) noteOutput() {
	t, out := e.traffic, make([]inspect.Cost, len(e.rules.Selectors))
	e.flushing.Lock()
	for row := range e.rows {
		if row.Ranking != nil {
			// Each listed value has two gauges, and the ranking two more.
			_, k := row.Ranking.Ranked()
			gauges := int64(2*min(k, row.Ranking.Sketch(row).Tracked()) + 2)
			row.Cost = inspect.Cost{Streams: gauges, BackendSeries: gauges}
		}
		out[row.RuleIndex] = out[row.RuleIndex].Plus(row.Cost)
	}
	e.flushing.Unlock()
	t.out.Store(&out)

	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.since) >= trafficSpan {
		for i := range t.in {
			t.earlier[i], t.in[i] = t.in[i].Cost(), advisor.Streams{}
		}
		t.since = time.Now()
	}
}

// trafficOf returns a rule's input and output. Only a dry run knows the backend series of all its input.
func (e *Engine) trafficOf(index int) (in, out inspect.Cost) {
	t := e.traffic
	t.mu.Lock()
	if in = t.in[index].Cost(); t.earlier[index].Streams > in.Streams {
		in = t.earlier[index]
	}
	t.mu.Unlock()
	if !e.isDryRun() {
		in.Streams += int64(e.streams.LenOf(index))
	}
	if all := t.out.Load(); all != nil {
		out = (*all)[index]
	}
	return in, out
}

func (e *Engine) isDryRun() bool { return bool(e.settings.Config.DryRun) }

// newBuilder returns the builder of a flush, whose output a dry run discards.
func (e *Engine) newBuilder(to output.Destination) *output.Builder {
	if e.isDryRun() {
		discard := func(tenant.ID, pmetric.Metrics) {}
		to = output.Destination{Send: discard, SendLater: discard}
	}
	return output.NewBuilder(e.instance, to)
}

// describeDryRun returns what the rules would take away and add, or nil if they really do.
func (e *Engine) describeDryRun() *inspect.DryRun {
	if !e.isDryRun() {
		return nil
	}
	d := &inspect.DryRun{Ready: e.traffic.out.Load() != nil}
	for index := range e.rules.Selectors {
		var effect inspect.Effect
		in, out := e.trafficOf(index)
		if effect.Adds = out; index < len(e.rules.Merges) && e.rules.Merges[index].Consumes() {
			effect.Removes = in
		}
		d.Rules, d.Removes, d.Adds = append(d.Rules, effect), d.Removes.Plus(effect.Removes), d.Adds.Plus(effect.Adds)
	}
	d.Saves = d.Removes.Minus(d.Adds)
	return d
}
