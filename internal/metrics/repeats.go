package metrics

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// A repeated request is recognised for this long, or until this many others have come.
// Exporters give up retrying after five minutes by default.
const (
	repeatSpan     = 10 * time.Minute
	repeatCapacity = 1 << 18
	// They take no more than this part of the memory budget.
	repeatShare = 16
	// expectedBytes is an entry of a map of retries.
	expectedBytes = 48
)

// repeats recognises the deltas, spans and log records that have been counted before.
// Cumulative points need none of this: a repeat adds no increase.
type repeats struct {
	capacity int
	doubts   *doubt.Log

	mu sync.Mutex
	// counted has the fingerprints that only a repeat can have again.
	counted *attr.RecentSet
	// Other content may come twice by chance, so it is a repeat only as often as its
	// request was answered with an error. expected counts those retries, in two generations.
	expected      [2]map[attr.ID]int
	expectedSince time.Time

	// The state as of the last freeze.
	frozenCounted  [2][]attr.ID
	frozenExpected [2]map[attr.ID]int
}

func newRepeats(budget int64, doubts *doubt.Log) *repeats {
	capacity := int(min(repeatCapacity, budget/repeatShare/attr.RecentBytesPerID))
	return &repeats{capacity: capacity, doubts: doubts, counted: attr.NewRecentSet(capacity, repeatSpan), expected: [2]map[attr.ID]int{{}, {}}}
}

// find marks what came before: in an earlier request, or in this one if a batcher has joined a request and its retry.
// mayReturn says that this request's sender gets an error, or no answer.
func (r *repeats) find(b *batch.Batch, mayReturn bool, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range b.Senders {
		switch s := &b.Senders[i]; {
		case s.Fingerprint == attr.ID{}:
		case !s.Unique:
			if r.takeExpected(s.Fingerprint, now) {
				s.SetDuplicate()
			}
		case r.counted.Has(s.Fingerprint):
			s.SetDuplicate()
			r.counted.Add(s.Fingerprint, now)
		case !isLoneDelta(s):
			r.counted.Add(s.Fingerprint, now)
		}
	}
	// The rest are remembered only now, so that they do not take each other for repeats.
	for i := range b.Senders {
		switch s := &b.Senders[i]; {
		case s.Fingerprint == attr.ID{}:
		case s.Unique && isLoneDelta(s):
			r.addLoneDelta(b, s, now)
		case !s.Unique && mayReturn:
			r.expect(s.Fingerprint, now)
		}
	}
	for i := range b.Rankings {
		ranking := &b.Rankings[i]
		ranking.Duplicate = r.counted.Has(ranking.Fingerprint)
		r.counted.Add(ranking.Fingerprint, now)
	}
}

func isLoneDelta(s *batch.Sender) bool {
	return len(s.Runs) == 1 && len(s.Runs[0].Points) == 1 && !s.Runs[0].Raw
}

// addLoneDelta remembers a sender's only point. An equal one in the same request is its retry, or else has lost the attribute
// that told the two apart. Nothing shows which, so both count, with a doubt.
func (r *repeats) addLoneDelta(b *batch.Batch, s *batch.Sender, now time.Time) {
	if s.Runs[0].Points[0].Outcome == batch.Counted && r.counted.Has(s.Fingerprint) {
		r.doubts.Add(doubt.Case{Reason: doubt.EqualPoints, Tenant: b.Tenant, Service: s.Service, Metric: s.Runs[0].Name}, 1)
	}
	r.counted.Add(s.Fingerprint, now)
}

func (r *repeats) expect(fingerprint attr.ID, now time.Time) {
	r.age(now)
	r.expected[0][fingerprint]++
}

func (r *repeats) takeExpected(fingerprint attr.ID, now time.Time) bool {
	r.age(now)
	for _, generation := range r.expected {
		if retries := generation[fingerprint]; retries > 0 {
			if generation[fingerprint]--; retries == 1 {
				delete(generation, fingerprint)
			}
			return true
		}
	}
	return false
}

func (r *repeats) age(now time.Time) {
	if len(r.expected[0]) >= r.capacity/4 || now.Sub(r.expectedSince) >= repeatSpan {
		r.expected, r.expectedSince = [2]map[attr.ID]int{{}, r.expected[0]}, now
	}
}

func (r *repeats) bytes() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.counted.Bytes() + int64(len(r.expected[0])+len(r.expected[1]))*expectedBytes
}

// freeze marks the instant that the next save records.
func (r *repeats) freeze() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.frozenCounted, r.frozenExpected = r.counted.Snapshot(), [2]map[attr.ID]int{maps.Clone(r.expected[0]), maps.Clone(r.expected[1])}
}

func (r *repeats) section() state.Section {
	return state.Section{Name: "requests", Version: 2, Save: r.save, Restore: func(record state.Record) bool {
		if id := attr.DecodeID(record.Reader); record.HasMore() && record.Bool() {
			r.expect(id, time.Now())
		} else {
			r.counted.Add(id, time.Now())
		}
		return true
	}}
}

func (r *repeats) save(write func([]byte)) {
	var w wire.Writer
	record := func(id attr.ID, expected bool) {
		w = w[:0]
		w.Record(func() {
			id.Encode(&w)
			w.Bool(expected)
		})
		write(w)
	}
	for _, id := range slices.Concat(r.frozenCounted[:]...) {
		record(id, false)
	}
	for _, generation := range r.frozenExpected {
		for id, retries := range generation {
			for range retries {
				record(id, true)
			}
		}
	}
}
