package sketchprocessor_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/testkit"
	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor"
)

var senderSeeds = flag.Uint64("sender-seeds", 15, "how many seeds each simulation of senders runs")

const sendersConfig = `
temporality: delta
merge: [{metrics: [requests, latency], group_by: [service.name], outputs: [exponential_histogram]}]`

// viewer is a live view that only remembers the last component shown.
type viewer struct {
	component.StartFunc
	component.ShutdownFunc
	shown inspect.Component
}

func (v *viewer) Show(c inspect.Component) func() {
	v.shown = c
	return func() {}
}

// watchedMerger is a processor that is reloaded, or restarted with storage, and adds up its output and doubts.
type watchedMerger struct {
	*runningMerger
	view    viewer
	config  string
	counted map[string]float64
	doubts  map[string][]string
}

func startWatchedMerger(t *testing.T, config string, withStorage bool) *watchedMerger {
	w, rig := &watchedMerger{config: config, counted: map[string]float64{}, doubts: map[string][]string{}}, testkit.NewRig(t)
	if withStorage {
		w.config += "\nstorage: file_storage"
	} else {
		rig.Service = testkit.NewService()
	}
	w.start(t, rig)
	return w
}

func (w *watchedMerger) start(t *testing.T, rig *testkit.Rig) {
	rig.Extensions[component.MustNewID("view")] = &w.view
	w.runningMerger = &runningMerger{Rig: rig, Metrics: rig.Processor(sketchprocessor.NewFactory(), w.config), t: t}
}

func (w *watchedMerger) stop() {
	require.NoError(w.t, w.Stop())
	key := func(service, metric string) string { return strings.TrimSuffix(service, "-job") + " " + metric }
	for _, d := range w.view.shown.Engine.Status().Doubts {
		w.doubts[key(d.Service, d.Metric)] = slices.Compact(slices.Sorted(slices.Values(append(w.doubts[key(d.Service, d.Metric)], d.Reason))))
	}
	for _, p := range w.take() {
		w.counted[key(p.Attribute("service.name"), p.Name)] += p.Number(map[string]string{"requests": "value", "latency": "count"}[p.Name])
	}
}

func (w *watchedMerger) startAgain() {
	w.stop()
	rig := testkit.NewRig(w.t)
	rig.Service, rig.Storage = w.Service, w.Storage
	w.start(w.t, rig)
}

// simulateSenders runs a fleet through a processor that starts again three times.
func simulateSenders(t *testing.T, seed uint64, honest bool) ([]*simulatedService, *watchedMerger) {
	random := rand.New(rand.NewPCG(seed, 13))
	var (
		services []*simulatedService
		requests []timedRequest
	)
	for i := range 4 {
		s := newSimulatedService(random, fmt.Sprint("s", i), honest)
		services, requests = append(services, s), append(requests, s.requests...)
	}
	for range 3 {
		requests = append(requests, timedRequest{at: simulatedSeconds * random.Float64()})
	}
	slices.SortStableFunc(requests, func(a, b timedRequest) int { return cmp.Compare(a.at, b.at) })

	w := startWatchedMerger(t, sendersConfig, random.IntN(2) == 0)
	for _, request := range requests {
		if w.at(max(request.at, scenario.Now())); request.points == nil {
			w.startAgain()
		} else {
			w.send(request.points...)
		}
	}
	w.at(simulatedSeconds + 300)
	w.stop()
	return services, w
}

func TestHonestFleetsAreExact(t *testing.T) {
	forSeeds(t, *senderSeeds, func(t *testing.T, seed uint64) {
		services, w := simulateSenders(t, seed, true)
		for _, s := range services {
			for _, metric := range []string{" requests", " latency"} {
				assert.Equal(t, s.truth, int(w.counted[s.name+metric]), "%s: %v; doubts %v", metric, s, w.doubts[s.name+metric])
			}
		}
	})
}

func TestFaultySendersMakeNoSpikeAndNoSilentError(t *testing.T) {
	forSeeds(t, *senderSeeds, func(t *testing.T, seed uint64) {
		services, w := simulateSenders(t, seed, false)
		for _, s := range services {
			for _, metric := range []string{" requests", " latency"} {
				got, doubts := int(w.counted[s.name+metric]), w.doubts[s.name+metric]
				// An old process's lifetime is over 500 exports' worth. A guess of up to 1,000 is small, and may count at once.
				assert.LessOrEqual(t, got, 2*s.truth+1000, "a spike in%s: %v; doubts %v", metric, s, doubts)
				assert.True(t, got == s.truth || len(doubts) > 0, "%s is %d for %d, with no doubt: %v", metric, got, s.truth, s)
			}
		}
	})
}

func TestAPointWaitsForItsVerdictAcrossAReloadAndARestart(t *testing.T) {
	forSeeds(t, 2, func(t *testing.T, seed uint64) {
		w := startWatchedMerger(t, sendersConfig+"\ntop_k: [{name: top, metrics: [requests], attributes: [route]}]", seed == 0)
		w.at(400)
		w.send(scenario.Points(t, `cumulative requests (service.name=job) {route=/a} 1.. value=500
cumulative latency (service.name=job) 1.. bounds=1,2 counts=0,70,0`)...)
		w.startAgain()
		assert.Empty(t, w.counted)
		w.at(600)
		var totals []string
		for _, p := range w.take() {
			totals = append(totals, p.Name+" "+p.Attribute("route")+" "+cmp.Or(p.Fields["value"], p.Fields["count"]))
		}
		assert.Subset(t, totals, []string{"requests  500", "latency  70", "top /a 500"})
	})
}

func TestAWaitingPointWhoseRuleHasChangedIsReported(t *testing.T) {
	forSeeds(t, 1, func(t *testing.T, _ uint64) {
		w := startWatchedMerger(t, sendersConfig, false)
		w.at(400)
		w.send(linePoint(t, "cumulative requests (service.name=job) 1.. value=500"))
		w.config = strings.Replace(w.config, "[service.name]", "[route]", 1)
		w.startAgain()
		w.at(600)
		w.stop()
		assert.Empty(t, w.counted)
		assert.Equal(t, map[string][]string{"job requests": {"first_point"}}, w.doubts)
	})
}

func TestAFallThatIsUndoneAfterARestartWithStorageCountsNoLifetime(t *testing.T) {
	forSeeds(t, 1, func(t *testing.T, _ uint64) {
		w := startWatchedMerger(t, sendersConfig, true)
		for i, total := range []int{50000, 50010, 20030, 20040, 0, 50050} {
			if w.at(float64(10 * (i + 1))); total == 0 {
				w.startAgain()
			} else {
				w.send(linePoint(t, "cumulative requests (service.name=a) value=%d", total))
			}
		}
		w.stop()
		assert.Equal(t, map[string]float64{"a requests": 60}, w.counted)
	})
}

func TestADriftingStartIsFollowedAcrossAReloadAndARestart(t *testing.T) {
	forSeeds(t, 20, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 14))
		w := startWatchedMerger(t, sendersConfig, seed%2 == 0)
		if w.Service != nil {
			w.Service.Reloading = true
		}
		period, restartAfter, total := []float64{10, 15, 60}[random.IntN(3)], random.IntN(4), 0
		drift := 1.1 + random.Float64()*period/4
		for export := range 30 {
			w.at(1 + period*float64(export+1))
			total += 1 + random.IntN(500)
			w.send(linePoint(t, "cumulative requests (service.name=a) %v.. value=%d", 1+drift*float64(export), total))
			if export == restartAfter || export == 20 {
				w.startAgain()
			}
		}
		w.at(3000)
		w.stop()
		assert.Equal(t, map[string]float64{"a requests": float64(total)}, w.counted)
		assert.Equal(t, map[string][]string{"a requests": {"new_start"}}, w.doubts)
	})
}

func TestManyJobsWithOneResourceAreNotTakenForADrift(t *testing.T) {
	forSeeds(t, 3, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 15))
		w, truth := startWatchedMerger(t, sendersConfig, false), 0
		type job struct{ start, end float64 }
		jobs := make([]job, 1500)
		for i := range jobs {
			// Starts within a second of each other would be a matter of jitter.
			start := 1 + 2*float64(i) + 0.9*random.Float64()
			jobs[i] = job{start, start + 5 + 200*random.Float64()}
		}
		slices.SortFunc(jobs, func(a, b job) int { return cmp.Compare(a.end, b.end) })
		for _, j := range jobs {
			total := 1 + random.IntN(500)
			w.at(j.end)
			w.send(linePoint(t, "cumulative requests (service.name=a) %v.. value=%d", j.start, total))
			truth += total
		}
		w.at(4000)
		w.stop()
		assert.Equal(t, map[string]float64{"a requests": float64(truth)}, w.counted)
		assert.Empty(t, w.doubts)
	})
}

func TestAGaugeIsHandedOverAcrossAReloadAndARestart(t *testing.T) {
	forSeeds(t, 2, func(t *testing.T, seed uint64) {
		w := startWatchedMerger(t, "merge: [{metrics: [queue], group_by: [service.name], gauges: sum}]", seed == 0)
		for _, second := range []float64{10, 70} {
			w.at(second)
			w.send(linePoint(t, "gauge queue (service.instance.id=a) value=5"))
		}
		w.at(125)
		w.startAgain()
		w.at(130)
		w.send(linePoint(t, "gauge queue (service.instance.id=a k8s.pod.name=a) value=6"))
		w.at(181)
		points := w.take()
		require.Len(t, points, 1)
		assert.Equal(t, "6", points[0].Fields["value"])
	})
}

func TestAReplicaThatPassedForADriftCountsAfterAReloadAndARestart(t *testing.T) {
	forSeeds(t, 2, func(t *testing.T, seed uint64) {
		w := startWatchedMerger(t, sendersConfig, seed == 0)
		if w.Service != nil {
			w.Service.Reloading = true
		}
		for i, start := range []int{1, 4, 4, 4, 1} {
			w.at(float64(20 + 15*i))
			w.send(linePoint(t, "cumulative requests (service.name=a) %d.. value=%d", start, 10*(i+1)))
			if i == 2 {
				w.startAgain()
			}
		}
		w.at(1500)
		w.stop()
		assert.Equal(t, map[string]float64{"a requests": 40 + 50}, w.counted)
	})
}
