package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

func TestTheManualsTransformGivesHoneycombItsSampleRate(t *testing.T) {
	t.Parallel()
	snippet := regexp.MustCompile("processors:\n  transform/sample_rate:[^`]*").FindString(example(t, "../docs/backends.md"))
	require.NotEmpty(t, snippet)
	// The threshold of 25% is one hex digit, that of 10% is fourteen, and 100% writes none.
	for percentage, want := range map[int]float64{10: 10, 25: 4, 100: 0} {
		c, out := start(t, example(t, "sessions.yaml"), snippet, sketch(fmt.Sprintf("sampling: {percentage: %d}", percentage)),
			"service: {pipelines: {traces: {processors: [sketch, transform/sample_rate]}}}")
		service := harness.Service(t, c.Sender("web", 0))
		for session := range 200 {
			_, span := service.Start(t.Context(), "visit", trace.WithAttributes(attribute.Int(fleet.SessionKey, session)))
			span.End()
		}
		require.NoError(t, service.Flush(t.Context()))
		c.Stop()

		require.NotEmpty(t, out.Items())
		for _, item := range out.Items() {
			if want == 0 {
				assert.NotContains(t, item.Attributes, "SampleRate")
				continue
			}
			rate, err := strconv.ParseFloat(item.Attributes["SampleRate"], 64)
			require.NoError(t, err)
			assert.InDelta(t, want, rate, 1e-9)
		}
	}
}
