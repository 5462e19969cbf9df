package session

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/option"
	"github.com/otelsketch/otelsketch/internal/tracestate"
	"github.com/otelsketch/otelsketch/sampler"
)

// finder picks out the attributes that bear on sampling, in one pass.
type finder struct {
	keys option.Names
	seed sampler.Seed
	// lengths has bit n%64 set if a name of interest is n bytes long.
	lengths uint64
}

// findings is what one attribute map holds.
type findings struct {
	// rank is the place in keys of the first key present, or len(keys).
	rank       int
	randomness sampler.Randomness
	priority   tracestate.Priority
	fields     tracestate.Fields
}

func newFinder(cfg *Config) finder {
	f := finder{keys: cfg.Keys, seed: sampler.Seed(cfg.HashSeed)}
	fixed := option.Names{tracestate.PriorityAttribute, tracestate.ThresholdAttribute, tracestate.RandomnessAttribute, tracestate.MarkAttribute}
	for _, name := range append(fixed, cfg.Keys...) {
		f.lengths |= 1 << (len(name) & 63)
	}
	return f
}

func (f *finder) find(attributes pcommon.Map, found *findings) {
	*found = findings{rank: len(f.keys)}
	lengths := f.lengths
	attributes.Range(func(name string, value pcommon.Value) bool {
		if lengths>>(len(name)&63)&1 != 0 {
			f.note(name, value, found)
		}
		return true
	})
}

func (f *finder) note(name string, value pcommon.Value, found *findings) {
	switch name {
	case tracestate.PriorityAttribute:
		found.priority = priorityOf(value)
	case tracestate.ThresholdAttribute:
		found.fields.Threshold = value.Str()
	case tracestate.RandomnessAttribute:
		found.fields.Randomness = value.Str()
	case tracestate.MarkAttribute:
		found.fields.Mark = value.Str()
	}
	for rank, key := range f.keys[:found.rank] {
		if name != string(key) {
			continue
		}
		if randomness, ok := f.hash(value); ok {
			found.rank, found.randomness = rank, randomness
		}
		return
	}
}

// hash reports false for a value that is no key: an empty one, or one of another type.
func (f *finder) hash(value pcommon.Value) (sampler.Randomness, bool) {
	switch value.Type() {
	case pcommon.ValueTypeStr:
		return f.seed.Hash(value.Str()), value.Str() != ""
	case pcommon.ValueTypeInt:
		return f.seed.HashInt(value.Int()), true
	case pcommon.ValueTypeBytes:
		var buffer [64]byte // AsRaw would allocate.
		key := buffer[:0]
		for i, bytes := 0, value.Bytes(); i < bytes.Len(); i++ {
			key = append(key, bytes.At(i))
		}
		return f.seed.HashBytes(key), len(key) > 0
	default:
		return 0, false
	}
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
