// Package budget chooses the share of sessions to keep, so that about so many items are
// kept each second. Every share depends only on what came before, never on the hash of
// the session that asks, which is what keeps counts unbiased.
package budget

import (
	"math"
	"time"
)

const (
	// New sessions follow the rates over about fastWindow. Rescue and cuts go by slowWindow, which lets a burst through.
	fastWindow = 3 * time.Second
	slowWindow = 15 * time.Second

	// A session's share is fixed for its life, so the share of new ones has to make up for the
	// error of all that run. It is corrected by (budget/expected)^4, within these bounds.
	leastCorrection, mostCorrection = 1.0 / 20, 2

	// lookAhead is how far a trend is carried forward. Its first slowWindow only makes up for the lag of the mean.
	lookAhead = 45 * time.Second

	// leastShare keeps an item's weight within what a connector accepts.
	leastShare = 1e-6
)

// Charge is what some items add to the rates.
type Charge struct {
	// Offered counts all, each by the number that it stands for. Kept counts those that go out.
	Offered, Kept float64
	// Running is the part of Kept from sessions that were under way already.
	Running float64
	// Failed counts those of sessions that have failed, and Rescued the part that only rescue keeps.
	Failed, Rescued float64
}

// Add adds c times other.
func (c *Charge) Add(other *Charge, times float64) {
	c.Offered += times * other.Offered
	c.Kept += times * other.Kept
	c.Running += times * other.Running
	c.Failed += times * other.Failed
	c.Rescued += times * other.Rescued
}

// meter has sums that decay over a window.
type meter struct {
	Charge
	// seconds is the decayed time for which it has run.
	seconds float64
	// trailing is a sum of the slow rate of running sessions. Only time adds to it, so one large request is no trend.
	trailing float64
}

// advance takes the mean of the slow rate of running sessions over that time.
func (m *meter) advance(by, window time.Duration, running float64) {
	gone := goneAfter(by, window)
	m.Add(&m.Charge, -gone)
	m.seconds += gone * (window.Seconds() - m.seconds)
	m.trailing += gone * (running*window.Seconds() - m.trailing)
}

// goneAfter returns the part of a sum that decays in a time.
func goneAfter(by, window time.Duration) float64 { return -math.Expm1(-float64(by) / float64(window)) }

// rate turns a sum into items a second. A refund can leave a sum just below zero.
func (m *meter) rate(sum float64) float64 { return max(sum, 0) / max(m.seconds, 1) }

// Controller is not safe for concurrent use. With a Budget of 0 it only measures.
type Controller struct {
	// Budget is in items a second.
	Budget float64

	now        time.Duration
	fast, slow meter
}

// Advance sets the clock.
func (c *Controller) Advance(now time.Duration) {
	if by := now - c.now; by > 0 {
		c.now = now
		running := c.slow.rate(c.slow.Running) * goneAfter(by, slowWindow) * float64(slowWindow) / float64(by)
		c.fast.advance(by, fastWindow, running)
		c.slow.advance(by, slowWindow, running)
	}
}

// Charge counts items that were decided, or with times of -1 takes back those that will be sent again.
func (c *Controller) Charge(charge Charge, times float64) {
	c.fast.Add(&charge, times)
	c.slow.Add(&charge, times)
}

// Kept returns the items kept each second, of late.
func (c *Controller) Kept() float64 { return c.slow.rate(c.slow.Kept) }

// expected is Kept, with the growth of running sessions carried forward. They cannot be
// taken back, so new ones have to give way before the budget is full, as after a cold start.
func (c *Controller) expected() float64 {
	growth := (c.fast.rate(c.fast.trailing) - c.slow.rate(c.slow.trailing)) / (slowWindow - fastWindow).Seconds()
	return c.Kept() + max(growth, 0)*lookAhead.Seconds()
}

// Share returns the share of new sessions to keep, up to 1.
func (c *Controller) Share() float64 {
	offered := c.fast.rate(c.fast.Offered)
	if c.Budget == 0 || offered <= c.Budget {
		return 1
	}
	free := c.Budget - min(c.slow.rate(c.slow.Rescued), c.Budget/2)
	ratio := c.Budget / c.expected()
	correction := min(max(ratio*ratio*ratio*ratio, leastCorrection), mostCorrection)
	return min(max(free/offered*correction, leastShare), 1)
}

// RescueShare returns the share of sessions that fail now to keep, beyond those that their hash keeps anyway.
func (c *Controller) RescueShare() float64 {
	allowance := c.Budget / 2 * slowWindow.Seconds()
	if c.Budget == 0 || c.slow.Failed <= allowance {
		return 1
	}
	// Running sessions are not cut to make room. So rescue stops while rescued
	// sessions fill its half of the budget, or while all sessions fill the whole.
	return allowance / c.slow.Failed * min(roomIn(c.slow.Rescued/allowance), roomIn(c.expected()/c.Budget))
}

// roomIn falls from 1 to 0 as the part of an allowance that is used goes from 1 to 1.1.
func roomIn(used float64) float64 { return min(max((1.1-used)/0.1, 0), 1) }

// Cut returns the part of the running sessions' items that may go on: 1, unless they alone
// exceed twice the budget. The caller must then cut the rest.
func (c *Controller) Cut() float64 {
	running := c.fast.rate(c.fast.Running)
	if c.Budget == 0 || min(running, c.slow.Running/slowWindow.Seconds()) <= 2*c.Budget {
		return 1
	}
	part := c.Budget / running
	c.fast.Running *= part
	c.slow.Running = c.Budget * slowWindow.Seconds()
	return part
}
