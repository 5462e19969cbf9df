// Package cumulative turns the totals of cumulative streams, histograms and counters
// alike, into increases that count each observation once.
//
// A track judges each point. The Tracker finds the track, gathers the evidence, and carries out the verdict.
package cumulative

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
)

const (
	shardCount = 64
	// How many expired or refused streams are remembered, and for how long, so that their totals are not counted again.
	forgottenCapacity = 1 << 17
	forgottenSpan     = 24 * time.Hour
	// They take no more than this part of the memory budget.
	forgottenShare = 32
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
	// Failover says that another collector may have counted the exports that did not come here.
	Failover   bool
	MaxStreams int
	TTL        time.Duration
	Rules      *rule.Set
	// Coverage differs between trackers that are given different streams of the same input.
	Coverage uint64
	Doubts   *doubt.Log
	Memory   *memory.Ledger
}

// Tracker remembers the last point of each stream. It is safe for concurrent use.
// No goroutine holds the locks of two shards, and the tracker's other locks come after a shard's.
type Tracker struct {
	settings Settings
	policy   policy
	// coveredSince is when Coverage last changed, in Unix nanoseconds, or 0.
	coveredSince int64
	holder       *batch.Holder
	shards       [shardCount]shard

	streams memory.Shares
	tenants tenantList
	// owned counts the incarnations of each owner.
	owned    []atomic.Int64
	services services
	finished finishQueue

	forgottenMu sync.Mutex
	forgotten   *attr.RecentSet

	// Only the flush goroutine uses these fields.
	swept         time.Time
	frozenTenants []*tenantState
}

// shard holds all that is known of some senders, so a sender takes one lock.
type shard struct {
	mu           sync.Mutex
	incarnations attr.Table[incarnation]
	watches      attr.Table[watch]
	paces        attr.Table[metricPace]
	instances    attr.Table[instance]
	siblings     attr.Table[siblings]
	// waiting has the key of each incarnation that may hold points back.
	waiting map[*incarnation]attr.ID

	warm histogram.Prefetcher
	snapshot
}

// New returns an empty Tracker that has been watching since the given time.
func New(settings Settings, since time.Time) *Tracker {
	t := &Tracker{
		settings: settings, holder: batch.NewHolder(settings.Rules),
		policy:    policy{firstPoint: settings.FirstPoint, failover: settings.Failover, since: since.UnixNano(), ttl: settings.TTL},
		owned:     make([]atomic.Int64, 1+len(settings.Rules.Selectors)),
		forgotten: attr.NewRecentSet(int(min(forgottenCapacity, settings.Memory.Capacity()/forgottenShare/attr.RecentBytesPerID)), forgottenSpan),
	}
	for i := range t.shards {
		t.shards[i].number, t.shards[i].waiting = i, map[*incarnation]attr.ID{}
	}
	return t
}

// Len returns the number of streams remembered.
func (t *Tracker) Len() int { return int(t.streams.Used()) }

// LenOf returns the number of streams that one rule has had points of.
func (t *Tracker) LenOf(ruleIndex int) int { return int(t.owned[1+ruleIndex].Load()) }

func (t *Tracker) setOwner(l *incarnation, owner uint16) {
	t.owned[l.owner].Add(-1)
	t.owned[owner].Add(1)
	l.owner = owner
}

func (t *Tracker) shardOf(sender attr.ID) *shard { return &t.shards[sender.Hi%shardCount] }

// Reserve takes the place that a point needs, unless it has one. If there is none it
// says why, and the point's total will not count as new once there is.
func (t *Tracker) Reserve(b *batch.Batch, sender attr.ID, p *batch.Point, kind batch.Kind) refusal.Reason {
	now := time.Now()
	t.MakeRoom(1, now)
	v := senderUpdate{Tracker: t, shard: t.shardOf(sender), now: secondsOf(now), payer: t.payerOf(t.tenants.of(b.Tenant, secondsOf(now)))}
	v.mu.Lock()
	defer v.mu.Unlock()
	l := v.hold(p.Stream)
	switch {
	case l == nil || kind == batch.Gauge || !isDated(p):
	case !l.begun && l.start == 0:
		l.start, l.time, l.dated = p.Start, p.Time, true
	case l.dated && l.start != p.Start && (p.Start < l.time || !l.begun) && !v.jitters(p):
		l = v.hold(incarnationKey(p.Stream, p.Start))
	}
	if l != nil {
		return refusal.None
	}
	v.forgetPoint(p)
	return v.lack()
}

// Subtract rewrites the cumulative points of b as increases, and sets the outcome of those that add nothing.
// Gauges only take their place in the table. It returns what the points have decided of earlier ones.
func (t *Tracker) Subtract(b *batch.Batch, now time.Time) Verdicts {
	var (
		decided decisions
		paying  payer
	)
	for i := range b.Senders {
		if sender := &b.Senders[i]; sender.Time != 0 || hasStreams(sender) {
			if paying.account == nil {
				paying = t.payerOf(t.tenants.of(b.Tenant, secondsOf(now)))
			}
			v := senderUpdate{Tracker: t, shard: t.shardOf(sender.ID), now: secondsOf(now), batch: b, sender: sender, payer: paying, decided: decided}
			v.mu.Lock()
			v.update()
			v.mu.Unlock()
			decided = v.decided
		}
	}
	return t.announce(decided)
}

func hasStreams(sender *batch.Sender) bool {
	for i := range sender.Runs {
		if sender.Runs[i].HasStreams() {
			return true
		}
	}
	return false
}
