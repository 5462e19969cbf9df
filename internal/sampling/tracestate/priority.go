package tracestate

import "strconv"

// PriorityAttribute lets an item force its own fate.
const PriorityAttribute = "sampling.priority"

// Priority is what an item's PriorityAttribute asks for.
type Priority uint8

// The priorities.
const (
	Unforced Priority = iota
	ForceKeep
	ForceDrop
)

// PriorityOf reads a numeric PriorityAttribute: above 0 keeps, and 0 drops.
func PriorityOf(value float64) Priority {
	switch {
	case value > 0:
		return ForceKeep
	case value == 0:
		return ForceDrop
	}
	return Unforced
}

// ParsePriority reads a PriorityAttribute that holds its number as text.
func ParsePriority(text string) Priority {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return Unforced
	}
	return PriorityOf(value)
}
