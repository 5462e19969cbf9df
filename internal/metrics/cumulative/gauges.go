package cumulative

import (
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// holdRun gives the sources of a level their places in the table, which bounds their number.
func (v *senderUpdate) holdRun() {
	for i := range v.run.Points {
		p := &v.run.Points[i]
		if p.Outcome == batch.NoValue && v.incarnations.Get(p.Stream) == nil {
			p.Outcome = batch.Stale
			continue
		}
		l := v.hold(p.Stream)
		// A gauge's start time says nothing of its sender.
		if l != nil && v.run.Kind == batch.UpDown && startIsKnown(p) && !v.follows(l, p) {
			p.Stream = incarnationKey(p.Stream, p.Start)
			l = v.hold(p.Stream)
		}
		if l == nil {
			v.refuse(p)
		}
	}
}

// follows reports whether p is from the sender that l stands for, before or after
// a restart. If their lives overlap, it is from another with the same attributes.
func (v *senderUpdate) follows(l *incarnation, p *batch.Point) bool {
	switch {
	case l.continuedBy(p):
	case v.incarnations.Get(incarnationKey(p.Stream, p.Start)) != nil:
		return false
	case l.begun && p.Start < l.time:
		return p.Time <= l.start
	}
	v.preserve(p.Stream, l)
	l.start, l.time, l.begun, l.known = p.Start, p.Time, true, true
	return true
}

// hold returns the entry of a stream that has no totals to remember, or nil at the limit.
func (v *senderUpdate) hold(stream attr.ID) *incarnation {
	l := v.incarnations.Get(stream)
	if l == nil {
		l = v.add(stream)
	}
	if l != nil {
		v.see(l)
	}
	return l
}
