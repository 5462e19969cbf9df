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
	seed sampler.Seed
	keyFilter
	// hasState says that the attributes hold the item's record of sampling.
	hasState bool
	// lengths covers the names of interest, and endings has the last bytes of those of each length.
	// They rule out nearly all other names, which is cheaper than to compare them.
	lengths attr.NameLengths
	endings [64]uint64
}

// findings is what one attribute map holds.
type findings struct {
	// key is the first key present, randomness its hash, and rank its place in keys, or len(keys).
	key        pcommon.Value
	randomness sampler.Randomness
	rank       uint8
	priority   tracestate.Priority
	history    bool
	rescuedBy  trigger
	fields     tracestate.Fields
}

func newFinder(p *policy, hasState bool) finder {
	f := finder{keys: p.keys, seed: p.seed, keyFilter: newKeyFilter(p.placeholders), hasState: hasState}
	names := append(option.Names{tracestate.PriorityAttribute, tracestate.HistoryAttribute, tracestate.RescuedAttribute}, p.keys...)
	if hasState {
		names = append(names, tracestate.ThresholdAttribute, tracestate.RandomnessAttribute, tracestate.MarkAttribute)
	}
	for _, name := range names {
		f.lengths |= attr.LengthOf(string(name))
		f.endings[len(name)%64] |= endingOf(string(name))
	}
	return f
}

func endingOf(name string) uint64 {
	if name == "" {
		return 0
	}
	return 1 << (name[len(name)-1] % 64)
}

func (f *finder) find(attributes pcommon.Map, found *findings) {
	*found = findings{rank: uint8(len(f.keys))}
	lengths := f.lengths
	attributes.Range(func(name string, value pcommon.Value) bool {
		if lengths&attr.LengthOf(name) != 0 && f.endings[len(name)%64]&endingOf(name) != 0 {
			f.note(name, value, found)
		}
		return true
	})
}

func (f *finder) note(name string, value pcommon.Value, found *findings) {
	for rank, key := range f.keys[:found.rank] {
		if name == string(key) && f.isKey(value) {
			found.rank, found.key, found.randomness = uint8(rank), value, hash(f.seed, value)
			return
		}
	}
	switch {
	case name == tracestate.PriorityAttribute:
		found.priority = priorityOf(value)
	case name == tracestate.HistoryAttribute:
		found.history = value.Bool()
	case name == tracestate.RescuedAttribute:
		found.rescuedBy = parseTrigger(value.Str())
	case !f.hasState:
	case name == tracestate.ThresholdAttribute:
		found.fields.Threshold = value.Str()
	case name == tracestate.RandomnessAttribute:
		found.fields.Randomness = value.Str()
	case name == tracestate.MarkAttribute:
		found.fields.Mark = value.Str()
	}
}

// apply gives an item what its own attributes say of it.
func (found *findings) apply(it *item) {
	it.priority, it.history, it.rescuedEarlier, it.ownRank = found.priority, found.history, found.rescuedBy, found.rank
	if f := &found.fields; f.Threshold != "" || f.Randomness != "" || f.Mark != "" {
		it.state = f.State()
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
