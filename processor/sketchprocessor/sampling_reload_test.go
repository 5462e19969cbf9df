package sketchprocessor_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otelsketch/otelsketch/internal/testkit"
)

const withStorage = "\nstorage: " + testkit.StorageID

// samplingInterruptions runs a test for each signal and each interruption that must lose nothing.
func samplingInterruptions(t *testing.T, yaml string, test func(t *testing.T, r *samplingRig, interrupt func())) {
	for _, signal := range []string{"traces", "logs"} {
		for name, storage := range map[string]string{"reload": "", "reload with storage": withStorage, "restart": withStorage} {
			t.Run(signal+"/"+name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r := newSamplingService(t, signal, yaml+storage, 1)
					if name == "restart" {
						test(t, r, r.restart)
					} else {
						test(t, r, func() { r.reload(r.yaml) })
					}
				})
			})
		}
	}
}

func TestSamplingCarriesOnAfterAnInterruption(t *testing.T) {
	samplingInterruptions(t, samplingTenth, func(t *testing.T, r *samplingRig, interrupt func()) {
		lucky, unlucky := probeTrace(true), probeTrace(false)
		r.send(probe{name: "early root", trace: 1, key: probeIn, tenant: "a"}, probe{name: "lucky", trace: lucky}, probe{name: "unlucky", trace: unlucky})
		time.Sleep(20 * time.Second)
		interrupt()
		interrupt()
		assert.Equal(t, []string{"early root", "lucky"}, r.takeNames())

		r.send(probe{name: "late child", trace: 1, tenant: "a"}, probe{name: "root", trace: lucky, key: probeIn}, probe{name: "root", trace: unlucky, key: probeIn})
		got := r.take()
		require.Len(t, got, 4)
		assert.Equal(t, probe{name: "late child", trace: 1, tenant: "a", state: probeRecord(probeIn)}, got[0])
		assert.Equal(t, probe{name: "unlucky", trace: unlucky, tenant: "a", history: true}, got[3])
		assert.Zero(t, r.metric("sampling_held_size"))

		interrupt()
		time.Sleep(time.Minute)
		assert.Empty(t, r.take())
	})
}

func TestSamplingCountsStayRightAcrossAnInterruption(t *testing.T) {
	const traces = 5000
	samplingInterruptions(t, "sampling: {percentage: 25}", func(t *testing.T, r *samplingRig, interrupt func()) {
		var children, roots []probe
		for i := 1; i <= traces; i++ {
			children, roots = append(children, probe{name: "child", trace: i}), append(roots, probe{name: "root", trace: i, key: fmt.Sprint("s", i)})
		}
		r.send(children...)
		interrupt()
		r.send(roots...)
		counts := map[string]float64{}
		for _, p := range r.take() {
			if !p.history {
				counts[p.name] += probeWeight(t, p)
			}
		}
		assert.InDelta(t, traces, counts["child"], 4*math.Sqrt(traces*3))
		assert.InDelta(t, traces, counts["root"], 4*math.Sqrt(traces*3))
	})
}

func TestSamplingAnInterruptionDuringAnOutageLosesNothing(t *testing.T) {
	samplingInterruptions(t, "sampling: {percentage: 10, missing_key: keep}", func(t *testing.T, r *samplingRig, interrupt func()) {
		r.send(probeBulk(1, 300, "a")...)
		r.refuseWith(errProbeBusy)
		interrupt()
		interrupt()
		r.refuseWith(nil)
		time.Sleep(2 * time.Second)
		assert.Len(t, r.takeStates(), 300)
		interrupt()
		assert.Empty(t, r.take())
	})
}

func TestSamplingTheWaitStandsStillWhileTheCollectorIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSamplingService(t, "traces", "sampling: {percentage: 10, missing_key: drop}"+withStorage, 1)
		r.send(probe{name: "child", trace: 1}, probe{trace: 2})
		time.Sleep(20 * time.Second)
		r.stop()
		time.Sleep(time.Hour)
		r.start(r.yaml)
		time.Sleep(9 * time.Second)
		r.send(probe{name: "root", trace: 1, key: probeIn})
		assert.Equal(t, map[string]string{"child": probeRecord(probeIn), "root": probeRecord(probeIn)}, r.takeStates())
		time.Sleep(2 * time.Second)
		assert.Equal(t, 1, r.decidedBy("missing_key"))
	})
}

func TestSamplingAReloadToOtherOptions(t *testing.T) {
	for yaml, want := range map[string][]string{
		"sampling: {percentage: 100}":                          {"child", "late child", "root"},
		"sampling: {percentage: 5, wait: 1m}":                  {"child", "late child", "root"},
		"sampling: {percentage: 5}\nlimits: {max_traces: 100}": {"child", "late child", "root"},
		"sampling: {percentage: 5}" + withStorage:              {"child", "late child", "root"},
		"sampling: {percentage: 5, wait: 0s}":                  {"root"},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newSamplingService(t, "traces", samplingTenth, 1)
			r.send(probe{trace: 1, key: probeIn}, probe{name: "child", trace: probeTrace(false)})
			r.take()
			r.reload(yaml)
			r.send(probe{name: "late child", trace: 1}, probe{name: "root", trace: probeTrace(false), key: probeIn})
			assert.Equal(t, want, r.takeNames(), yaml)
			assert.Zero(t, r.metric("sampling_held_size"))
		})
	}
}

func TestSamplingACrashLosesAtMostASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSamplingService(t, "logs", "sampling: {percentage: 10, missing_key: drop}"+withStorage, 1)
		// Enough for several checkpoints. Each trace's root comes ten seconds after its child.
		sent, rooted, got := 0, 0, map[string]int{}
		roots := func(upTo int) {
			for ; rooted < upTo; rooted++ {
				r.send(probe{name: "root", trace: rooted + 1, key: probeIn})
			}
			for _, name := range r.takeNames() {
				got[name]++
			}
		}
		for second := range 120 {
			r.send(probeBulk(sent+1, 40, "")...)
			sent += 40
			roots(sent - 400)
			if time.Sleep(1100 * time.Millisecond); second%50 == 49 {
				r.crash()
			}
		}
		r.crash()
		roots(sent)
		require.Len(t, got, sent+1)
		delete(got, "root")
		for name, copies := range got {
			require.Equal(t, 1, copies, name)
		}
		stored := 0
		for _, value := range r.storage.Values() {
			stored += len(value)
		}
		assert.Less(t, stored, 32<<20, "of 48 MB that have passed through")
	})
}

func TestSamplingStartsFromADamagedStorage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSamplingService(t, "traces", "sampling: {percentage: 10, missing_key: drop}"+withStorage, 1)
		for trace := 1; trace <= 3; trace++ {
			r.send(probe{name: fmt.Sprint("child ", trace), trace: trace})
			time.Sleep(2 * time.Second)
		}
		r.stop()
		values := r.storage.Values()
		for key, value := range values {
			if strings.Contains(string(value), "child 2") {
				values[key] = value[1:]
			}
		}
		r.storage, r.process = testkit.NewStorage(values), rand.Text()
		r.start(r.yaml)
		r.send(probe{trace: 1, key: probeIn}, probe{trace: 2, key: probeIn}, probe{trace: 3, key: probeIn})
		assert.Equal(t, []string{"", "", "", "child 1", "child 3"}, r.takeNames())
		assert.Equal(t, 1, r.warned("damaged"))
	})
}

func TestSamplingShutdownEndsBehindAStuckExporterAndStorage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSamplingService(t, "traces", "sampling: {percentage: 10, missing_key: keep}"+withStorage, 1)
		r.send(probe{trace: 1})
		r.sendAs("logs", probe{trace: 1})
		unstuck := make(chan struct{})
		defer close(unstuck)
		r.before = func(context.Context, string) error {
			<-unstuck
			return errProbeBusy
		}
		r.storage.OnCall(func(string, string) error { return r.before(t.Context(), "") })
		began := time.Now()
		r.stop()
		assert.LessOrEqual(t, time.Since(began), 22*time.Second)
	})
}

func TestSamplingALaterProcessorChangesARetriedReleaseOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen []string
		next, err := consumer.NewTraces(func(_ context.Context, data ptrace.Traces) error {
			span := data.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0)
			span.SetName(span.Name() + " changed")
			if seen = append(seen, span.Name()); len(seen) < 3 {
				return errors.New("busy")
			}
			return nil
		})
		require.NoError(t, err)
		instance := samplingPipelines(t, "sampling: {percentage: 10, missing_key: keep}", next)[0]
		require.NoError(t, instance.ConsumeTraces(t.Context(), probeSpans(probe{name: "a", trace: 1})))
		require.NoError(t, instance.Shutdown(t.Context()))
		assert.Equal(t, []string{"a changed", "a changed", "a changed"}, seen)
	})
}

func TestSamplingASlowTenantTakesNoOthersRoomOrTime(t *testing.T) {
	samplingSignals(t, "sampling: {percentage: 10, missing_key: drop}\nlimits: {max_held_mib: 2}", func(t *testing.T, r *samplingRig) {
		recovered := make(chan struct{})
		defer close(recovered)
		r.before = func(_ context.Context, tenant string) error {
			if tenant == "slow" {
				<-recovered
			}
			return nil
		}
		refused := 0
		for i := range 100 {
			probes := probeBulk(1+i*5, 5, "slow")
			if r.request(r.signal, probes...)() != nil {
				refused++
			}
			for _, p := range probes {
				r.send(probe{trace: p.trace, key: probeIn, tenant: "slow", attributes: map[string]any{"sampling.priority": 0}})
			}
		}
		assert.Greater(t, refused, 50)
		r.send(probeBulk(1, 50, "fast")...)
		r.send(probe{name: "root", trace: 1, key: probeIn, tenant: "fast"})
		assert.Equal(t, []string{"00001", "root"}, r.takeNames())
	})
}
