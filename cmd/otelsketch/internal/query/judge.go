package query

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/otelsketch/otelsketch/internal/metrics/gauge"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

// Rules is a processor's merge rules, and the options that shape their output.
type Rules struct {
	Set      *rule.Set
	Interval time.Duration
	Delta    bool
}

// Finding is something to say of a query.
type Finding struct {
	Query
	// Metric and Rule are set for a query that would change.
	Metric string `json:"metric,omitempty"`
	Rule   string `json:"rule,omitempty"`
	Reason string `json:"reason"`
}

// Set is queries, parsed. It is not safe for concurrent use.
type Set struct {
	Queries []Query
	// Unparsed lists those that protect every metric they name.
	Unparsed []Finding

	// needs runs parallel to Queries.
	needs   [][]need
	index   index
	readers map[formKey][]reader
}

type formKey struct {
	name string
	form inspect.MetricForm
}

// NewSet parses queries.
func NewSet(queries []Query) *Set {
	s := &Set{Queries: queries, Unparsed: []Finding{}, index: index{}, readers: map[formKey][]reader{}}
	for i := range queries {
		needs, err := queries[i].needs()
		if s.needs = append(s.needs, needs); err != nil {
			s.Unparsed = append(s.Unparsed, Finding{Query: queries[i], Reason: strings.ReplaceAll(err.Error(), unknown, "$variable")})
		}
		for j := range needs {
			s.index.add(reader{i, j, &needs[j]})
		}
	}
	return s
}

func (s *Set) readersOf(name string, form inspect.MetricForm) []reader {
	readers, known := s.readers[formKey{name, form}]
	if !known {
		readers = s.index.find(seriesNames(name, form))
		s.readers[formKey{name, form}] = readers
	}
	return readers
}

// Read reports whether some query reads the values of a metric in particular, and not of any metric at all.
func (s *Set) Read(m *inspect.MetricFacts) bool {
	return slices.ContainsFunc(m.Forms, func(form inspect.MetricForm) bool {
		return slices.ContainsFunc(s.readersOf(m.Name, form), func(r reader) bool { return r.op != parser.GROUP && !r.name("") })
	})
}

// Changed lists the queries whose results the rules would change, each once, in their order.
func (s *Set) Changed(rules Rules, metrics []inspect.MetricFacts) []Finding {
	found := map[int]Finding{}
	for i := range metrics {
		m := &metrics[i]
		for _, form := range m.Forms {
			_, types := traits(form.Type)
			// Values are not known, so a rule with `where` may take any point.
			merges, _ := rules.Set.Match(m.Name, types)
			for _, merge := range slices.DeleteFunc(merges, func(merge *rule.Merge) bool { return !merge.Consumes() }) {
				for _, r := range s.readersOf(m.Name, form) {
					if _, listed := found[r.query]; listed {
						continue
					}
					if why := r.change(rules, merge, m, form); why != "" {
						found[r.query] = Finding{s.Queries[r.query], m.Name, merge.Path, why}
					}
				}
			}
		}
	}
	findings := []Finding{}
	for _, i := range slices.Sorted(maps.Keys(found)) {
		findings = append(findings, found[i])
	}
	return findings
}

// Unseen lists the queries that read none of the metrics, so that nothing can be said of them.
func (s *Set) Unseen(metrics []inspect.MetricFacts) []Query {
	seen := map[int]bool{}
	for i := range metrics {
		for _, form := range metrics[i].Forms {
			for _, r := range s.readersOf(metrics[i].Name, form) {
				seen[r.query] = true
			}
		}
	}
	unseen := []Query{}
	for i := range s.Queries {
		if !seen[i] && len(s.needs[i]) > 0 {
			unseen = append(unseen, s.Queries[i])
		}
	}
	return unseen
}

// OnTargetInfo lists the queries that count on the instances in target_info, where a backend has one series for each resource.
func (s *Set) OnTargetInfo() []Query {
	listed := []Query{}
	for i, needs := range s.needs {
		if slices.ContainsFunc(needs, func(n need) bool {
			return n.name("target_info") && n.labels.uses(attr.Resource, attr.InstanceKey) != ""
		}) {
			listed = append(listed, s.Queries[i])
		}
	}
	return listed
}

// change says why a rule would change what a query gets of a metric, or returns "".
func (n *need) change(rules Rules, merge *rule.Merge, m *inspect.MetricFacts, form inspect.MetricForm) string {
	if n.why == unparsed {
		return unparsed
	}
	if n.absence != "" {
		return "a merged series goes on for limits::series_ttl after its senders stop, so `" + n.absence + "` would fire late"
	}
	return cmp.Or(n.changeOfForm(rules, merge, m, form), n.changeOfLabels(merge, m, form), n.changeOfValues(rules, form))
}

func (n *need) changeOfForm(rules Rules, merge *rule.Merge, m *inspect.MetricFacts, form inspect.MetricForm) string {
	converted := form
	unit, factor := merge.Convert(form.Unit)
	converted.Unit = unit
	names, outputs := seriesNames(m.Name, form), merge.Outputs
	readsBuckets := slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, bucketSuffix) && n.name(name) })
	switch {
	case factor != 1 || !slices.ContainsFunc(seriesNames(m.Name, converted), n.name):
		return fmt.Sprintf("the unit changes from %s to %s", form.Unit, unit)
	case rules.Delta && !form.Delta && form.Type.AddsUp():
		return "cumulative input goes out as deltas"
	case outputs.AsSource && mixesShapes(merge, m, readsBuckets):
		return "it would merge histograms of different bounds or kinds, so some of their series end"
	case outputs.AsSource:
	case form.Type == inspect.ExponentialHistogram && !outputs.Exponential:
		return "it no longer goes out as an exponential histogram: set outputs to [histogram]"
	case form.Type == inspect.ExplicitHistogram && !outputs.Explicit:
		return "its _bucket, _count and _sum series end: set outputs to [histogram]"
	case form.Type == inspect.ExplicitHistogram && readsBuckets && (len(merge.Bounds) > 0 || m.MixedBounds):
		return "its buckets get other bounds: set outputs to [histogram]"
	}
	return ""
}

// mixesShapes reports whether a rule may merge histograms whose difference shows: that of their kinds always does.
func mixesShapes(merge *rule.Merge, m *inspect.MetricFacts, readsBuckets bool) bool {
	has := func(t inspect.MetricType) bool {
		return slices.ContainsFunc(m.Forms, func(f inspect.MetricForm) bool { return f.Type == t })
	}
	differ := has(inspect.ExplicitHistogram) && has(inspect.ExponentialHistogram) || m.MixedBounds && readsBuckets
	return differ && (m.PodsDiffer || slices.ContainsFunc(m.Attributes, func(a inspect.AttributeFacts) bool {
		return a.Values > 0 && levelOf(a) != attr.Point && !merge.Keeps(levelOf(a), a.Name)
	}))
}

func (n *need) changeOfLabels(merge *rule.Merge, m *inspect.MetricFacts, form inspect.MetricForm) string {
	if m.Incomplete {
		return "the metric has too many attributes to check"
	}
	// A sum of counters keeps neither their minimum nor their maximum.
	d := n.demand
	if d.op != parser.SUM && d.op != parser.GROUP && (form.Type.AddsUp() || d.op != combineOf(merge, form)) {
		d = takesEach(d.op.String())
	}
	if !form.Type.AddsUp() && d.op == parser.SUM && (combineOf(merge, form) != parser.SUM || n.window > 0) && !d.labels.inverted {
		d = takesEach("its sum")
	}
	explain := func(label, fate string) string {
		if d.labels.inverted {
			return fmt.Sprintf("%s, and the rule %s %s", d.why, fate, label)
		}
		return fmt.Sprintf("it uses the label %s, which the rule %s", label, fate)
	}
	for _, a := range m.Attributes {
		if label := d.labels.uses(levelOf(a), a.Name); label != "" && !merge.Keeps(levelOf(a), a.Name) {
			if slices.Contains(merge.Ranked, a.Name) {
				return explain(label, "keeps only the top values of")
			}
			return explain(label, "removes")
		}
	}
	if label := d.labels.uses(attr.Resource, attr.InstanceKey); label != "" && m.LacksInstance {
		return explain(label, "adds")
	}
	// A short capture lacks rare attributes, such as error.type, and those are what alerts wait for.
	for _, label := range n.required {
		isSeen := slices.ContainsFunc(m.Attributes, func(a inspect.AttributeFacts) bool {
			return setOf([]string{label}, false).uses(levelOf(a), a.Name) != ""
		})
		if !isSeen && removesLabel(merge, label) {
			return fmt.Sprintf("it waits for the label %s, which was not seen, and which the rule removes", label)
		}
	}
	return ""
}

// combineOf returns the aggregation that a rule applies to a gauge or an up-down counter.
func combineOf(merge *rule.Merge, form inspect.MetricForm) parser.ItemType {
	if form.Type == inspect.UpDownCounter {
		return parser.SUM
	}
	return map[gauge.Combine]parser.ItemType{gauge.Sum: parser.SUM, gauge.Min: parser.MIN, gauge.Max: parser.MAX, gauge.Mean: parser.AVG}[merge.Gauges]
}

func (n *need) changeOfValues(rules Rules, form inspect.MetricForm) string {
	switch {
	case n.window == oneStep:
		return "its range is one step of the graph, which may hold a single point: use $__rate_interval"
	case n.window > 0 && n.window < 2*rules.Interval:
		return fmt.Sprintf("its range of %v needs two points, and the interval is %v", n.window, rules.Interval)
	case n.window == 0 && n.op != parser.GROUP && form.Type.AddsUp():
		return "it reads a total without rate or increase, and a merged total starts again from zero"
	}
	return ""
}
