package sketchprocessor

import (
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

func TestNoAllocationForEachPoint(t *testing.T) {
	const points, rounds = 300, 20
	for name, yaml := range map[string]string{
		"merge":    "merge: [{metrics: ['*'], group_by: [service.name, customer], gauges: sum}]",
		"keep_top": "merge: [{metrics: ['*'], group_by: [service.name], keep_top: {attribute: customer, k: 10}}]",
		"top_k":    "top_k: [{name: top, metrics: ['*'], attributes: [customer]}]",
		"no rule":  "merge: [{metrics: [another]}]",
	} {
		for _, metric := range []string{"calls", "sizes", "times", "gauge"} {
			for _, cumulative := range []bool{false, true} {
				t.Run(fmt.Sprint(name, " ", metric, " cumulative=", cumulative), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) {
						r := start(t, yaml+"\ninterval: 1h")
						template := reading{metric: metric}
						if cumulative {
							template.start = time.Now()
						}
						// The least of several rounds, since pools drop items at random under the race detector.
						least := uint64(points)
						for round := range uint64(rounds) {
							elapse(time.Second)
							var readings []reading
							for i := range points {
								template.pod, template.customer, template.count = fmt.Sprint(i), fmt.Sprint(i%50), 2+round
								readings = append(readings, template)
							}
							// Only from the fourth export on is a sender's period known.
							if allocations := r.allocations(export(readings...)); round >= 4 {
								least = min(least, allocations)
							}
						}
						assert.LessOrEqual(t, least, uint64(10), "for a request of %d points", points)
					})
				})
			}
		}
	}
}

func (r running) allocations(md pmetric.Metrics) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := r.ConsumeMetrics(r.t.Context(), md)
	runtime.ReadMemStats(&after)
	require.NoError(r.t, err)
	return after.Mallocs - before.Mallocs
}
