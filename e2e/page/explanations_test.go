package page

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

type point = map[string]any

func TestTheOverviewSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	c, address := start(t, harness.Pipelines, `
processors:
  sketch:
    interval: 1s
    limits: {max_series: 20}
    merge:
      - {metrics: [calls], group_by: [service_name]}
      - {metrics: [latncy, queue.size]}
      - {metrics: [orders], drop: [zon, pid]}
    top_k: [{name: top, metrics: [orders], attributes: [costumer]}]`)
	b := open(t, address)
	calls := counters("calls", "", point{"n": 1.0}, point{"n": 5.0, "otel.metric.overflow": true})
	queue := calls.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().AppendEmpty()
	queue.SetName("queue.size")
	queue.SetEmptyGauge().DataPoints().AppendEmpty().SetIntValue(1)
	repeat(t, c, "acme", together(calls, shop(60)))

	b.shows("#overview .problems",
		"service_name in merge::0::group_by matches nothing", "The nearest that arrives is service.name.",
		"latncy in merge::1::metrics matches nothing", "The nearest that arrives is latency.",
		"queue.size in merge::1::metrics matches nothing It arrives as a gauge", "Set gauges",
		"zon in merge::2::drop matches nothing", "pid in merge::2::drop", "costumer in top_k::0::attributes", "arrives is customer.",
		"max_series was hit", "Folded in the last window, by this collector or an SDK: orders of x-scope-orgid=acme:", "The most series are those of: orders of x-scope-orgid=acme:",
		"sdk_overflow", "calls from shop of x-scope-orgid=acme", "7 problems to look at")
	b.fits("problems")
	assert.Regexp(t, `matches nothing.*"name": "service_name", "nearest": "service.name"`, c.Log())
}

func TestRankingOfTwoAttributesAndTwoUnits(t *testing.T) {
	t.Parallel()
	c, address := start(t, harness.Pipelines,
		"processors: {sketch: {interval: 1s, top_k: [{name: top, metrics: [sent, waited], attributes: [customer, route]}]}}")
	b := open(t, address)
	repeat(t, c, "", together(
		counters("sent", "By", point{"n": 1234.4, "customer": "big", "route": "/a"}, point{"n": 100.0, "customer": "big", "route": "/b"},
			point{"n": 7.0, "customer": "small", "route": "/a"}),
		counters("waited", "s", point{"n": 1.0, "customer": "big", "route": "/a"})))
	b.click("Rankings")
	b.shows("#weights", "big /a 1,234 By 1,235 By")
	b.enter(`[name="value.customer"]`, "big")
	b.shows("#found", "big with any route weighed exactly 1,334.4 By, in 2 tracked values.", "Number 2: big, /b, exactly 100 By")
	run(b, chromedp.Click(chromedp.CSS("[name=merged]")))
	b.shows("#rankings .detail", "Not added, since the unit differs: 1 group in s.")
	b.fits("two-attributes")

	b.visit(b.address())
	b.shows("#rankings .detail", "big with any route weighed", "1 group added up")
	b.enter(`[name="value.route"]`, "/b")
	b.shows("#found", "big, /b weighed exactly 100 By.")
}

// pods returns a counter from each of many pods.
func pods(n int) pmetric.Metrics {
	all := pmetric.NewMetrics()
	for i := range n {
		md := counters("calls", "", point{"n": 1.0, "route": "/a"}, point{"n": 2.0, "route": "/b"})
		md.ResourceMetrics().At(0).Resource().Attributes().PutStr("service.instance.id", fmt.Sprint("pod-", i))
		together(all, md)
	}
	return all
}

func TestAdviceAndDryRun(t *testing.T) {
	t.Parallel()
	withAndWithoutTenants(t, func(t *testing.T, tenant string) {
		c, address := start(t, harness.Pipelines, "processors: {sketch: {interval: 1s, advise: true}}")
		b := open(t, address)
		stop := repeat(t, c, tenant, pods(20))
		b.click("See the advice")
		b.shows("#advice", "What 1 rule would save", "40 → 2 −95%", "across_pods: true", "calls route 2 40 40")
		b.fits("advice" + tenant)
		b.click("Copy")
		b.awaits(`document.querySelector("#copied").innerText !== ""`)
		copied := run(b, chromedp.Evaluate[string]("getSelection().toString()"))

		stop()
		c.Stop()
		c.Restart("processors:\n  sketch:\n    dry_run: true\n    " + strings.ReplaceAll(copied, "\n", "\n    "))
		repeat(t, c, tenant, pods(20))
		b.click("Overview")
		b.shows("main", "This is a dry run", "What this dry run would save Series in the backend 40 → 2 −95%", "merge::0 40 2")
		b.fits("dry-run" + tenant)
	})
}

func sendSpan(t *testing.T, c *harness.Collector, number int, session string, status int) {
	now := time.Now().UnixNano()
	response, err := http.Post("http://"+c.HTTP+"/v1/traces", "application/json", strings.NewReader(fmt.Sprintf(
		`{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "%032x", "spanId": "%016x", "startTimeUnixNano": %d, "endTimeUnixNano": %d,
		"status": {"code": %d}, "attributes": [{"key": "visit.id", "value": {"stringValue": %q}}]}]}]}]}`, number, number, now, now, status, session)))
	require.NoError(t, err)
	response.Body.Close()
}

func TestTheSamplingAnswerTellsTheWholeTruth(t *testing.T) {
	t.Parallel()
	const failed = 2
	out := harness.Backend(t)
	c, address := startWith(t, out, harness.Pipelines,
		"processors: {sketch: {sampling: {percentage: 0.001, keys: [visit.id, user.id], always_keep: [vip]}}}")
	b := open(t, address)
	b.shows("#sampling", "Nothing is wrong", "The value of visit.id, or else of user.id")
	b.enter("[name=key]", "vip ")
	b.shows("#verdict", "There are spaces around this value.", `Dropped. The hash of "vip " keeps`, "Kept. It is listed in always_keep. The hash of vip keeps")

	c.Reconfigure("processors: {sketch: {sampling: {keep_errors: true}}}")
	b.enter("[name=key]", "unlucky")
	b.shows("#verdict", "Dropped, except for failures.", "its error spans and error logs are kept")

	c.Reconfigure("processors: {sketch: {sampling: {rescue: {}, budget: 1000}}}")
	b.shows("#verdict", "it is kept if it fails")
	sendSpan(t, c, 1, "unlucky", 0)
	sendSpan(t, c, 2, "unlucky", failed)
	sendSpan(t, c, 3, "quiet", 0)
	b.shows("#sampling", "Kept. It was rescued (error).", "Items brought back 1", "of 1,000", "unlucky 2 0 kept", "quiet 1 0 dropped", "Memory by tenant")
	b.fits("sampling")
	b.click("quiet")
	b.shows("#verdict", "The hash of quiet")

	// What comes back from the look-back has no sender to return it to.
	out.SetDown(true)
	sendSpan(t, c, 4, "quiet", failed)
	b.shows("#sampling-health", "Output is not getting through")
	out.SetDown(false)
	b.shows("#sampling-health", "Nothing is wrong")
}
