package sketchprocessor

import (
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/testkit"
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
