package merge

import (
	"cmp"

	"github.com/otelsketch/otelsketch/internal/metrics/aggregate"
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/gauge"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
)

// series is one output series.
type series struct {
	windows [2]window
	aggregate.Key
	family *family
	// contest is set under keep_top.
	contest *contest
	// winner is the ranked key of a series that keep_top made for one value.
	winner string
	// ownQuantile caches hasOwnQuantile.
	ownQuantile bool
	// diverted says that all the reports of a gauge go to overflow, for lack of memory. It is guarded by the table's lock.
	diverted bool
	history
}

// Compare implements aggregate.Entry.
func (s *series) Compare(other *series) int {
	a, b := s.family, other.family
	if order := cmp.Compare(a.tenant, b.tenant); order != 0 {
		return order
	}
	if order := s.Labels.Compare(&other.Labels); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.main.Unit, b.main.Unit), cmp.Compare(a.kind, b.kind))
}

// ResetWindow implements aggregate.Entry.
func (s *series) ResetWindow(window int) (grown int) {
	win := &s.windows[window]
	grown -= win.bytes()
	win.reset()
	return grown + win.bytes()
}

// history is what a series carries from window to window. Only the flush goroutine uses it.
type history struct {
	// firstStart is the start of the first window in which it had a point, or 0 before that.
	firstStart int64
	// start is the start time of its next histogram or counter point.
	start int64
	// active is the end of the last window in which it had any input.
	active int64
	// gaugeOpen and derivedOpen say that those series have had a value and not yet ended.
	gaugeOpen, derivedOpen bool
	// mainSent and summarySent say that those cumulative series have gone out under their present start time.
	mainSent, summarySent bool
	// paused says that the last flush left it out, since its value was not among the top k.
	paused bool
	// unsent says that its totals have grown while its tenant was held back.
	unsent bool
	// emptied says that a gauge's streams have moved to overflow.
	emptied bool
	// hadNegative says that a summary has observed a value under zero.
	hadNegative bool
	// lastExemplar is the time of the latest exemplar that has gone out.
	lastExemplar int64

	// total is a counter's. Of a gauge, it only notes whether any stream was a float.
	total batch.Number
	// count and sum are a summary's.
	count       uint64
	sum         float64
	exponential *histogram.ExponentialTotal
	explicit    *histogram.ExplicitTotal
	form        *form
	combiner    *gauge.Combiner
	// carried is a gauge's reading of the windows in which its tenant was held back.
	carried *gauge.Reading
	// lastGauge is kept for the live view.
	lastGauge float64
}

// window is what one series got in one window.
type window struct {
	// used says that a point came, even if it added nothing.
	used bool
	// hadCandidates says that values of this `other` series competed for the top k.
	hadCandidates bool
	// diverted says that a gauge's streams have moved to overflow in this window.
	diverted  bool
	histogram histogram.Window
	// shape is set under the output `histogram`.
	shape     *histogram.Shape
	exemplars exemplars
	number    batch.Number
	gauges    *gauge.Window
}

func (win *window) hadInput() bool { return win.used || win.hadCandidates }

// add returns the change in bytes.
func (win *window) add(run *batch.Run, p *batch.Point, now int64) (grown int) {
	win.used = true
	if run.Merge.Outputs.AsSource && run.Kind == batch.Histogram {
		if win.shape == nil {
			grown = shapeBytes
		}
		if run.Raw {
			win.ownShape().Exponential = true
		} else {
			win.ownShape().Note(p.Histogram, run.Factor)
		}
	}
	switch {
	case p.Outcome == batch.Baseline:
		win.number.IsFloat = win.number.IsFloat || run.Kind != batch.Histogram && p.Number.Times(run.Factor).IsFloat
	case run.Kind == batch.Histogram && run.Raw:
		grown += win.histogram.AddValue(p.Number.Float*run.Factor, p.Weight, &run.Merge.Sketch)
	case run.Kind == batch.Histogram:
		grown += win.histogram.Add(p.Histogram, run.Factor, &run.Merge.Sketch)
	case run.Kind.IsGauge():
		grown += win.addGauge(p, run.Factor, now)
	default:
		win.number.Add(p.Number.Times(run.Factor))
	}
	return grown
}

// hasRoom reports whether the figures of a point fit in the memory that win has.
func (win *window) hasRoom(run *batch.Run, p *batch.Point) bool {
	switch {
	case p.Outcome == batch.Baseline:
		return true
	case run.Kind == batch.Histogram && run.Raw:
		return win.histogram.HasRoomForValue(p.Number.Float*run.Factor, p.Weight, &run.Merge.Sketch)
	case run.Kind == batch.Histogram:
		return win.histogram.HasRoom(p.Histogram, run.Factor, &run.Merge.Sketch)
	}
	return !run.Kind.IsGauge() || win.gauges.HasRoom(gauge.StreamID{p.Stream.Hi, p.Stream.Lo})
}

func (win *window) ownShape() *histogram.Shape {
	if win.shape == nil {
		win.shape = &histogram.Shape{}
	}
	return win.shape
}

func (win *window) addGauge(p *batch.Point, factor float64, now int64) (grown int) {
	if win.gauges == nil {
		win.gauges = &gauge.Window{}
		grown = win.gauges.Bytes()
	}
	value := p.Number.Times(factor)
	win.number.IsFloat = win.number.IsFloat || value.IsFloat
	return grown + win.gauges.Add(gauge.Report{
		Stream: gauge.StreamID{p.Stream.Hi, p.Stream.Lo}, Time: p.Time, Arrival: now, Value: value.Value(), Hole: p.Outcome == batch.NoValue,
	})
}

// merge adds another window, and returns the change in bytes.
func (win *window) merge(other *window, o *histogram.Options, exemplarRoom int) (grown int) {
	grown -= win.bytes()
	win.used = true
	if other.gauges != nil {
		win.gauges = cmp.Or(win.gauges, &gauge.Window{})
		win.gauges.Merge(other.gauges)
	}
	win.number.Add(other.number)
	win.histogram.Merge(&other.histogram, o)
	if other.shape != nil {
		win.ownShape().Merge(other.shape)
	}
	win.exemplars.merge(&other.exemplars, exemplarRoom)
	return grown + win.bytes()
}

func (win *window) reset() {
	if !win.used {
		*win = window{}
		return
	}
	win.used, win.hadCandidates, win.diverted, win.number, win.exemplars.kept = false, false, false, batch.Number{}, win.exemplars.kept[:0]
	win.histogram.Reset()
	if win.shape != nil {
		*win.shape = histogram.Shape{}
	}
	if win.gauges != nil {
		win.gauges.Reset()
	}
}
