package merge

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

// The statsd receiver sends its counters in this form.
func TestADeltaUpDownCounterIsShownAsACounter(t *testing.T) {
	s := &series{family: &family{kind: batch.UpDownDelta, rule: &rule.Merge{}}}
	s.windows[1].number.Int = 5
	shown := inspect.Row{Labels: &s.Labels, Amount: s.amount(&s.windows[1]), Series: s}.AsSeries()
	assert.Equal(t, "counter", shown.Kind)
	assert.Equal(t, inspect.Number(5), shown.Amount)
}
