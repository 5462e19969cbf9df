package sampling

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
	"github.com/otelsketch/otelsketch/sampler"
)

const (
	// sessionCost is a sessionRecord and its place in the map, and keyCost a sessionKey without its text.
	sessionCost = 200
	keyCost     = 56

	heaviestListed = 10
	// loadWindow is about how far back a session's load goes.
	loadWindow = 30 * time.Second
)

// sessionRecord is what is remembered of one tenant's session, kept or not.
type sessionRecord struct {
	id         uint64
	tenant     *tenantState
	randomness sampler.Randomness
	// key is nil while only marks have shown the session.
	key *sessionKey

	// floor is the threshold that the budget gave it at its first item, once it is admitted. A cut raises it.
	floor    sampler.Threshold
	admitted bool
	// trigger is set once it has failed, and rescue is then the threshold that applies from that item on.
	trigger trigger
	rescue  sampler.Threshold

	firstSeen, lastSeen time.Duration
	// items counts all that were decided, and counted those that thinning let through, whether or not the hash kept them.
	items, counted int64
	// archived counts those in the look-back, which are all from archivedSince on.
	archived      int64
	archivedSince time.Duration
	// load is counted, but decays.
	load float64

	unsaved, heavy, forgotten bool
	older, newer              *sessionRecord
}

// keeps reports whether the budget and rescue leave the session in, where the percentage alone has that threshold.
func (r *sessionRecord) keeps(threshold sampler.Threshold) bool {
	return max(threshold, r.floor).Keeps(r.randomness) || r.trigger != noTrigger && r.rescue.Keeps(r.randomness)
}

func (r *sessionRecord) loadAt(now time.Duration) float64 {
	return r.load * math.Exp(float64(r.lastSeen-now)/float64(loadWindow))
}

func (r *sessionRecord) cost() int64 {
	if r.key == nil {
		return sessionCost
	}
	return sessionCost + keyCost + int64(len(r.key.text))
}

// sessionList has one tenant's sessions in the order of lastSeen.
type sessionList struct{ oldest, newest *sessionRecord }

// sessionTable remembers sessions until they have been idle for too long, or memory is short.
type sessionTable struct {
	memory *buffer.Memory
	byID   map[uint64]*sessionRecord
	peak   int
	// heaviest has the sessions with the most items, in no order. lightest is no more than the least of them has.
	heaviest []*sessionRecord
	lightest int64

	journaled bool
	unsaved   []*sessionRecord
}

// find returns a session's record, or nil.
func (t *sessionTable) find(of *tenantState, randomness sampler.Randomness) *sessionRecord {
	return t.byID[of.mask.idOf(randomness)]
}

// touch returns a session's record, which it makes if need be, to be changed.
func (t *sessionTable) touch(of *tenantState, randomness sampler.Randomness, now time.Duration) *sessionRecord {
	r, id := of.sessions.newest, of.mask.idOf(randomness)
	if r == nil || r.id != id {
		if r = t.byID[id]; r == nil {
			r = &sessionRecord{id: id, tenant: of, randomness: randomness, firstSeen: now, lastSeen: now}
			t.add(r)
		} else {
			of.sessions.unlink(r)
			of.sessions.link(r)
		}
	}
	if r.lastSeen != now {
		r.load, r.lastSeen = r.loadAt(now), now
	}
	t.changed(r)
	return r
}

func (t *sessionTable) changed(r *sessionRecord) {
	if t.journaled && !r.unsaved {
		r.unsaved, t.unsaved = true, append(t.unsaved, r)
	}
}

func (t *sessionTable) takeUnsaved() []*sessionRecord {
	records := t.unsaved
	for _, r := range records {
		r.unsaved = false
	}
	t.unsaved = nil
	return records
}

func (t *sessionTable) add(r *sessionRecord) {
	if t.byID == nil {
		t.byID = map[uint64]*sessionRecord{}
	}
	t.byID[r.id] = r
	t.peak = max(t.peak, len(t.byID))
	t.memory.Add(r.tenant.id, buffer.Sessions, r.cost())
	r.tenant.sessions.link(r)
}

func (t *sessionTable) setKey(r *sessionRecord, key *sessionKey) {
	before := r.cost()
	r.key = key
	t.memory.Add(r.tenant.id, buffer.Sessions, r.cost()-before)
}

func (t *sessionTable) forget(r *sessionRecord) {
	delete(t.byID, r.id)
	r.tenant.sessions.unlink(r)
	t.memory.Add(r.tenant.id, buffer.Sessions, -r.cost())
	if r.forgotten = true; r.heavy {
		t.heaviest, t.lightest = slices.DeleteFunc(t.heaviest, func(other *sessionRecord) bool { return other == r }), 0
	}
}

// expire forgets a tenant's sessions that were last seen before a time.
func (t *sessionTable) expire(of *tenantState, before time.Duration) {
	for of.sessions.oldest != nil && of.sessions.oldest.lastSeen < before {
		t.forget(of.sessions.oldest)
	}
	if len(t.byID) < t.peak/4 { // A Go map never shrinks by itself.
		t.byID = maps.Collect(maps.All(t.byID))
		t.peak = len(t.byID)
	}
}

func (t *sessionList) link(r *sessionRecord) {
	if r.older, r.newer = t.newest, nil; t.newest != nil {
		t.newest.newer = r
	} else {
		t.oldest = r
	}
	t.newest = r
}

func (t *sessionList) unlink(r *sessionRecord) {
	if r.older != nil {
		r.older.newer = r.newer
	} else {
		t.oldest = r.newer
	}
	if r.newer != nil {
		r.newer.older = r.older
	} else {
		t.newest = r.older
	}
	r.older, r.newer = nil, nil
}

// allSessions yields each tenant's sessions, the longest idle first.
func (h *handoverState) allSessions(yield func(*sessionRecord) bool) {
	for _, t := range h.states {
		for r := t.sessions.oldest; r != nil; r = r.newer {
			if !yield(r) {
				return
			}
		}
	}
}

// rank lists a session among the heaviest if it now belongs there. Every session has its own count, so the list is exact.
func (t *sessionTable) rank(r *sessionRecord) {
	if r.heavy || r.items <= t.lightest {
		return
	}
	if len(t.heaviest) < heaviestListed {
		r.heavy, t.heaviest = true, append(t.heaviest, r)
		return
	}
	least := slices.MinFunc(t.heaviest, byItems)
	if t.lightest = least.items; r.items > least.items {
		t.heaviest[slices.Index(t.heaviest, least)], least.heavy, r.heavy = r, false, true
	}
}

func byItems(a, b *sessionRecord) int { return cmp.Compare(a.items, b.items) }
