package page

import (
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

func TestHostileNamesStayText(t *testing.T) {
	t.Parallel()
	c, address := start(t, harness.Pipelines, `
processors:
  sketch:
    interval: 1s
    advise: true
    limits: {max_series: 20}
    merge: [{metrics: ["*"], drop: [bold]}]
    top_k: [{name: top, metrics: ["*"], attributes: [customer], group_by: [service.name]}]`)
	b := open(t, address)
	long := strings.Repeat("W", 300)
	md := together(
		counters(markup, markup, point{"n": 3.0, markup: "a&b=c#d%zz", "customer": "\u202eevil"}, point{"n": 5.0, "otel.metric.overflow": true}),
		counters(long, strings.ToLower(long), point{"n": 2.0, long: long, "customer": long}, point{"n": -1.0}),
		counters("twin", "", point{"n": 11.0, "a": "1 b=2"}, point{"n": 7.0, "a": "1", "b": "2"}))
	for i := range 2 {
		md.ResourceMetrics().At(i).Resource().Attributes().PutStr("service.name", markup+long)
	}
	repeat(t, c, markup+long, md)
	b.shows("#overview .problems", "sdk_overflow", "refused")
	once := counters("twin", "", point{"n": 1.0})
	dp := once.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().At(0).Sum().DataPoints().At(0)
	dp.SetStartTimestamp(pcommon.NewTimestampFromTime(time.Now().Add(-time.Second)))
	dp.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	send(t, c, markup+long, once)
	b.shows("#overview", "Repeats", "All tenants")
	b.fits("hostile-overview")
	b.click("Series")
	b.click("a&b=c#d%zz")
	b.shows("#series .detail", "Increase in the window 3")
	b.fits("hostile-series")
	b.click("Rankings")
	b.shows("#weights", `\u202eevil`)
	b.fits("hostile-rankings")
	b.click("Advice")
	b.shows("#advice", "twin")
	b.fits("hostile-advice")
}
