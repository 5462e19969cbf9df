package promql

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// increases holds, for the counter and the native histogram, the PromQL for what some series gained in a range.
var increases = map[string]string{
	"counter":   "increase(requests_total{%s}[%s])",
	"histogram": "histogram_count(increase(latency{%s}[%s]))",
}

// firstFailures returns the failures that came after ten quiet minutes on their route.
func (d *day) firstFailures() (first []failure) {
	var last [routes]time.Time
	for _, f := range d.failures {
		if f.at.Sub(last[f.route]) > 10*time.Minute && !f.unseen {
			first = append(first, f)
		}
		last[f.route] = f.at
	}
	return first
}

// alerts returns how many of the first failures each kind of metric shows within a delay.
func (d *day) alerts(s *server, delay time.Duration) map[string]int {
	fired := map[string]int{}
	for _, f := range d.firstFailures() {
		for kind, increase := range increases {
			if s.query(fmt.Sprintf(increase, fmt.Sprintf(`status="500", route="%d"`, f.route), "5m"), f.at.Add(delay)) > 0 {
				fired[kind]++
			}
		}
	}
	return fired
}

func TestPromQLSeesTheErrorsOfADay(t *testing.T) {
	t.Parallel()
	for seed, withStorage := range []bool{false, true} {
		t.Run(fmt.Sprint("storage=", withStorage), func(t *testing.T) {
			t.Parallel()
			d := simulate(t, uint64(seed), 24*time.Hour, withStorage)
			first := len(d.firstFailures())
			require.Greater(t, first, 100)

			for way, wait := range map[string]time.Duration{"push": 0, "scrape": scrapeInterval} {
				raw, merged := newServer(t, d.raw, wait > 0), newServer(t, d.merged, wait > 0)
				rawAlerts, mergedAlerts := d.alerts(raw, interval*3/2+wait), d.alerts(merged, interval*3/2+wait)
				for kind, increase := range increases {
					errors := fmt.Sprintf(increase, `status="500"`, "25h")
					rawErrors, mergedErrors, all := raw.query(errors, d.end), merged.query(errors, d.end), merged.query(fmt.Sprintf(increase, "", "25h"), d.end)
					t.Logf("%s by %s: of %d errors, raw shows %.1f and merged %.1f; of %d first failures, raw alerts on %d and merged on %d; of %d requests, merged shows %.0f",
						kind, way, len(d.failures), rawErrors, mergedErrors, first, rawAlerts[kind], mergedAlerts[kind], d.requests, all)

					assert.InEpsilon(t, len(d.failures), mergedErrors, 0.01, "%s by %s", kind, way)
					assert.InEpsilon(t, d.requests, all, 0.01, "%s by %s", kind, way)
					assert.Equal(t, first, mergedAlerts[kind], "%s by %s", kind, way)
					assert.Less(t, rawErrors, mergedErrors, "raw series start above zero")
				}
				if way == "push" {
					// What is left of the error is PromQL's extrapolation, which `anchored` turns off.
					seen := slices.DeleteFunc(slices.Clone(d.failures), func(f failure) bool { return f.unseen })
					assert.Equal(t, float64(len(seen)), merged.query(`increase(requests_total{status="500"}[25h] anchored)`, d.end))
				}
			}
		})
	}
}

func TestPrometheusStoresEveryPushedExemplar(t *testing.T) {
	t.Parallel()
	d := simulate(t, 2, time.Hour, false)
	sent := 0
	for _, request := range d.merged {
		for _, m := range request.metrics.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().All() {
			if m.Type() == pmetric.MetricTypeExponentialHistogram {
				for _, dp := range m.ExponentialHistogram().DataPoints().All() {
					sent += dp.Exemplars().Len()
				}
			}
		}
	}
	require.Greater(t, sent, 5000)

	s := newServer(t, d.merged, false)
	s.advance(d.end)
	querier, err := s.db.ExemplarQuerier(t.Context())
	require.NoError(t, err)
	found, err := querier.Select(0, math.MaxInt64, []*labels.Matcher{labels.MustNewMatcher(labels.MatchEqual, "job", "shop")})
	require.NoError(t, err)
	stored := 0
	for _, series := range found {
		stored += len(series.Exemplars)
		for _, e := range series.Exemplars {
			require.Contains(t, e.Labels.Get("service.instance.id"), "shop-")
			require.Equal(t, series.SeriesLabels.Get("customer") == "_other", e.Labels.Has("customer"), "an exemplar has what its series lacks")
		}
	}
	assert.Equal(t, sent, stored)
}
