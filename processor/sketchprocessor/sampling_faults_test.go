package sketchprocessor_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// samplingFaults is one seed's draw of what goes wrong.
type samplingFaults struct {
	*samplingRig
	random *rand.Rand
	// refusing is the healthy exporter's, and applies only where it is alone. slow makes tenant 0's backend take seconds.
	refusing, slow, stored, failingStorage bool
}

func drawSamplingFaults(t *testing.T, seed uint64, yaml string) *samplingFaults {
	random := rand.New(rand.NewPCG(seed, 0))
	coin := func() bool { return random.IntN(2) == 0 }
	exporters := 1 + random.IntN(2)
	f := &samplingFaults{random: random, refusing: exporters == 1 && coin(), slow: coin(), stored: coin(), failingStorage: coin()}
	if f.stored {
		yaml += withStorage
	}
	f.samplingRig = newSamplingService(t, "", yaml, exporters)
	if exporters == 2 {
		f.second = errProbeBusy
	}

	var mu sync.Mutex
	faults := rand.New(rand.NewPCG(seed, 1))
	oneInThree := func(enabled bool) error {
		mu.Lock()
		defer mu.Unlock()
		if enabled && faults.IntN(3) == 0 {
			return errProbeBusy
		}
		return nil
	}
	f.storage.OnCall(func(string, string) error { return oneInThree(f.failingStorage) })
	f.refuseIf(func(string) error { return oneInThree(f.refusing) })
	f.before = func(ctx context.Context, tenant string) error {
		if f.slow && tenant == "tenant 0" {
			select {
			case <-time.After(2 * time.Second):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	}
	return f
}

// interrupt reloads, restarts where the storage allows that, or does nothing.
func (f *samplingFaults) interrupt() {
	switch draw := f.random.IntN(3); {
	case draw == 0 && f.stored && !f.failingStorage:
		f.restart()
	case draw < 2:
		f.reload(f.yaml)
	}
}

// sendUntilTaken sends small requests, and repeats each one that is refused, as the same object or as a new one.
func (r *samplingRig) sendUntilTaken(signal string, probes []probe, random *rand.Rand) {
	for chunk := range slices.Chunk(probes, 3) {
		for send := r.request(signal, chunk...); send() != nil; {
			if random.IntN(2) == 0 {
				send = r.request(signal, chunk...)
			}
		}
		time.Sleep(time.Duration(random.IntN(2)) * 300 * time.Millisecond)
	}
}

// plan returns what each of six senders has to send, and the names that each tenant's backend
// should get. With rescue, every third session has a log record that is an error.
func (f *samplingFaults) plan(traces int, rescues bool) (plans [6][]probe, want map[string][]string) {
	want, salt := map[string][]string{}, f.random.Uint64()
	for sender := range plans {
		tenant, role := fmt.Sprint("tenant ", sender%2), []string{"root", "child", "log"}[sender/2]
		for _, trace := range f.random.Perm(traces) {
			key := fmt.Sprint(salt, tenant, trace/2)
			p := probe{name: fmt.Sprint(role, trace), trace: trace + 1, tenant: tenant, failed: role == "log" && trace%6 == 0}
			if role == "root" {
				p.key = key
			}
			if plans[sender] = append(plans[sender], p); probeKept(key, 30) || rescues && trace%6 < 2 {
				want[tenant] = append(want[tenant], p.name)
			}
		}
	}
	return plans, want
}

func (f *samplingFaults) takeInto(got map[string][]string) {
	for _, p := range f.take() {
		got[p.tenant] = append(got[p.tenant], p.name)
	}
}

// Senders of both signals and of two tenants, whose trace ids collide, race each other and retry in both ways.
func TestSamplingUnderFaultsKeepsEachSessionWholeAndOnce(t *testing.T) {
	const traces, rounds = 12, 3
	for seed := range uint64(1000) {
		synctest.Test(t, func(t *testing.T) {
			rescues := seed%2 == 1
			f := drawSamplingFaults(t, seed, fmt.Sprintf("sampling: {percentage: 30, wait: 10m, missing_key: drop, rescue: {enabled: %v, look_back: 1h}}", rescues))
			plans, want := f.plan(traces, rescues)
			for round := range rounds {
				if round > 0 {
					f.interrupt()
				}
				var senders sync.WaitGroup
				for sender, plan := range plans {
					random, signal := rand.New(rand.NewPCG(f.random.Uint64(), 0)), []string{"traces", "traces", "logs"}[sender/2]
					senders.Go(func() { f.sendUntilTaken(signal, plan[round*traces/rounds:][:traces/rounds], random) })
				}
				senders.Wait()
			}

			got := map[string][]string{}
			time.Sleep(250 * time.Millisecond)
			if f.takeInto(got); !f.refusing {
				require.ElementsMatch(t, want["tenant 1"], got["tenant 1"], "seed %d: a healthy backend is on time", seed)
			}
			for f.metric("sampling_held_items", "waiting_for=next_consumer") > 0 {
				time.Sleep(2 * time.Second)
			}
			require.Zero(t, f.metric("sampling_held_items"), "seed %d", seed)
			f.interrupt()
			f.takeInto(got)
			for _, tenant := range []string{"tenant 0", "tenant 1"} {
				require.ElementsMatch(t, want[tenant], got[tenant], "seed %d", seed)
			}
			require.True(t, rescues || f.metric("sampling_held_size") == 0)
		})
	}
}
