// Package cumulative turns the totals of cumulative streams, histograms and counters
// alike, into increases that count each observation once.
package cumulative

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

const (
	shardCount = 64
	// The tracker knows this many expired or refused streams again, for this long.
	forgottenCapacity = 1 << 17
	forgottenSpan     = 24 * time.Hour
)

// FirstPoint says whether the first point of a stream counts.
type FirstPoint uint8

// The policies.
const (
	Auto FirstPoint = iota
	AlwaysBaseline
	AlwaysCount
)

// Settings configures a Tracker.
type Settings struct {
	FirstPoint FirstPoint
	MaxStreams int
	// Rules is the number of rules.
	Rules int
	TTL   time.Duration
}

// Tracker remembers the last point of each stream. It is safe for concurrent use.
type Tracker struct {
	settings Settings
	// since is the time from which we have seen every new stream, in Unix nanoseconds.
	since  int64
	shards [shardCount]shard

	streams, notes atomic.Int64
	// owned counts the lives of each owner.
	owned []atomic.Int64

	forgottenMu sync.Mutex
	forgotten   *attr.RecentSet

	sweepMu sync.Mutex
	swept   time.Time
	evicted time.Time
}

// shard holds all that is known of some sources, so a source takes one lock.
type shard struct {
	mu           sync.Mutex
	incarnations attr.Table[incarnation]
	watches      attr.Table[watch]
	paces        attr.Table[pace]

	// newcomers is scratch space for one run.
	newcomers []*batch.Point
	warm      histogram.Prefetcher
	snapshot
}

// New returns an empty Tracker that has been watching since the given time.
func New(settings Settings, since time.Time) *Tracker {
	t := &Tracker{settings: settings, since: since.UnixNano(), forgotten: attr.NewRecentSet(forgottenCapacity, forgottenSpan)}
	t.owned = make([]atomic.Int64, 1+settings.Rules)
	return t
}

// Len returns the number of streams remembered.
func (t *Tracker) Len() int { return int(t.streams.Load()) }

// LenOf returns the number of streams that one rule has had points of.
func (t *Tracker) LenOf(view int) int { return int(t.owned[1+view].Load()) }

func (t *Tracker) setOwner(l *incarnation, owner uint32) {
	t.owned[l.owner].Add(-1)
	t.owned[owner].Add(1)
	l.owner = owner
}

func (t *Tracker) shardOf(sender attr.ID) *shard { return &t.shards[sender.Hi%shardCount] }

// Reserve takes a place for a point's stream, unless it has one. If there is none it
// reports false, and the point's total will not count as new once there is.
func (t *Tracker) Reserve(sender attr.ID, p *batch.Point) bool {
	now := time.Now()
	t.MakeRoom(1, now)
	v := senderUpdate{Tracker: t, shard: t.shardOf(sender), now: secondsOf(now)}
	v.mu.Lock()
	defer v.mu.Unlock()
	held := v.hold(p.Stream) != nil
	if !held {
		v.forgetIncarnation(p)
	}
	return held
}

// Subtract rewrites the cumulative points of b as increases, and sets the
// outcome of those that add nothing. Levels only take their place in the table.
func (t *Tracker) Subtract(b *batch.Batch, now time.Time) {
	for i := range b.Senders {
		sender := &b.Senders[i]
		if sender.Time == 0 && !hasStreams(sender) {
			continue
		}
		v := senderUpdate{Tracker: t, shard: t.shardOf(sender.ID), now: secondsOf(now), batch: b}
		v.mu.Lock()
		v.watchSource(sender)
		for j := range sender.Runs {
			v.run = &sender.Runs[j]
			v.owner = uint32(1 + v.run.RuleIndex())
			if v.run.Cumulative {
				v.subtractRun(sender.ID)
			} else if v.run.Kind.IsGauge() {
				v.holdRun()
			}
		}
		v.mu.Unlock()
	}
}

func hasStreams(sender *batch.Sender) bool {
	for i := range sender.Runs {
		if sender.Runs[i].HasStreams() {
			return true
		}
	}
	return false
}

// senderUpdate is the work on one source, under its shard's lock.
type senderUpdate struct {
	*Tracker
	*shard
	now   seconds
	batch *batch.Batch
	run   *batch.Run
	owner uint32
	// watch is nil if the source is not watched.
	watch *watch
}

func (v *senderUpdate) subtractRun(sender attr.ID) {
	var (
		increase float64
		latest   [histogram.PrefetchPoints]*incarnation
	)
	for points := v.run.Points; len(points) > 0; points = points[min(histogram.PrefetchPoints, len(points)):] {
		group := points[:min(histogram.PrefetchPoints, len(points))]
		for i := range group {
			v.warm.Word(v.incarnations.Home(group[i].Stream))
		}
		for i := range group {
			latest[i] = v.incarnations.Get(group[i].Stream)
		}
		v.prefetch(latest[:len(group)])
		for i := range group {
			p, l := &group[i], latest[i]
			if p.Outcome == batch.NoValue {
				continue
			}
			if l.continuedBy(p) {
				v.advance(p.Stream, l, p)
			} else {
				v.place(p)
				// It may have moved a life that was looked up.
				clear(latest[i:])
			}
			if p.Outcome == batch.Counted {
				increase += v.run.Amount(p)
			}
		}
	}
	v.judgeNewcomers(sender.Plus(v.run.Input), increase)
	// The points would keep their whole batch alive.
	clear(v.newcomers)
	v.newcomers = v.newcomers[:0]
}

func (s *shard) prefetch(lives []*incarnation) {
	for _, l := range lives {
		if l != nil {
			s.warm.Word(l.start + int64(l.histogram.Count()))
		}
	}
	for _, l := range lives {
		if l != nil {
			s.warm.Baseline(&l.histogram)
		}
	}
}

// see notes that a point of l has come.
func (v *senderUpdate) see(l *incarnation) {
	if v.now > l.seen {
		l.seen, l.period = v.now, v.now-l.seen
	}
	if l.owner != v.owner && v.owner != 0 {
		v.setOwner(l, v.owner)
	}
}

// add makes an entry for a life, or returns nil at the limit.
func (v *senderUpdate) add(key attr.ID) *incarnation {
	if v.streams.Add(1) > int64(v.settings.MaxStreams) {
		v.streams.Add(-1)
		return nil
	}
	l := &incarnation{seen: v.now, epoch: v.epoch}
	v.incarnations.Put(key, l)
	return l
}

func (v *senderUpdate) refuse(p *batch.Point) {
	p.Outcome = batch.Refused
	v.batch.Reject(&v.run.Metric, refusal.MaxStreams, !v.run.Consumed())
}

// seconds is our own clock, in Unix seconds.
type seconds uint32

func secondsOf(t time.Time) seconds { return seconds(t.Unix()) }

// until returns the time from s to now, or 0 if the clock has gone back.
func (s seconds) until(now seconds) time.Duration {
	return time.Duration(max(now, s)-s) * time.Second
}
