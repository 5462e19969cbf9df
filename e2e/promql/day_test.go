package promql

import (
	"flag"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

var daySeeds = flag.Uint64("day-seeds", 2, "how many days to simulate")

// visibleAfter is how long an export takes to go out: its window, and half of one for a series' first value.
const visibleAfter = interval * 3 / 2

// increases holds, for the counter and the native histogram, the PromQL for what some series gained in a range.
var increases = map[string]string{
	"counter":   "increase(requests_total{%s}[%s])",
	"histogram": "histogram_count(increase(latency{%s}[%s]))",
}

// isBaseline reports whether an export is a pod's first to a collector that has restarted without storage. It cannot count.
func (d *day) isBaseline(at time.Time) bool {
	return !d.withStorage && !at.Before(d.restarted) && at.Sub(d.restarted) < interval
}

// mayMissScrape reports whether the collector may have stopped before a scraper saw an export in its output.
func (d *day) mayMissScrape(at time.Time) bool {
	return at.Before(d.restarted) && d.restarted.Sub(at) <= visibleAfter+scrapeInterval
}

// sum adds up the requests and the errors of the exports at some times.
func (d *day) sum(wanted func(time.Time) bool) (requests, errors float64) {
	for _, e := range d.exports {
		if wanted(e.at) {
			requests, errors = requests+float64(e.requests), errors+float64(e.errors)
		}
	}
	return requests, errors
}

// firstFailures returns the failures at some times that came after ten quiet minutes on their route.
func (d *day) firstFailures(wanted func(time.Time) bool) (first []failure) {
	var last [routes]time.Time
	for _, f := range d.failures {
		if f.at.Sub(last[f.route]) > 10*time.Minute && wanted(f.at) {
			first = append(first, f)
		}
		last[f.route] = f.at
	}
	return first
}

// alerts returns how many failures each kind of metric shows within a delay.
func alerts(s *server, failures []failure, delay time.Duration) map[string]int {
	fired := map[string]int{}
	for _, f := range failures {
		for kind, increase := range increases {
			if s.query(fmt.Sprintf(increase, fmt.Sprintf(`status="500", route="%d"`, f.route), "5m"), f.at.Add(delay)) > 0 {
				fired[kind]++
			}
		}
	}
	return fired
}

// mostExtrapolated returns the most that PromQL can add to what some series gained. It extends each past its last sample by
// up to 1.1 of its mean gaps, so a series of n samples gains up to 1.1/(n-1) of its increase. Those of a top k can be short.
// It adds up to half a gap before a first sample too, unless that is zero, as every pushed one is.
func (d *day) mostExtrapolated(s *server, selector string) float64 {
	gaps := 1.1
	if s.exporter != nil {
		gaps += 0.5
	}
	return gaps * s.query(fmt.Sprintf(`increase(requests_total{%[1]s}[25h] anchored) / (count_over_time(requests_total{%[1]s}[25h]) - 1 > 0)`, selector), d.end)
}

func TestPromQLSeesTheErrorsOfADay(t *testing.T) {
	t.Parallel()
	for seed := range *daySeeds {
		withStorage := seed%2 == 1
		t.Run(fmt.Sprintf("seed=%d,storage=%t", seed, withStorage), func(t *testing.T) {
			t.Parallel()
			d := simulate(t, seed, 24*time.Hour, withStorage)
			t.Run("push", func(t *testing.T) { d.judge(t, 0) })
			t.Run("scrape", func(t *testing.T) { d.judge(t, scrapeInterval) })
		})
	}
}

// judge queries a Prometheus that scrapes at an interval, or is pushed to if that is 0.
func (d *day) judge(t *testing.T, scrapeEvery time.Duration) {
	scrapes := scrapeEvery > 0
	counts := func(at time.Time) bool { return !d.isBaseline(at) }
	arrives := func(at time.Time) bool { return counts(at) && (!scrapes || !d.mayMissScrape(at)) }
	raw, merged := newServer(t, d.raw, scrapes), newServer(t, d.merged, scrapes)

	first := d.firstFailures(arrives)
	require.Greater(t, len(first), 100)
	rawAlerts, mergedAlerts := alerts(raw, first, visibleAfter+scrapeEvery), alerts(merged, first, visibleAfter+scrapeEvery)
	t.Logf("of %d first failures, raw alerts on %v and merged on %v", len(first), rawAlerts, mergedAlerts)
	assert.Equal(t, map[string]int{"counter": len(first), "histogram": len(first)}, mergedAlerts)

	leastRequests, leastErrors := d.sum(arrives)
	mostRequests, mostErrors := d.sum(counts)
	for selector, want := range map[string]struct{ least, most float64 }{"": {leastRequests, mostRequests}, `status="500"`: {leastErrors, mostErrors}} {
		// `anchored` turns extrapolation off. What is pushed then has no error, since least equals most.
		stored := merged.query(fmt.Sprintf("increase(requests_total{%s}[25h] anchored)", selector), d.end)
		assert.GreaterOrEqual(t, stored, want.least, selector)
		assert.LessOrEqual(t, stored, want.most, selector)

		extrapolated := d.mostExtrapolated(merged, selector)
		for kind, increase := range increases {
			got := merged.query(fmt.Sprintf(increase, selector, "25h"), d.end)
			t.Logf("%s{%s}: %.0f stored of %.0f; increase reads %.1f (%+.2f%%), and could read %+.2f%%",
				kind, selector, stored, want.most, got, 100*(got/stored-1), 100*extrapolated/stored)
			assert.GreaterOrEqual(t, got, stored, "%s{%s}", kind, selector)
			assert.LessOrEqual(t, got, stored+extrapolated, "%s{%s}", kind, selector)
		}
	}
	for kind, increase := range increases {
		got := raw.query(fmt.Sprintf(increase, `status="500"`, "25h"), d.end)
		t.Logf("%s: without the processor, increase reads %.1f of %d errors", kind, got, len(d.failures))
		assert.Less(t, got, leastErrors/2, "raw series start above zero")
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
