package attr

import (
	"cmp"
	"iter"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Level says where an attribute sits.
type Level uint8

// The levels, from the outermost.
const (
	Resource Level = iota
	Scope
	Point
	Levels
)

// The keys under which a scope's name and version count as attributes.
const (
	ScopeName    = "otel.scope.name"
	ScopeVersion = "otel.scope.version"
)

// InstanceKey is the resource attribute that names one running instance of a service.
const InstanceKey = "service.instance.id"

const overflowKey = "otel.metric.overflow"

// IsOverflowKey reports whether name is that of the overflow marker, as sent or as scraped.
func IsOverflowKey(name string) bool { return name == overflowKey || name == "otel_metric_overflow" }

// Labels is a set of attributes, encoded: each key after its length, then its value.
type Labels string

// Sorted returns encoded labels in the order of their keys, which makes equal
// sets equal strings. Of a repeated key the last stays.
func Sorted(encoded []byte) Labels {
	type label struct{ key, value string }
	labels := make([]label, 0, 16)
	for key, value := range Labels(encoded).all() {
		labels = append(labels, label{key, value})
	}
	slices.SortStableFunc(labels, func(a, b label) int { return cmp.Compare(a.key, b.key) })
	sorted := make([]byte, 0, len(encoded))
	for i, l := range labels {
		if i+1 == len(labels) || labels[i+1].key != l.key {
			sorted = append(appendSized(sorted, l.key), l.value...)
		}
	}
	return Labels(sorted)
}

func (l Labels) all() iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for rest := string(l); rest != ""; {
			key, afterKey, _ := cutSized(rest)
			value, afterValue, ok := cutValue(afterKey)
			if !ok || !yield(key, value) {
				return
			}
			rest = afterValue
		}
	}
}

// Len returns the number of labels.
func (l Labels) Len() int {
	n := 0
	for range l.all() {
		n++
	}
	return n
}

// Keys yields the key of each label.
func (l Labels) Keys(yield func(string) bool) {
	for key := range l.all() {
		if !yield(key) {
			return
		}
	}
}

// Rename returns the labels under the keys that rename gives.
func (l Labels) Rename(rename func(string) string) Labels {
	var renamed []byte
	for key, value := range l.all() {
		renamed = append(appendSized(renamed, rename(key)), value...)
	}
	return Sorted(renamed)
}

// CopyTo puts the labels in m.
func (l Labels) CopyTo(m pcommon.Map) { l.copyTo(m, 0) }

func (l Labels) copyTo(m pcommon.Map, depth int) {
	for key, value := range l.all() {
		setValue(m.PutEmpty(key), value, depth)
	}
}

// Set is the attributes of a series, each at its own level.
type Set [Levels]Labels

// Compare orders sets by their outer levels first.
func (s *Set) Compare(other *Set) int { return slices.Compare(s[:], other[:]) }

// With returns s and the attributes of a ranked key, which holds a value for each of names.
func (s Set) With(names []string, key string) Set {
	for _, name := range names {
		if key == "" {
			break
		}
		level := Level(key[0])
		value, rest, ok := cutValue(key[1:])
		if ok && level < Levels {
			s[level] = Sorted(append(appendSized([]byte(s[level]), name), value...))
		}
		key = rest
	}
	return s
}

// WithString returns s and a string attribute of the point.
func (s Set) WithString(name, value string) Set {
	return s.With([]string{name}, StringKey(Point, value))
}

// Encode writes s.
func (s *Set) Encode(w *wire.Writer) {
	for _, labels := range s {
		w.Text(string(labels))
	}
}

// DecodeSet reads a Set.
func DecodeSet(r *wire.Reader) Set {
	return Set{Labels(r.Text()), Labels(r.Text()), Labels(r.Text())}
}

// A ranked key holds, for each ranked attribute in turn, its level and its
// encoded value. absent stands for an attribute that a point lacks.
const absent = string(rune(Levels)) + string(rune(tagEmpty)) + "\x00"

// StringKey returns the ranked key of one string attribute.
func StringKey(level Level, value string) string {
	return string(appendString([]byte{byte(level)}, value))
}

// KeyIsWhole reports whether a ranked key has a value for every ranked attribute.
func KeyIsWhole(key []byte) bool {
	for rest := string(key); rest != ""; {
		var level Level
		if level, _, rest = cutRanked(rest); level == Levels {
			return false
		}
	}
	return len(key) > 0
}

// KeyLevel returns the level of the first attribute of a ranked key.
func KeyLevel(key []byte) Level { return Level(key[0]) }
