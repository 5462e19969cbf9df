package query

import (
	"slices"
	"strings"

	"github.com/prometheus/otlptranslator"

	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

// traits returns a type as Prometheus's translator and as rules know it. No rule takes a summary.
func traits(t inspect.MetricType) (otlptranslator.MetricType, rule.Types) {
	switch t {
	case inspect.ExplicitHistogram:
		return otlptranslator.MetricTypeHistogram, rule.Histograms
	case inspect.ExponentialHistogram:
		return otlptranslator.MetricTypeExponentialHistogram, rule.Histograms
	case inspect.Counter:
		return otlptranslator.MetricTypeMonotonicCounter, rule.Counters
	case inspect.UpDownCounter:
		return otlptranslator.MetricTypeNonMonotonicCounter, rule.UpDownCounters
	case inspect.Gauge:
		return otlptranslator.MetricTypeGauge, rule.Gauges
	default:
		return otlptranslator.MetricTypeSummary, 0
	}
}

// seriesNames returns what a metric's series may be called, under any of Prometheus's ways to translate names.
func seriesNames(name string, form inspect.MetricForm) (names []string) {
	kind, _ := traits(form.Type)
	for _, strategy := range []otlptranslator.TranslationStrategyOption{
		otlptranslator.UnderscoreEscapingWithSuffixes, otlptranslator.UnderscoreEscapingWithoutSuffixes,
		otlptranslator.NoUTF8EscapingWithSuffixes, otlptranslator.NoTranslation,
	} {
		namer := otlptranslator.NewMetricNamer("", strategy)
		base, err := namer.Build(otlptranslator.Metric{Name: name, Unit: form.Unit, Type: kind})
		if err != nil || slices.Contains(names, base) {
			continue
		}
		// A backend may also turn either kind of histogram into the other.
		if names = append(names, base); form.Type == inspect.ExplicitHistogram || form.Type == inspect.ExponentialHistogram {
			names = append(names, base+bucketSuffix, base+"_count", base+"_sum")
		}
	}
	return names
}

const (
	bucketSuffix  = "_bucket"
	instanceLabel = "instance"
)

// labelsOf returns the labels that an attribute may become. Any resource attribute may be one, as a backend can be told to copy it.
func labelsOf(level attr.Level, name string) (labels []string) {
	escaped, _ := (&otlptranslator.LabelNamer{}).Build(name)
	labels = []string{escaped}
	switch {
	case level == attr.Scope && !strings.HasPrefix(name, "otel.scope."):
		labels = append(labels, "otel_scope_"+escaped)
	case level == attr.Resource && name == attr.InstanceKey:
		labels = append(labels, instanceLabel)
	case level == attr.Resource && (name == "service.name" || name == "service.namespace"):
		labels = append(labels, "job")
	}
	return labels
}

// uses returns the label by which a set has an attribute, or "".
func (s labelSet) uses(level attr.Level, name string) string {
	// A query that lists the name as it is was written for a backend that keeps dots.
	if s.names[name] && strings.Contains(name, ".") {
		if !s.inverted {
			return name
		}
		s = s.and(setOf(labelsOf(level, name)[:1], true))
	}
	for _, label := range labelsOf(level, name) {
		if s.has(label) {
			return label
		}
		// A scrape renames the labels that its target has too, such as the job and the instance that the prometheus exporter writes.
		if renamed := "exported_" + label; s.names[renamed] && !s.inverted {
			return renamed
		}
	}
	return ""
}

func levelOf(a inspect.AttributeFacts) (level attr.Level) {
	for level < attr.Point && level.String() != a.Level {
		level++
	}
	return level
}

// removesLabel reports whether a rule removes the attribute behind a label, whichever of its underscores are dots.
func removesLabel(merge *rule.Merge, label string) bool {
	const maxWords = 8
	words := strings.SplitN(label, "_", maxWords)
	spellings := words[:1:1]
	for _, word := range words[1:] {
		var longer []string
		for _, spelling := range spellings {
			longer = append(longer, spelling+"_"+word, spelling+"."+word)
		}
		spellings = longer
	}
	keepsOthers := merge.Keeps(attr.Point, unknown)
	isNamed := slices.ContainsFunc(spellings, func(name string) bool { return merge.Keeps(attr.Point, name) != keepsOthers })
	return isNamed == keepsOthers
}
