package cumulative

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

const (
	// At the limit, a stream makes room once it has been idle this long, and for twice its period.
	longIdle = 15 * time.Minute
	// Walking the whole table is done no more often than this.
	sweepGap = 10 * time.Second
	// A walk lets go of the lock after this many entries.
	stride = 1024
)

// Expire forgets what has been idle for the TTL.
func (t *Tracker) Expire(now time.Time) {
	t.sweepMu.Lock()
	defer t.sweepMu.Unlock()
	if now.Sub(t.swept) >= min(t.settings.TTL/4, time.Minute) {
		t.swept = now
		t.sweep(secondsOf(now), false)
	}
}

// MakeRoom forgets long-idle streams if that many new ones would not fit.
func (t *Tracker) MakeRoom(streams int, now time.Time) {
	if streams == 0 || t.Len()+streams <= t.settings.MaxStreams || !t.sweepMu.TryLock() {
		return
	}
	defer t.sweepMu.Unlock()
	if now.Sub(t.evicted) >= sweepGap {
		t.evicted = now
		t.sweep(secondsOf(now), true)
	}
}

func (t *Tracker) sweep(now seconds, crowded bool) {
	ttl := t.settings.TTL
	for i := range t.shards {
		s := &t.shards[i]
		walk(s, &s.incarnations, bySlot, func(key attr.ID, l *incarnation) {
			idle := l.seen.until(now)
			if idle <= ttl && (!crowded || idle <= max(longIdle, 2*seconds(0).until(l.period))) {
				return
			}
			s.preserve(key, l)
			s.incarnations.Delete(key)
			t.streams.Add(-1)
			t.setOwner(l, 0)
			if l.other {
				t.forget(key, now)
			} else if l.begun {
				t.forget(tombstone(key, l.start, l.known), now)
			}
		}, func() {})
		expireNotes(t, s, &s.watches, func(w *watch) bool { return w.seen.until(now) > ttl })
		expireNotes(t, s, &s.paces, func(p *pace) bool { return p.seen.until(now) > ttl })
	}
}

func expireNotes[T watch | pace](t *Tracker, s *shard, notes *attr.Table[T], expired func(*T) bool) {
	walk(s, notes, bySlot, func(key attr.ID, n *T) {
		if expired(n) {
			notes.Delete(key)
			t.notes.Add(-1)
		}
	}, func() {})
}

// order is that of a walk. By slot is faster, but only a shuffled save restores in linear time.
type order uint8

const (
	bySlot order = iota
	shuffled
)

// walk visits a table of s under its lock, but calls pause and gives way after
// each stride, so that ingest never waits for the whole table.
func walk[T incarnation | watch | pace](s *shard, table *attr.Table[T], by order, visit func(attr.ID, *T), pause func()) {
	s.mu.Lock()
	keys := table.IDs()
	s.mu.Unlock()
	if by == shuffled {
		rand.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	}
	for some := range slices.Chunk(keys, stride) {
		s.mu.Lock()
		for _, key := range some {
			if entry := table.Get(key); entry != nil {
				visit(key, entry)
			}
		}
		s.mu.Unlock()
		pause()
		runtime.Gosched()
	}
}

// tombstone is what stays of a life that expired or was refused: should it come
// back, its total must not count as new.
func tombstone(stream attr.ID, start int64, known bool) attr.ID {
	if !known {
		start = 0
	}
	return incarnationKey(stream, start)
}

func (t *Tracker) forget(tombstone attr.ID, now seconds) {
	t.forgottenMu.Lock()
	defer t.forgottenMu.Unlock()
	t.forgotten.Add(tombstone, time.Unix(int64(now), 0))
}

func (t *Tracker) wasForgotten(tombstone attr.ID) bool {
	t.forgottenMu.Lock()
	defer t.forgottenMu.Unlock()
	return t.forgotten.Has(tombstone)
}
