package advice

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// Heavy customers use more routes than light ones, so the series of the top 100 cannot be told from an average.
func TestPredictionsHoldForCustomersAndIDs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	md := pmetric.NewMetrics()
	for pod := range pods {
		rm := md.ResourceMetrics().AppendEmpty()
		rm.Resource().Attributes().PutStr("k8s.pod.name", fmt.Sprint(pod))
		metrics := rm.ScopeMetrics().AppendEmpty().Metrics()
		counter := func(name string) func(int64) pcommon.Map {
			m := metrics.AppendEmpty()
			m.SetName(name)
			m.SetEmptySum().SetIsMonotonic(true)
			m.Sum().SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
			return func(value int64) pcommon.Map {
				dp := m.Sum().DataPoints().AppendEmpty()
				dp.SetIntValue(value)
				dp.SetTimestamp(pcommon.NewTimestampFromTime(exportTime(0)))
				return dp.Attributes()
			}
		}
		calls, jobs := counter("calls"), counter("jobs")
		for _, customer := range random.Perm(5000) {
			for route := range 1 + 200/(4+customer) {
				require.NoError(t, calls(1e6/int64(1+customer)).FromRaw(map[string]any{"customer": customer, "route": route}))
			}
			require.NoError(t, jobs(1).FromRaw(map[string]any{"job.id": random.Int64(), "queue": customer % 50}))
		}
	}
	line, err := (&pmetric.JSONMarshaler{}).MarshalMetrics(md)
	require.NoError(t, err)

	var advice struct {
		YAML   string
		Before int `json:"series_before"`
		After  int `json:"series_after"`
	}
	require.Zero(t, otelsketch(t, &advice, "advise", "--json", writeFile(t, string(line))))
	assert.Contains(t, advice.YAML, "drop: [job.id]")
	assert.Contains(t, advice.YAML, "keep_top: {attribute: customer, k: 100}")
	requests := []pmetric.Metrics{md}
	before, after := countStreams(requests), countStreams(process(t, "interval: 30s\n"+advice.YAML, requests))
	t.Logf("Streams %d to %d, predicted %d to %d.", before, after, advice.Before, advice.After)
	assert.InEpsilon(t, before, advice.Before, 0.03)
	assert.InEpsilon(t, after, advice.After, 0.03)
}
