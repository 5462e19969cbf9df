package sampling

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
	"github.com/otelsketch/otelsketch/sampler"
)

// finder picks out the attributes that bear on sampling, in one pass.
type finder struct {
	keys option.Names
	// hasState says that the attributes hold the item's record of sampling.
	hasState bool
	// lengths covers the names of interest.
	lengths attr.NameLengths
}

// findings is what one attribute map holds.
type findings struct {
	// key is the first key present, and rank its place in keys, or len(keys).
	key      pcommon.Value
	rank     int
	priority tracestate.Priority
	history  bool
	fields   tracestate.Fields
}

func newFinder(keys option.Names, hasState bool) finder {
	f := finder{keys: keys, hasState: hasState}
	names := append(option.Names{tracestate.PriorityAttribute, tracestate.HistoryAttribute}, keys...)
	if hasState {
		names = append(names, tracestate.ThresholdAttribute, tracestate.RandomnessAttribute, tracestate.MarkAttribute)
	}
	for _, name := range names {
		f.lengths |= attr.LengthOf(string(name))
	}
	return f
}

func (f *finder) find(attributes pcommon.Map, found *findings) {
	*found = findings{rank: len(f.keys)}
	lengths := f.lengths
	attributes.Range(func(name string, value pcommon.Value) bool {
		if lengths&attr.LengthOf(name) == 0 {
			return true
		}
		for rank, key := range f.keys[:found.rank] {
			if name == string(key) && isKey(value) {
				found.rank, found.key = rank, value
				return true
			}
		}
		switch {
		case name == tracestate.PriorityAttribute:
			found.priority = priorityOf(value)
		case name == tracestate.HistoryAttribute:
			found.history = value.Bool()
		case !f.hasState:
		case name == tracestate.ThresholdAttribute:
			found.fields.Threshold = value.Str()
		case name == tracestate.RandomnessAttribute:
			found.fields.Randomness = value.Str()
		case name == tracestate.MarkAttribute:
			found.fields.Mark = value.Str()
		}
		return true
	})
}

// apply gives an item what its own attributes say of it.
func (found *findings) apply(it *item) {
	it.priority, it.history = found.priority, found.history
	if f := &found.fields; f.Threshold != "" || f.Randomness != "" || f.Mark != "" {
		it.state = f.State()
	}
}

// isKey reports false for an empty value, or one of another type.
func isKey(value pcommon.Value) bool {
	return value.Str() != "" || value.Type() == pcommon.ValueTypeInt || value.Type() == pcommon.ValueTypeBytes && value.Bytes().Len() > 0
}

// hash returns the randomness of a value that isKey.
func hash(seed sampler.Seed, key pcommon.Value) sampler.Randomness {
	if text := key.Str(); text != "" {
		return seed.Hash(text)
	}
	if key.Type() == pcommon.ValueTypeInt {
		return seed.HashInt(key.Int())
	}
	var buffer [64]byte // AsRaw would allocate.
	raw := buffer[:0]
	for i, bytes := 0, key.Bytes(); i < bytes.Len(); i++ {
		raw = append(raw, bytes.At(i))
	}
	return seed.HashBytes(raw)
}

func priorityOf(value pcommon.Value) tracestate.Priority {
	switch value.Type() {
	case pcommon.ValueTypeInt:
		return tracestate.PriorityOf(float64(value.Int()))
	case pcommon.ValueTypeDouble:
		return tracestate.PriorityOf(value.Double())
	case pcommon.ValueTypeStr:
		return tracestate.ParsePriority(value.Str())
	default:
		return tracestate.Unforced
	}
}
