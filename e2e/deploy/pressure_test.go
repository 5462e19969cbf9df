package deploy

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

// The container's size cannot be set here, so the limiters get their shipped shares of 192 MiB as fixed sizes.
func TestMemoryLimiterRefusesOnlyWhileQueuesHoldTheMemory(t *testing.T) {
	t.Parallel()
	const container, pointsEach = 192, 5000
	c := newCluster(t, built, 1)
	r := c.replicas[0]
	r.env["GOMEMLIMIT"] = fmt.Sprint(container*2/3, "MiB")
	var sizes []string
	for id, l := range limiters(t) {
		sizes = append(sizes, fmt.Sprintf("processors::%s: {limit_mib: %d, spike_limit_mib: %d}", id, container*l.Limit/100, container*l.Spike/100))
	}
	r.start(sizes...)

	request := pmetric.NewMetrics()
	gauge := request.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	gauge.SetName(marker)
	points := gauge.SetEmptyGauge().DataPoints()
	for range pointsEach {
		points.AppendEmpty().SetIntValue(1)
	}
	accepted := 0.0
	send := func() bool {
		err := post(r.ip+":4318", request)
		if err == nil {
			accepted += pointsEach
		} else {
			require.ErrorContains(t, err, "503")
		}
		return err == nil
	}
	delivered := func() float64 {
		c.out.Forget()
		return r.metric("otelcol_receiver_accepted_metric_points", `receiver="otlp/owner"`)
	}

	for r.metric("otelcol_process_runtime_total_alloc_bytes") < 3*container<<20 {
		for range 10 {
			require.True(t, send(), "garbage alone has tripped the limiter")
		}
		harness.Await(t, "the points", accepted, delivered)
	}

	c.out.SetDown(true)
	for send() {
		time.Sleep(20 * time.Millisecond)
	}
	assert.Contains(t, r.Log(), "Refusing data")

	c.out.SetDown(false)
	harness.Await(t, "all that was accepted", accepted, delivered)
	harness.Await(t, "the limiter to let go", true, send)
}
