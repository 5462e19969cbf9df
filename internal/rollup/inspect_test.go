package rollup

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otelsketch/otelsketch/internal/batch"
	"github.com/otelsketch/otelsketch/internal/inspect"
	"github.com/otelsketch/otelsketch/internal/rule"
)

// The statsd receiver sends its counters in this form.
func TestADeltaUpDownCounterIsShownAsACounter(t *testing.T) {
	s := &series{family: &family{kind: batch.Change, rule: &rule.Merge{}}}
	s.cells[1].number.Int = 5
	shown := New(Settings{}).row(s).Describe()
	assert.Equal(t, "counter", shown.Kind)
	assert.Equal(t, inspect.Number(5), shown.Amount)
}
