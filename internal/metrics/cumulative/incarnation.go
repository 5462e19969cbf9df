package cumulative

import (
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// incarnation is a stream from one start to the next. A stream's latest is kept
// under the stream's ID, and its others under incarnationKey.
type incarnation struct {
	track
	totals
	entry
	// owner is one more than the index of its rule, or 0 while that is not known.
	owner uint16
	epoch uint8
	// begun is false while the entry only holds a place.
	begun bool
	// other says that it is kept under its incarnationKey, and ended that a restart has followed it.
	other, ended bool
	// mayBeJob says that it is of a new process, which may have exported only as it ended.
	mayBeJob bool
	// handovers counts the changes of resource in a row that have led to a gauge's stream.
	handovers uint8
}

func incarnationKey(stream attr.ID, start int64) attr.ID { return stream.Bind(uint64(start), 0) }

// key returns the key under which l is kept.
func (l *incarnation) key(stream attr.ID) attr.ID {
	if l.other {
		return incarnationKey(stream, l.start)
	}
	return stream
}

func isDated(p *batch.Point) bool { return p.Start != 0 && p.Start != p.Time }

// continuedBy reports whether p is of the incarnation l, which may be nil.
func (l *incarnation) continuedBy(p *batch.Point) bool {
	return l != nil && l.begun && l.start == p.Start
}

// place finds or begins the incarnation of a point that does not simply continue its stream's latest.
func (v *senderUpdate) place(index int) {
	p := &v.run.Points[index]
	key, near := v.nearest(p.Stream, p.Start)
	if !near.continuedBy(p) && v.sender.Members.Count > 0 {
		// It may give up the lock for a moment.
		v.adopt(p, near)
		key, near = v.nearest(p.Stream, p.Start)
	}
	if p.Outcome == batch.Stale {
		return
	}
	latest := v.incarnations.Get(p.Stream)
	if near != nil && near != latest && latest != nil && latest.begun && p.Time > latest.start && (p.Time > near.time || !latest.hasTakenOver()) {
		v.noteTwins()
	}

	switch dated := isDated(p); {
	case near.continuedBy(p):
		v.advance(key, near, index)
	case near != nil && dated && v.takeJitter(key, near, index):
	case latest == nil || !latest.begun:
		v.begin(v.hold(p.Stream), index, false)
	case dated && (latest.dated || p.Start >= latest.time):
		v.changeStart(latest, index)
	case p.Time <= latest.time && !apart(p.Time, latest.time) && (dated || latest.dated):
		p.Outcome = batch.Stale
	default:
		// Without a start time to tell incarnations apart, the totals must.
		v.carryOn(latest, index, latest.dated)
	}
}

// carryOn takes a point with another start time as the next of its stream's latest
// incarnation. If retire is set, a late point with the old start time will not count.
func (v *senderUpdate) carryOn(l *incarnation, index int, retire bool) {
	p, start, dated := &v.run.Points[index], l.start, l.dated
	if v.advance(p.Stream, l, index); p.Outcome == batch.Stale {
		return
	}
	if l.start = p.Start; retire {
		v.forget(tombstone(p.Stream, start, dated), v.now)
	}
}

// compareWith returns a point as l's track sees it.
func (v *senderUpdate) compareWith(l *incarnation, p *batch.Point) *observation {
	var o observation
	v.observe(&o, l, p)
	o.step = l.compare(p, v.run.Kind)
	return &o
}

// changeStart takes a point with a start time that none of its stream's incarnations has.
func (v *senderUpdate) changeStart(latest *incarnation, index int) {
	p := &v.run.Points[index]
	kin, reason := restamped, doubt.NewStart
	if v.watch == nil || v.watch.stamp != p.Start || p.Start < latest.time {
		kin, reason = latest.relate(v.compareWith(latest, p), &v.policy, v.companyOfExport)
	}
	switch v.report(reason); {
	case kin == restamped:
		v.setStamp(p.Start)
		v.carryOn(latest, index, true)
	case kin == restarted:
		v.setStamp(0)
		v.restart(latest, index)
	case v.sender.Paired && p.Time > latest.time:
		// Each scraper of a pair may stamp a start time of its own.
		v.carryOn(latest, index, false)
	case v.sender.Paired:
		p.Outcome = batch.Stale
	case kin == twin && v.takeDrift(latest, index):
	default:
		if kin == twin {
			v.noteTwins()
		}
		v.begin(v.addIncarnation(latest, p, p.Start > latest.start), index, false)
	}
}

// companyOfExport looks at the points that have a new start time, before any of them is judged.
func (v *senderUpdate) companyOfExport() *company {
	if v.company != nil {
		return v.company
	}
	// The export may come in several requests.
	if v.company = new(company); v.watch != nil {
		v.company = &v.watch.company
	}
	for i := range v.sender.Runs {
		run := &v.sender.Runs[i]
		for j := 0; j < len(run.Points) && run.Cumulative && !v.company.largeFell; j++ {
			p := &run.Points[j]
			if l := v.incarnations.Get(p.Stream); l != nil && l.begun && p.Outcome == batch.Counted && isDated(p) && p.Start >= l.time {
				v.company.add(&l.track, &observation{start: p.Start, time: p.Time, total: run.Amount(p), baseline: l.amount(), step: l.compare(p, run.Kind)}, &v.policy)
			}
		}
	}
	return v.company
}

// restart keeps the old incarnation for its late points, if there is room.
func (v *senderUpdate) restart(old *incarnation, index int) {
	p := &v.run.Points[index]
	isAlone, pace, period := !v.hasTwins(), old.pace, old.period
	l := v.addIncarnation(old, p, true)
	if l == nil {
		l = v.overwrite(p.Stream, old)
	} else if l != old {
		old.ended = isAlone
		v.schedule(v.shard, incarnationKey(p.Stream, old.start), old, v.now)
	}
	l.pace, l.period = pace, period
	v.begin(l, index, isAlone)
}

// overwrite makes a stream's latest entry free for its next incarnation.
func (v *senderUpdate) overwrite(stream attr.ID, l *incarnation) *incarnation {
	v.preserve(stream, l)
	v.see(l)
	v.abandon(v.shard, l, &v.decided)
	if l.dated {
		v.forget(tombstone(stream, l.start, true), v.now)
	}
	return l
}

// addIncarnation returns an entry for p beside its stream's latest, or in its place. It returns nil at the limit.
func (v *senderUpdate) addIncarnation(latest *incarnation, p *batch.Point, replace bool) *incarnation {
	key, formerKey := incarnationKey(p.Stream, p.Start), incarnationKey(p.Stream, latest.start)
	if replace && (!latest.dated || v.incarnations.Get(formerKey) != nil) {
		// No later point could be told to belong to the old one.
		return v.overwrite(p.Stream, latest)
	}
	l := v.hold(key)
	if l == nil {
		return nil
	}
	if !replace {
		v.addSibling(p.Stream, l, p.Start)
		return l
	}
	v.preserve(p.Stream, latest)
	v.incarnations.Delete(key)
	v.incarnations.Put(p.Stream, l)
	v.addSibling(p.Stream, latest, latest.start)
	v.move(formerKey, latest)
	v.schedule(v.shard, formerKey, latest, v.now)
	return l
}

// move puts an incarnation under another key.
func (s *shard) move(key attr.ID, l *incarnation) {
	if s.incarnations.Put(key, l); l.trial != nil {
		s.waiting[l] = key
	}
}

// begin starts an incarnation in an entry, or refuses the point if that is nil.
func (v *senderUpdate) begin(l *incarnation, index int, restart bool) {
	p := &v.run.Points[index]
	if l == nil {
		v.refuse(p)
		v.forgetPoint(p)
		return
	}
	var o observation
	v.observe(&o, l, p)
	l.begin(&o)
	if l.set(p, v.run.Kind); l.period == 0 && v.watch != nil && v.watch.confirmed() {
		l.period = v.watch.period
	}
	l.begun, l.ended, l.mayBeJob = true, false, v.policy.beganAfterUs(&o) && (v.hasTwins() || v.watch != nil && v.watch.exports == 1 && v.watch.mayBeJob)
	v.payer.charge(&l.entry, l.size())
	v.schedule(v.shard, l.key(p.Stream), l, v.now)
	p.Outcome = batch.Baseline
	v.beginners = append(v.beginners, beginner{l, v.run, index, o, restart, v.isWatched(p)})
}

func (v *senderUpdate) forgetPoint(p *batch.Point) {
	v.forget(tombstoneOf(p), v.now)
}
