// Package ranking applies top_k rules: it weighs attribute values in each
// window, and writes the heaviest with their bounds.
package ranking

import (
	"cmp"
	"strings"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/aggregate"
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/topk"
)

const (
	// ruleBytes caps the memory of one rule's rankings, were they all full.
	ruleBytes  = 512 << 20
	entryBytes = 128
	// overflowsPerTenant caps the overflow rankings of a rule, for each tenant that there may be.
	overflowsPerTenant = 4
)

// Table is the aggregate.Aggregate of all top_k rules.
type Table struct {
	aggregate.Table[ranking, *ranking]
	settings aggregate.Settings
	// rules is by rule index, and nil for the rules of other aggregates.
	rules []*ruleState
}

type ruleState struct {
	*rule.TopK
	id    attr.ID
	quota aggregate.Quota
}

// ranking is that of one group and one set of group_by attributes.
type ranking struct {
	aggregate.Key
	group
	sketches [2]*topk.Sketch
	// unknown is each window's weight in SDK overflow points, which could be that of another group_by value.
	unknown  [2]float64
	spelling attr.Spelling

	// Only the flush goroutine uses the fields from here on.
	// open says that the last flush wrote the ranking, and listed holds the keys that it listed.
	open   bool
	listed []string
	// variant says that the rule had a ranking in another unit first.
	variant bool
	// carried holds the windows since carriedSince, while the tenant is held back.
	// Of those that there was no memory for, carriedWeight has only the weight.
	carried       *topk.Sketch
	carriedWeight float64
	carriedSince  int64
}

// group is what the rankings that share an overflow ranking have in common.
type group struct {
	rule   *ruleState
	tenant tenant.ID
	unit   string
}

func (g group) newRanking(key aggregate.Key) *ranking {
	g.unit = strings.Clone(g.unit)
	return &ranking{Key: key, group: g, sketches: [2]*topk.Sketch{topk.New(g.rule.Size), topk.New(g.rule.Size)}}
}

// Compare implements aggregate.Entry.
func (r *ranking) Compare(other *ranking) int {
	return cmp.Or(cmp.Compare(r.tenant, other.tenant), cmp.Compare(r.rule.Index, other.rule.Index), cmp.Compare(r.unit, other.unit), r.Labels.Compare(&other.Labels))
}

// ResetWindow implements aggregate.Entry.
func (r *ranking) ResetWindow(window int) (grown int) {
	before := r.sketches[window].Bytes()
	if r.sketches[window].Total() == 0 {
		r.sketches[window] = topk.New(r.rule.Size)
	}
	r.sketches[window].Reset()
	r.unknown[window] = 0
	return r.sketches[window].Bytes() - before
}

// Bytes implements aggregate.Entry.
func (r *ranking) Bytes() int {
	return memory.SizeOf[ranking]() + memory.Allocated(len(r.unit)) + r.windowBytes(0) + r.sketches[1].Bytes() + r.historyBytes()
}

// windowBytes returns the memory that adding to a window can change.
func (r *ranking) windowBytes(window int) int { return r.sketches[window].Bytes() + r.spelling.Bytes() }

// historyBytes returns the memory that a flush can change.
func (r *ranking) historyBytes() int {
	bytes := r.carried.Bytes() + cap(r.listed)*memory.SizeOf[string]()
	for _, key := range r.listed {
		bytes += memory.Allocated(len(key))
	}
	return bytes
}

// New returns an empty Table.
func New(settings aggregate.Settings) *Table {
	t := &Table{settings: settings, rules: make([]*ruleState, len(settings.Rules.Selectors))}
	t.Seed, t.Kind = settings.Seed, memory.Rankings
	for _, top := range settings.Rules.TopKs {
		r := &ruleState{TopK: top, id: settings.Seed.Text(attr.RuleName, top.Name)}
		bytes := 2 * (top.Size.Entries*entryBytes + 8*top.Size.Width*top.Size.Depth)
		r.quota.Entries.Capacity = int64(max(1, min(settings.MaxSeries/top.K, ruleBytes/bytes)))
		r.quota.Overflows.Capacity = int64(overflowsPerTenant * (settings.MaxTenants + 1))
		t.rules[top.Index] = r
	}
	return t
}

// Limits implements aggregate.Aggregate.
func (t *Table) Limits() []telemetry.Limit {
	all := telemetry.Limit{
		Name:    "rankings",
		Warning: "There is no room for more rankings, so new groups go to an overflow ranking. Raise limits::max_series, or keep fewer attributes.",
	}
	t.Lock()
	defer t.Unlock()
	for _, r := range t.rules {
		if r != nil {
			all.Used += r.quota.Entries.Shares.Used() + r.quota.Overflows.Shares.Used()
			all.Capacity += r.quota.Entries.Capacity
			all.Hits += r.quota.Entries.Hits
		}
	}
	return []telemetry.Limit{all}
}

// Add implements aggregate.Aggregate. It also merges the rankings of an earlier tier.
func (t *Table) Add(b *batch.Batch, _ time.Time) {
	t.settings.ReportOverflow(b, func(run *batch.Run) bool { return run.Merge == nil })
	for i := range b.Runs {
		run := &b.Runs[i]
		for j, watcher := range run.Watchers {
			if r := t.rules[watcher.Index]; r != nil {
				t.addRun(b, run, r, &run.Routes[j])
			}
		}
	}
	for i := range b.Rankings {
		if earlier := &b.Rankings[i]; !earlier.Duplicate {
			t.addRanking(b, earlier)
		}
	}
}

func (t *Table) addRun(b *batch.Batch, run *batch.Run, r *ruleState, route *batch.Route) {
	var (
		g       = group{r, b.Tenant, unitOf(&run.Metric, r.BySum)}
		origin  = t.originOf(g, b.TenantID, t.settings.Memory.Of(b.Tenant))
		current *ranking
		lastID  attr.ID
	)
	origin.Parent = route.Parent
	t.Lock()
	defer t.Unlock()
	defer origin.Settle()
	for i := range run.Points {
		p, target := &run.Points[i], &route.Targets[i]
		if p.Outcome != batch.Counted || len(target.Key) == 0 && !target.Overflow {
			continue
		}
		weight := run.Weight(p, r.BySum)
		if weight <= 0 {
			continue
		}
		if current == nil || target.ID != lastID {
			current, lastID = t.rankingFor(g, &origin, target), target.ID
		}
		if current != nil {
			current.add(t.Open(), target, weight, &origin.Meter)
		}
	}
}

// add counts a value that there is no memory for as weight of no known value, so the total and all bounds still hold.
func (r *ranking) add(window int, target *attr.Target, weight float64, meter *aggregate.Meter) {
	sketch := r.sketches[window]
	if target.Overflow {
		if r.unknown[window] += weight; !attr.KeyIsWhole(target.Key) {
			sketch.AddUnknown(weight)
			return
		}
	}
	before := r.windowBytes(window)
	if key := r.spelling.Of(target.Key); meter.MayGrow(&r.Key) || sketch.HasRoom(key) {
		sketch.Add(key, weight)
	} else {
		sketch.AddUnknown(weight)
		meter.Account.Hit()
	}
	meter.Grow(r.windowBytes(window) - before)
}

func (t *Table) addRanking(b *batch.Batch, earlier *batch.Ranking) {
	g := group{t.rules[earlier.Rule.Index], b.Tenant, earlier.Unit}
	origin := t.originOf(g, b.TenantID, t.settings.Memory.Of(b.Tenant))
	origin.Parent = earlier.Parent
	t.Lock()
	defer t.Unlock()
	defer origin.Settle()
	r := t.rankingFor(g, &origin, &earlier.Target)
	if r == nil {
		return
	}
	before := r.windowBytes(t.Open())
	for i := range earlier.Items {
		item := &earlier.Items[i]
		item.Key = string(r.spelling.Of([]byte(item.Key)))
	}
	if len(earlier.Items) == 0 {
		// Only SDK overflow has weight and no value.
		r.unknown[t.Open()] += earlier.Total
	}
	if origin.MayGrow(&r.Key) {
		r.sketches[t.Open()].MergeList(earlier.Items, earlier.UnlistedMax, earlier.Total)
	} else {
		r.sketches[t.Open()].AddUnknown(earlier.Total)
		origin.Account.Hit()
	}
	origin.Grow(r.windowBytes(t.Open()) - before)
}

func (t *Table) originOf(g group, tenantID attr.ID, account *memory.Account) aggregate.Origin {
	return aggregate.Origin{Meter: t.settings.NewMeter(account, t.Kind), Group: t.idOf(g, tenantID), Tenant: g.tenant, Quota: &g.rule.quota}
}

// originOfStored is originOf outside a request.
func (t *Table) originOfStored(g group) aggregate.Origin {
	return t.originOf(g, t.Seed.Text(attr.Tenant, string(g.tenant)), t.settings.Memory.Of(g.tenant))
}

func (t *Table) idOf(g group, tenantID attr.ID) attr.ID {
	id := g.rule.id.Plus(tenantID)
	if measure := rule.Measure(g.unit); measure != "" {
		id = id.Plus(t.settings.Seed.Text(attr.Unit, measure))
	}
	return id
}

// unitOf returns the unit of a metric's weights. It is never 1, which Prometheus exporters read as a ratio.
func unitOf(m *batch.Metric, bySum bool) string {
	switch {
	case m.Kind == batch.Histogram && !bySum:
		return "{observation}"
	case m.Unit == "1":
		return "{count}"
	default:
		return m.Unit
	}
}

// rankingFor returns a target's ranking, an overflow ranking of its group, or nil if there is room for neither.
func (t *Table) rankingFor(g group, origin *aggregate.Origin, target *attr.Target) *ranking {
	id := origin.Group.Plus(target.ID)
	if r := t.Get(id); r != nil {
		return r
	}
	r := t.Create(id, origin, func() attr.Set { return origin.Parent.Set(target) }, g.newRanking)
	if r == nil && origin.OutOfMemory {
		origin.Account.Hit()
	}
	return r
}
