// Package merge applies merge rules: it adds points to the open window of
// their series, and turns closed windows into output.
package merge

import (
	"sync"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/pool"
	"github.com/otelsketch/otelsketch/internal/platform/prefetch"
)

// MaxOverflows caps the overflow series, of which each metric and tenant can have one.
const MaxOverflows = 10_000

// Settings configures a Table.
type Settings struct {
	Rules     *rule.Set
	Seed      attr.Seed
	Delta     bool
	MaxSeries int
	TTL       time.Duration
}

// Table holds all output series. Each has two cells: Add fills the open one
// while the flusher reads the closed one, so a flush holds up ingest only to
// swap them. Add and Usage are safe for concurrent use; the rest belongs to
// the flusher.
type Table struct {
	settings Settings
	spare    *pool.Of[candidate]

	mu       sync.Mutex
	open     int
	series   attr.Table[series]
	families map[attr.ID]*family
	folders  map[*family]*folder
	// fresh holds the series that the flusher has not seen yet.
	fresh []*series
	usage Usage
	warm  prefetch.Sink

	// ordered holds the other series, in the order in which they go out.
	ordered []*series
	closed  map[*family]*folder
	result  histogram.Result
}

// Usage says how full the table's limits are, and how often each was hit.
type Usage struct {
	Series, Overflows int
	// Candidates are the windows that values hold while they compete for the top k.
	Candidates int
	// Places is the sum of k over the metrics and tenants that keep_top ranks.
	Places                               int
	SeriesHits, CandidateHits, PlaceHits uint64
}

// New returns an empty Table.
func New(settings Settings) *Table {
	return &Table{
		settings: settings, spare: pool.New(func() *candidate { return new(candidate) }),
		families: map[attr.ID]*family{}, folders: map[*family]*folder{},
	}
}

// Usage returns the current figures.
func (t *Table) Usage() Usage {
	t.mu.Lock()
	defer t.mu.Unlock()
	usage := t.usage
	usage.Series = t.series.Len()
	return usage
}

// Add merges the points of b that merge rules take.
func (t *Table) Add(b *batch.Batch, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range b.Runs {
		if run := &b.Runs[i]; run.Merge != nil {
			t.addRun(b, run, now.UnixNano())
		}
	}
}

func (t *Table) addRun(b *batch.Batch, run *batch.Run, now int64) {
	id := run.Output.Plus(b.TenantID)
	f := t.families[id]
	if f == nil {
		f = newFamily(id, b.Tenant, &run.Metric, t.settings.Delta)
	}
	share := &run.Shares[len(run.Shares)-1]

	// Finding the series of several points before adding any lets their cache misses overlap.
	var found [prefetch.Points]*series
	for first := 0; first < len(run.Points); first += prefetch.Points {
		points, targets := run.Points[first:min(first+prefetch.Points, len(run.Points))], share.Targets[first:]
		for i := range points {
			p := &points[i]
			if found[i] = nil; !reachesSeries(p, run.Kind) {
				continue
			}
			if found[i] = t.seriesFor(f, &share.Origin, &targets[i]); found[i] == nil {
				p.Outcome = batch.Refused
				b.Reject(&run.Metric, refusal.MaxSeries, !run.Consumed())
			}
		}
		if run.Kind == batch.Histogram && len(points) > 1 {
			t.prefetch(run, points, found[:len(points)])
		}
		for i, s := range found[:len(points)] {
			if s != nil {
				t.addPoint(s, targets[i].Key, run, &points[i], now)
			}
		}
	}
}

// reachesSeries reports whether a point adds to its series, keeps it alive, or ends a source of its level.
func reachesSeries(p *batch.Point, kind batch.Kind) bool {
	return p.Outcome == batch.Counted || p.Outcome == batch.Baseline || p.Outcome == batch.NoValue && kind.IsLevel()
}

func (t *Table) prefetch(run *batch.Run, points []batch.Point, found []*series) {
	for _, s := range found {
		if s != nil {
			c := &s.cells[t.open]
			t.warm.Value(int64(c.exemplars.least))
			c.histogram.Prefetch(&t.warm)
		}
	}
	var counts [prefetch.Points][]uint64
	for i, s := range found {
		if s == nil {
			continue
		}
		if w := &s.cells[t.open].histogram; run.Raw {
			counts[i] = w.ValueTouches(points[i].Number.Float*run.Factor, &run.Merge.Sketch)
		} else {
			counts[i] = w.Touches(points[i].Histogram, run.Factor, &run.Merge.Sketch)
		}
	}
	for i := range found {
		t.warm.Counts(counts[i])
	}
}

func (t *Table) addPoint(s *series, key []byte, run *batch.Run, p *batch.Point, now int64) {
	c := &s.cells[t.open]
	if run.Merge.Outputs.Explicit {
		s.family.learnBounds(run, p)
	}
	if len(key) > 0 && s != s.family.overflow {
		if c.anchors = true; !run.Kind.IsLevel() && (p.Outcome == batch.Baseline || run.Amount(p) == 0) {
			return
		}
		c = t.compete(s, key, run, p)
	}
	c.add(run, p, now)
}

// seriesFor returns a target's series, which under keep_top is that of `other`.
// At the limit it is the family's overflow series, or nil if there is no room for that.
func (t *Table) seriesFor(f *family, origin *attr.Origin, target *attr.Target) *series {
	id := f.id.Plus(target.ID)
	if len(target.Key) > 0 {
		id = id.Plus(f.otherID(t.settings.Seed, attr.KeyLevel(target.Key)))
	}
	if s := t.series.Get(id); s != nil {
		return s
	}

	if t.series.Len() < t.settings.MaxSeries {
		set := origin.Set(target)
		if len(target.Key) > 0 {
			set = set.With(f.rule.Ranked, f.rule.Other[attr.KeyLevel(target.Key)])
		}
		// An earlier tier's overflow series joins ours, or two would have the same attributes.
		if set != attr.Overflow() {
			return t.insert(&series{id: id, family: f, set: set})
		}
	} else {
		t.usage.SeriesHits++
	}

	if f.overflow == nil && t.usage.Overflows < MaxOverflows {
		t.insert(&series{family: f, set: attr.Overflow()})
	}
	return f.overflow
}

// insert adds a series. One without an id is its family's overflow series.
func (t *Table) insert(s *series) *series {
	f := s.family
	if s.id == (attr.ID{}) {
		f.overflow = s
		t.usage.Overflows++
	} else {
		t.series.Put(s.id, s)
	}
	if f.series++; f.series == 1 {
		t.families[f.id] = f
	}
	t.fresh = append(t.fresh, s)
	return s
}

func (t *Table) remove(s *series) {
	f := s.family
	if s == f.overflow {
		f.overflow = nil
		t.usage.Overflows--
	} else {
		t.series.Delete(s.id)
	}
	if f.series--; f.series == 0 {
		delete(t.families, f.id)
		t.dropFolder(f)
	}
}
