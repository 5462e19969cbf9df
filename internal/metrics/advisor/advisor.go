// Package advisor watches metrics in bounded memory, and says which merge rules would save series.
//
//	requests → watch (counts) → Survey (facts) → Advise (rules, reasons, savings)
package advisor

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

const (
	// period is how long streams are remembered, so that pods long gone do not count.
	period = time.Hour
	// warmUp is how long the last period still answers for a new one.
	warmUp      = 10 * time.Minute
	reviewEvery = 50 * time.Second
	watchBytes  = 512
)

// Advisor watches each tenant's metrics. It is safe for concurrent use.
type Advisor struct {
	ledger            *memory.Ledger
	replicaAttributes option.Names

	mu      sync.Mutex
	watches map[tenant.ID]*watch
}

// New returns an Advisor that counts its bytes in a ledger. Every rule drops replicaAttributes.
func New(ledger *memory.Ledger, replicaAttributes option.Names) *Advisor {
	return &Advisor{ledger: ledger, replicaAttributes: replicaAttributes, watches: map[tenant.ID]*watch{}}
}

// change runs do on a tenant's watch, under its lock, and counts the bytes that it takes or frees.
func (a *Advisor) change(id tenant.ID, w *watch, do func(*memory.Account)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	account, before := a.ledger.Of(id), w.bytes
	w.now = time.Now()
	do(account)
	account.Add(memory.Advisor, w.bytes-before)
}

// Observe counts a request, and leaves it as it is.
func (a *Advisor) Observe(id tenant.ID, md pmetric.Metrics) {
	a.mu.Lock()
	w := a.watches[id]
	if w == nil {
		w = &watch{replicaAttributes: a.replicaAttributes, metrics: map[metricKey]*metric{}, since: time.Now(), bytes: watchBytes}
		a.watches[id] = w
		a.ledger.Of(id).Add(memory.Advisor, watchBytes)
	}
	a.mu.Unlock()

	a.change(id, w, func(account *memory.Account) {
		if w.metrics == nil {
			return // It has just expired.
		}
		room, unwatched := account.Room(memory.Advisor), w.unwatched
		if w.limit = w.bytes + room; room <= 0 {
			w.limit = -1
		}
		if w.observe(md); w.unwatched > unwatched && w.bytes > w.limit {
			account.Hit()
		}
	})
}

func (a *Advisor) all() map[tenant.ID]*watch {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.watches)
}

// Tenants implements inspect.Adviser.
func (a *Advisor) Tenants() []tenant.ID { return slices.Sorted(maps.Keys(a.all())) }

// Advice implements inspect.Adviser.
func (a *Advisor) Advice(id tenant.ID) inspect.Advice { return Advise(a.Survey(id), nil) }

// eachMetric takes the lock for one metric at a time, so that senders never wait for long.
func (a *Advisor) eachMetric(id tenant.ID, w *watch, do func(*metric)) {
	w.mu.Lock()
	metrics := slices.Collect(maps.Values(w.metrics))
	w.mu.Unlock()
	for _, m := range metrics {
		a.change(id, w, func(*memory.Account) { do(m) })
	}
}

// Survey returns what is known of a tenant's metrics.
func (a *Advisor) Survey(id tenant.ID) inspect.Survey {
	w := a.all()[id]
	if w == nil {
		return inspect.Survey{Metrics: []inspect.MetricFacts{}}
	}
	w.mu.Lock()
	earlier, watched, unwatched := w.earlier, time.Since(w.since), w.unwatched
	w.mu.Unlock()
	if earlier != nil && watched < warmUp {
		return *earlier
	}

	survey := inspect.Survey{WatchedSeconds: watched.Round(time.Second).Seconds(), UnwatchedPoints: unwatched, Metrics: []inspect.MetricFacts{}}
	var first, last int64
	a.eachMetric(id, w, func(m *metric) {
		first, last = min(cmp.Or(first, m.first), cmp.Or(m.first, first)), max(last, m.last)
		if survey.Metrics = append(survey.Metrics, m.facts(w.now)); m.all.many != nil {
			survey.RelativeError = streamError
		}
	})
	survey.SpanSeconds = time.Duration(last - first).Round(time.Second).Seconds()
	slices.SortFunc(survey.Metrics, func(a, b inspect.MetricFacts) int {
		return cmp.Or(cmp.Compare(b.BackendSeries, a.BackendSeries), cmp.Compare(a.Name, b.Name), cmp.Compare(len(b.Candidates), len(a.Candidates)))
	})
	return survey
}

// Tick reviews the trials, begins a new period when one is due, and gives back memory that others need.
// Call it from one goroutine, at any pace.
func (a *Advisor) Tick() {
	for id, w := range a.all() {
		if short := a.ledger.Of(id).Excess(memory.Advisor) > 0; short || time.Since(w.since) >= period {
			a.restart(id, w, !short)
		} else if time.Since(w.reviewed) >= reviewEvery {
			w.reviewed = time.Now()
			a.eachMetric(id, w, w.review)
		}
	}
}

// restart begins a new period, or forgets a tenant that had nothing in the last.
func (a *Advisor) restart(id tenant.ID, w *watch, keepSurvey bool) {
	survey := a.Survey(id)
	a.change(id, w, func(*memory.Account) {
		w.metrics, w.since, w.earlier, w.unwatched, w.bytes = map[metricKey]*metric{}, w.now, nil, 0, watchBytes
		if len(survey.Metrics) == 0 {
			a.mu.Lock()
			defer a.mu.Unlock()
			delete(a.watches, id)
			w.metrics, w.bytes = nil, 0
		} else if keepSurvey {
			w.earlier = &survey
			for i := range survey.Metrics {
				w.bytes += (metricBytes + attributeBytes*int64(len(survey.Metrics[i].Attributes))) / 2
			}
		}
	})
}

// Replay is for input that can be read twice. It chooses the reductions that suit the queries, which
// may be nil. From then on Observe counts only those. It reports whether there are any.
func (a *Advisor) Replay(id tenant.ID, queries Queries) (needed bool) {
	w := a.all()[id]
	if w == nil {
		return false
	}
	a.eachMetric(id, w, func(m *metric) {
		facts := m.facts(w.now)
		m.try(propose(&facts, queries), time.Time{}, &w.bytes)
		w.replaying, needed = true, needed || m.trial != nil
	})
	return needed
}
