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
	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/topk"
)

const (
	// ruleBytes caps the memory of one rule's rankings, were they all full.
	ruleBytes  = 512 << 20
	entryBytes = 128
	// overflowsPerTenant caps the overflow rankings of a rule, for each tenant that there may be.
	overflowsPerTenant = 2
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
	carried      *topk.Sketch
	carriedSince int64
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
func (r *ranking) ResetWindow(window int) {
	r.sketches[window].Reset()
	r.unknown[window] = 0
}

// New returns an empty Table.
func New(settings aggregate.Settings) *Table {
	t := &Table{settings: settings, rules: make([]*ruleState, len(settings.Rules.Selectors))}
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
			all.Used += r.quota.Entries.Used + r.quota.Overflows.Used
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
		groupID = t.idOf(g, b.TenantID)
		current *ranking
		lastID  attr.ID
	)
	t.Lock()
	defer t.Unlock()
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
			current, lastID = t.rankingFor(g, groupID, route.Parent, target), target.ID
		}
		if current != nil {
			current.add(t.Open(), target, weight)
		}
	}
}

func (r *ranking) add(window int, target *attr.Target, weight float64) {
	if target.Overflow {
		r.unknown[window] += weight
	}
	if target.Overflow && !attr.KeyIsWhole(target.Key) {
		r.sketches[window].AddUnknown(weight)
	} else {
		r.sketches[window].Add(r.spelling.Of(target.Key), weight)
	}
}

func (t *Table) addRanking(b *batch.Batch, earlier *batch.Ranking) {
	g := group{t.rules[earlier.Rule.Index], b.Tenant, earlier.Unit}
	t.Lock()
	defer t.Unlock()
	r := t.rankingFor(g, t.idOf(g, b.TenantID), earlier.Parent, &earlier.Target)
	if r == nil {
		return
	}
	for i := range earlier.Items {
		item := &earlier.Items[i]
		item.Key = string(r.spelling.Of([]byte(item.Key)))
	}
	if len(earlier.Items) == 0 {
		// Only SDK overflow has weight and no value.
		r.unknown[t.Open()] += earlier.Total
	}
	r.sketches[t.Open()].MergeList(earlier.Items, earlier.UnlistedMax, earlier.Total)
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

// rankingFor returns a target's ranking, its group's overflow ranking, or nil if there is room for neither.
func (t *Table) rankingFor(g group, groupID attr.ID, parent attr.Parent, target *attr.Target) *ranking {
	id := groupID.Plus(target.ID)
	if r := t.Get(id); r != nil {
		return r
	}
	return t.Create(id, groupID, &g.rule.quota, func() attr.Set { return parent.Set(target) }, g.newRanking)
}
