package cumulative

import (
	"cmp"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
)

const (
	// An amount fits a stream if it is within this many times its pace.
	paceFactor = 10
	// An amount is close to the pace if it would fit even at this many times its size.
	closeFit = 5
	// An amount this small is no spike, so it never waits.
	smallAmount = 100
	// leap is the distance at which one of two timestamps must be wrong, so that neither can be called the later.
	leap = uint64(24 * time.Hour)
	// patience is how long a point waits for its sender's next export: two and a half times the SDKs' default period.
	patience = 150 * time.Second
)

// track is the state machine that judges the points of one incarnation of a stream. It sees only
// times and totals, and says in a verdict what to do with the point. docs/architecture.md draws its states.
//
// first.go judges a first point, start.go, jitter.go and drift.go a new start time, fall.go and writers.go a total that
// falls, and failover.go an increase that another collector may have seen.
type track struct {
	start, time int64
	// trial is nil while the stream is steady.
	trial *trial
	rhythm
	// pace is the largest increase in a second. At first it is the total over the age.
	pace float32
	// firstStart has the low bits of the start time before any jitter.
	firstStart uint32
	// falls has a bit for each of the last 16 points.
	falls uint16
	// points, jitters and drifts stop counting at their maximum.
	points, jitters, drifts uint8
	// dated says that start is a real start time.
	dated bool
}

// observation is a point as the machine sees it.
type observation struct {
	start, time int64
	// total is the point's, and baseline the one that it is measured from.
	total, baseline float64
	step            histogram.Step
	// paired says that two scrapers send the stream.
	paired bool
}

func (o *observation) dated() bool { return o.start != 0 && o.start != o.time }

func (o *observation) age() float32 { return secondsBetween(o.start, o.time) }

// evidence is what is known beyond the stream itself.
type evidence struct {
	*policy
	// servicePeriod is how often its sender, or else its service, exports, or 0.
	servicePeriod float32
	// vanished says that known streams stopped in the export that brought a newcomer.
	vanished bool
	// restamped says that the sender's start times are a scraper's, and say nothing of a stream's age.
	restamped bool
	// hasTwins says that several processes send the resource. It is set for a new start time, and while a trial is open.
	hasTwins bool
}

// begin starts the track at its first point. It keeps the pace and period of an earlier incarnation.
func (t *track) begin(o *observation) {
	*t = track{start: o.start, time: o.time, firstStart: uint32(o.start), points: 1, dated: o.dated(), pace: t.pace, rhythm: rhythm{period: t.period}}
	if age := o.age(); t.dated && age > 0 {
		t.learnPace(o.total, age)
	}
}

// fits reports whether the stream could have made an amount in that many seconds.
func (t *track) fits(amount float64, span float32) bool { return amount <= t.mostIn(span) }

func (t *track) mostIn(span float32) float64 {
	return paceFactor * float64(t.pace) * float64(t.stretch(span))
}

func (t *track) isClose(amount float64, span float32) bool { return t.fits(closeFit*amount, span) }

func (t *track) isPlausible(amount float64, span float32) bool {
	return amount <= smallAmount || t.fits(amount, span)
}

func (t *track) learnPace(amount float64, span float32) {
	if pace := float32(amount) / t.stretch(span); pace > t.pace {
		t.pace = pace
	}
}

// stretch keeps two points that are moments apart from passing for a great pace.
// It runs for every point, and the built-in max is slow for floats.
func (t *track) stretch(span float32) float32 {
	if span < t.period {
		span = t.period
	}
	if span < 1 {
		return 1
	}
	return span
}

// accepts reports whether a point is newer than the last. setRight says that the sender's clock has left our future.
func (t *track) accepts(o *observation, setRight bool) bool {
	switch {
	case apart(o.time, t.time) && o.total < o.baseline:
		// The next point will tell whether this one was late.
		t.time = o.time
		return false
	case apart(o.time, t.time):
		return true
	case o.time > t.time:
		return true
	default:
		// Under one start time a greater total is a later one, whatever the clock says.
		// With none, it could be from before a restart.
		return o.total > o.baseline && (o.dated() || o.time == t.time || setRight)
	}
}

func distance(a, b int64) uint64 { return uint64(max(a, b)) - uint64(min(a, b)) }

func apart(a, b int64) bool { return distance(a, b) > leap }

// tick moves on to an accepted point. It returns the seconds since the last, or 0 if the clock cannot tell.
func (t *track) tick(o *observation) (gap float32) {
	t.points, t.falls, t.dated = max(t.points, t.points+1), t.falls<<1, o.dated()
	switch {
	case apart(o.time, t.time):
		t.time = o.time
	case o.time > t.time:
		gap, t.time = secondsBetween(t.time, o.time), o.time
		t.observe(gap, o.paired)
	}
	return gap
}

// next judges a point that the track accepts.
func (t *track) next(o *observation, e *evidence) verdict {
	gap := t.tick(o)
	switch {
	case t.trial == nil:
		return t.steady(o, gap, e)
	case t.trial.phase == fallen:
		return t.afterFall(o, gap, e)
	case t.trial.phase == writers:
		return t.amongWriters(o, gap, e)
	case t.trial.phase == overtaken:
		return t.whileOvertaken(o, gap, e)
	case t.trial.phase == nearStart:
		return t.afterNearStart(o, gap, e)
	case t.trial.phase == movedStart:
		return t.afterMovedStart(o, gap, e)
	case t.trial.phase == oneExport:
		return t.afterOneExport(o, gap, e)
	default:
		return t.afterNewcomer(o, gap, e)
	}
}

// resume closes the trial with an answer about what waits, and judges the point as a steady stream's.
func (t *track) resume(answer verdict, o *observation, gap float32, e *evidence) verdict {
	t.trial = nil
	v := t.steady(o, gap, e)
	v.earlier, v.doubt = answer.earlier, cmp.Or(v.doubt, answer.doubt)
	return v
}

func (t *track) steady(o *observation, gap float32, e *evidence) verdict {
	if o.step != histogram.Rose {
		return t.fall(o, gap, e)
	}
	t.learnPace(o.total-o.baseline, gap)
	if e.failover && o.total > o.baseline {
		return t.riseUnderFailover(o, gap, e)
	}
	if t.missesAtRandom() && !e.failover {
		return verdict{counts: increase, doubt: doubt.MissingExports}
	}
	return verdict{counts: increase}
}
