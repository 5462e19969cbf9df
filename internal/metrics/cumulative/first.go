package cumulative

import (
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

const (
	// A life that began this shortly before its first point has had no time to be counted
	// elsewhere. A shorter TTL takes its place, or the life could be one that we have forgotten.
	youth = int64(5 * time.Minute)
	// Points of one source that are this far apart belong to different exports,
	// even if no stream has been seen in both.
	exportGap = int64(5 * time.Second)
	// After this many exports we have seen every stream that a source had.
	watchedExports = 3
	// New streams are real if they add up to no more than this allowance, plus
	// this multiple of the metric's largest increase.
	newcomerAllowance = 100
	newcomerMultiple  = 10
)

// watch counts the exports of a source.
type watch struct {
	// time is when the current export began.
	time    int64
	exports uint32
	seen    seconds
}

// pace is how fast one metric of one source grows.
type pace struct {
	export uint32
	seen   seconds
	// increase and newcomers are those of the current export, which may come in several requests.
	increase, newcomers float64
	largest             float64
}

func (v *senderUpdate) watchSource(sender *batch.Sender) {
	if sender.Time == 0 {
		return
	}
	w := note(v.Tracker, &v.watches, sender.ID)
	if w == nil {
		return
	}
	if apart(sender.Time, w.time) || v.now.setRight(w.time, sender.Time) || sender.Time-w.time >= exportGap {
		w.next(sender.Time)
	}
	w.seen, v.watch = v.now, w
}

func (w *watch) next(time int64) { w.time, w.exports = time, w.exports+1 }

// moved notes that a stream has gone from one time to another. If the first was
// in the current export, the second is in the next.
func (w *watch) moved(from, to int64) {
	if w != nil && from >= w.time && to > from {
		w.next(to)
	}
}

// note returns the watch or pace under key, making it unless there are twice as many as streams may be.
func note[T watch | pace](t *Tracker, notes *attr.Table[T], key attr.ID) *T {
	n := notes.Get(key)
	if n == nil && t.notes.Load() < 2*int64(t.settings.MaxStreams) {
		t.notes.Add(1)
		n = new(T)
		notes.Put(key, n)
	}
	return n
}

// judgeFirst decides whether the first point of a life counts in full. The
// alternative is a lifetime's total, of which we cannot know what was counted before.
func (v *senderUpdate) judgeFirst(p *batch.Point, restart bool) {
	known := startIsKnown(p)
	switch {
	case v.settings.FirstPoint == AlwaysBaseline:
		p.Outcome = batch.Baseline
	case v.settings.FirstPoint == AlwaysCount:
	case v.wasForgotten(tombstone(p.Stream, p.Start, known)):
		p.Outcome = batch.Baseline
	case restart:
	case known && p.Start > v.since && p.Time > p.Start && p.Time-p.Start <= min(youth, int64(v.settings.TTL)):
	default:
		p.Outcome = batch.Baseline
		v.newcomers = append(v.newcomers, p)
	}
}

// judgeNewcomers lets the run's undecided first points count, if they are too
// small to be the lifetime totals of a source that we have been watching.
func (v *senderUpdate) judgeNewcomers(metric attr.ID, increase float64) {
	if v.watch == nil {
		return
	}
	m := note(v.Tracker, &v.paces, metric)
	if m == nil {
		return
	}
	if m.export != v.watch.exports {
		m.export, m.increase, m.newcomers = v.watch.exports, 0, 0
	}
	m.seen = v.now
	m.grow(increase)

	var total float64
	for _, p := range v.newcomers {
		total += v.run.Amount(p)
	}
	m.newcomers += total
	if v.watch.exports > watchedExports && m.newcomers <= newcomerAllowance+newcomerMultiple*m.largest {
		for _, p := range v.newcomers {
			p.Outcome = batch.Counted
		}
		m.grow(total)
	}
}

func (m *pace) grow(amount float64) {
	m.increase += amount
	m.largest = max(m.largest, m.increase)
}
