package cumulative

import (
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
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

// The kinds of stored record.
const (
	lifeRecord = iota
	watchRecord
	paceRecord
	tombstoneRecord
	// placeRecord is a life that has not begun, as that of a gauge never does.
	placeRecord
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

func (s *snapshot) preserve(key attr.ID, l *life) {
	if l.epoch != s.epoch {
		s.encodeLife(key, l)
	}
}

func (s *snapshot) encodeLife(key attr.ID, l *life) {
	if l.epoch = s.epoch; !l.begun {
		s.record(placeRecord, key, l.seen).Uint(uint64(l.period))
		return
	}
	w := s.record(lifeRecord, key, l.seen)
	w.Uint(uint64(l.period))
	w.Fixed(uint64(l.start))
	w.Fixed(uint64(l.time))
	w.Bool(l.known)
	w.Bool(l.other)
	l.number.Encode(w)
	l.histogram.Encode(w)
}

// record starts a record. It holds how long the entry has been idle, so that
// time spent down does not count towards the TTL.
func (s *snapshot) record(kind uint64, key attr.ID, seen seconds) *wire.Writer {
	s.records.Uint(kind)
	s.records.Len(s.number)
	key.Encode(&s.records)
	s.records.Uint(uint64(max(s.frozen, seen) - seen))
	return &s.records
}

// Save hands whole records of the frozen state to write, which is called without any lock.
func (t *Tracker) Save(write func([]byte)) {
	var spare wire.Writer
	for i := range t.shards {
		s := &t.shards[i]
		drain := func() {
			s.mu.Lock()
			s.records, spare = spare[:0], s.records
			s.mu.Unlock()
			write(spare)
		}
		walk(s, &s.lives, shuffled, s.preserve, drain)
		walk(s, &s.watches, shuffled, func(key attr.ID, n *watch) {
			w := s.record(watchRecord, key, n.seen)
			w.Fixed(uint64(n.time))
			w.Uint(uint64(n.exports))
		}, drain)
		walk(s, &s.paces, shuffled, func(key attr.ID, n *pace) { s.record(paceRecord, key, n.seen).Float(n.largest) }, drain)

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
			write(*loose.record(tombstoneRecord, id, 0))
		}
	}
}

// Restore reads records that Save wrote, before the tracker is in use. It
// reports false if some did not fit within the limit.
func (t *Tracker) Restore(r *wire.Reader, now time.Time) (whole bool) {
	var shared histogram.Decoder
	whole = true
	for r.More() {
		kind := r.Uint()
		v := visit{Tracker: t, shard: &t.shards[r.Uint()%shardCount]}
		key := attr.DecodeID(r)
		v.now = secondsOf(now) - seconds(min(r.Uint(), uint64(secondsOf(now))))

		switch kind {
		case lifeRecord:
			whole = v.restoreLife(r, key, &shared) && whole
		case placeRecord:
			whole = v.restore(r, key, life{seen: v.now, period: seconds(r.Uint())}) && whole
		case watchRecord:
			restoreNote(t, &v.watches, key, watch{seen: v.now, time: int64(r.Fixed()), exports: uint32(r.Uint())})
		case paceRecord:
			restoreNote(t, &v.paces, key, pace{seen: v.now, largest: r.Float()})
		case tombstoneRecord:
			t.forget(key, v.now)
		default:
			r.Fail()
		}
	}
	return whole
}

func (v *visit) restoreLife(r *wire.Reader, key attr.ID, shared *histogram.Decoder) bool {
	l := life{
		seen: v.now, begun: true, period: seconds(r.Uint()), start: int64(r.Fixed()), time: int64(r.Fixed()),
		known: r.Bool(), other: r.Bool(), number: batch.DecodeNumber(r),
	}
	l.histogram.Decode(r, shared)
	return v.restore(r, key, l)
}

// restore adds a life that was read from r, and reports whether it could.
func (v *visit) restore(r *wire.Reader, key attr.ID, l life) bool {
	if r.Err() != nil || v.lives.Get(key) != nil {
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
