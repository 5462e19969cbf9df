package sketchprocessor_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const rescueErrors = "sampling: {percentage: 10, rescue: {errors: true}}"

// takeRescued waits for the look-back, and describes each item by its threshold and our attributes.
func (r *samplingRig) takeRescued() map[string]string {
	time.Sleep(time.Second)
	got := map[string]string{}
	for _, p := range r.take() {
		require.NotContains(r.t, got, p.name, "sent twice")
		got[p.name] = p.rescuedBy
		if p.history {
			got[p.name] += " history"
		}
		if th := p.field("th:"); th != "" {
			got[p.name] += " th:" + th
		}
	}
	return got
}

func TestRescueKeepsASessionFromBeforeItFailed(t *testing.T) {
	samplingInterruptions(t, "sampling: {percentage: 10, missing_key: drop, add_key: true, rescue: {look_back: 1m}}", func(t *testing.T, r *samplingRig, interrupt func()) {
		bystander := probeKey(40, 50)
		r.send(probe{name: "too old", trace: 1, key: probeOut})
		time.Sleep(10 * time.Second)
		r.sendAs("logs", probe{name: "log", trace: 2}, probe{name: "untraced log", key: probeOut}, probe{trace: 12})
		r.sendAs("traces", probe{name: "span", trace: 2, state: "ot=th:8"}, probe{trace: 12})
		r.sendAs("traces", probe{name: "root", trace: 2, key: probeOut}, probe{trace: 12, key: bystander})
		r.send(probe{trace: 2, key: probeOut, tenant: "other"})
		interrupt()
		time.Sleep(55 * time.Second)
		assert.Empty(t, r.take())

		r.send(probe{name: "beside", trace: 3, state: "ot=th:8"}, probe{name: "error", trace: 3, failed: true})
		time.Sleep(20 * time.Second)
		r.send(probe{name: "its root", trace: 3, key: probeOut})
		assert.Equal(t, map[string]string{
			"log": "error history", "untraced log": "error history", "span": "error history th:8", "root": "error history",
			"beside": "error th:8", "error": "error", "its root": "error",
		}, r.takeRescued())
		assert.Equal(t, 1, r.metric("sampling_rescues", "rescued_by=error", "outcome=whole"))
		assert.Equal(t, 4, r.metric("sampling_history_items"))

		interrupt()
		time.Sleep(29 * time.Minute)
		r.send(probe{name: "later", trace: 4}, probe{name: "later root", trace: 4, key: probeOut})
		assert.Equal(t, []probe{{name: "later", trace: 4, key: probeOut, rescuedBy: "error"}, {name: "later root", trace: 4, key: probeOut, rescuedBy: "error"}}, r.take())

		time.Sleep(31 * time.Minute)
		r.send(probe{name: "a new session", trace: 5, key: probeOut})
		assert.Empty(t, r.takeRescued())
		time.Sleep(31 * time.Minute)
		assert.Zero(t, r.metric("sampling_held_size"))
	})
}

func TestRescueWritesTheKeyOnHistoryAndSurvivesAnInterruptionAtOnce(t *testing.T) {
	samplingInterruptions(t, "sampling: {percentage: 10, missing_key: drop, add_key: true, rescue: {}}", func(t *testing.T, r *samplingRig, interrupt func()) {
		r.send(probe{name: "child", trace: 1}, probe{name: "root", trace: 1, key: probeOut})
		r.sendAs("traces", probe{name: "error", trace: 2, key: probeOut, failed: true})
		interrupt()
		assert.Equal(t, map[string]any{"child": probeOut, "root": probeOut, "error": probeOut}, r.takeKeys())

		other := probeKey(40, 50)
		r.send(probe{name: "before", trace: 3, key: other}, probe{name: "beside", trace: 4})
		r.sendAs("traces", probe{name: "waiting error", trace: 4, failed: true})
		interrupt()
		r.send(probe{name: "its root", trace: 4, key: other})
		assert.Equal(t, map[string]string{"before": "error history", "beside": "error", "waiting error": "error", "its root": "error"}, r.takeRescued())
	})
}

func TestRescueInASessionThatTheHashKeeps(t *testing.T) {
	samplingSignals(t, rescueErrors, func(t *testing.T, r *samplingRig) {
		r.send(probe{name: "before", trace: 1, key: probeIn})
		assert.Equal(t, map[string]string{"before": probeRecord(probeIn)}, r.takeStates(), "with no time passing")
		r.send(probe{name: "error", trace: 2, key: probeIn, failed: true})
		r.send(probe{name: "after", trace: 3, key: probeIn})
		assert.Equal(t, map[string]string{"error": "error", "after": "error"}, r.takeRescued())
	})
}

func TestRescueBesideKeepErrors(t *testing.T) {
	samplingSignals(t, "sampling: {percentage: 10, keep_errors: true, rescue: {}}", func(t *testing.T, r *samplingRig) {
		r.send(probe{name: "before", trace: 1, key: probeOut})
		r.send(probe{name: "error", trace: 2, failed: true})
		assert.Equal(t, map[string]string{"error": "error"}, r.takeRescued())
		r.send(probe{name: "root", trace: 2, key: probeOut})
		assert.Equal(t, map[string]string{"before": "error history", "root": "error"}, r.takeRescued())
	})
}

func TestAThinnedTraceIsWholeAndAFailingOneIsNeverThinned(t *testing.T) {
	for _, state := range []string{"", probeRecord(probeIn)} {
		samplingSignals(t, "sampling: {percentage: 10, max_session_items: 20, rescue: {}}", func(t *testing.T, r *samplingRig) {
			refused := false
			r.refuseIf(func(string) error { // Each request is retried as the same object, and must not be thinned twice.
				if refused = !refused; refused {
					return errProbeBusy
				}
				return nil
			})
			const traces = 150
			for trace := 1; trace <= traces; trace++ {
				for _, p := range []probe{{name: fmt.Sprint(trace), trace: trace, key: probeIn, state: state}, {name: fmt.Sprint(trace), trace: trace, state: state}} {
					if send := r.request(r.signal, p); send() != nil {
						require.NoError(t, send())
					}
				}
			}
			sizes, weights := map[string]int{}, map[int]int{}
			for _, p := range r.take() {
				sizes[p.name]++
				weights[int(math.Round(probeCount(t, []probe{p})))]++
			}
			for name, size := range sizes {
				require.Equal(t, 2, size, name)
			}
			assert.Equal(t, [2]int{20, 20}, [2]int{weights[10], weights[20]})
			assert.Equal(t, 2*(traces-len(sizes)), r.decidedBy("thinned"))

			r.refuseWith(nil)
			for trace := 1000; trace < 1010; trace++ {
				r.send(probe{name: fmt.Sprint("root ", trace), trace: trace, key: probeIn, state: state})
				r.send(probe{name: fmt.Sprint("error ", trace), trace: trace, failed: true, state: state})
			}
			assert.Len(t, r.takeRescued(), 20)
		})
	}
}

func TestRescueOfATrace(t *testing.T) {
	samplingSignals(t, "sampling: {percentage: 10, rescue: {whole: trace}}", func(t *testing.T, r *samplingRig) {
		r.send(probe{name: "root", trace: 1, key: probeOut}, probe{trace: 2, key: probeOut})
		r.send(probe{name: "error", trace: 1, failed: true})
		r.send(probe{name: "after", trace: 1}, probe{trace: 3, key: probeOut})
		assert.Equal(t, map[string]string{"root": "error history", "error": "error", "after": "error"}, r.takeRescued())
	})
	for _, options := range []string{"wait: 30s", "wait: 0s", "missing_key: drop"} {
		samplingSignals(t, "sampling: {percentage: 10, rescue: {}, "+options+"}", func(t *testing.T, r *samplingRig) {
			unlucky := probeTrace(false)
			r.send(probe{name: "expired", trace: unlucky})
			time.Sleep(time.Minute)
			r.send(probe{name: "error", trace: unlucky, failed: true}, probe{name: "no trace", failed: true})
			time.Sleep(time.Minute)
			assert.Equal(t, map[string]string{"expired": "error history", "error": "error", "no trace": ""}, r.takeRescued())
			assert.Equal(t, 1, r.metric("sampling_rescues"))
		})
	}
}

func TestRescueBringsBackTheTraceOfALateKey(t *testing.T) {
	samplingSignals(t, "sampling: {percentage: 10, missing_key: drop, rescue: {}}", func(t *testing.T, r *samplingRig) {
		r.send(probe{name: "of a kept session", trace: 1}, probe{name: "of one that fails later", trace: 2}, probe{trace: 3})
		time.Sleep(40 * time.Second)
		r.send(probe{name: "root", trace: 1, key: probeIn}, probe{name: "other root", trace: 2, key: probeOut}, probe{trace: 3, key: probeKey(40, 50)})
		assert.Equal(t, map[string]string{"root": " th:e6666666666666", "of a kept session": " history"}, r.takeRescued())
		r.send(probe{name: "error", trace: 4, key: probeOut, failed: true})
		assert.Equal(t, map[string]string{"error": "error", "other root": "error history", "of one that fails later": "error history"}, r.takeRescued())
	})
}

func TestRescueTriggers(t *testing.T) {
	const yaml = `
sampling:
  percentage: 0
  rescue:
    errors: false
    slower_than: 5s
    spans: ['Substring(span.attributes["short"], 0, 9) == "x"', 'span.attributes["user.id"] == "alice"', 'name == "bare"']
    logs: ['resource.attributes["service.name"] == "bank" and IsMatch(log.body, "declined")']`
	synctest.Test(t, func(t *testing.T) {
		r, now := newSamplingRig(t, "traces", yaml), time.Now()
		short := map[string]any{"short": "12345678901"}
		r.send(
			probe{name: "slow", key: "a", start: now, lasts: 5*time.Second + 1}, probe{key: "b", start: now, lasts: 5 * time.Second, attributes: short},
			probe{key: "c", start: now, lasts: -time.Second, attributes: short}, probe{key: "d", lasts: time.Hour, failed: true, attributes: short},
			probe{name: "alice", key: "e", attributes: map[string]any{"user.id": "alice", "short": "x"}}, probe{name: "bare", key: "f", attributes: short},
			probe{key: "g", attributes: map[string]any{"user.id": "alice", "sampling.priority": 0}},
		)
		r.sendAs("logs", probe{name: "card declined", key: "h", resource: map[string]any{"service.name": "bank"}}, probe{name: "declined", key: "i"})
		assert.Equal(t, map[string]string{"slow": "slow", "alice": "condition", "bare": "condition", "card declined": "condition"}, r.takeRescued())
		assert.Equal(t, 1, r.metric("sampling_failed_conditions"))
		assert.Equal(t, 1, r.warned("A condition of sampling::rescue fails"))
		assert.Equal(t, 3, r.metric("sampling_rescues", "rescued_by=condition"))
	})
}

func TestALaterTierKeepsWhatWasRescued(t *testing.T) {
	for _, second := range []string{"sampling: {percentage: 1, wait: 0s}", "sampling: {percentage: 1, budget: 1, rescue: {}}"} {
		samplingSignals(t, rescueErrors, func(t *testing.T, agent *samplingRig) {
			gateway := newSamplingRig(t, agent.signal, second)
			agent.send(probe{name: "child", trace: 1}, probe{name: "root", trace: 1, key: probeOut})
			agent.send(probe{name: "error", trace: 2, failed: true}, probe{name: "its root", trace: 2, key: probeOut})
			time.Sleep(time.Second)
			passed := agent.take()
			require.Len(t, passed, 4)
			for _, p := range passed {
				gateway.send(p)
			}
			assert.Equal(t, passed, gateway.take())
		})
	}
}

func TestRescueFindsAnItemWhoseRequestWasStillOnItsWay(t *testing.T) {
	samplingSignals(t, rescueErrors, func(t *testing.T, r *samplingRig) {
		var calls atomic.Int64
		r.before = func(context.Context, string) error {
			if calls.Add(1) == 1 {
				time.Sleep(5 * time.Second)
			}
			return nil
		}
		go r.send(probe{name: "kept", key: probeIn}, probe{name: "dropped meanwhile", trace: 1, key: probeOut})
		time.Sleep(time.Second)
		r.send(probe{name: "error", trace: 2, key: probeOut, failed: true})
		time.Sleep(5 * time.Second)
		assert.Equal(t, "error history", r.takeRescued()["dropped meanwhile"])
	})
}

// noise returns an attribute that does not compress.
func noise(random *rand.Rand, bytes int) map[string]any {
	raw := make([]byte, bytes)
	for i := range raw {
		raw[i] = byte(random.Uint32())
	}
	return map[string]any{"noise": raw}
}

// browseFor sends a session 100 kB each second, in ten items named by their second.
func (r *samplingRig) browseFor(seconds int, key string) {
	random := rand.New(rand.NewPCG(1, 2))
	for second := range seconds {
		for i := range 10 {
			r.send(probe{name: fmt.Sprintf("%02d.%d", second, i), trace: 1 + second, key: key, attributes: noise(random, 10_000)})
		}
		require.LessOrEqual(r.t, r.metric("sampling_held_size"), 1<<20)
		time.Sleep(time.Second)
	}
}

func TestAShortLookBackLosesItsOldestPartAndSaysSo(t *testing.T) {
	samplingSignals(t, rescueErrors+"\nlimits: {max_held_mib: 1}", func(t *testing.T, r *samplingRig) {
		assert.Equal(t, 120, r.metric("sampling_look_back"))
		r.browseFor(50, probeOut)
		r.send(probe{name: "waits", trace: 999})
		assert.InDelta(t, 10, r.metric("sampling_look_back"), 1)
		assert.Equal(t, 1, r.warned("The look-back is cut short"))

		r.send(probe{name: "error", trace: 1000, key: probeOut, failed: true})
		time.Sleep(time.Second)
		names := r.takeNames()
		require.InDelta(t, 90, len(names), 10)
		for i, name := range names[:len(names)-1] {
			n := 501 - len(names) + i
			require.Equal(t, fmt.Sprintf("%02d.%d", n/10, n%10), name)
		}
		assert.Equal(t, 1, r.metric("sampling_rescues", "outcome=cut_short"))
		assert.Zero(t, r.decidedBy("early"))
		time.Sleep(2 * time.Minute)
		assert.Equal(t, 120, r.metric("sampling_look_back"))
	})
}

func TestTheLookBackSpillsToStorage(t *testing.T) {
	for name, interrupt := range map[string]func(*samplingRig){
		"undisturbed": func(*samplingRig) {},
		"reload":      func(r *samplingRig) { r.reload(r.yaml) },
		"restart":     (*samplingRig).restart,
		"crash":       (*samplingRig).crash,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newSamplingService(t, "traces", rescueErrors+"\nlimits: {max_held_mib: 1}"+withStorage, 1)
				r.browseFor(50, probeOut)
				random := rand.New(rand.NewPCG(3, 4))
				for i := range 300 { // A burst, faster than any save.
					r.send(probe{name: fmt.Sprint("burst ", i), key: probeOut, attributes: noise(random, 10_000)})
				}
				time.Sleep(4 * time.Second)
				interrupt(r)
				r.send(probe{name: "error", trace: 1000, key: probeOut, failed: true})
				assert.Len(t, r.takeRescued(), 801)
				assert.Equal(t, 120, r.metric("sampling_look_back"))

				time.Sleep(2 * time.Second)
				interrupt(r)
				assert.Empty(t, r.takeRescued())
				for key := range r.storage.Values() {
					assert.NotContains(t, key, "blob")
				}
			})
		})
	}
}

func TestALookBackWhoseStorageFailsIsCutShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSamplingService(t, "traces", rescueErrors+"\nlimits: {max_held_mib: 1}"+withStorage, 1)
		r.storage.OnCall(func(string, string) error { return errProbeBusy })
		began := time.Now()
		r.browseFor(30, probeOut)
		assert.Equal(t, 30*time.Second, time.Since(began), "no sender waited")
		r.send(probe{name: "error", trace: 1000, key: probeOut, failed: true})
		assert.InDelta(t, 90, len(r.takeRescued()), 10)
		assert.Positive(t, r.metric("state_saves", "outcome=failed"))
	})
}

func TestIdleSessionsAreForgottenAtTheLimit(t *testing.T) {
	samplingSignals(t, "sampling: {percentage: 10, add_key: true}\nlimits: {max_held_mib: 1}", func(t *testing.T, r *samplingRig) {
		for i := range 10_000 {
			r.send(probe{key: fmt.Sprint("s", i)})
		}
		assert.LessOrEqual(t, r.metric("sampling_held_size"), 1<<20)
		assert.Equal(t, 10_000, r.metric("sampling_sessions")+r.metric("limit_hits", "limit=max_held_mib"))
		assert.Equal(t, 1, r.warned("Sessions are forgotten"))
		r.send(probeBulk(1, 50, "")...)
		assert.Zero(t, r.decidedBy("early"))
	})
}
