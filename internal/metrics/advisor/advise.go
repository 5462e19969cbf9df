package advisor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

// Queries is the dashboards and alerts that advice must not change.
type Queries interface {
	// Read reports whether any query reads a metric.
	Read(*inspect.MetricFacts) bool
	// Objection names a query that a reduction of a metric would change, and says why. It is empty if there is none.
	Objection(*inspect.MetricFacts, inspect.Reduction) string
}

func objection(queries Queries, m *inspect.MetricFacts, r inspect.Reduction) string {
	if queries == nil {
		return ""
	}
	return queries.Objection(m, r)
}

// identifies reports whether an attribute says whose a metric is, or what a bucket is. Advice never removes those.
func identifies(name string) bool {
	switch rule.PlainName(name) {
	case "service_name", "service_namespace", "job", "cluster", "k8s_cluster_name", "deployment_environment", "deployment_environment_name",
		"le", rule.QuantileKey:
		return true
	}
	return attr.IsOverflowKey(name)
}

// propose returns the most that can be taken from a metric.
func propose(m *inspect.MetricFacts, queries Queries) (r inspect.Reduction) {
	if len(m.Candidates) == 0 {
		return r
	}
	r.AcrossPods = objection(queries, m, inspect.Reduction{AcrossPods: true}) == ""
	// A rule that keeps pods apart is worth having only against an attribute that has no bounds.
	dropsUnused := r.AcrossPods && queries != nil && queries.Read(m)
	var mostValues int64
	for _, a := range m.Attributes {
		if a.Values < 2 || identifies(a.Name) || !rule.IsLiteral(a.Name) || objection(queries, m, inspect.Reduction{Drop: []string{a.Name}}) != "" {
			continue
		}
		// Under an even spread the head would have advisedK/Values.
		hasHeavyHead := a.HeadShare >= max(0.5, 2*advisedK/float64(a.Values))
		switch {
		case a.NeverRepeats, dropsUnused && a.Level == attr.Point.String():
			r.Drop = append(r.Drop, a.Name)
		case hasHeavyHead && a.Values > mostValues:
			r.KeepTop, mostValues = inspect.KeepTop{Attribute: a.Name, K: advisedK}, a.Values
		}
	}
	slices.Sort(r.Drop)
	if r.Drop = slices.Compact(r.Drop); slices.Contains(r.Drop, r.KeepTop.Attribute) {
		r.KeepTop = inspect.KeepTop{}
	}
	return r
}

// saves reports whether a tenth or more goes, which is worth a rule and beyond any error of the counts.
func saves(before, after inspect.Cost) bool { return 10*after.Streams <= 9*before.Streams }

// choose returns the safe candidate that saves most, if any, and the objection to one that would have saved more.
func choose(m *inspect.MetricFacts, queries Queries) (best *inspect.Candidate, against string) {
	left := m.Cost
	for i := range m.Candidates {
		if c := &m.Candidates[i]; saves(left, c.Cost) && rule.IsLiteral(m.Name) {
			if why := objection(queries, m, c.Reduction); why == "" {
				best, left = c, c.Cost
			} else if best == nil {
				against = cmp.Or(against, why)
			}
		}
	}
	return best, against
}

// RuleFor returns the rule that applies a reduction to the histograms and counters among some metrics.
func RuleFor(metrics []string, r inspect.Reduction) inspect.AdvisedRule {
	advised := inspect.AdvisedRule{Metrics: metrics, Reduction: r}
	if !r.AcrossPods {
		advised.Types, advised.Outputs = []string{"histogram", "counter"}, []string{string(rule.Histogram)}
	}
	return advised
}

// Advise returns the rules that suit a survey and change none of the queries, which may be nil.
func Advise(survey inspect.Survey, queries Queries) inspect.Advice {
	survey.Metrics = slices.Clone(survey.Metrics)
	type group struct {
		inspect.Reduction
		inspect.Suggestion
	}
	var (
		advice        = inspect.Advice{Survey: survey, Rules: []inspect.AdvisedRule{}, Suggestions: []inspect.Suggestion{}}
		groups        []*group
		before, after inspect.Cost
		// A wildcard also takes metrics that have not been seen, which a query may need.
		allMerge = queries == nil && survey.UnwatchedPoints == 0
	)
	for i := range survey.Metrics {
		m := &survey.Metrics[i]
		best, against := choose(m, queries)
		if before = before.Plus(m.Cost); against != "" {
			advice.LeftAlone = append(advice.LeftAlone, inspect.LeftAlone{Metric: m.Name, Reason: against})
		}
		if best == nil {
			m.After, after = m.Cost, after.Plus(m.Cost)
			allMerge = allMerge && !slices.ContainsFunc(m.Forms, func(f inspect.MetricForm) bool { return f.Type.AddsUp() })
			continue
		}
		at := slices.IndexFunc(groups, func(g *group) bool { return sameReduction(g.Reduction, best.Reduction) })
		if at < 0 {
			at, groups = len(groups), append(groups, &group{best.Reduction, inspect.Suggestion{Reason: reason(m, best.Reduction)}})
		}
		g := groups[at]
		m.After = best.Cost
		g.Metrics, g.Provisional = append(g.Metrics, m.Name), g.Provisional || best.Provisional
		g.Before, g.After, after = g.Before.Plus(m.Cost), g.After.Plus(best.Cost), after.Plus(best.Cost)
	}

	// The rule that only merges pods goes last, where it can be a wildcard.
	isPlain := func(g *group) bool { return sameReduction(g.Reduction, inspect.Reduction{AcrossPods: true}) }
	if at := slices.IndexFunc(groups, isPlain); at >= 0 {
		groups = slices.Concat(groups[:at], groups[at+1:], groups[at:at+1])
	}
	for _, g := range groups {
		slices.Sort(g.Metrics)
		advised := RuleFor(g.Metrics, g.Reduction)
		if allMerge && isPlain(g) {
			advised.Metrics = []string{"*"}
		}
		g.YAML = ruleYAML(&advised, &g.Suggestion)
		advice.Rules, advice.Suggestions = append(advice.Rules, advised), append(advice.Suggestions, g.Suggestion)
		advice.YAML = cmp.Or(advice.YAML, "merge:\n") + g.YAML
	}
	advice.SeriesBefore, advice.BackendSeriesBefore = before.Streams, before.BackendSeries
	advice.SeriesAfter, advice.BackendSeriesAfter = after.Streams, after.BackendSeries
	return advice
}

func reason(m *inspect.MetricFacts, r inspect.Reduction) string {
	var parts, unique, unused []string
	if r.AcrossPods {
		parts = append(parts, "Merging the pods changes no sum of a rate.")
	}
	for _, name := range r.Drop {
		if slices.ContainsFunc(m.Attributes, func(a inspect.AttributeFacts) bool { return a.Name == name && a.NeverRepeats }) {
			unique = append(unique, name)
		} else {
			unused = append(unused, name)
		}
	}
	if len(unique) > 0 {
		parts = append(parts, fmt.Sprintf("The values of %s never repeat.", strings.Join(unique, ", ")))
	}
	if len(unused) > 0 {
		parts = append(parts, fmt.Sprintf("No query uses %s.", strings.Join(unused, ", ")))
	}
	for _, a := range m.Attributes {
		if a.Name == r.KeepTop.Attribute && a.HeadShare > 0 {
			parts = append(parts, fmt.Sprintf("In %s, %d of the %d values of %s have %.0f%% of the weight.", m.Name, r.KeepTop.K, a.Values, a.Name, 100*a.HeadShare))
		}
	}
	return strings.Join(parts, " ")
}
