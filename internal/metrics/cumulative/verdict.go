package cumulative

import "github.com/otelsketch/otelsketch/internal/metrics/doubt"

// share is how much of a point counts.
type share uint8

const (
	nothing share = iota
	increase
	whole
)

// fate is what becomes of the amounts that wait.
type fate uint8

const (
	undecided fate = iota
	released
	discarded
	// refuted is discarded with no doubt left.
	refuted
)

// actions is a set of things to do beside counting.
type actions uint8

const (
	// wait holds what counts until a later verdict releases it.
	wait actions = 1 << iota
	// setAside keeps a copy of the baseline, and goBack returns to that copy before all else.
	setAside
	goBack
	keepBaseline
)

// when returns the actions, or none.
func (a actions) when(is bool) actions {
	if is {
		return a
	}
	return 0
}

// verdict says what to do with a point. Unless it says otherwise, the point becomes the baseline.
// Go keeps a struct in registers only if it has at most four fields.
type verdict struct {
	counts  share
	earlier fate
	also    actions
	doubt   doubt.Reason
}

func (v verdict) does(action actions) bool { return v.also&action != 0 }
