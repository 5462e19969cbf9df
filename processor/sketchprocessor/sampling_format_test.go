package sketchprocessor_test

import (
	"crypto/rand"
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

	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/testkit"
)

const (
	// firstSamplingVersion is the first format in which sampling stored anything.
	firstSamplingVersion = 2
	storedSampling       = "sampling: {percentage: 10, missing_key: drop, add_key: true, rescue: {}}" + withStorage
)

func samplingStateFile(version int) string {
	return fmt.Sprintf("../../testdata/state/v%d-sampling.json", version)
}

func readSamplingState(tb testing.TB, version int) (values map[string][]byte) {
	text, err := os.ReadFile(samplingStateFile(version))
	require.NoError(tb, err)
	require.NoError(tb, json.Unmarshal(text, &values))
	return values
}

// samplingOn returns a rig that has yet to be started.
func samplingOn(t *testing.T, values map[string][]byte) *samplingRig {
	r := &samplingRig{t: t, signal: "traces", service: testkit.NewService(), storage: testkit.NewStorage(values), process: rand.Text()}
	r.service.Exporters = 1
	return r
}

// sendBeforeTheStop leaves a checkpoint and a journal, and something in each of their sections.
func sendBeforeTheStop(r *samplingRig) {
	r.send(probe{name: "sent", trace: 1, key: probeIn, tenant: "red"}, probe{name: "sent", trace: 2, key: probeKey(40, 50), failed: true, tenant: "red"})
	r.send(probe{name: "dropped span", trace: 3, key: probeOut, tenant: "red"}, probe{name: "waiting span", trace: 4, tenant: "red"})
	r.sendAs("logs", probe{name: "dropped log", trace: 3, tenant: "red"}, probe{name: "waiting log", trace: 4, tenant: "red"})
	r.send(probe{name: "waiting job", trace: 5, link: 1, tenant: "red"}, probe{name: "refused", trace: 6, tenant: "red"})
	time.Sleep(3 * time.Second)
	r.refuseWith(errProbeBusy)
	r.send(probe{trace: 6, key: probeIn, tenant: "red", attributes: map[string]any{"sampling.priority": 0}})
}

func sendAfterTheStop(r *samplingRig) {
	r.send(probe{name: "of a known trace", trace: 1, tenant: "red"}, probe{name: "root", trace: 4, key: probeIn, tenant: "red"})
	r.send(probe{name: "of a rescued session", trace: 7, key: probeKey(40, 50), tenant: "red"}, probe{name: "error", trace: 8, key: probeOut, failed: true, tenant: "red"})
	time.Sleep(time.Minute)
}

func TestTheCurrentFormatHasASamplingStateFile(t *testing.T) {
	if _, err := os.Stat(samplingStateFile(state.Version)); !errors.Is(err, fs.ErrNotExist) {
		return
	}
	require.Equal(t, "true", flag.Lookup("write-state").Value.String(), "run this test with -write-state, and commit the file")
	synctest.Test(t, func(t *testing.T) {
		r := samplingOn(t, nil)
		r.start(storedSampling)
		sendBeforeTheStop(r)
		r.stop()
		text, err := json.MarshalIndent(r.storage.Values(), "", "  ")
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(samplingStateFile(state.Version), append(text, '\n'), 0o600))
	})
}

func TestSamplingStateOfEveryVersionOpensWhole(t *testing.T) {
	for version := firstSamplingVersion; version <= state.Version; version++ {
		synctest.Test(t, func(t *testing.T) {
			r := samplingOn(t, readSamplingState(t, version))
			r.start(storedSampling)
			sendAfterTheStop(r)
			record := probeRecord(probeIn)
			assert.Equal(t, []probe{
				{name: "dropped log", trace: 3, key: probeOut, tenant: "red", rescuedBy: "error", history: true},
				{name: "dropped span", trace: 3, key: probeOut, tenant: "red", rescuedBy: "error", history: true},
				{name: "error", trace: 8, key: probeOut, tenant: "red", rescuedBy: "error"},
				{name: "of a known trace", trace: 1, key: probeIn, tenant: "red", state: record},
				{name: "of a rescued session", trace: 7, key: probeKey(40, 50), tenant: "red", rescuedBy: "error"},
				{name: "refused", trace: 6, key: probeIn, tenant: "red", state: record},
				{name: "root", trace: 4, key: probeIn, tenant: "red", state: record},
				{name: "waiting job", trace: 5, key: probeIn, tenant: "red", state: record},
				{name: "waiting log", trace: 4, key: probeIn, tenant: "red", state: record},
				{name: "waiting span", trace: 4, key: probeIn, tenant: "red", state: record},
			}, r.take())
			assert.Empty(t, r.warnings.All())
		})
	}
}

// FuzzStoredSamplingState repairs the checksum of what it changes, so that the decoders see it.
func FuzzStoredSamplingState(f *testing.F) {
	const checksumBytes = 8
	sound := readSamplingState(f, state.Version)
	keys := slices.Sorted(maps.Keys(sound))
	for i, key := range keys {
		f.Add(uint8(i), sound[key][:len(sound[key])-checksumBytes])
	}
	f.Fuzz(func(t *testing.T, key uint8, value []byte) {
		synctest.Test(t, func(t *testing.T) {
			values := maps.Clone(sound)
			values[keys[int(key)%len(keys)]] = binary.LittleEndian.AppendUint64(slices.Clone(value), xxhash.Sum64(value))
			r := samplingOn(t, values)
			r.forged = true
			r.start(storedSampling)
			sendAfterTheStop(r)
			r.stop()
		})
	})
}
