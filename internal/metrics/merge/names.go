package merge

import (
	"cmp"
	"strings"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/output"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// exportedPrefix is what Prometheus too puts before a label that is in the way of one of its own.
const exportedPrefix = "exported_"

// familyName is what a backend knows a family by, if it keeps no types or units.
type familyName struct {
	tenant tenant.ID
	plain  string
	// condition is the ID of a rule with `where`. The values that it asks for keep its series apart.
	condition attr.ID
}

func (f *family) familyName() familyName {
	name := familyName{tenant: f.tenant, plain: rule.PlainName(f.rule.OutputName(f.name))}
	if f.rule.Name == "" {
		name.condition = f.rule.ID
	}
	return name
}

// claimName makes a new family a variant if another has its name. Their pods' attributes
// kept two such metrics apart, and the rule may have removed those.
func (t *Table) claimName(f *family) {
	name := f.familyName()
	if f.variant = f.variant || t.names[name] != nil; !f.variant {
		t.names[name] = f
	}
}

func (t *Table) releaseName(f *family) {
	if !f.variant {
		delete(t.names, f.familyName())
	}
}

// markVariant returns the attributes of a variant's series.
func (f *family) markVariant(labels attr.Set) attr.Set {
	kinds := [batch.Kinds]string{"histogram", "counter", "delta_up_down_counter", "up_down_counter", "gauge"}
	return labels.WithString(rule.VariantKey, strings.TrimSuffix(f.name+","+kinds[f.kind]+","+rule.Measure(*f.unit.Load()), ","))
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
	collides := f.variant
	for _, d := range f.descriptors() {
		if d.Unit = f.main.Unit; d.Unit == "1" && d.Part != "" {
			d.Unit = ""
		}
		if f.makesName(d) {
			name := t.settings.Rules.Names.ForMerge(f.tenant, d.Name)
			f.renamed, d.Name = f.renamed || name != d.Name, name
			collides = collides || strings.HasSuffix(name, rule.RenamedSuffix)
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
