package sampling

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
)

// finder picks out the attributes that bear on sampling, in one pass.
type finder struct {
	keys option.Names
	keyFilter
	// hasState says that the attributes hold the item's record of sampling.
	hasState bool
	// lengths covers the names of interest.
	lengths attr.NameLengths
}

// findings is what one attribute map holds.
type findings struct {
	// key is the first key present, and rank its place in keys, or len(keys).
	key       pcommon.Value
	rank      int
	priority  tracestate.Priority
	history   bool
	rescuedBy trigger
	fields    tracestate.Fields
}

func newFinder(p *policy, hasState bool) finder {
	f := finder{keys: p.keys, keyFilter: newKeyFilter(p.placeholders), hasState: hasState}
	names := append(option.Names{tracestate.PriorityAttribute, tracestate.HistoryAttribute, tracestate.RescuedAttribute}, p.keys...)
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
			if name == string(key) && f.isKey(value) {
				found.rank, found.key = rank, value
				return true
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
		return true
	})
}

// apply gives an item what its own attributes say of it.
func (found *findings) apply(it *item) {
	it.priority, it.history, it.rescuedEarlier, it.ownRank = found.priority, found.history, found.rescuedBy, uint8(found.rank)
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
