package suite

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/bench/internal/measure"
)

func TestEveryContenderGivesTheTruth(t *testing.T) {
	require.NoError(t, PreparePeers())
	for _, table := range (Suite{Seed: 1, Shrink: 200, Collector: "../../../bin/otelcol-bench"}).Tables() {
		for _, row := range table.Rows {
			t.Run(table.Title+"/"+row.Name, func(t *testing.T) {
				for _, result := range measure.Compare(t, row.Contenders(), 1) {
					assert.NoError(t, result.Wrong, result.Name)
					assert.Positive(t, result.Nanos, "%s: no work was timed", result.Name)
				}
			})
		}
	}
}
