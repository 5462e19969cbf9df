package cumulative

import (
	"cmp"
	"time"
)

const (
	// Points of one sender that are this far apart belong to different exports, even if no stream has been seen in both.
	exportGap = int64(5 * time.Second)
	// After this many exports we have seen every stream that a sender had. We may have joined in the middle of the first.
	watchedExports = 2
)

// watch follows the exports of a sender. Its methods accept a nil watch.
type watch struct {
	// time and previousTime are when the current export and the one before began.
	time, previousTime int64
	// start is that of the first point of the last few exports.
	start                     int64
	exports, exportsWithStart uint32
	// Of the current export's streams, continued were known. expected is how many the export before had.
	streams, continued, expected uint32
	// lostAt is the last export in which fewer continued than were expected.
	lostAt uint32
	// twinsSeen is when two senders last had this resource at the same time, and listed when it was put in its instance.
	twinsSeen, listed seconds
	entry
	rhythm
	company company
	// stamp is the start time that a scraper has given to totals that carried on, or 0.
	stamp int64
	// mayBeJob says that its service gives reason to think that it will export only once.
	mayBeJob bool
}

func (v *senderUpdate) watchSender() {
	v.evidence = evidence{policy: &v.policy}
	sender := v.sender
	if sender.Time == 0 {
		v.resource = v.watches.Get(sender.ID)
		return
	}
	if v.policy.failover {
		v.evidence.servicePeriod = v.services.periodOf(v.service())
	}
	if v.resource = note(v, &v.watches, sender.ID); v.resource == nil {
		return
	}
	if v.resource.listed.until(v.now) > v.settings.TTL/4 {
		v.resource.listed = v.now
		v.relativesOfSender()
	}

	v.watch, v.watchKey = v.resource, sender.ID
	if v.hasTwins() {
		// Twins export at their own times, and only their start times tell them apart. Short-lived ones are not worth a watch.
		v.watch, v.watchKey = nil, sender.ID.Bind(uint64(sender.Start/int64(time.Second)), 0)
		if sender.Time-sender.Start >= exportGap {
			v.watch = note(v, &v.watches, v.watchKey)
		}
	}
	if v.watch != nil {
		v.watchExport(v.watch)
	}
}

func (v *senderUpdate) watchExport(w *watch) {
	sender := v.sender
	if w.exports == 0 {
		w.mayBeJob = v.services.addSender(v.service())
	}
	if distance(w.start, sender.Start) > maxJitter {
		w.start, w.exportsWithStart = sender.Start, 0
	}
	if apart(sender.Time, w.time) || v.now.setRight(w.time, sender.Time) || sender.Time-w.time >= exportGap {
		w.next(sender.Time, sender.Paired)
	}
	switch v.evidence.restamped = w.stamp != 0; {
	case !w.confirmed():
	case w.certain() || !v.policy.failover:
		v.services.setPeriod(v.service(), w.period)
		v.evidence.servicePeriod = w.period
	default:
		v.evidence.servicePeriod = cmp.Or(v.evidence.servicePeriod, w.period)
	}
}

func (w *watch) next(time int64, paired bool) {
	if w.exports > 0 && time > w.time && !apart(time, w.time) {
		w.observe(secondsBetween(w.time, time), paired)
	}
	if !w.isComplete() {
		w.lostAt = w.exports
	}
	w.previousTime, w.time, w.exports, w.exportsWithStart = w.time, time, w.exports+1, w.exportsWithStart+1
	w.expected, w.streams, w.continued, w.company = w.streams, 0, 0, company{}
}

// continues notes that a stream has gone from one time to another. If the first was
// in the current export, the second is in the next.
func (w *watch) continues(from, to int64, paired bool) {
	if w == nil {
		return
	}
	if from >= w.time && to > from {
		w.next(to, paired)
	}
	w.streams, w.continued = w.streams+1, w.continued+1
}

// begins notes a stream's first point.
func (w *watch) begins(restart bool) {
	if w == nil {
		return
	}
	if w.streams++; restart {
		w.continued++
	}
}

// isComplete reports whether the current export has continued as many streams as the one before had.
func (w *watch) isComplete() bool { return w != nil && w.continued >= w.expected }

// lostStreamsSince reports whether streams have vanished in the given export or a later one that is over.
func (w *watch) lostStreamsSince(export uint32) bool {
	return w != nil && (w.lostAt >= export && export > 0 || w.exports == export && !w.isComplete())
}

func (v *senderUpdate) noteTwins() {
	if v.resource != nil {
		v.resource.twinsSeen = v.now
	}
}

func (v *senderUpdate) setStamp(start int64) {
	if v.evidence.restamped = start != 0; v.watch != nil {
		v.watch.stamp = start
	}
}

// hasTwins reports whether several processes have lately sent the sender's resource at the same time.
func (v *senderUpdate) hasTwins() bool { return v.resource.hasTwins(v.now) }

func (w *watch) hasTwins(now seconds) bool {
	return w != nil && w.twinsSeen != 0 && w.twinsSeen.until(now) <= patience
}
