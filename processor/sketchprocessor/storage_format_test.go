package sketchprocessor

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/testkit"
)

var writeState = flag.Bool("write-state", false, "write the state file of the current format version, if there is none")

func stateFile(version int) string { return fmt.Sprintf("../../testdata/state/v%d.json", version) }

func readState(tb testing.TB, version int) (values map[string][]byte) {
	text, err := os.ReadFile(stateFile(version))
	require.NoError(tb, err)
	require.NoError(tb, json.Unmarshal(text, &values))
	return values
}

// The stored fleet: a pod that starts a second after the collector, at the start of synctest's clock.
var storedPodStart = time.Date(2000, 1, 1, 0, 0, 1, 0, time.UTC)

func sendStoredFleet(r running, count uint64) {
	require.NoError(r.t, r.ConsumeMetrics(testkit.AsTenant(r.t.Context(), "red"), export(
		reading{metric: "times", pod: "p", customer: "a", start: storedPodStart, count: 3 * count},
		reading{metric: "times", pod: "p", customer: "b", start: storedPodStart, count: 2 * count},
		reading{metric: "times", pod: "p", customer: "c", start: storedPodStart, count: count},
		reading{metric: "sizes", pod: "p", start: storedPodStart, count: count},
		reading{metric: "calls", pod: "p", start: storedPodStart, count: count},
		reading{metric: "gauge", pod: fmt.Sprint("p", count), count: count},
	)))
}

func storedDelta() pmetric.Metrics {
	md := export(reading{metric: "deltas", pod: "p", count: 7})
	dp := firstMetric(md).Sum().DataPoints().At(0)
	dp.SetStartTimestamp(1)
	dp.SetTimestamp(2)
	return md
}

func TestTheCurrentFormatHasAStateFile(t *testing.T) {
	if _, err := os.Stat(stateFile(state.Version)); !errors.Is(err, fs.ErrNotExist) {
		return
	}
	require.True(t, *writeState, "run this test with -write-state, and commit the file")
	synctest.Test(t, func(t *testing.T) {
		r := start(t, everyFeature)
		elapse(time.Second)
		sendStoredFleet(r, 10)
		require.NoError(t, r.ConsumeMetrics(t.Context(), storedDelta()))
		r.Sink.Fail(errBusy)
		require.NoError(t, r.Stop())
		text, err := json.MarshalIndent(r.Storage.Values(), "", "  ")
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(stateFile(state.Version), append(text, '\n'), 0o600))
	})
}

func TestStateOfEveryVersionOpensWhole(t *testing.T) {
	for version := 1; version <= state.Version; version++ {
		synctest.Test(t, func(t *testing.T) {
			elapse(5 * time.Second)
			r := restart(t, everyFeature, readState(t, version))
			elapse(time.Second)
			got := newBackend(t).take(r.Sink)
			require.Equal(t, totals{"red/times": 60, "red/sizes": 10, "red/calls": 10, "deltas": 7}, got.totals(), "the backlog")
			identities := got.startTimes()

			sendStoredFleet(r, 11)
			require.NoError(t, r.ConsumeMetrics(t.Context(), storedDelta()))
			require.NoError(t, r.Stop())
			assert.Zero(t, r.Logs.Len())

			var gauge int64
			requests := r.Sink.Take()
			for _, request := range requests {
				for _, rm := range request.Metrics.ResourceMetrics().All() {
					for _, m := range rm.ScopeMetrics().At(0).Metrics().All() {
						if m.Name() == "gauge" {
							gauge = m.Gauge().DataPoints().At(0).IntValue()
						}
					}
				}
			}
			assert.Equal(t, int64(21), gauge, "a stored stream and a new one")
			got.addAll(requests)
			assert.Equal(t, totals{"red/times": 66, "red/sizes": 11, "red/calls": 11, "deltas": 7}, got.totals())
			assert.Equal(t, identities, got.startTimes(), "the same series, under the same writer identity and start times")
		})
	}
}

// FuzzStoredState repairs the checksum of what it changes, so that the decoders see it.
func FuzzStoredState(f *testing.F) {
	const checksumBytes = 8
	sound := readState(f, state.Version)
	keys := slices.Sorted(maps.Keys(sound))
	for i, key := range keys {
		f.Add(uint8(i), sound[key][:len(sound[key])-checksumBytes])
	}
	f.Fuzz(func(t *testing.T, key uint8, value []byte) {
		synctest.Test(t, func(t *testing.T) {
			values := maps.Clone(sound)
			values[keys[int(key)%len(keys)]] = binary.LittleEndian.AppendUint64(slices.Clone(value), xxhash.Sum64(value))
			r := restart(t, everyFeature, values)
			sendStoredFleet(r, 11)
			elapse(2 * time.Minute)
			require.NoError(t, r.Stop())
		})
	})
}
