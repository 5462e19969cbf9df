package sampling

// Reason says what decided an item.
type Reason uint8

// The reasons, whose numbers are stored. Only MissingKey and Early can leave a session in pieces, and
// LateKey shows that they did.
const (
	// OwnKey is a key on the item or on its resource.
	OwnKey Reason = iota
	// TraceKey is a key or a mark on another item of the trace.
	TraceKey
	// LateKey is a key that came after some of its trace had been decided without it.
	LateKey
	// EarlierTier is the mark of another collector, or of the SDK adapter.
	EarlierTier
	// Forced is sampling.priority, keep_errors or always_keep.
	Forced
	// MissingKey is the option of that name, after the whole wait.
	MissingKey
	// Early is the same option before the wait's end: at a limit, or at shutdown.
	Early
	// NoTrace is the lack of both a key and a trace id.
	NoTrace
	// KeepAll is a percentage of 100, which needs no key.
	KeepAll
	// Rescued is a rescue, of an item that would have been dropped.
	Rescued
	// Thinned is max_session_items.
	Thinned
	// Reasons is the number of values above.
	Reasons
)

// String returns the reason's label in internal metrics.
func (r Reason) String() string {
	return [Reasons]string{
		OwnKey: "own_key", TraceKey: "trace_key", LateKey: "late_key", EarlierTier: "earlier_tier", Forced: "forced",
		MissingKey: "missing_key", Early: "early", NoTrace: "no_trace", KeepAll: "keep_all", Rescued: "rescue", Thinned: "thinned",
	}[r]
}

// Decisions counts items once each, however often their request is refused.
type Decisions struct {
	Kept, Dropped [Reasons]int64
	// ForeignRandomness counts kept items that carry no threshold, because their
	// randomness is someone else's.
	ForeignRandomness int64
	// FailedConditions counts the times that a condition of rescue could not be evaluated.
	FailedConditions int64
}

func (d *Decisions) count(v verdict) {
	if v.keep {
		d.Kept[v.reason]++
	} else {
		d.Dropped[v.reason]++
	}
}

func (d *Decisions) add(other *Decisions) {
	for reason := range Reasons {
		d.Kept[reason] += other.Kept[reason]
		d.Dropped[reason] += other.Dropped[reason]
	}
	d.ForeignRandomness += other.ForeignRandomness
	d.FailedConditions += other.FailedConditions
}
