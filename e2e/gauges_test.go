package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

func TestAGaugeIsTheSumOfThePodsThatRemain(t *testing.T) {
	t.Parallel()
	const gone = -1
	for name, data := range map[string]string{
		"gauge":           `"gauge": {`,
		"up-down counter": `"sum": {"aggregationTemporality": 2, `,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, out := start(t, harness.Pipelines, oneWindow, sketch("merge: [{metrics: [queue], group_by: [], gauges: sum, extremes: true}]"))
			began := time.Now()
			// Each pod reports at instants of its own, all inside the window. Their peaks add up to 120, but never coincide.
			for _, reading := range []struct {
				pod            string
				instant, value int
			}{
				{"a", 0, 10},
				{"b", 20, 10},
				{"c", 40, 30},
				{"a", 60, 50},
				{"b", 80, 10},
				{"c", 100, 30},
				{"b", 140, 40},
				{"a", 120, 10}, // late
				{"a", 60, 50},  // repeated
				{"c", 160, gone},
				{"a", 180, 12},
				{"b", 200, 5},
				{"a", 240, 12},
				{"b", 260, 7},
			} {
				value := fmt.Sprintf(`"asInt": %d`, reading.value)
				if reading.value == gone {
					value = `"flags": 1`
				}
				status, answer := c.PostMetrics(fmt.Sprintf(`{"resourceMetrics": [{
					"resource": {"attributes": [{"key": "k8s.pod.name", "value": {"stringValue": %q}}]},
					"scopeMetrics": [{"metrics": [{"name": "queue", %s "dataPoints": [{"timeUnixNano": "%d", %s}]}}]}]}]}`,
					reading.pod, data, began.Add(time.Duration(reading.instant)*time.Microsecond).UnixNano(), value))
				require.Equal(t, http.StatusOK, status, answer)
			}
			c.Stop()

			points := out.Points()
			require.Len(t, points.Named("queue"), 1)
			assert.Equal(t, 19.0, points.Named("queue").Total())
			assert.Equal(t, 90.0, points.Named("queue.max").Total())
			assert.Equal(t, 10.0, points.Named("queue.min").Total())
		})
	}
}
