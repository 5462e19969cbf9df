// Package ranking applies top_k rules: it weighs attribute values in each
// window, and writes the heaviest with their bounds.
package ranking

import (
	"strings"
	"sync"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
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

// Settings configures a Board.
type Settings struct {
	Rules      *rule.Set
	Seed       attr.Seed
	MaxSeries  int
	MaxTenants int
}

// Board holds the rankings of all rules. Add and Usage are safe for concurrent
// use; the rest belongs to the flusher.
type Board struct {
	settings Settings
	rules    map[*rule.TopK]*ruleState

	mu     sync.Mutex
	open   int
	groups map[attr.ID]*group
	fresh  []*group
	usage  Usage

	ordered []*group
}

// Usage says how many rankings there are and may be, and how often there was no room for one.
type Usage struct {
	Rankings, Capacity int
	Hits               uint64
}

type ruleState struct {
	*rule.TopK
	id                attr.ID
	capacity          int
	groups, overflows int
}

// group is one ranking: that of a rule, a tenant, a unit and a set of group_by attributes.
type group struct {
	id       attr.ID
	rule     *ruleState
	tenant   tenant.ID
	unit     string
	set      attr.Set
	overflow bool
	// sketches holds the open window and the closed one.
	sketches [2]*topk.Sketch
	// listed holds the keys that the last flush listed.
	listed []string
}

// New returns an empty Board.
func New(settings Settings) *Board {
	b := &Board{settings: settings, rules: map[*rule.TopK]*ruleState{}, groups: map[attr.ID]*group{}}
	for _, t := range settings.Rules.TopKs {
		bytes := 2 * (t.Size.Entries*entryBytes + 8*t.Size.Width*t.Size.Depth)
		r := &ruleState{TopK: t, id: settings.Seed.Text(attr.RuleName, t.Name), capacity: max(1, min(settings.MaxSeries/t.K, ruleBytes/bytes))}
		b.rules[t] = r
		b.usage.Capacity += r.capacity
	}
	return b
}

// Usage returns the current figures.
func (b *Board) Usage() Usage {
	b.mu.Lock()
	defer b.mu.Unlock()
	usage := b.usage
	usage.Rankings = len(b.groups)
	return usage
}

// Add weighs the points of a batch that top_k rules watch, and merges its reports.
func (b *Board) Add(from *batch.Batch) {
	if len(b.rules) == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for i := range from.Runs {
		run := &from.Runs[i]
		for j, t := range run.TopKs {
			b.addRun(from, run, b.rules[t], &run.Shares[j])
		}
	}
	for i := range from.Reports {
		if r := &from.Reports[i]; !r.Duplicate {
			if g := b.groupFor(b.lineOf(from, b.rules[r.Rule], r.Unit), r.Origin, &r.Target); g != nil {
				g.sketches[b.open].MergeList(r.Items, r.UnlistedMax, r.Total)
			}
		}
	}
}

func (b *Board) addRun(from *batch.Batch, run *batch.Run, r *ruleState, share *batch.Share) {
	var (
		line   = b.lineOf(from, r, unitOf(&run.Metric, r.BySum))
		g      *group
		lastID attr.ID
	)
	for i := range run.Points {
		p, target := &run.Points[i], &share.Targets[i]
		if p.Outcome != batch.Counted || len(target.Key) == 0 {
			continue
		}
		weight := run.Weight(p, r.BySum)
		if weight <= 0 {
			continue
		}
		if g == nil || target.ID != lastID {
			g, lastID = b.groupFor(line, share.Origin, target), target.ID
		}
		if g != nil {
			g.sketches[b.open].Add(target.Key, weight)
		}
	}
}

// line is what the groups of one rule, tenant and unit have in common.
type line struct {
	id     attr.ID
	rule   *ruleState
	tenant tenant.ID
	unit   string
}

func (b *Board) lineOf(from *batch.Batch, r *ruleState, unit string) line {
	l := line{id: r.id.Plus(from.TenantID), rule: r, tenant: from.Tenant, unit: unit}
	if measure := rule.Measure(unit); measure != "" {
		l.id = l.id.Plus(b.settings.Seed.Text(attr.Unit, measure))
	}
	return l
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

// groupFor returns a target's group. At the limit it is the line's overflow group, or nil if there is no room for that.
func (b *Board) groupFor(l line, origin attr.Origin, target *attr.Target) *group {
	id := l.id.Plus(target.ID)
	if g := b.groups[id]; g != nil {
		return g
	}
	if b.hasRoom(l.rule, false) {
		return b.insert(&group{id: id, rule: l.rule, tenant: l.tenant, unit: strings.Clone(l.unit), set: origin.Set(target)})
	}

	b.usage.Hits++
	id = l.id.Bind(0, 0)
	if g := b.groups[id]; g != nil || !b.hasRoom(l.rule, true) {
		return g
	}
	return b.insert(&group{id: id, rule: l.rule, tenant: l.tenant, unit: strings.Clone(l.unit), set: attr.Overflow(), overflow: true})
}

// hasRoom reports whether a rule can have another group, or another overflow group.
func (b *Board) hasRoom(r *ruleState, overflow bool) bool {
	if overflow {
		return r.overflows < overflowsPerTenant*(b.settings.MaxTenants+1)
	}
	return r.groups < r.capacity
}

func (b *Board) insert(g *group) *group {
	g.sketches = [2]*topk.Sketch{topk.New(g.rule.Size), topk.New(g.rule.Size)}
	*g.counter()++
	b.groups[g.id] = g
	b.fresh = append(b.fresh, g)
	return g
}

func (g *group) counter() *int {
	if g.overflow {
		return &g.rule.overflows
	}
	return &g.rule.groups
}
