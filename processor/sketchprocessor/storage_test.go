package sketchprocessor

import (
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/testkit"
)

const stored = mergeByCustomer + "storage: file_storage\n"

// crash returns what is stored now, and ends the processor without letting anything more out.
func (r running) crash() map[string][]byte {
	values := r.Storage.Values()
	r.Sink.Fail(consumererror.NewPermanent(errBusy))
	require.NoError(r.t, r.Stop())
	return values
}

func TestARestartCarriesOnUnderTheSameIdentity(t *testing.T) {
	for _, temporality := range []string{"delta", "cumulative"} {
		t.Run(temporality, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				yaml := stored + "temporality: " + temporality
				r, born := start(t, yaml), time.Now()
				elapse(time.Second)
				delta := export(reading{metric: "sizes", pod: "p", count: 7})
				require.NoError(t, r.ConsumeMetrics(t.Context(), clone(delta)))
				r.send(reading{metric: "times", pod: "p", start: born, count: 10})
				got := r.finish()

				r = restart(t, yaml, r.Storage.Values())
				require.NoError(t, r.ConsumeMetrics(t.Context(), delta))
				got.take(r.Sink)
				require.NoError(t, r.Stop())
				got.take(r.Sink)

				elapse(3 * time.Hour)
				r = restart(t, yaml, r.Storage.Values())
				elapse(2 * time.Minute)
				r.send(reading{metric: "times", pod: "p", start: born, count: 15}, reading{metric: "sizes", pod: "p", count: 1})
				require.NoError(t, r.Stop())
				assert.Equal(t, totals{"times": 15, "sizes": 8}, got.take(r.Sink).totals())
				assert.Len(t, got.series, 2)
				assert.Zero(t, r.Logs.Len())
			})
		})
	}
}

func TestACrashLosesOnlyTheOpenWindowsDeltas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, born := start(t, stored), time.Now()
		elapse(time.Second)
		r.send(reading{metric: "times", pod: "p", start: born, count: 10}, reading{metric: "calls", count: 1})
		elapse(time.Minute)
		late := time.Now()
		elapse(time.Second)
		r.send(reading{metric: "times", pod: "p", start: born, count: 12}, reading{metric: "times", pod: "late", start: late, count: 100}, reading{metric: "calls", count: 2})
		got := newBackend(t).take(r.Sink)

		r = restart(t, stored, r.crash())
		r.send(reading{metric: "times", pod: "p", start: born, count: 13}, reading{metric: "times", pod: "late", start: late, count: 101}, reading{metric: "calls", count: 4})
		require.NoError(t, r.Stop())
		assert.Equal(t, totals{"times": 114, "calls": 5}, got.take(r.Sink).totals())
		assert.Len(t, got.series, 2)
	})
}

func TestPointsThatArriveDuringASaveBelongToTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, born := start(t, stored), time.Now()
		// Enough streams for several parts, so that the first is written while most are still to be encoded.
		const pods = 90_000
		fleet := func(count uint64) (readings []reading) {
			for pod := range pods {
				readings = append(readings, reading{metric: "times", pod: string(rune(0x10000 + pod)), start: born, count: count})
			}
			return readings
		}
		elapse(time.Second)
		r.send(fleet(1)...)
		var written []string
		r.Storage.OnSet(func(key string) error {
			if written = append(written, key); len(written) == 1 {
				return r.ConsumeMetrics(t.Context(), export(fleet(3)...))
			}
			return nil
		})
		elapse(90 * time.Second)
		require.Greater(t, len(written), 5, "two parts of streams, then series, backlog, manifest and progress")
		got := newBackend(t).take(r.Sink)
		require.Equal(t, totals{"times": pods}, got.totals())

		r = restart(t, stored, r.crash())
		r.send(fleet(4)...)
		require.NoError(t, r.Stop())
		assert.Equal(t, totals{"times": 4 * pods}, got.take(r.Sink).totals())
	})
}

func TestRefusedOutputSurvivesARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		yaml := stored + "temporality: delta"
		r := start(t, yaml)
		r.send(reading{metric: "calls", count: 1})
		elapse(time.Minute)
		r.Sink.Fail(errBusy)
		r.send(reading{metric: "calls", count: 2})
		got := r.finish()

		r = restart(t, yaml, r.Storage.Values())
		elapse(time.Second)
		assert.Equal(t, totals{"calls": 3}, got.take(r.Sink).totals())
		r = restart(t, yaml, r.crash())
		assert.Empty(t, r.finish().totals(), "it was sent already")
	})
}

func TestAFailedSaveNeverLeavesStateThatWouldCountTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		yaml := stored + "temporality: delta"
		r, born := start(t, yaml), time.Now()
		send := func(count uint64) {
			elapse(time.Second)
			r.send(reading{metric: "calls", pod: "p", start: born, count: count})
			elapse(time.Minute)
		}
		send(10)
		r.Storage.OnSet(func(string) error { return os.ErrPermission })
		send(20)
		assert.Positive(t, r.Own()["state_saves{failed}"])
		assert.Equal(t, 1, r.warnings("could not be saved"))
		got := newBackend(t).take(r.Sink)

		r = restart(t, yaml, r.crash())
		send(20)
		send(21)
		assert.Equal(t, totals{"calls": 21}, got.take(r.Sink).totals())
	})
}

func TestDamagedStateIsSetAsideAndNothingCountsTwice(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"flipped":   func(b []byte) []byte { return slices.Concat(b[:len(b)/2], []byte{^b[len(b)/2]}, b[len(b)/2+1:]) },
		"truncated": func(b []byte) []byte { return b[:len(b)/2] },
	} {
		// After the save at start-up, the one at shutdown has its streams in the first part and its series in the second.
		for key, want := range map[string]uint64{"manifest": 11, "0/0": 11, "0/1": 13} {
			t.Run(name+" "+key, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r, born := start(t, stored), time.Now()
					send := func(count uint64) {
						elapse(time.Second)
						r.send(reading{metric: "times", pod: "p", start: born, count: count})
					}
					send(10)
					got, values := r.finish(), r.Storage.Values()
					values[key] = damage(values[key])

					r = restart(t, stored, values)
					assert.Equal(t, values[key], r.Storage.Values()["aside/"+key])
					assert.Equal(t, 1, r.warnings("aside/*"))
					send(12)
					send(13)
					require.NoError(t, r.Stop())
					assert.Equal(t, totals{"times": want}, got.take(r.Sink).totals())
				})
			})
		}
	}
}

func TestStateWrittenUnderOtherRules(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, born := start(t, stored), time.Now()
		send := func(count uint64) {
			elapse(time.Second)
			r.send(reading{metric: "times", pod: "p", customer: "a", start: born, count: count}, reading{metric: "calls", pod: "p", start: born, count: count})
		}
		send(10)
		r.finish()

		r = restart(t, `
storage: file_storage
merge:
  - {metrics: [times], group_by: [service.name]}
  - {metrics: [calls], group_by: [customer, service.name], quantiles: [0.5]}`, r.Storage.Values())
		assert.Equal(t, 1, r.warnings("aside/*"))
		send(13)
		assert.Equal(t, totals{"times": 3, "calls": 13}, r.finish().totals())
	})
}

func TestAMissingStorageExtensionFailsTheStart(t *testing.T) {
	p := create(t, NewFactory(), mergeByCustomer+"storage: file_storage/other", &testkit.Sink{})
	require.ErrorContains(t, p.Start(t.Context(), testkit.NewRig(t)), "list it in service::extensions")
	require.NoError(t, p.Shutdown(t.Context()))
}

func TestAPodCanEndItsGaugeJustAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const yaml = "storage: file_storage\nmerge: [{metrics: [gauge], group_by: [], gauges: sum}]"
		r := start(t, yaml)
		r.send(reading{metric: "gauge", pod: "stays", count: 1}, reading{metric: "gauge", pod: "goes", count: 10})
		r.finish()

		r = restart(t, yaml, r.Storage.Values())
		farewell := export(reading{metric: "gauge", pod: "goes"})
		firstMetric(farewell).Gauge().DataPoints().At(0).SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(true))
		require.NoError(t, r.ConsumeMetrics(t.Context(), farewell))
		elapse(time.Minute)
		assert.Equal(t, int64(1), firstMetric(r.Sink.Take()[0].Metrics).Gauge().DataPoints().At(0).IntValue())
	})
}

func TestTheOverflowRankingsOfSeveralTenantsAreRestored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const yaml = "storage: file_storage\ntop_k: [{name: top, metrics: [calls], attributes: [customer]}]\nlimits: {max_series: 10}"
		r := start(t, yaml)
		for _, tenant := range []string{"red", "green", "blue"} {
			require.NoError(t, r.ConsumeMetrics(testkit.AsTenant(t.Context(), tenant), export(reading{metric: "calls", customer: "a", count: 1})))
		}
		require.NoError(t, r.Stop())

		r = restart(t, yaml, r.Storage.Values())
		assert.Zero(t, r.warnings("aside/*"))
		assert.Equal(t, int64(3), r.Own()["limit_usage{rankings}"])
	})
}
