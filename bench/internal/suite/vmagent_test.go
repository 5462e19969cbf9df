package suite

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/bench/internal/workload"
)

func TestTheCheckOfClassicHistogramsFindsWrongOutput(t *testing.T) {
	fleet := Suite{Seed: 1, Shrink: 200}.fastFleet(explicit)
	right := map[string]float64{"_count": 5, "_sum": 1, "_bucket+Inf": 5, "_bucket0.5": 2}
	check := func(changed string, value float64, series int) error {
		md := pmetric.NewMetrics()
		metrics := md.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics()
		for _, part := range []struct{ suffix, bound string }{{"_count", ""}, {"_sum", ""}, {"_bucket", "+Inf"}, {"_bucket", "0.5"}} {
			for i := range series {
				n := right[part.suffix+part.bound]
				if part.suffix+part.bound == changed {
					n = value
				}
				if n == 0 {
					continue
				}
				metric := metrics.AppendEmpty()
				metric.SetName(workload.Metric + part.suffix)
				point := metric.SetEmptyGauge().DataPoints().AppendEmpty()
				point.SetDoubleValue(n)
				point.Attributes().PutStr("http.route", strconv.Itoa(i))
				point.Attributes().PutStr("le", part.bound)
			}
		}
		judge := classicTallies(fleet)()
		judge.Metrics(md)
		return judge.Check(5 * int64(series))
	}
	assert.NoError(t, check("", 0, fleet.Series()))
	assert.ErrorContains(t, check("", 0, fleet.Series()+1), "series came out")
	assert.ErrorContains(t, check("_count", 4, fleet.Series()), "went in")
	assert.ErrorContains(t, check("_bucket+Inf", 6, fleet.Series()), "went in")
	assert.ErrorContains(t, check("_sum", 0, fleet.Series()), "is missing")
}
