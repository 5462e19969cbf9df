package cumulative

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

const (
	// One sender's gaps seldom differ by this factor, and never this often in 16 points.
	unevenFactor, unevenGaps = 3, 3
	// longestEcho is the most senders whose steady values are noticed taking turns.
	longestEcho = 4
	// A gauge changes its resource at most this often with only one reading under each.
	maxHandovers = 2
)

// holdRun gives the streams of a gauge their places in the table, which bounds their number.
func (v *senderUpdate) holdRun() {
	// Holding one stream may move another, so each is looked up again.
	var prefetched [histogram.PrefetchPoints]*incarnation
	for i := range v.run.Points {
		if i%len(prefetched) == 0 {
			v.prefetch(v.run.Points[i:min(i+len(prefetched), len(v.run.Points))], &prefetched)
		}
		p := &v.run.Points[i]
		l := v.incarnations.Get(p.Stream)
		if p.Outcome == batch.NoValue && l == nil {
			p.Outcome = batch.Stale
			continue
		}
		switch {
		case v.sender.Members.Count == 0:
			l = v.holdFound(p.Stream, l)
		case l == nil || l.points == 0:
			l = v.takeOverGauge(i)
		case i == 0 && v.isTimeToList(l.seen):
			v.relativesOfSender()
			l = v.hold(p.Stream)
		default:
			l = v.holdFound(p.Stream, l)
		}
		// A gauge's start time says nothing of its sender.
		dated := v.run.Kind == batch.UpDown && isDated(p)
		if l != nil && dated && !v.follows(l, p) {
			p.Stream = incarnationKey(p.Stream, p.Start)
			l = v.hold(p.Stream)
		}
		switch {
		case l == nil:
			v.refuse(p)
		case p.Outcome == batch.NoValue:
		case v.seemsShared(l, p) || !dated && v.hasTwins():
			v.report(doubt.SharedGauge)
		}
	}
}

// takeOverGauge holds a new stream, and ends the one that it carries on under a richer or a poorer resource.
// Otherwise both would count until the former timed out. If the former does report again, it counts again.
func (v *senderUpdate) takeOverGauge(index int) *incarnation {
	p := &v.run.Points[index]
	s, stream, related := v.underFormerResource(p)
	var former *incarnation
	if related {
		v.inShard(s, func() {
			if l := s.incarnations.Get(stream); l != nil && l.mayHandOver(p.Time) {
				v.remove(s, stream, l, v.now)
				former = l
			}
		})
	}
	l := v.hold(p.Stream)
	if former == nil {
		return l
	}
	v.decided.ended = append(v.decided.ended, v.endOf(stream, index))
	if l != nil {
		l.period, l.handovers = cmp.Or(former.period, secondsBetween(former.time, p.Time)), 1
		if former.points == 1 {
			l.handovers += former.handovers
		}
	}
	return l
}

// mayHandOver reports whether a reading could be a gauge's next. Two resources that keep taking turns are both alive.
func (l *incarnation) mayHandOver(time int64) bool {
	return l.points > 0 && time > l.time && l.isAnotherExport(&observation{time: time}) && (l.points > 1 || l.handovers < maxHandovers)
}

// endOf returns a batch which says that a stream has no value from the time of a point on. It shares the point's routes.
func (v *senderUpdate) endOf(stream attr.ID, index int) *batch.Batch {
	run := batch.Run{Metric: v.run.Metric, Points: []batch.Point{{Stream: stream, Time: v.run.Points[index].Time, Outcome: batch.NoValue}}}
	for _, route := range v.run.Routes {
		run.Routes = append(run.Routes, batch.Route{Parent: route.Parent, Targets: route.Targets[index : index+1]})
	}
	return &batch.Batch{Tenant: v.batch.Tenant, TenantID: v.batch.TenantID, Runs: []batch.Run{run}}
}

// follows reports whether p is from the sender that l stands for, before or after
// a restart. If their incarnations overlap, it is from another with the same attributes.
func (v *senderUpdate) follows(l *incarnation, p *batch.Point) bool {
	switch other := v.incarnations.Get(incarnationKey(p.Stream, p.Start)); {
	case l.continuedBy(p):
	case other != nil && l.begun:
		return false
	case l.begun && l.isNearStart(p.Start) && l.isAnotherExport(&observation{time: p.Time}):
	case l.begun && p.Start < l.time:
		return p.Time <= l.start
	}
	l.start, l.begun, l.dated = p.Start, true, true
	return true
}

// seemsShared takes a gauge's next reading, and reports whether its readings look like those of several senders.
// A gauge has no totals, so its value holds a byte for each of the last eight readings.
func (v *senderUpdate) seemsShared(l *incarnation, p *batch.Point) bool {
	const odd = 0x9e3779b97f4a7c15
	reading := uint8(bits.RotateLeft64(math.Float64bits(p.Number.Value()), 20) * odd >> 56)
	changed, isFirst := reading != uint8(l.value), l.points == 0
	if p.Time == 0 || p.Time < l.time && !apart(p.Time, l.time) || p.Time == l.time && !changed && !isFirst {
		return false
	}
	l.value = l.value<<8 | uint64(reading)
	if isFirst {
		l.time, l.points = p.Time, 1
		return false
	}
	if p.Time == l.time {
		return !v.sender.Paired
	}

	before, dated := l.lastGap, l.dated
	gap := l.tick(&observation{time: p.Time, paired: v.sender.Paired})
	if l.dated = dated; v.sender.Instance != (attr.ID{}) || v.sender.Located || v.sender.Paired {
		return false
	}
	if changed && before > 0 && (gap > unevenFactor*before || before > unevenFactor*gap) {
		l.falls |= 1
	}
	return l.falls&1 != 0 && bits.OnesCount16(l.falls) >= unevenGaps || changed && l.points >= 8 && echoes(l.value)
}

// echoes reports whether eight bytes go round a short cycle, in which each differs from the one before.
func echoes(readings uint64) bool {
	for i := range longestEcho {
		if uint8(readings>>(8*i)) == uint8(readings>>(8*i+8)) {
			return false
		}
	}
	for cycle := 2; cycle <= longestEcho; cycle++ {
		if shift := 8 * cycle; readings>>shift == readings<<shift>>shift {
			return true
		}
	}
	return false
}
