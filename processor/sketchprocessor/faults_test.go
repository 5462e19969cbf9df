package sketchprocessor

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumererror"

	"github.com/otelsketch/otelsketch/internal/testkit"
)

var faultSeeds = flag.Uint64("fault-seeds", 25, "how many seeds each fault simulation runs")

func forSeeds(t *testing.T, simulate func(*testing.T, *rand.Rand)) {
	for seed := range *faultSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { simulate(t, rand.New(rand.NewPCG(seed, 1))) })
		})
	}
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomConfig(random *rand.Rand) string { return randomRules(random) + "\nstorage: file_storage" }

func randomRules(random *rand.Rand) string {
	pick := func(choices ...string) string { return oneOf(random, choices...) }
	return fmt.Sprintf(`
interval: 10s
temporality: %s
limits: {max_series: %s}
top_k: [{name: top, metrics: [calls], attributes: [customer]}]
merge: [{metrics: [calls, times, sizes], group_by: [service.name, customer], %s}]`,
		pick("delta", "cumulative"), pick("5", "1000"), pick("", "keep_top: {attribute: customer, k: 2}", "outputs: [explicit_histogram]"))
}

// sender is a pod that retries until it is acknowledged, and knows what it has observed.
type sender struct {
	random   *rand.Rand
	tenant   string
	name     string
	born     time.Time
	lifetime map[reading]uint64
	observed totals
}

func newSenders(random *rand.Rand) (senders []*sender) {
	for i := range 4 {
		s := &sender{random: rand.New(rand.NewPCG(random.Uint64(), 2)), tenant: []string{"red", "blue"}[i%2], observed: totals{}}
		s.respawn(fmt.Sprint("pod", i))
		senders = append(senders, s)
	}
	return senders
}

func (s *sender) respawn(name string) {
	s.name, s.born, s.lifetime = name, time.Now(), map[reading]uint64{}
}

// observe returns the next export: all cumulative streams, and deltas if asked.
func (s *sender) observe(deltas bool) []reading {
	readings := []reading{{metric: "gauge", pod: s.name}}
	for _, metric := range []string{"calls", "times", "sizes"} {
		r := reading{metric: metric, pod: s.name, customer: fmt.Sprint(s.random.IntN(5))}
		count := s.random.Uint64N(20)
		s.observed[tenantMetric(s.tenant, metric)] += count
		if deltas && s.random.IntN(3) == 0 {
			r.count = count
			readings = append(readings, r)
		} else {
			r.start = s.born
			s.lifetime[r] += count
		}
	}
	for r, count := range s.lifetime {
		r.count = count
		readings = append(readings, r)
	}
	return readings
}

func observedBy(senders []*sender) totals {
	sum := totals{}
	for _, s := range senders {
		for key, count := range s.observed {
			sum[key] += count
		}
	}
	return sum
}

// Concurrent senders retry, repeat and restart; the next consumer comes and goes; the collector restarts.
func TestFaultsChangeNoTotal(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		yaml := randomConfig(random)
		r, got := start(t, yaml), newBackend(t)
		senders := newSenders(random)
		// A restart takes every place. A mutex would stop the test's clock while Stop retries.
		receiver := make(chan struct{}, len(senders))
		flaky := func() {
			outages := rand.New(rand.NewPCG(random.Uint64(), 3))
			r.Sink.Answer(func(testkit.Request) error { return []error{nil, nil, errBusy}[outages.IntN(3)] })
		}
		flaky()

		var traffic sync.WaitGroup
		for _, s := range senders {
			traffic.Go(func() {
				for round := range 15 {
					// Whole seconds, so that senders meet each other, flushes and restarts at the same instants.
					time.Sleep(time.Duration(1+s.random.IntN(5)) * time.Second)
					request := export(s.observe(true)...)
					for acknowledged := false; !acknowledged; time.Sleep(time.Duration(s.random.IntN(2)) * time.Second) {
						receiver <- struct{}{}
						err := r.ConsumeMetrics(testkit.AsTenant(t.Context(), s.tenant), clone(request))
						<-receiver
						assert.False(t, consumererror.IsPermanent(err), err)
						acknowledged = err == nil && s.random.IntN(5) > 0
					}
					if s.random.IntN(6) == 0 {
						s.respawn([]string{s.name, fmt.Sprint(s.name, "-", round)}[s.random.IntN(2)])
					}
				}
			})
		}
		for range 3 {
			time.Sleep(time.Duration(random.IntN(25)) * time.Second)
			for range senders {
				receiver <- struct{}{}
			}
			require.NoError(t, r.Stop())
			got.take(r.Sink)
			rig := testkit.NewRig(t)
			rig.Storage = r.Storage
			r = running{rig, rig.Processor(NewFactory(), yaml), t}
			flaky()
			for range senders {
				<-receiver
			}
		}
		traffic.Wait()

		r.Sink.Fail(nil)
		require.NoError(t, r.Stop())
		assert.Equal(t, observedBy(senders), got.take(r.Sink).totals())
	})
}

// The collector is killed at any write of a save, while cumulative senders go on.
func TestCrashesLoseNoCumulativeInput(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		yaml := randomConfig(random)
		r, got := start(t, yaml), newBackend(t)
		got.repeats = true
		senders := newSenders(random)
		round := func() {
			elapse(time.Duration(1+random.IntN(6)) * time.Second)
			for _, s := range senders {
				require.NoError(t, r.ConsumeMetrics(testkit.AsTenant(t.Context(), s.tenant), export(s.observe(false)...)))
			}
		}

		for range 4 {
			killed, writes, doomed := make(chan map[string][]byte, 1), random.IntN(10), r
			doomed.Storage.OnSet(func(string) error {
				if writes--; writes == -1 {
					got.take(doomed.Sink)
					killed <- doomed.Storage.Values()
				}
				return nil
			})
			for len(killed) == 0 {
				round()
			}
			require.NoError(t, r.Stop())
			r = restart(t, yaml, <-killed)
		}
		round()
		require.NoError(t, r.Stop())
		assert.Equal(t, observedBy(senders), got.take(r.Sink).totals())
	})
}
