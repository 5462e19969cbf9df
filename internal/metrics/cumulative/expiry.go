package cumulative

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
)

const (
	// sweepGap is the most time between two walks over the whole table, windows permitting.
	sweepGap = time.Minute
	// A walk lets go of the lock after this many entries.
	stride = 1024
)

// Expire forgets what has been idle for the TTL, or for less where memory is short, and has the tenants
// that are over their share give some back. It returns the verdicts on points that those had waiting.
func (t *Tracker) Expire(now time.Time) Verdicts {
	crowded, isOver := map[tenantSlot]bool{}, false
	for _, state := range t.tenants.inUse(secondsOf(now)) {
		p := t.payerOf(state)
		crowded[p.slot], isOver = p.account.Crowded(), isOver || t.isOverShare(p)
	}
	if isOver || now.Sub(t.swept) >= min(t.settings.TTL/4, sweepGap)*9/10 {
		t.swept = now
		t.sweep(secondsOf(now), crowded)
	}
	var decided decisions
	if isOver {
		t.giveBack(secondsOf(now), &decided)
	}
	return t.announce(decided)
}

func (t *Tracker) sweep(now seconds, crowded map[tenantSlot]bool) {
	isIdle := func(e *entry, period float32) bool {
		idle := e.seen.until(now)
		return idle > t.settings.TTL || idle > silenceOf(period) && crowded[e.tenant]
	}
	t.finished.clear()
	for i := range t.shards {
		s := &t.shards[i]
		walk(s, &s.incarnations, bySlot, func(key attr.ID, l *incarnation) {
			if isIdle(&l.entry, l.period) && !l.isWaiting() {
				t.remove(s, key, l, now)
			} else {
				t.schedule(s, key, l, now)
			}
		}, func() {})
		expireNotes(t, s, &s.watches, func(_ attr.ID, w *watch) bool { return isIdle(&w.entry, w.period) })
		expireNotes(t, s, &s.paces, func(_ attr.ID, p *metricPace) bool { return isIdle(&p.entry, 0) })
		expireNotes(t, s, &s.instances, func(_ attr.ID, n *instance) bool { return isIdle(&n.entry, 0) })
		expireNotes(t, s, &s.siblings, s.pruneSiblings)
	}
}

func (t *Tracker) isOverShare(p payer) bool {
	return p.account.Excess(memory.Streams) > 0 || p.streams.Room(int64(t.settings.MaxStreams)) < 0
}

// giveBack forgets streams, idle or not, until their tenants are within their shares.
func (t *Tracker) giveBack(now seconds, decided *decisions) {
	over := map[tenantSlot]payer{}
	for _, state := range t.tenants.inUse(now) {
		if p := t.payerOf(state); t.isOverShare(p) {
			over[p.slot] = p
		}
	}
	stillOver := func(e *entry) (payer, bool) {
		p, was := over[e.tenant]
		if was && !t.isOverShare(p) {
			delete(over, e.tenant)
			return p, false
		}
		return p, was
	}
	for i := 0; i < shardCount && len(over) > 0; i++ {
		s := &t.shards[i]
		walk(s, &s.incarnations, bySlot, func(key attr.ID, l *incarnation) {
			if p, isOver := stillOver(&l.entry); isOver {
				t.evict(s, key, l, p, now, decided)
			}
		}, func() {})
		// Of senders with a stream or two, the notes are the larger part.
		isShort := func(e *entry) bool {
			p, isOver := stillOver(e)
			return isOver && p.account.Excess(memory.Streams) > 0
		}
		expireNotes(t, s, &s.paces, func(_ attr.ID, n *metricPace) bool { return isShort(&n.entry) })
		expireNotes(t, s, &s.instances, func(_ attr.ID, n *instance) bool { return isShort(&n.entry) })
		expireNotes(t, s, &s.watches, func(_ attr.ID, n *watch) bool { return isShort(&n.entry) })
	}
}

// evict removes an incarnation that may be in use.
func (t *Tracker) evict(s *shard, key attr.ID, l *incarnation, p payer, now seconds, decided *decisions) {
	if p.account.Excess(memory.Streams) > 0 {
		p.account.Hit()
	}
	s.preserve(key, l)
	t.abandon(s, l, decided)
	t.remove(s, key, l, now)
	p.evictedAt.Store(int64(now+1) * int64(time.Second))
}

// remove leaves a tombstone in the place of an incarnation.
func (t *Tracker) remove(s *shard, key attr.ID, l *incarnation, now seconds) {
	s.preserve(key, l)
	s.incarnations.Delete(key)
	delete(s.waiting, l)
	t.uncount(l)
	if l.other {
		t.forget(key, now)
	} else if l.begun {
		t.forget(tombstone(key, l.start, l.dated), now)
	}
}

func (t *Tracker) uncount(l *incarnation) {
	t.release(&l.entry, 1)
	t.setOwner(l, 0)
}

func expireNotes[T notation, P noted[T]](t *Tracker, s *shard, notes *attr.Table[T], expired func(attr.ID, *T) bool) {
	walk(s, notes, bySlot, func(key attr.ID, n *T) {
		if expired(key, n) {
			notes.Delete(key)
			t.release(P(n).header(), 0)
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
		for i, key := range some {
			if i%histogram.PrefetchPoints == 0 {
				prefetchEntries(table, some[i:min(i+histogram.PrefetchPoints, len(some))])
			}
			if entry := table.Get(key); entry != nil {
				visit(key, entry)
			}
		}
		s.mu.Unlock()
		pause()
		runtime.Gosched()
	}
}
