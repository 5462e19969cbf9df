package cumulative

import (
	"slices"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// snapshot lets a shard be saved as it was at one instant while ingest goes on:
// an incarnation that is about to change is encoded first.
type snapshot struct {
	// epoch counts freezes. An incarnation with an earlier one has yet to be encoded.
	epoch   uint32
	frozen  seconds
	number  int
	records wire.Writer
}

// SectionName is the name under which streams are stored.
const SectionName = "streams"

// The kinds of stored record.
const (
	incarnationRecord = iota
	watchRecord
	paceRecord
	tombstoneRecord
	// slotRecord is an entry that has not begun, as that of a gauge never does.
	slotRecord
	instanceRecord
	siblingsRecord
)

// Freeze marks the instant that the next Save records. No Subtract may be under way.
func (t *Tracker) Freeze(now time.Time) {
	for i := range t.shards {
		s := &t.shards[i]
		s.mu.Lock()
		s.epoch, s.frozen = s.epoch+1, secondsOf(now)
		s.mu.Unlock()
	}
}

func (s *snapshot) preserve(key attr.ID, l *incarnation) {
	if l.epoch != s.epoch {
		s.encodeIncarnation(key, l)
	}
}

func (s *snapshot) encodeIncarnation(key attr.ID, l *incarnation) {
	if l.epoch = s.epoch; !l.begun {
		s.record(slotRecord, key, l.seen, func(w *wire.Writer) { w.Uint(uint64(l.period)) })
		return
	}
	s.record(incarnationRecord, key, l.seen, func(w *wire.Writer) {
		w.Uint(uint64(l.period))
		w.Fixed(uint64(l.start))
		w.Fixed(uint64(l.time))
		w.Bool(l.dated)
		w.Bool(l.other)
		l.encodeTotals(w)
		w.Bool(l.ended)
		w.Bool(l.mayBeJob)
		l.encodeEvidence(w, s.frozen)
	})
}

// record writes a record. It holds how long the entry has been idle, so that
// time spent down does not count towards the TTL.
func (s *snapshot) record(kind uint64, key attr.ID, seen seconds, fields func(*wire.Writer)) {
	w := &s.records
	w.Record(func() {
		w.Uint(kind)
		w.Len(s.number)
		key.Encode(w)
		w.Uint(uint64(max(s.frozen, seen) - seen))
		fields(w)
	})
}

// Section saves the tracker as of the last Freeze, and restores it before it is in use.
func (t *Tracker) Section() state.Section {
	var shared histogram.Decoder
	return state.Section{Name: SectionName, Version: 2, Save: t.save, Restore: func(r state.Record) bool { return t.restore(r, &shared) }}
}

// save hands whole records of the frozen state to write, which is called without any lock.
func (t *Tracker) save(write func([]byte)) {
	var spare wire.Writer
	for i := range t.shards {
		s := &t.shards[i]
		drain := func() {
			s.mu.Lock()
			s.records, spare = spare[:0], s.records
			s.mu.Unlock()
			write(spare)
		}
		walk(s, &s.incarnations, shuffled, s.preserve, drain)
		walk(s, &s.watches, shuffled, func(key attr.ID, n *watch) {
			s.record(watchRecord, key, n.seen, func(w *wire.Writer) { n.encode(w, s.frozen) })
		}, drain)
		walk(s, &s.instances, shuffled, func(key attr.ID, n *instance) { s.record(instanceRecord, key, n.seen, n.encode) }, drain)
		walk(s, &s.siblings, shuffled, func(key attr.ID, n *siblings) { s.record(siblingsRecord, key, s.frozen, n.encode) }, drain)
		walk(s, &s.paces, shuffled, func(key attr.ID, n *pace) {
			s.record(paceRecord, key, n.seen, func(w *wire.Writer) {
				w.Float(n.largest)
				writeUints(w, n.export)
				w.Bool(n.guessed)
			})
		}, drain)

		s.mu.Lock()
		rest := s.records
		s.records = nil
		s.mu.Unlock()
		write(rest)
	}

	t.forgottenMu.Lock()
	tombstones := t.forgotten.Snapshot()
	t.forgottenMu.Unlock()
	var loose snapshot
	for _, ids := range tombstones {
		for _, id := range ids {
			loose.records = loose.records[:0]
			loose.record(tombstoneRecord, id, 0, func(*wire.Writer) {})
			write(loose.records)
		}
	}
}

func (t *Tracker) restore(r state.Record, shared *histogram.Decoder) bool {
	kind, now := r.Uint(), secondsOf(time.Now())
	v := senderUpdate{Tracker: t, shard: &t.shards[r.Uint()%shardCount]}
	key := attr.DecodeID(r.Reader)
	v.now = now - seconds(min(r.Uint(), uint64(now)))

	switch kind {
	case incarnationRecord:
		return v.restoreIncarnation(r, key, now, shared)
	case slotRecord:
		return v.restore(r, key, incarnation{seen: v.now, track: track{rhythm: rhythm{period: float32(r.Uint())}}})
	case watchRecord:
		restoreNote(t, &v.watches, key, decodeWatch(r, v.now, now))
	case instanceRecord:
		restoreNote(t, &v.instances, key, decodeInstance(r.Reader, v.now))
	case paceRecord:
		stored := pace{seen: v.now, largest: r.Float()}
		if r.HasMore() {
			stored.export, stored.guessed = uint32(r.Uint()), r.Bool()
		}
		restoreNote(t, &v.paces, key, stored)
	case siblingsRecord:
		restoreNote(t, &v.siblings, key, decodeSiblings(r.Reader))
	case tombstoneRecord:
		t.forget(key, v.now)
	default:
		r.Fail()
	}
	return true
}

func (v *senderUpdate) restoreIncarnation(r state.Record, key attr.ID, now seconds, shared *histogram.Decoder) bool {
	l := incarnation{seen: v.now, begun: true}
	l.period, l.start, l.time, l.dated, l.other = float32(r.Uint()), int64(r.Fixed()), int64(r.Fixed()), r.Bool(), r.Bool()
	l.decodeTotals(r.Reader, shared)
	if r.HasMore() {
		l.ended, l.mayBeJob = r.Bool(), r.Bool()
		l.decodeEvidence(r.Reader, now, shared)
	} else {
		// Format version 1 has no evidence but the period, which is 0 after one point.
		dated, points := l.dated, uint8(1+min(l.period, 1))
		l.begin(&observation{start: l.start, time: l.time, total: l.amount()})
		l.dated, l.points = dated, points
	}
	if l.trial != nil && slices.ContainsFunc(l.trial.held, func(held batch.Held) bool { return v.holder.Batch(held, shared) == nil }) {
		r.Fail()
	}
	return v.restore(r, key, l)
}

// restore adds an incarnation that was read from r, and reports whether it could.
func (v *senderUpdate) restore(r state.Record, key attr.ID, l incarnation) bool {
	if r.Err() != nil || v.incarnations.Get(key) != nil {
		return false
	}
	entry := v.add(key)
	if entry != nil {
		*entry = l
		v.move(key, entry)
	}
	return entry != nil
}

func restoreNote[T notation](t *Tracker, notes *attr.Table[T], key attr.ID, stored T) {
	if n := note(t, notes, key); n != nil {
		*n = stored
	}
}

// Since returns the time from which the tracker has seen every new stream.
func (t *Tracker) Since() time.Time { return time.Unix(0, t.policy.since) }

// Distrust is for a tracker that was restored only in part. A stream that it
// lacks may have been counted, so it starts watching afresh.
func (t *Tracker) Distrust(now time.Time) {
	t.policy.since = now.UnixNano()
	for i := range t.shards {
		t.notes.Add(-int64(t.shards[i].watches.Len()))
		t.shards[i].watches = attr.Table[watch]{}
	}
}
