package sketchprocessor_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSamplingALinkThatComesAfterTheWaitIsFollowed(t *testing.T) {
	samplingInterruptions(t, "sampling: {percentage: 10, missing_key: drop, rescue: {}}", func(t *testing.T, r *samplingRig, interrupt func()) {
		r.send(probe{name: "kept root", trace: 1, key: probeIn}, probe{name: "failed root", trace: 2, key: probeOut}, probe{trace: 3, key: probeKey(40, 50)})
		r.send(probe{name: "kept step", trace: 11}, probe{name: "failed step", trace: 12}, probe{trace: 13}, probe{trace: 14})
		time.Sleep(time.Minute)
		interrupt()
		r.send(probe{name: "kept last step", trace: 11}, probe{name: "failed last step", trace: 12})
		r.sendAs("traces", probe{name: "kept job", trace: 11, link: 1}, probe{name: "failed job", trace: 12, link: 2, failed: true},
			probe{trace: 13, link: 3}, probe{trace: 14, link: 99})
		time.Sleep(time.Minute)
		const tenth = " th:e6666666666666"
		assert.Equal(t, map[string]string{
			"kept root": tenth, "kept step": " history", "kept last step": tenth, "kept job": tenth,
			"failed root": "error history", "failed step": "error history", "failed last step": "error", "failed job": "error",
		}, r.takeRescued())
	})
}

func TestRescueLooksBackPastTheSessionTimeout(t *testing.T) {
	samplingSignals(t, "sampling: {percentage: 10, session_timeout: 1m, rescue: {look_back: 5m}}", func(t *testing.T, r *samplingRig) {
		for _, name := range []string{"too old", "before a pause", "after it"} {
			time.Sleep(3 * time.Minute)
			r.send(probe{name: name, key: probeOut})
		}
		r.send(probe{name: "error", key: probeOut, failed: true})
		assert.Equal(t, map[string]string{"before a pause": "error history", "after it": "error history", "error": "error"}, r.takeRescued())
	})
}

func TestRescueMarksAFailedTraceForLaterTiersWhateverMissingKeySays(t *testing.T) {
	for _, missingKey := range []string{"keep", "drop", "trace_id"} {
		samplingSignals(t, "sampling: {percentage: 10, rescue: {}, missing_key: "+missingKey+"}", func(t *testing.T, r *samplingRig) {
			r.send(probe{name: "beside", trace: 1}, probe{name: "error", trace: 1, failed: true})
			time.Sleep(time.Minute)
			assert.Equal(t, map[string]string{"beside": "error", "error": "error"}, r.takeRescued(), missingKey)
		})
	}
}

func TestSamplingHoldsNoMoreWhileTheStorageFails(t *testing.T) {
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // The second one empties the pools.
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	synctest.Test(t, func(t *testing.T) {
		r := newSamplingService(t, "traces", "sampling: {percentage: 0, missing_key: drop, wait: 1s, session_timeout: 1s, add_key: true}\nlimits: {max_traces: 1000}"+withStorage, 1)
		r.storage.OnCall(func(string, string) error { return errProbeBusy })
		r.reload(r.yaml)
		trace := 0
		run := func(seconds int) {
			for range seconds {
				var probes []probe
				for range 100 {
					trace += 2
					probes = append(probes, probe{trace: trace}, probe{trace: trace + 1, key: trace})
				}
				r.send(probes...)
				time.Sleep(time.Second)
			}
		}
		run(10)
		before := live()
		run(150)
		assert.Less(t, live()-before, int64(1<<20))

		r.send(probe{name: "child", trace: 1})
		r.storage.OnCall(nil)
		r.restart()
		assert.Equal(t, 1, r.metric("sampling_held_items"), "the storage has caught up")
	})
}

// A session of four steps, each a trace with a child, a log record and a root that has the key.
type plannedSession struct {
	key          string
	number       int
	failsAtStep  int
	signalOfFail string
}

func (s plannedSession) send(r *samplingRig, step int, senders *sync.WaitGroup) (names []string) {
	for part, signal := range []string{"traces", "logs", "traces"} {
		p := probe{name: fmt.Sprint(s.key, "/", step, "/", part), trace: 1 + 4*s.number + step}
		if p.failed = step == s.failsAtStep && signal == s.signalOfFail; part == 2 {
			p.key = s.key
		}
		names = append(names, p.name)
		send := r.request(signal, p)
		senders.Go(func() { assert.NoError(r.t, send()) })
	}
	return names
}

func TestRescueKeepsEachItemOnceUnderConcurrentSenders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSamplingService(t, "traces", "sampling: {percentage: 10, missing_key: drop, add_key: true, rescue: {}}"+withStorage, 1)
		random := rand.New(rand.NewPCG(1, 7))
		sessions := make([]plannedSession, 400)
		for i := range sessions {
			sessions[i] = plannedSession{fmt.Sprint("s", i), i, random.IntN(10), []string{"traces", "logs"}[random.IntN(2)]}
		}
		want := map[string]any{}
		for _, steps := range [][]int{{0, 1}, {2, 3}} {
			var senders sync.WaitGroup
			for _, s := range sessions {
				for _, step := range steps {
					for _, name := range s.send(r, step, &senders) {
						if s.failsAtStep < 4 || probeKept(s.key, 10) {
							want[name] = s.key
						}
					}
				}
			}
			senders.Wait()
			r.restart()
		}
		time.Sleep(time.Minute)
		got := map[string]any{}
		for _, p := range r.take() {
			require.NotContains(t, got, p.name, "sent twice")
			got[p.name] = p.key
		}
		assert.Equal(t, want, got)
	})
}
