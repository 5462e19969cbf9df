// Package scenario lets tests write metric points as lines of text, for input and
// for expected output. testdata/scenarios/README.md describes the notation.
package scenario

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// epoch is second 0 of a scenario: where the clock of testing/synctest starts.
const epoch = 946684800 * time.Second

// Point is one data point and all that surrounds it.
type Point struct {
	// Kind is delta, cumulative, gauge or summary.
	Kind       string
	Name, Unit string
	// Resource, Scope and Attributes each list key=value.
	Resource, Scope, Attributes []string
	// Fields holds the times and the values. A flag's value is "true".
	Fields map[string]string
	// Buckets are the filled ones of a histogram that Read returned, in rising order.
	Buckets []Bucket
}

// Bucket counts the observations between two edges.
type Bucket struct {
	Lower, Upper float64
	Count        uint64
}

var grammar = regexp.MustCompile(`^(delta|cumulative|gauge|summary) +([^ \[]+)(?:\[(\S*)\])? *(?:\((.*?)\))? *(?:<(.*?)>)? *(?:\{(.*)\})?(.*)$`)

func parse(line string) (Point, error) {
	parts := grammar.FindStringSubmatch(strings.TrimSpace(line))
	if parts == nil {
		return Point{}, fmt.Errorf("%q is not a point", line)
	}
	p := Point{
		Kind: parts[1], Name: parts[2], Unit: parts[3], Fields: map[string]string{},
		Resource: strings.Fields(parts[4]), Scope: strings.Fields(parts[5]), Attributes: strings.Fields(parts[6]),
	}
	for field := range strings.FieldsSeq(parts[7]) {
		if key, value, ok := strings.Cut(field, "="); ok {
			p.Fields[key] = value
		} else if start, end, ok := strings.Cut(field, ".."); ok {
			p.Fields["start"], p.Fields["time"] = start, end
		} else {
			p.Fields[field] = "true"
		}
	}
	maps.DeleteFunc(p.Fields, func(_, value string) bool { return value == "" })
	return p, nil
}

// Series returns what identifies p's series, whatever the order of its attributes.
func (p Point) Series() string {
	sorted := func(list []string) string { return strings.Join(slices.Sorted(slices.Values(list)), " ") }
	return fmt.Sprintf("%s %s[%s] (%s) <%s> {%s}", p.Kind, p.Name, p.Unit, sorted(p.Resource), sorted(p.Scope), sorted(p.Attributes))
}

// String returns p as a line.
func (p Point) String() string {
	line := []string{p.Series()}
	for _, key := range slices.Sorted(maps.Keys(p.Fields)) {
		line = append(line, key+"="+p.Fields[key])
	}
	return strings.Join(line, " ")
}

// Attribute returns the value of an attribute at any level, or "".
func (p Point) Attribute(key string) string {
	for _, attribute := range slices.Concat(p.Attributes, p.Scope, p.Resource) {
		if value, ok := strings.CutPrefix(attribute, key+"="); ok {
			return value
		}
	}
	return ""
}

// Number returns a field's value, or NaN if it has none.
func (p Point) Number(field string) float64 { return parseNumber(p.Fields[field]) }

// Is reports whether a flag is set.
func (p Point) Is(flag string) bool { return p.Fields[flag] == "true" }

// UpTo returns the number of observations in the buckets that end at or under v.
func (p Point) UpTo(v float64) (count uint64) {
	for _, b := range p.Buckets {
		if b.Upper <= v || near(b.Upper, v) {
			count += b.Count
		}
	}
	return count
}

// Timestamp returns the given second of a scenario.
func Timestamp(second float64) pcommon.Timestamp {
	return pcommon.Timestamp(epoch + time.Duration(math.Round(second*1e6))*time.Microsecond)
}

// Now returns the current second, under testing/synctest.
func Now() float64 { return secondOf(pcommon.NewTimestampFromTime(time.Now())) }

func secondOf(t pcommon.Timestamp) float64 { return (time.Duration(t) - epoch).Seconds() }

// List writes numbers as a field's value.
func List[N float64 | uint64](numbers ...N) string {
	texts := make([]string, len(numbers))
	for i, n := range numbers {
		texts[i] = fmt.Sprint(n)
	}
	return strings.Join(texts, ",")
}

func parseNumber(text string) float64 {
	if v, err := strconv.ParseFloat(text, 64); err == nil {
		return v
	}
	return math.NaN()
}

// near allows for rounding, but never takes one whole number for another.
func near(a, b float64) bool {
	return a == b || math.Abs(a-b) <= 1e-12*min(math.Abs(a), math.Abs(b)) && (a != math.Trunc(a) || b != math.Trunc(b))
}

// setValue reads an attribute's value: JSON where it is that, and otherwise a string.
func setValue(dst pcommon.Value, text string) error {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		dst.SetInt(whole)
		return nil
	}
	var raw any = text
	if json.Valid([]byte(text)) {
		if err := json.Unmarshal([]byte(text), &raw); err != nil {
			return err
		}
	}
	return dst.FromRaw(raw)
}

// valueText is the inverse of setValue.
func valueText(v pcommon.Value) string {
	switch text := v.AsString(); {
	case v.Type() == pcommon.ValueTypeStr && json.Valid([]byte(text)):
		return strconv.Quote(text)
	case v.Type() == pcommon.ValueTypeDouble && !strings.ContainsAny(text, ".e"):
		return text + ".0"
	default:
		return text
	}
}
