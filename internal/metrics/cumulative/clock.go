package cumulative

import (
	"time"
)

// seconds is our own clock, in Unix seconds.
type seconds uint32

// skew is how far a sound clock may be ahead of ours.
const skew = int64(time.Minute)

func secondsOf(t time.Time) seconds { return seconds(t.Unix()) }

// until returns the time from s to now, or 0 if the clock has gone back.
func (s seconds) until(now seconds) time.Duration {
	return time.Duration(max(now, s)-s) * time.Second
}

func (s seconds) plus(d time.Duration) seconds { return s + seconds(d/time.Second) }

// setRight reports whether a sender's clock was in our future and no longer is.
func (s seconds) setRight(before, after int64) bool {
	future := int64(s)*int64(time.Second) + skew
	return before > future && after <= future
}

// silenceOf returns how long a sender of that period may be silent before it has gone.
func silenceOf(period float32) time.Duration {
	return max(patience, time.Duration(2.5*min(period, float32(forgottenSpan.Seconds())))*time.Second)
}
