package sketchprocessor

import (
	"fmt"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/testkit"
	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
)

func startInService(t *testing.T, yaml string) running {
	rig := testkit.NewRig(t)
	rig.Service = testkit.NewService()
	r := running{rig, rig.Processor(NewFactory(), yaml), t}
	elapse(time.Second)
	return r
}

// reloaded returns the processor that replaces r, with the same next consumer and storage.
func (r running) reloaded(yaml string) running {
	require.NoError(r.t, r.Stop())
	rig := testkit.NewRig(r.t)
	rig.Service, rig.Sink, rig.Storage = r.Service, r.Sink, r.Storage
	return running{rig, rig.Processor(NewFactory(), yaml), r.t}
}

// counter returns a function that reports a pod's total, and lets a window pass.
func (r *running) counter() func(total uint64) {
	born := time.Now()
	return func(total uint64) {
		elapse(time.Second)
		r.send(reading{metric: "calls", pod: "p", start: born, count: total})
		elapse(time.Minute)
	}
}

func TestAReloadDuringAnOutageLosesNothing(t *testing.T) {
	for name, test := range map[string]struct{ before, after string }{
		"without storage": {mergeByCustomer, mergeByCustomer},
		"with storage":    {stored, stored},
		"adding storage":  {mergeByCustomer, stored},
		"removing it":     {stored, mergeByCustomer},
		"changing it":     {stored, mergeByCustomer + "storage: redis_storage\n"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := startInService(t, test.before+"temporality: delta")
				report := r.counter()
				r.Sink.Fail(errBusy)
				report(10)
				r = r.reloaded(test.after + "temporality: delta")
				report(25)
				r.Sink.Fail(nil)
				got := r.finish()
				assert.Equal(t, totals{"calls": 25}, got.totals())
				assert.Len(t, got.series, 1)
			})
		})
	}
}

func TestOutputWaitsFiveWindowsForAStorageThatIsStuck(t *testing.T) {
	for _, reloads := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			const yaml = stored + "temporality: delta"
			r, got := startInService(t, yaml), newBackend(t)
			report := r.counter()
			report(10)
			r.Storage.OnCall(func(string, string) error { return os.ErrPermission })
			for window := range uint64(5) {
				report(20 + window)
				if reloads {
					r = r.reloaded(yaml)
					elapse(0)
				}
				require.Equal(t, totals{"calls": 10}, got.take(r.Sink).totals(), "window %d", window)
			}
			report(30)
			assert.Equal(t, totals{"calls": 30}, got.take(r.Sink).totals())

			r = restart(t, yaml, r.crash())
			report(40)
			report(41)
			assert.Equal(t, totals{"calls": 1}, r.finish().totals(), "the stored baseline of 10 is too old to trust")
		})
	}
}

func TestAStorageThatHangsStopsNeitherOutputNorAReload(t *testing.T) {
	for _, id := range []string{testkit.StorageID, testkit.SharedStorageID} {
		t.Run(id, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				yaml := mergeByCustomer + "temporality: delta\nstorage: " + id
				r, got := startInService(t, yaml), newBackend(t)
				report := r.counter()
				report(10)
				answer := make(chan struct{})
				r.Storage.OnCall(func(method, _ string) error {
					if method != "GetClient" {
						<-answer
					}
					return nil
				})
				for window := range uint64(6) {
					report(20 + window)
				}
				assert.Equal(t, totals{"calls": 25}, got.take(r.Sink).totals())

				r = r.reloaded(yaml)
				close(answer)
				report(30)
				require.NoError(t, r.Stop())
				got.take(r.Sink)
				r = restart(t, yaml, r.Storage.Values())
				report(35)
				assert.Equal(t, totals{"calls": 35}, got.take(r.Sink).totals())
				assert.Len(t, got.series, 1)
			})
		})
	}
}

func TestAStreamThatAReloadMakesNewToUsCountsNoLifetime(t *testing.T) {
	const rules = "temporality: delta\nmerge: [{metrics: [%s], group_by: [service.name]}]\n"
	for name, test := range map[string]struct {
		before, after string
		want          uint64
	}{
		"a new rule":        {fmt.Sprintf(rules, "other"), fmt.Sprintf(rules, "other, calls"), 100},
		"other tenant keys": {fmt.Sprintf(rules, "calls"), fmt.Sprintf(rules, "calls") + "metadata_keys: []", 100},
		"another's rule":    {fmt.Sprintf(rules, "calls"), fmt.Sprintf(rules, "other, calls"), 200},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := startInService(t, test.before)
				born := time.Now()
				report := func(totals ...uint64) {
					for _, total := range totals {
						elapse(10 * time.Second)
						require.NoError(t, r.sendAs("red", export(reading{metric: "calls", pod: "p", start: born, count: total})))
					}
				}
				report(100, 200, 300, 400)
				r = r.reloaded(test.after)
				r.Sink.Take()
				report(500, 600)
				got := r.finish().totals()
				assert.Equal(t, test.want, got["calls"]+got["red/calls"])
			})
		})
	}
}

func TestAKnownReloadEndsNoGauge(t *testing.T) {
	for _, reloading := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			r := startInService(t, "merge: [{metrics: [gauge], gauges: sum}]")
			r.send(reading{metric: "gauge", count: 5})
			r.Service.Reloading = reloading
			require.NoError(t, r.Stop())
			points := scenario.Read(t, r.Sink.Take())
			assert.Equal(t, !reloading, points[len(points)-1].Is("ended"))
		})
	}
}
