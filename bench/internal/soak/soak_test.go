package soak

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSmallestSoakCountsEverything(t *testing.T) {
	var report strings.Builder
	plan := Plan{Binary: "../../../bin/otelcol-sketch", Streams: minStreams, Exports: minExports, Period: 500 * time.Millisecond, Seed: 1}
	require.NoError(t, plan.Run(&report), report.String())
	assert.Equal(t, 3, strings.Count(report.String(), "equal: met"), report.String())
}

func TestProbesAreSortedByFlush(t *testing.T) {
	at := time.UnixMilli
	got := sortProbes([]probe{
		{at(900), at(901)},
		{at(999), at(1001)},
		{at(1250), at(1253)},
		{at(1299), at(1303)},
		{at(1400), at(1405)},
	}, []time.Time{at(1200), at(1300)}, time.Second)

	const ms = time.Millisecond
	assert.Equal(t, stalls{inFlush: []time.Duration{2 * ms, 3 * ms, 4 * ms}, outside: []time.Duration{ms, 5 * ms}, longestFlush: 300 * ms}, got)
}

func TestLeastLive(t *testing.T) {
	assert.Zero(t, leastLive("Everything is ready."))
	assert.Equal(t, float64(7<<20), leastLive("gc 1 @0.1s 20->21->9 MB, 22 MB goal\ngc 2 @0.2s 18->19->7 MB, 20 MB goal\ngc 3 @0.3s 14->15->8 MB"))
}
