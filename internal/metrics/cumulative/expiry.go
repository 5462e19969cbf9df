package cumulative

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

const (
	// sweepGap is the most time between two walks over the whole table, windows permitting.
	sweepGap = time.Minute
	// A walk lets go of the lock after this many entries.
	stride = 1024
)

// Expire forgets what has been idle for the TTL. Only one goroutine may call it.
func (t *Tracker) Expire(now time.Time) {
	if now.Sub(t.swept) >= min(t.settings.TTL/4, sweepGap)*9/10 {
		t.swept = now
		t.sweep(secondsOf(now))
	}
}

func (t *Tracker) sweep(now seconds) {
	ttl := t.settings.TTL
	t.finished.clear()
	for i := range t.shards {
		s := &t.shards[i]
		walk(s, &s.incarnations, bySlot, func(key attr.ID, l *incarnation) {
			if l.seen.until(now) > ttl && !l.isWaiting() {
				t.remove(s, key, l, now)
			} else {
				t.schedule(s, key, l)
			}
		}, func() {})
		expireNotes(t, s, &s.watches, func(_ attr.ID, w *watch) bool { return w.seen.until(now) > ttl })
		expireNotes(t, s, &s.paces, func(_ attr.ID, p *pace) bool { return p.seen.until(now) > ttl })
		expireNotes(t, s, &s.instances, func(_ attr.ID, n *instance) bool { return n.seen.until(now) > ttl })
		expireNotes(t, s, &s.siblings, s.pruneSiblings)
	}
}

// remove leaves a tombstone in the place of an incarnation.
func (t *Tracker) remove(s *shard, key attr.ID, l *incarnation, now seconds) {
	s.preserve(key, l)
	s.incarnations.Delete(key)
	t.uncount(l)
	if l.other {
		t.forget(key, now)
	} else if l.begun {
		t.forget(tombstone(key, l.start, l.dated), now)
	}
}

func (t *Tracker) uncount(l *incarnation) {
	t.streams.Add(-1)
	t.setOwner(l, 0)
}

func expireNotes[T notation](t *Tracker, s *shard, notes *attr.Table[T], expired func(attr.ID, *T) bool) {
	walk(s, notes, bySlot, func(key attr.ID, n *T) {
		if expired(key, n) {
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
func walk[T incarnation | notation](s *shard, table *attr.Table[T], by order, visit func(attr.ID, *T), pause func()) {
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

// tombstone is what stays of an incarnation that expired or was refused: should it come
// back, its total must not count as new.
func tombstone(stream attr.ID, start int64, dated bool) attr.ID {
	if !dated {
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
