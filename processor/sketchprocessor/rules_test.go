package sketchprocessor_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/testkit"
	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor"
)

func TestEachRuleOfAMetricFindsItsOwnStateAfterARestart(t *testing.T) {
	const config = `
storage: file_storage
merge:
  - {metrics: [wait], name: wait.top, group_by: [], outputs: [histogram], keep_top: {attribute: customer, k: 1, always: [pinned], per: [service]}}
  - {metrics: [wait], where: {service: a}, group_by: [service], outputs: [histogram]}
  - {metrics: [wait], group_by: [], outputs: [histogram]}`
	synctest.Test(t, func(t *testing.T) {
		p := startMerger(t, config)
		p.at(10)
		p.send(scenario.Points(t, `
			delta wait (service=a) {customer=x} bounds=1 counts=10,0
			delta wait (service=a) {customer=pinned} bounds=1 counts=0,1
			delta wait (service=b) {customer=y} bounds=2,3 counts=0,10,0`)...)
		p.at(100)
		require.NoError(t, p.Stop())

		rig := testkit.NewRig(t)
		rig.Storage = p.Storage
		p = &runningMerger{Rig: rig, Metrics: rig.Processor(sketchprocessor.NewFactory(), config), t: t}
		// Only a contest that remembers its winner prefers it to a value that is a little ahead.
		p.send(scenario.Points(t, `
			delta wait (service=a) {customer=x} bounds=1 counts=4,0
			delta wait (service=a) {customer=z} bounds=1 counts=5,0
			delta wait (service=b) {customer=y} bounds=2,3 counts=0,4,0
			delta wait (service=b) {customer=z} bounds=2,3 counts=0,5,0`)...)
		p.at(160)
		p.expect(`
			cumulative wait (service=a) 0..120 bounds=1 counts=19,1
			cumulative wait 0..120 bounds=2,3 counts=0,19,0
			cumulative wait.top (service=a) {customer=x} 0..120 counts=14,0
			cumulative wait.top (service=a) {customer=pinned} 0..120 counts=0,1
			cumulative wait.top (service=b) {customer=y} 0..120 counts=0,14,0
			cumulative wait.top (service=a) {customer=_other} counts=0,0
			cumulative wait.top (service=a) {customer=_other} counts=5,0
			cumulative wait.top (service=b) {customer=_other} counts=0,0,0
			cumulative wait.top (service=b) {customer=_other} counts=0,5,0`)
	})
}
