package sketchprocessor_test

import (
	"encoding/json"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/testkit"
	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor"
)

// The file was saved at second 70 by the release that wrote version 1, which told the types of attributes apart.
// It had the streams below, with the values 100, 10, 3, 5 and 5.
func TestSeriesWithTypedAttributesCarryOnFromVersion1(t *testing.T) {
	text, err := os.ReadFile("../../testdata/state/v1-typed.json")
	require.NoError(t, err)
	var stored map[string][]byte
	require.NoError(t, json.Unmarshal(text, &stored))

	synctest.Test(t, func(t *testing.T) {
		time.Sleep(80 * time.Second)
		rig := testkit.NewRig(t)
		rig.Storage = testkit.NewStorage(stored)
		p := &runningMerger{Rig: rig, t: t, Metrics: rig.Processor(sketchprocessor.NewFactory(), "storage: "+testkit.StorageID+`
merge: [{metrics: [calls], drop: [pod], keep_top: {attribute: customer, k: 1}}]
top_k: [{name: top, metrics: [calls], attributes: [customer], group_by: [code], k: 1}]`)}
		p.send(scenario.Points(t, `
			cumulative calls (pod=a shard=1) {code=200 customer=7} 1.. value=120
			cumulative calls (pod=a shard=1) {code=200 customer=8} 1.. value=11
			cumulative calls (pod=a shard=1) {code=500 retried=true note=} 1.. value=4
			cumulative calls (pod=a shard=1) {code=404} 1.. value=6
			cumulative calls (pod=b shard=1) {code="404"} 1.. value=7`)...)
		p.at(170)

		got := slices.DeleteFunc(p.take(), func(p scenario.Point) bool { return p.Name != "calls" && p.Name != "top" })
		require.Empty(t, scenario.Diff(scenario.Points(t, `
			cumulative calls (shard=1) {code=200 customer=7} 0..120 value=120
			cumulative calls (shard=1) {code=200 customer=_other} 0..120 value=11
			cumulative calls (shard=1) {code=500 retried=true note=} 0..120 value=4
			cumulative calls (shard=1) {code="404"} 0..120 value=8
			gauge top {code=200 customer=7} value=20`), got))
		require.Zero(t, p.Logs.Len())
	})
}
