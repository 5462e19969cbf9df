package cumulative

import (
	"math"
	"math/bits"
)

const (
	// gapTolerance is the share of a period by which a timer may be off.
	gapTolerance = 0.03
	// lateFactor times the period is a gap in which an export has gone missing.
	lateFactor = 1.5
	// After this many equal gaps in a row, a longer gap is the new period.
	gapsToLengthen = 5
	// Exports go missing at random if this many of the last 16 gaps hide some.
	randomMisses = 4
	certainGaps  = 4
	// A gap of more periods than this is an outage.
	mostMisses = 64
)

// rhythm learns how often a stream or a sender exports. Its times are seconds on the sender's clock.
type rhythm struct {
	// period is 0 until there has been a gap.
	period, lastGap float32
	// onTime and missed have a bit for each of the last 16 gaps.
	onTime, missed uint16
	equalGaps      uint8
}

// observe takes the gap before an export. One short gap, as a forced flush makes, does not change the period.
// The gaps between a pair of scrapers are long and short in turn, so there the period only grows.
func (r *rhythm) observe(gap float32, paired bool) {
	repeated := isNear(gap, r.lastGap, gap)
	if r.lastGap = gap; repeated {
		r.equalGaps = min(r.equalGaps+1, gapsToLengthen)
	} else {
		r.equalGaps = 0
	}
	r.onTime, r.missed = r.onTime<<1, r.missed<<1

	switch {
	case isNear(gap, r.period, gap):
		r.onTime |= 1
	case paired && gap < r.period:
		r.onTime |= 1
	case r.period == 0, r.equalGaps == gapsToLengthen, paired && !r.confirmed(), gap < r.period && (repeated || isMultiple(r.period, gap)):
		if r.period, r.onTime = gap, 1; repeated {
			r.onTime = 0b11
		}
	case !repeated && isMultiple(gap, r.period):
		r.missed |= 1
	}
}

// confirmed reports whether the period has been seen more than once.
func (r *rhythm) confirmed() bool { return r.onTime&(r.onTime-1) != 0 }

// certain reports whether the period has been seen too often to be a balancer's doing.
func (r *rhythm) certain() bool { return bits.OnesCount16(r.onTime) >= certainGaps }

// missesAtRandom reports whether the last gap hides an export, as several before it did.
func (r *rhythm) missesAtRandom() bool {
	return r.missed&1 != 0 && r.confirmed() && bits.OnesCount16(r.missed) >= randomMisses
}

func isNear(a, b, period float32) bool {
	return a-b <= gapTolerance*period && b-a <= gapTolerance*period
}

func isMultiple(long, period float32) bool {
	times := float32(math.Round(float64(long / period)))
	return times >= 2 && times <= mostMisses && isNear(long, times*period, period)
}

// isOneExport reports whether a stretch of time is too short to hide an export.
func isOneExport(span, period float32) bool { return span <= lateFactor*period }

func secondsBetween(from, to int64) float32 { return float32(to-from) * 1e-9 }
