package cumulative

import (
	"sync"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

const (
	// At the limit, any stream makes room once it has been idle this long, and for two and a half periods.
	longIdle = 15 * time.Minute
	// A process that exports this soon after its start does so as it ends. No SDK's usual period is so short.
	shortLife = 5
)

// finishesAt returns from when l may give up its place, unless another point comes.
func (l *incarnation) finishesAt() seconds {
	age := secondsBetween(l.start, l.time)
	switch isJob := l.mayBeJob && l.points == 1; {
	case l.ended, isJob && age < shortLife && l.other:
		return l.seen
	case isJob && age < shortLife:
		return l.seen + 2*shortLife
	case isJob:
		return l.seen.plus(min(longIdle, silenceOf(age)))
	case l.other:
		return l.seen.plus(silenceOf(l.period))
	default:
		return l.seen.plus(max(longIdle, silenceOf(l.period)))
	}
}

// finishQueue lists the incarnations that have finished, or will soon, by the second. With
// it, making room never walks the table. An entry is only a hint, and is checked before use.
type finishQueue struct {
	mu  sync.Mutex
	due map[seconds][]finisher
	// No entry is due before first.
	first seconds
}

type finisher struct {
	shard *shard
	key   attr.ID
}

// finishHorizon reaches past the next sweep, which schedules the rest.
const finishHorizon = 2 * sweepGap

// schedule puts l in the queue, if the table or the memory is half full and l finishes soon.
func (t *Tracker) schedule(s *shard, key attr.ID, l *incarnation, now seconds) {
	if ledger := t.settings.Memory; 2*t.Len() < t.settings.MaxStreams && 2*ledger.Used() < ledger.Capacity() {
		return
	}
	at := l.finishesAt()
	if now.until(at) > finishHorizon {
		return
	}
	q := &t.finished
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.due == nil {
		q.due, q.first = map[seconds][]finisher{}, now
	}
	at = max(at, now, q.first)
	q.due[at] = append(q.due[at], finisher{s, key})
}

// pop returns an entry that is due, the earliest first.
func (q *finishQueue) pop(now seconds) (finisher, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for ; len(q.due) > 0; q.first++ {
		if entries := q.due[q.first]; len(entries) > 0 {
			q.due[q.first] = entries[1:]
			return entries[0], true
		}
		if q.first >= now {
			break
		}
		delete(q.due, q.first)
	}
	return finisher{}, false
}

func (q *finishQueue) clear() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.due = nil
}

// MakeRoom forgets finished streams until that many new ones would fit.
func (t *Tracker) MakeRoom(streams int, now time.Time) {
	ledger := t.settings.Memory
	for freed := 0; streams > 0 && t.Len()+streams > t.settings.MaxStreams || freed < streams && ledger.IsCrowded(); freed++ {
		f, ok := t.finished.pop(secondsOf(now))
		if !ok {
			return
		}
		f.shard.mu.Lock()
		if l := f.shard.incarnations.Get(f.key); l != nil && l.finishesAt() <= secondsOf(now) && !l.isWaiting() {
			t.remove(f.shard, f.key, l, secondsOf(now))
		}
		f.shard.mu.Unlock()
	}
}
