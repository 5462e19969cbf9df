// Package rule holds the merge and top_k rules: their configuration, and the
// form in which the engine applies them.
package rule

import (
	"cmp"
	"slices"
	"strings"

	"github.com/otelsketch/otelsketch/internal/cms"
	"github.com/otelsketch/otelsketch/internal/ddsketch"
	"github.com/otelsketch/otelsketch/internal/metrics/gauge"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/topk"
)

// Selector is what every kind of rule has: the metrics that they apply to,
// and the attributes that they keep and rank.
type Selector struct {
	// Index numbers the rule among all rules, merge rules first.
	Index int
	// Path is its place in the configuration, such as merge::0.
	Path string
	// Name is that of its output, for a rule that has one.
	Name    string
	Metrics option.Names
	Ranked  []string
	K       int
	// BySum ranks a histogram by its sum, and not by its count.
	BySum bool
	// Lengths covers the names of all the attributes that it keeps or ranks.
	Lengths attr.NameLengths

	matches func(string) bool
	keeps   func(attr.Level, string) bool
}

func (s *Selector) role(level attr.Level, name string) attr.Role {
	if i := slices.Index(s.Ranked, name); i >= 0 {
		return attr.Ranked + attr.Role(i)
	}
	if s.keeps(level, name) {
		return attr.Kept
	}
	return attr.Dropped
}

// Outputs says what a rule makes of a histogram.
type Outputs struct {
	Exponential, Explicit, Quantiles, QuantileBounds, Summary bool
	// AsSource gives each series the kind of histogram that its sources have.
	AsSource bool
}

// Merge is a merge rule, ready to apply.
type Merge struct {
	Selector
	Outputs   Outputs
	Sketch    histogram.Options
	Quantiles []float64
	Bounds    []float64
	// Other holds the ranked key of keep_top's `other` at each level.
	Other       [attr.Levels]string
	OtherText   string
	TakesGauges bool
	Gauges      gauge.Combine
	Extremes    bool
	KeepInput   bool
	// SenderKeys are the attributes that name a sender and that the rule removes, the most readable first.
	SenderKeys []string
	// Where lists what a point must meet.
	Where []Condition
	// Always has the values that keep_top pins, and Per the attributes within which it ranks.
	Always map[string]bool
	Per    []string
	// ID keeps the rule's series apart from those that other rules make of the same metric.
	// It is zero for a rule with neither a name nor conditions, of which a metric has at most one.
	ID attr.ID

	types  Types
	dryRun bool
	unit   string
	// config is what its signatures are made of.
	config *MergeConfig
}

// Convert returns the unit that a source goes out in, and the factor that takes it there.
func (m *Merge) Convert(sourceUnit string) (string, float64) { return convert(sourceUnit, m.unit) }

// OutputName returns the name that a metric goes out under, before any suffix.
func (m *Merge) OutputName(metric string) string { return m.config.outputName(metric) }

// Consumes reports whether the rule's output takes the place of its input.
func (m *Merge) Consumes() bool { return m.Name == "" && !m.KeepInput }

// Keeps reports whether the rule leaves every value of an attribute as it is.
func (m *Merge) Keeps(level attr.Level, name string) bool { return m.role(level, name) == attr.Kept }

// KeepsInstance reports whether the rule removes some resource attributes but
// not the instance's id, in which case nothing merges across pods.
func (m *Merge) KeepsInstance() bool {
	podKeys := []string{"k8s.pod.name", "k8s.pod.uid", "k8s.pod.ip", "container.id", "host.name", "host.id", "process.pid"}
	return m.Keeps(attr.Resource, attr.InstanceKey) &&
		slices.ContainsFunc(podKeys, func(key string) bool { return m.role(attr.Resource, key) == attr.Dropped })
}

func newMerge(index int, c *MergeConfig, accuracy float64, binLimit int, droppedByDefault option.Names) *Merge {
	m := &Merge{
		Selector: Selector{Index: index, Name: string(c.Name), Metrics: c.Metrics, matches: c.matcher()},
		Outputs: Outputs{
			Exponential: c.has(ExponentialHistogram), Explicit: c.has(ExplicitHistogram), AsSource: c.has(Histogram),
			Quantiles: c.has(Quantiles), QuantileBounds: c.has(QuantileBounds), Summary: c.has(Summary),
		},
		Sketch: histogram.Options{
			Scale:      ddsketch.ScaleFor(accuracy),
			BinLimit:   binLimit,
			MaxBuckets: min(cmp.Or(int(c.MaxBuckets), binLimit), binLimit),
			Collapse:   map[option.Word]ddsketch.Collapse{"lowest": ddsketch.CollapseLowest, "highest": ddsketch.CollapseHighest}[c.Collapse],
		},
		Quantiles:   sortedSet(c.Quantiles),
		Bounds:      sortedSet(c.Bounds),
		TakesGauges: c.Gauges != "",
		Gauges:      map[option.Word]gauge.Combine{"sum": gauge.Sum, "min": gauge.Min, "max": gauge.Max, "mean": gauge.Mean}[c.Gauges],
		Extremes:    bool(c.Extremes),
		KeepInput:   bool(c.KeepInput),
		Where:       c.conditions(),
		ID:          c.id(),
		types:       c.types(),
		unit:        c.Unit,
		config:      c,
	}

	if m.Lengths = attr.AnyLength; c.GroupBy != nil {
		m.Lengths = lengthsOf(*c.GroupBy...)
	}
	// Without its marker, an SDK's overflow would pass for points that lack the kept attributes.
	keeps := c.keeper(droppedByDefault)
	m.keeps = func(level attr.Level, name string) bool {
		return keeps(level, name) || attr.IsOverflowKey(name) && !slices.Contains(c.Drop, option.Name(name))
	}
	m.SenderKeys = slices.DeleteFunc([]string{"k8s.pod.name", attr.InstanceKey, "host.name"}, func(name string) bool { return keeps(attr.Resource, name) })
	if top := c.KeepTop.Get(); top != nil {
		m.Ranked, m.K, m.BySum = []string{string(top.Attribute)}, int(top.K), top.Weight == weightSum
		m.Lengths |= lengthsOf(top.Attribute) | lengthsOf(top.Per...)
		m.Per, m.Always = sortedNames(top.Per), map[string]bool{}
		for _, value := range top.Always {
			m.Always[value] = true
		}
		m.OtherText = top.Other
		for at := range attr.Levels {
			m.Other[at] = attr.StringKey(at, top.Other)
		}
	}
	return m
}

// matcher returns the test of a metric's name.
func (c *MergeConfig) matcher() func(string) bool {
	listed, excluded := compilePatterns(c.Metrics), compilePatterns(c.Exclude)
	return func(name string) bool { return listed(name) && !excluded(name) }
}

// keeper returns the test of the attributes that the rule keeps.
func (c *MergeConfig) keeper(droppedByDefault option.Names) func(attr.Level, string) bool {
	var named option.Names
	if top := c.KeepTop.Get(); top != nil {
		named = top.Per
	}
	drops := compilePatterns(slices.Concat(c.Drop, droppedByDefault))
	if c.GroupBy != nil {
		named = slices.Concat(named, *c.GroupBy)
		groups := compilePatterns(*c.GroupBy)
		drops = func(name string) bool { return !groups(name) }
	}
	return func(level attr.Level, name string) bool {
		return slices.Contains(named, option.Name(name)) || !drops(name) && (!bool(c.AcrossPods) || !NamesPod(level, name))
	}
}

// TopK is a top_k rule, ready to apply.
type TopK struct {
	Selector
	Size topk.Size
	// config is what its signatures are made of.
	config *TopKConfig
}

// Names reports whether the rule lists the metric by its full name.
func (t *TopK) Names(metric string) bool { return slices.Contains(t.Metrics, option.Name(metric)) }

// RankedNames returns the ranked attributes, as two tiers must agree on them.
func (t *TopK) RankedNames() string { return strings.Join(slices.Sorted(slices.Values(t.Ranked)), ",") }

func newTopK(index int, c *TopKConfig) *TopK {
	groups := compilePatterns(c.GroupBy)
	t := &TopK{
		Selector: Selector{
			Index: index, Name: string(c.Name), Metrics: c.Metrics, Ranked: option.Strings(c.Attributes), K: int(c.K), BySum: c.Weight == weightSum,
			matches: compilePatterns(c.Metrics), keeps: func(_ attr.Level, name string) bool { return groups(name) },
			Lengths: lengthsOf(c.GroupBy...) | lengthsOf(c.Attributes...),
		},
		config: c,
		Size:   topk.SizeFor(int(c.K)),
	}
	switch size := c.CountMin; {
	case size.Error > 0:
		t.Size.Width, t.Size.Depth = cms.DimensionsFor(float64(size.Error), float64(size.Probability))
	case size.Width > 0:
		t.Size.Width, t.Size.Depth = int(size.Width), int(size.Depth)
	}
	return t
}

func sortedNames(list option.Names) []string {
	return slices.Sorted(slices.Values(option.Strings(list)))
}

func sortedSet(list []option.Float) []float64 {
	var plain []float64
	for _, v := range list {
		plain = append(plain, float64(v))
	}
	slices.Sort(plain)
	return slices.Compact(plain)
}
