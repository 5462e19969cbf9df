// Package merge applies merge rules: it adds points to the open window of
// their series, and turns closed windows into output.
package merge

import (
	"cmp"
	"sync"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/aggregate"
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
)

// maxOverflows caps the overflow series, of which each metric and tenant can have one for each service, and one more.
const maxOverflows = 10_000

// Table is the aggregate.Aggregate of all merge rules.
type Table struct {
	aggregate.Table[series, *series]
	settings aggregate.Settings
	// spare holds candidates for reuse.
	spare sync.Pool

	// These fields are guarded by the table's lock.
	families map[attr.ID]*family
	names    map[familyName]*family
	keepers  map[*contest]*topKeeper
	quota    aggregate.Quota
	// candidates counts the windows that values hold while they compete for the top k,
	// and places is the sum of k over the contests that keep_top ranks.
	candidates, places aggregate.Limit
	// untilReclaim is how many more values must find no room before reclaim runs again.
	untilReclaim int
	prefetcher   histogram.Prefetcher

	// Only the flush goroutine uses these fields.
	closedKeepers map[*contest]*topKeeper
	flushedUntil  int64
	// droppedPaused says that this flush has made what room it can for winners.
	droppedPaused bool
	result        histogram.Result
}

// New returns an empty Table.
func New(settings aggregate.Settings) *Table {
	const remedy = " Raise limits::max_series, or keep fewer attributes."
	maxSeries := int64(settings.MaxSeries)
	t := &Table{
		settings: settings, families: map[attr.ID]*family{}, names: map[familyName]*family{},
		keepers: map[*contest]*topKeeper{}, closedKeepers: map[*contest]*topKeeper{},
	}
	t.Seed, t.Kind = settings.Seed, memory.Series
	t.quota.Entries.Limit = telemetry.Limit{
		Name: "max_series", Capacity: maxSeries,
		Warning: "There is no room for more series, so new ones go to an overflow series." + remedy,
	}
	t.quota.Overflows.Limit = telemetry.Limit{Name: "overflow_series", Capacity: maxOverflows}
	t.candidates.Limit = telemetry.Limit{
		Name: "keep_top_candidates", Capacity: maxSeries,
		Warning: "keep_top has no room for more candidates, so some points of ranked values go to `other`." + remedy,
	}
	t.places.Limit = telemetry.Limit{
		Name: "keep_top_places", Capacity: placesPerSeries * maxSeries,
		Warning: "keep_top has no room to rank more metrics and tenants, so their values all go to `other`." + remedy,
	}
	return t
}

// Limits implements aggregate.Aggregate.
func (t *Table) Limits() []telemetry.Limit {
	t.Lock()
	defer t.Unlock()
	return []telemetry.Limit{t.quota.Entries.Report(), t.quota.Overflows.Report(), t.candidates.Report(), t.places.Report()}
}

// Add implements aggregate.Aggregate.
func (t *Table) Add(b *batch.Batch, now time.Time) {
	t.settings.ReportOverflow(b, func(run *batch.Run) bool { return run.Merge != nil })
	t.Lock()
	defer t.Unlock()
	for i := range b.Runs {
		run := &b.Runs[i]
		for j := range run.Copies {
			alone := run.Copy(j)
			t.addRun(b, &alone, false, now.UnixNano())
		}
		if run.Merge != nil {
			t.addRun(b, run, true, now.UnixNano())
		}
	}
}

// addRun applies run.Merge. Only the last of a run's rules decides that a point is refused.
func (t *Table) addRun(b *batch.Batch, run *batch.Run, last bool, now int64) {
	id := run.Output.Plus(b.TenantID).Plus(run.Merge.ID)
	f := t.families[id]
	if f == nil {
		f = t.newFamily(id, b.Tenant, &run.Metric)
	}
	f.offerUnit(run.Unit)
	route := &run.Routes[len(run.Routes)-1]
	o := t.originOf(f)
	o.Parent = route.Parent
	defer o.Settle()

	// Finding the series of several points before adding any lets their cache misses overlap.
	var found [histogram.PrefetchPoints]*series
	for first := 0; first < len(run.Points); first += histogram.PrefetchPoints {
		points, targets := run.Points[first:min(first+histogram.PrefetchPoints, len(run.Points))], route.Targets[first:]
		for i := range points {
			p := &points[i]
			if found[i] = nil; !reachesSeries(p, run.Kind) {
				continue
			}
			if found[i] = t.seriesFor(f, &o, &targets[i]); found[i] == nil {
				refuse(b, run, p, last, &o)
			}
		}
		if run.Raw && run.Kind == batch.Histogram && len(points) > 1 {
			t.prefetch(run, points, found[:len(points)])
		}
		for i, s := range found[:len(points)] {
			if s != nil && !t.addPoint(f, &o, s, targets[i].Key, run, &points[i], now) {
				refuse(b, run, &points[i], last, &o)
			}
		}
	}
}

func (t *Table) originOf(f *family) aggregate.Origin {
	return aggregate.Origin{Meter: t.settings.NewMeter(f.account, t.Kind), Group: f.id, Tenant: f.tenant, Quota: &t.quota}
}

// refuse records that not even an overflow series has room for a point.
func refuse(b *batch.Batch, run *batch.Run, p *batch.Point, last bool, o *aggregate.Origin) {
	if last {
		p.Outcome = batch.Refused
	}
	reason := refusal.MaxSeries
	if o.OutOfMemory {
		reason = refusal.Memory
	}
	b.Reject(&run.Metric, reason, !run.Consumed())
}

// reachesSeries reports whether a point adds to its series, keeps it alive, or ends a stream of its gauge.
func reachesSeries(p *batch.Point, kind batch.Kind) bool {
	return p.Outcome == batch.Counted || p.Outcome == batch.Baseline || p.Outcome == batch.NoValue && kind.IsGauge()
}

func (t *Table) prefetch(run *batch.Run, points []batch.Point, found []*series) {
	var (
		windows [histogram.PrefetchPoints]*histogram.Window
		values  [histogram.PrefetchPoints]float64
	)
	for i, s := range found {
		if s != nil {
			open := &s.windows[t.Open()]
			t.prefetcher.Word(int64(open.exemplars.least))
			windows[i], values[i] = &open.histogram, points[i].Number.Float*run.Factor
		}
	}
	t.prefetcher.Values(windows[:len(found)], values[:], &run.Merge.Sketch)
}

// addPoint reports whether some series took the point. It is given the family, since reading s.family would be one more cache miss.
func (t *Table) addPoint(f *family, o *aggregate.Origin, s *series, key []byte, run *batch.Run, p *batch.Point, now int64) bool {
	win, mayGrow := &s.windows[t.Open()], o.MayGrow(&s.Key)
	if run.Merge.Outputs.Explicit {
		f.learnBounds(run, p)
	}
	if len(key) > 0 && !s.Overflow {
		switch win.hadCandidates = true; {
		case f.alwaysKeeps(key):
			s = cmp.Or(t.valueSeries(o, s, f.spelling.Of(key)), s)
			win = &s.windows[t.Open()]
		case !run.Kind.IsGauge() && (p.Outcome == batch.Baseline || run.Amount(p) == 0):
			return true
		default:
			win = t.compete(o, s, key, run, p)
		}
	}
	if !mayGrow && !win.hasRoom(run, p) || run.Kind.IsGauge() && s.diverted {
		to := t.divert(o, s)
		return to != nil && t.addPoint(f, o, to, key, run, p, now)
	}
	o.Grow(win.add(run, p, now))
	if len(p.Exemplars) > 0 && p.Outcome == batch.Counted && mayGrow {
		o.Grow(t.offerExemplars(&win.exemplars, f, key, p, run.Factor))
	}
	return true
}

// seriesFor returns a target's series, which under keep_top is that of `other`.
// At the limit it is an overflow series, or nil if there is no room for that.
func (t *Table) seriesFor(f *family, o *aggregate.Origin, target *attr.Target) *series {
	id := f.id.Plus(target.ID)
	if len(target.Key) > 0 {
		id = id.Plus(f.otherID(t.settings.Seed, attr.KeyLevel(target.Key)))
	}
	if s := t.Get(id); s != nil {
		return s
	}

	labels := func() attr.Set {
		if len(target.Key) > 0 {
			return o.Parent.Set(target).With(f.rule.Ranked, f.rule.Other[attr.KeyLevel(target.Key)])
		}
		return o.Parent.Set(target)
	}
	return t.Create(id, o, labels, t.joining(f))
}

// joining returns a function that makes new series of a family. A family is in the table while it has any.
func (t *Table) joining(f *family) func(aggregate.Key) *series {
	return func(key aggregate.Key) *series {
		if f.series++; f.series == 1 {
			t.families[f.id] = f
			t.claimName(f)
			f.account.Add(t.Kind, f.bytes)
		}
		key.Labels = f.markVariant(&key)
		s := &series{Key: key, family: f, contest: f.enter(&key.Labels)}
		s.ownQuantile = s.hasOwnQuantile()
		return s
	}
}

func (t *Table) leave(s *series) {
	if s.contest != nil {
		t.leaveContest(s.contest)
	}
	f := s.family
	if f.series--; f.series == 0 {
		delete(t.families, f.id)
		t.releaseName(f)
		f.account.Add(t.Kind, -f.bytes)
	}
}
