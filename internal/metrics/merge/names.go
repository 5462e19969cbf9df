package merge

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/aggregate"
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/output"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// exportedPrefix is what Prometheus too puts before a label that is in the way of one of its own.
const exportedPrefix = "exported_"

// maxKnownKeys caps the attribute keys of a family that are compared.
const maxKnownKeys = 64

// naming is the part of a family that keeps it apart from others in a backend.
type naming struct {
	// names and keys are guarded by the table's lock. keys has the first spelling of each key of its points' attributes.
	names []familyName
	keys  []spelling
	// keysCollide says that some series has another spelling.
	keysCollide atomic.Bool
}

// spelling is a key, and the label that it becomes.
type spelling struct{ key, plain string }

// familyName is a name by which a backend may know a family.
type familyName struct {
	tenant tenant.ID
	rule.StoredName
	// condition is the ID of a rule with `where`. The values that it asks for keep its series apart.
	condition attr.ID
}

func (f *family) hasBuckets() bool {
	return f.kind == batch.Histogram && (f.rule.Outputs.Explicit || f.rule.Outputs.AsSource)
}

// metricOf describes one of the family's outputs.
func (f *family) metricOf(d *output.Descriptor) rule.Metric {
	m := rule.Metric{Name: d.Name, Unit: d.Unit, Type: f.kind.Type()}
	if d.Part != "" {
		m.Type = rule.Gauges
	}
	m.HasBuckets = d == &f.summary || d == &f.main && f.hasBuckets()
	return m
}

func (f *family) listNames() {
	name := familyName{tenant: f.tenant}
	if f.rule.Name == "" {
		name.condition = f.rule.ID
	}
	m := rule.Metric{Name: f.rule.OutputName(f.name), Unit: *f.unit.Load(), Type: f.kind.Type(), HasBuckets: f.hasBuckets()}
	for _, name.StoredName = range m.StoredNames() {
		f.names = append(f.names, name)
		f.bytes += int64(2*memory.SizeOf[familyName]() + memory.Allocated(len(name.Text)))
	}
}

// claimName makes a new family a variant if another has one of its names. Their pods' attributes
// kept two such metrics apart, and the rule may have removed those.
func (t *Table) claimName(f *family) {
	if f.names == nil {
		f.listNames()
	}
	if f.variant = f.variant || slices.ContainsFunc(f.names, func(name familyName) bool { return t.names[name] != nil }); f.variant {
		return
	}
	for _, name := range f.names {
		t.names[name] = f
	}
}

func (t *Table) releaseName(f *family) {
	if f.variant {
		return
	}
	for _, name := range f.names {
		delete(t.names, name)
	}
}

// markVariant returns the attributes of a new series, with one more if a backend could take it for another series.
func (f *family) markVariant(key *aggregate.Key) attr.Set {
	var marks []string
	if f.variant {
		kinds := [batch.Kinds]string{"histogram", "counter", "delta_up_down_counter", "up_down_counter", "gauge"}
		marks = append(marks, strings.TrimSuffix(f.name+","+kinds[f.kind]+","+rule.Measure(*f.unit.Load()), ","))
	} else if key.Overflow && len(f.rule.Where) > 0 {
		// It has lost the attributes that tell it from another rule's.
		marks = append(marks, f.rule.Path)
	}
	if marks = append(marks, f.otherSpellings(key.Labels[attr.Point])...); len(marks) == 0 {
		return key.Labels
	}
	return key.Labels.WithString(rule.VariantKey, strings.Join(marks, ","))
}

// otherSpellings returns the keys that Prometheus would turn into the same label as another key of the family: a_b after a.b.
func (f *family) otherSpellings(labels attr.Labels) (others []string) {
	has := func(wanted string) bool { return slices.Contains(slices.Collect(labels.Keys), wanted) }
	for key := range labels.Keys {
		if slices.ContainsFunc(f.keys, func(known spelling) bool { return known.key == key }) {
			continue
		}
		plain := rule.PlainName(key)
		switch at := slices.IndexFunc(f.keys, func(known spelling) bool { return known.plain == plain }); {
		case at >= 0 && !has(f.keys[at].key):
			// With both keys, an exporter would join their values.
			others = append(others, key)
			f.keysCollide.Store(true)
		case at < 0 && len(f.keys) < maxKnownKeys && (f.variant || !has(rule.VariantKey)):
			// A restored series that has a mark must not take the spelling from those that have none.
			bytes := int64(2 * (memory.SizeOf[spelling]() + memory.Allocated(len(key))))
			f.keys, f.bytes = append(f.keys, spelling{strings.Clone(key), strings.Clone(plain)}), f.bytes+bytes
			f.account.Add(memory.Series, bytes)
		}
	}
	return others
}

// offerUnit takes a sender's way to write a plain count if it is the preferred one, so that
// the order of arrival does not matter. Prometheus names a gauge of unit 1 a ratio.
func (f *family) offerUnit(unit string) {
	switch own := *f.unit.Load(); {
	case unit == own || unit == "" || f.kind == batch.Gauge && own == "1":
	case own == "" || f.kind == batch.Gauge && unit == "1" || unit != "1" && (own == "1" || cmp.Or(len(unit)-len(own), strings.Compare(unit, own)) < 0):
		f.unit.Store(new(strings.Clone(unit)))
	}
}

const descriptorCount = 5

// descriptors returns all of a family's, whether its rule makes them or not. They are stored in this order.
func (f *family) descriptors() [descriptorCount]*output.Descriptor {
	return [...]*output.Descriptor{&f.main, &f.summary, &f.quantile, &f.low, &f.high}
}

// makesName reports whether a descriptor goes out, under a name that the rule has made up.
func (f *family) makesName(d *output.Descriptor) bool {
	outputs, ofHistogram := f.rule.Outputs, f.kind == batch.Histogram
	switch d {
	case &f.main:
		return !f.rule.Consumes()
	case &f.summary:
		return ofHistogram && outputs.Summary
	case &f.quantile:
		return ofHistogram && outputs.Quantiles
	default:
		return ofHistogram && outputs.QuantileBounds || f.kind.IsGauge() && f.rule.Extremes
	}
}

// settle gives a family's descriptors their names and units, once for each window.
func (t *Table) settle(f *family, end int64) {
	if f.settledAt == end {
		return
	}
	// To most backends a new unit is a new series, which a total must not become.
	if f.settledAt == 0 || f.kind == batch.Gauge {
		f.main.Unit = *f.unit.Load()
	}
	f.settledAt, f.renamed = end, false
	names, collides := t.settings.Rules.Names, f.variant || f.keysCollide.Load()
	for _, d := range f.descriptors() {
		if d.Unit = f.main.Unit; d.Unit == "1" && d.Part != "" {
			d.Unit = ""
		}
		if f.makesName(d) {
			name := names.ForMerge(f.tenant, f.metricOf(d))
			f.renamed, d.Name = f.renamed || name != d.Name, name
			collides = collides || strings.HasSuffix(name, rule.RenamedSuffix)
		} else if d == &f.main && names.MayContest(d.Name) {
			// Its unit and its kind of histogram may not be the input's.
			names.Take(f.tenant, names.Contested(f.metricOf(d)))
		}
	}
	f.explicit = f.main
	f.explicit.Type = pmetric.MetricTypeHistogram
	if collides {
		t.reportCollision(f)
	}
}

func (t *Table) reportCollision(f *family) {
	t.settings.Doubts.Add(doubt.Case{Reason: doubt.NameCollision, Tenant: f.tenant, Metric: f.name}, 1)
}

// hasOwnQuantile reports whether a series has an attribute that its quantiles' would overwrite.
func (s *series) hasOwnQuantile() bool {
	outputs := s.family.rule.Outputs
	if s.family.kind != batch.Histogram || !outputs.Quantiles && !outputs.QuantileBounds && !outputs.Summary {
		return false
	}
	for key := range s.Labels[attr.Point].Keys {
		if isQuantileKey(key) {
			return true
		}
	}
	return false
}

// isQuantileKey also takes in the keys that renaming gives, so that no two keys become one.
func isQuantileKey(key string) bool {
	for strings.HasPrefix(key, exportedPrefix) {
		key = key[len(exportedPrefix):]
	}
	return key == rule.QuantileKey
}

// quantileLabels returns the attributes of a series' quantiles and summary.
func (s *series) quantileLabels() attr.Set {
	labels := s.Labels
	if s.ownQuantile {
		labels[attr.Point] = labels[attr.Point].Rename(func(key string) string {
			if isQuantileKey(key) {
				return exportedPrefix + key
			}
			return key
		})
	}
	return labels
}
