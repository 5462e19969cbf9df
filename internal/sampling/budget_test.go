package sampling

import (
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
)

// crowd is sessions that each send one span at every tick of their life, in a trace of its own.
type crowd struct {
	t        *testing.T
	sampler  *Sampler
	pipeline *Pipeline[ptrace.Traces]
	random   *rand.Rand
	began    time.Time
	tick     time.Duration
	// left has the ticks that each running session has to go, by its number. sent counts each session's spans.
	left    [][2]int
	sent    []int
	failing bool
	// oneTrace makes each session one trace, which if it fails does so in its last span.
	oneTrace bool

	mu      sync.Mutex
	refusal error
	// kept counts by session, and perSecond by time. estimate is the sum of weights.
	kept      map[int]int
	perSecond map[int]float64
	estimate  float64
}

func newCrowd(t *testing.T, section options, limits Limits, tick time.Duration) *crowd {
	c := &crowd{
		t: t, sampler: newSampler(t, section, limits), random: rand.New(rand.NewPCG(1, 2)), began: time.Now(), tick: tick,
		kept: map[int]int{}, perSecond: map[int]float64{},
	}
	next, err := consumer.NewTraces(c.receive)
	require.NoError(t, err)
	c.pipeline = started(t, c.sampler.Traces(next))
	return c
}

func (c *crowd) receive(_ context.Context, data ptrace.Traces) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.refusal != nil {
		return c.refusal
	}
	for _, resource := range data.ResourceSpans().All() {
		for _, span := range resource.ScopeSpans().At(0).Spans().All() {
			key, _ := span.Attributes().Get("session.id")
			c.kept[int(key.Int())]++
			c.perSecond[int(time.Since(c.began)/time.Second)]++
			if _, history := span.Attributes().Get(tracestate.HistoryAttribute); !history {
				c.estimate += tracestate.Parse(span.TraceState().AsRaw()).Weight(span.TraceID())
			}
		}
	}
	return nil
}

// run starts so many sessions at each tick, whose lives are spread evenly around a mean in ticks.
func (c *crowd) run(length time.Duration, starting, life int) {
	for range length / c.tick {
		for range starting {
			c.left, c.sent = append(c.left, [2]int{len(c.sent), 1 + c.random.IntN(2*life-1)}), append(c.sent, 0)
		}
		require.NoError(c.t, c.pipeline.Consume(c.t.Context(), c.request()))
		for i := range c.left {
			c.sent[c.left[i][0]]++
			c.left[i][1]--
		}
		c.left = slices.DeleteFunc(c.left, func(session [2]int) bool { return session[1] == 0 })
		time.Sleep(c.tick)
		require.LessOrEqual(c.t, c.sampler.HeldBytes(), c.sampler.capacity)
	}
	synctest.Wait()
}

func (c *crowd) request() ptrace.Traces {
	data := ptrace.NewTraces()
	spans := data.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for _, i := range c.random.Perm(len(c.left)) {
		span := spans.AppendEmpty()
		var id pcommon.TraceID
		if binary.BigEndian.PutUint64(id[8:], c.random.Uint64()); c.oneTrace {
			binary.BigEndian.PutUint64(id[8:], uint64(1+c.left[i][0]))
		}
		span.SetTraceID(id)
		span.Attributes().PutInt("session.id", int64(c.left[i][0]))
		if c.failing && (!c.oneTrace || c.left[i][1] == 1) {
			span.Status().SetCode(ptrace.StatusCodeError)
		}
	}
	return data
}

// rate returns the spans kept each second, between two times in seconds.
func (c *crowd) rate(from, to int) (total float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for second := from; second < to; second++ {
		total += c.perSecond[second]
	}
	return total / float64(to-from)
}

func (c *crowd) worst(from, to, window int) (worst float64) {
	for start := from; start+window <= to; start++ {
		worst = max(worst, c.rate(start, start+window))
	}
	return worst
}

// broken returns the number of sessions that were kept in part.
func (c *crowd) broken() (sessions int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for session, kept := range c.kept {
		if kept != c.sent[session] {
			sessions++
		}
	}
	return sessions
}

func (c *crowd) assertUnbiased(epsilon float64) {
	total := 0
	for _, sent := range c.sent {
		total += sent
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	assert.InEpsilon(c.t, total, c.estimate, epsilon)
}

func TestTheBudgetSettlesSoonWhereSessionsAreShort(t *testing.T) {
	for name, c := range map[string]struct {
		tick           time.Duration
		starting, life int
	}{
		"steady":              {250 * time.Millisecond, 50, 3},
		"a batch each second": {time.Second, 600, 1},
		"a batch every 5 s":   {5 * time.Second, 3000, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			crowd := newCrowd(t, options{"percentage": 100, "budget": 200}, DefaultLimits(), c.tick)
			crowd.run(30*time.Second, c.starting, c.life)
			crowd.run(30*time.Second, 10*c.starting, c.life)
			crowd.run(30*time.Second, c.starting, c.life)
			crowd.run(30*time.Second, c.starting/10, c.life)
			for _, from := range []int{15, 45, 75} {
				assert.InEpsilon(t, 200, crowd.rate(from, from+15), 0.1, "%s, from %d s", name, from)
			}
			assert.InEpsilon(t, 60, crowd.rate(105, 120), 0.15, "%s: all that is offered", name)
			assert.Zero(t, crowd.broken(), name)
			crowd.assertUnbiased(0.1)
		})
	}
}

func TestTheBudgetCutsNoLongSessionWhenTrafficTriples(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Sessions last four minutes on average. They offer 120 spans a second, and then 360.
		c := newCrowd(t, options{"percentage": 100, "budget": 40}, DefaultLimits(), 4*time.Second)
		c.run(20*time.Minute, 8, 60)
		c.run(20*time.Minute, 24, 60)
		assert.InEpsilon(t, 40, c.rate(600, 2400), 0.1)
		assert.Less(t, c.worst(1200, 2400, 60), 1.3*40)
		assert.Zero(t, c.broken())
		c.assertUnbiased(0.15)
	})
}

func TestThePercentageIsTheBudgetsCeiling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, options{"percentage": 10, "budget": 500}, DefaultLimits(), time.Second)
		c.run(20*time.Second, 1000, 2)
		for session := range c.sent {
			require.Equal(t, c.sampler.policy.schedule.base.Keeps(c.sampler.policy.seed.HashInt(int64(session))), c.kept[session] > 0)
		}
		assert.InDelta(t, 10, c.sampler.Status().Percentage, 1e-9)
	})
}

func TestOnlyTwiceTheBudgetCutsRunningSessions(t *testing.T) {
	for tick, wantCut := range map[time.Duration]bool{550 * time.Millisecond: false, 200 * time.Millisecond: true} {
		synctest.Test(t, func(t *testing.T) {
			c := newCrowd(t, options{"percentage": 100, "budget": 400}, DefaultLimits(), 2*time.Second)
			c.run(4*time.Second, 200, 1_000_000)
			require.Len(t, c.kept, 400)
			c.tick = tick
			c.run(time.Minute, 0, 1)

			status := c.sampler.Status().Sessions
			assert.EqualValues(t, c.broken(), status.Cut)
			if assert.Equal(t, wantCut, status.Cut > 0); wantCut {
				assert.InEpsilon(t, 400, c.rate(30, 60), 0.25)
				c.assertUnbiased(0.3)
			}
		})
	}
}

func TestRetriesDoNotCountAgainstTheBudgetOrTheCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, options{"percentage": 100, "budget": 100, "max_session_items": 30}, DefaultLimits(), time.Second)
		c.run(5*time.Second, 10, 1_000_000)
		c.refusal = errors.New("busy")
		for range 500 {
			require.Error(t, c.pipeline.Consume(t.Context(), c.request()))
			time.Sleep(50 * time.Millisecond)
		}
		c.refusal = nil
		c.run(5*time.Second, 1, 1_000_000)
		assert.Len(t, c.kept, 55)
		assert.Zero(t, c.broken())
	})
}

func TestWhenEverySessionFailsAtOnceTheBudgetAndTheLimitHold(t *testing.T) {
	for name, c := range map[string]struct{ starting, life int }{"long sessions": {30, 60}, "short sessions": {600, 3}} {
		synctest.Test(t, func(t *testing.T) {
			const budget = 200
			crowd := newCrowd(t, options{"percentage": 50, "budget": budget, "session_timeout": "10s", "rescue": options{}}, Limits{MaxHeldMiB: 4, MaxTraces: 10_000}, time.Second)
			crowd.run(2*time.Minute, c.starting, c.life)
			crowd.failing = true
			crowd.run(2*time.Minute, c.starting, c.life)

			status := crowd.sampler.Status()
			assert.Less(t, crowd.worst(60, 240, 60), 1.3*budget, name)
			assert.InEpsilon(t, budget, crowd.rate(180, 240), 0.15, name)
			assert.Positive(t, status.Rescue.Sessions[0].Rescued, name)
			assert.Positive(t, status.Rescue.Sessions[0].OverBudget, name)
			assert.Zero(t, status.Sessions.Cut, name)
			crowd.assertUnbiased(0.15)
		})
	}
}

func TestTheBudgetHoldsWhenEverySessionFailsSoonAfterAColdStart(t *testing.T) {
	const budget = 200
	for name, c := range map[string]struct{ starting, life int }{"four-minute sessions": {8, 240}, "one-minute sessions": {30, 60}} {
		for _, healthy := range []int{0, 30, 60, 120} {
			synctest.Test(t, func(t *testing.T) {
				crowd := newCrowd(t, options{"percentage": 50, "budget": budget, "rescue": options{}}, DefaultLimits(), time.Second)
				crowd.run(time.Duration(healthy)*time.Second, c.starting, c.life)
				crowd.failing = true
				crowd.run(100*time.Second, c.starting, c.life)

				assert.InDelta(t, 1.15, crowd.worst(0, healthy+100, 60)/budget, 0.15, "%s, failing from %d s", name, healthy)
				assert.Zero(t, crowd.broken(), name)
			})
		}
	}
}

func TestOverTheBudgetAFailedSessionIsWholeOrAbsent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, options{"percentage": 50, "budget": 100, "rescue": options{}}, DefaultLimits(), time.Second)
		c.run(30*time.Second, 50, 15)
		c.failing = true
		c.run(time.Minute, 50, 15)
		assert.Positive(t, c.sampler.Status().Rescue.Sessions[0].OverBudget)
		assert.Zero(t, c.broken())
	})
}

func TestHistoryCountsAgainstTheBudget(t *testing.T) {
	for _, whole := range []string{"session", "trace"} {
		synctest.Test(t, func(t *testing.T) {
			c := newCrowd(t, options{"percentage": 50, "budget": 200, "rescue": options{"whole": whole}}, DefaultLimits(), 500*time.Millisecond)
			c.oneTrace, c.failing = true, true
			c.run(100*time.Second, 100, 10)
			assert.InEpsilon(t, 200, c.rate(40, 100), 0.15, whole)
			assert.Zero(t, c.broken(), whole)
			c.assertUnbiased(0.15)
		})
	}
}

func TestWithNoBudgetEverySessionFailsWithinTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, options{"percentage": 1, "rescue": options{}}, Limits{MaxHeldMiB: 4, MaxTraces: 10_000}, time.Second)
		c.run(time.Second, 500, 1_000_000)
		c.run(100*time.Second, 0, 1)
		c.failing = true
		c.run(2*time.Second, 0, 1)
		assert.Len(t, c.kept, 500)
		assert.Zero(t, c.broken(), "as held items, their history would take three times the limit")
	})
}

func TestAHeavySessionIsThinnedAndNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, options{"percentage": 100, "max_session_items": 500}, DefaultLimits(), time.Second)
		c.sent = []int{0}
		for range 320 {
			c.left = append(c.left, [2]int{0, 1_000_000})
		}
		c.run(100*time.Second, 2, 20)
		// 500 at each of the rates 1, 1/2 ... 1/32 come to 31,500, and the last 500 are at 1/64.
		assert.InDelta(t, 3008, c.kept[0], 60)
		assert.Equal(t, 1, c.broken())
		c.assertUnbiased(0.1)

		heaviest := c.sampler.Status().Sessions.Heaviest
		require.Len(t, heaviest, 10)
		assert.Equal(t, inspect.HeavySession{Key: "0", Items: 32_000, Thinned: int64(32_000 - c.kept[0]), Kept: true}, heaviest[0])
		for i, sent := range slices.Backward(slices.Sorted(slices.Values(c.sent))[len(c.sent)-10:]) {
			assert.EqualValues(t, sent, heaviest[9-i].Items)
		}
	})
}
