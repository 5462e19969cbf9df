package suite

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/bench/internal/measure"
)

func TestEveryContenderGivesTheTruth(t *testing.T) {
	require.NoError(t, PreparePeers())
	for _, table := range (Suite{Seed: 1, Shrink: 200, Collector: "../../../bin/otelcol-bench", VMAgent: "../../../bin/vmagent"}).Tables() {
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

func TestEveryHeadlineHasItsRow(t *testing.T) {
	var names []string
	// Any program will do, since no row is run.
	for _, row := range (Suite{Shrink: 1, VMAgent: os.Args[0]}).Tables()[0].Rows {
		names = append(names, row.Name)
	}
	for _, h := range Headlines() {
		assert.Contains(t, names, h.Row)
	}
}
