package histogram

import (
	"math"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

// thresholds is the range of the zero thresholds of some sources. Raw values and
// explicit buckets have a threshold of 0.
type thresholds struct{ narrowest, widest float64 }

func validThreshold(t float64) bool { return t >= 0 && t <= math.MaxFloat64 }

// include adds other's sources to those of t, which has none if first.
func (t *thresholds) include(other thresholds, first bool) {
	if first || other.narrowest < t.narrowest {
		t.narrowest = other.narrowest
	}
	if first || other.widest > t.widest {
		t.widest = other.widest
	}
}

// unify gives h, which holds the sources' observations, one zero threshold. If
// theirs differ it is the widest, raised to a bucket edge.
func (t *thresholds) unify(h *ddsketch.Histogram) {
	if t.narrowest < t.widest {
		t.widest = max(t.widest, h.WidenZero(t.widest))
	}
}
