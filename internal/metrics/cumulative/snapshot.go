package cumulative

import (
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// snapshot lets a shard be saved as it was at one instant while ingest goes on:
// a life that is about to change is encoded first.
type snapshot struct {
	// epoch counts freezes. A life with an earlier one has yet to be encoded.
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
	// slotRecord is a life that has not begun, as that of a gauge never does.
	slotRecord
)

// Freeze marks the instant that the next Save records. No Subtract may be under way.
func (t *Tracker) Freeze(now time.Time) {
	for i := range t.shards {
		s := &t.shards[i]
		s.mu.Lock()
		s.epoch, s.frozen, s.number = s.epoch+1, secondsOf(now), i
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
		w.Bool(l.known)
		w.Bool(l.other)
		l.number.Encode(w)
		l.histogram.Encode(w)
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
	return state.Section{Name: SectionName, Version: 2, Save: t.save, Restore: func(r state.Record) bool { return t.restore(r.Reader, &shared) }}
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
			s.record(watchRecord, key, n.seen, func(w *wire.Writer) {
				w.Fixed(uint64(n.time))
				w.Uint(uint64(n.exports))
			})
		}, drain)
		walk(s, &s.paces, shuffled, func(key attr.ID, n *pace) {
			s.record(paceRecord, key, n.seen, func(w *wire.Writer) { w.Float(n.largest) })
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

func (t *Tracker) restore(r *wire.Reader, shared *histogram.Decoder) bool {
	kind, now := r.Uint(), secondsOf(time.Now())
	v := senderUpdate{Tracker: t, shard: &t.shards[r.Uint()%shardCount]}
	key := attr.DecodeID(r)
	v.now = now - seconds(min(r.Uint(), uint64(now)))

	switch kind {
	case incarnationRecord:
		return v.restoreIncarnation(r, key, shared)
	case slotRecord:
		return v.restore(r, key, incarnation{seen: v.now, period: seconds(r.Uint())})
	case watchRecord:
		restoreNote(t, &v.watches, key, watch{seen: v.now, time: int64(r.Fixed()), exports: uint32(r.Uint())})
	case paceRecord:
		restoreNote(t, &v.paces, key, pace{seen: v.now, largest: r.Float()})
	case tombstoneRecord:
		t.forget(key, v.now)
	default:
		r.Fail()
	}
	return true
}

func (v *senderUpdate) restoreIncarnation(r *wire.Reader, key attr.ID, shared *histogram.Decoder) bool {
	l := incarnation{
		seen: v.now, begun: true, period: seconds(r.Uint()), start: int64(r.Fixed()), time: int64(r.Fixed()),
		known: r.Bool(), other: r.Bool(), number: batch.DecodeNumber(r),
	}
	l.histogram.Decode(r, shared)
	return v.restore(r, key, l)
}

// restore adds a life that was read from r, and reports whether it could.
func (v *senderUpdate) restore(r *wire.Reader, key attr.ID, l incarnation) bool {
	if r.Err() != nil || v.incarnations.Get(key) != nil {
		return false
	}
	entry := v.add(key)
	if entry != nil {
		*entry = l
	}
	return entry != nil
}

func restoreNote[T watch | pace](t *Tracker, notes *attr.Table[T], key attr.ID, stored T) {
	if n := note(t, notes, key); n != nil {
		*n = stored
	}
}

// Since returns the time from which the tracker has seen every new stream.
func (t *Tracker) Since() time.Time { return time.Unix(0, t.since) }

// Distrust is for a tracker that was restored only in part. A stream that it
// lacks may have been counted, so it starts watching afresh.
func (t *Tracker) Distrust(now time.Time) {
	t.since = now.UnixNano()
	for i := range t.shards {
		t.notes.Add(-int64(t.shards[i].watches.Len()))
		t.shards[i].watches = attr.Table[watch]{}
	}
}
