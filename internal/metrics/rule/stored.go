package rule

import (
	"strings"
	"unicode"

	"github.com/prometheus/otlptranslator"
)

// PlainName returns a metric's or an attribute's name as Prometheus spells it, so that q.max equals q_max.
func PlainName(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r != ':' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "_")
}

// Metric is all that decides the names under which a backend stores a metric.
type Metric struct {
	Name, Unit string
	Type       Types
	// HasBuckets says that it is an explicit histogram, which takes three names.
	HasBuckets bool
}

// StoredName is a name under which a backend may store a metric. An exporter
// adds suffixes to all names or to none, so the two kinds never meet.
type StoredName struct {
	Text     string
	Suffixed bool
}

// StoredNames returns the metric's plain name, and then those with Prometheus's suffixes for its unit and type.
func (m Metric) StoredNames() []StoredName {
	kind := otlptranslator.MetricType(otlptranslator.MetricTypeUnknown)
	switch m.Type {
	case Counters:
		kind = otlptranslator.MetricTypeMonotonicCounter
	case Gauges:
		kind = otlptranslator.MetricTypeGauge
	default:
	}
	plain := PlainName(m.Name)
	namer := otlptranslator.MetricNamer{WithMetricSuffixes: true}
	text, err := namer.Build(otlptranslator.Metric{Name: plain, Unit: m.Unit, Type: kind})
	switch {
	case err != nil || strings.ContainsFunc(plain, func(r rune) bool { return r > unicode.MaxASCII }):
		// Such a name needs a backend that takes names as they are.
		return []StoredName{{Text: plain}}
	case m.HasBuckets:
		return []StoredName{{Text: plain}, {text + "_bucket", true}, {text + "_count", true}, {text + "_sum", true}}
	default:
		return []StoredName{{Text: plain}, {text, true}}
	}
}
