package page

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/e2e/internal/harness"
	"github.com/otelsketch/otelsketch/sampler"
)

const rules = `
processors:
  sketch:
    interval: 1s
    merge: [{metrics: ["*"]}]
    top_k: [{name: top.customers, metrics: [orders], attributes: [customer], group_by: [zone]}]
    sampling: {percentage: 50}
`

func TestBusyCollector(t *testing.T) {
	c, address := start(t, harness.Pipelines, rules)
	b := open(t, address)
	repeat(t, c, "acme", shop(60))
	repeat(t, c, "zenith<i>", shop(2))

	step := func(name string, test func(t *testing.T)) {
		require.True(t, t.Run(name, func(t *testing.T) {
			b.t = t
			test(t)
		}))
	}
	step("overview", func(*testing.T) {
		b.shows("#overview", "merge::0 * – 68 series", "4 rankings", "bucket bounds are unsorted or NaN", "max_series 68 100,000 0")
	})
	step("paging", func(*testing.T) {
		b.click("68 series")
		b.shows("#series .list", "1–50 of 63", "latency n = 1,000")
		b.click("Next")
		b.shows("#series .list", "51–63 of 63", "orders +1 customer=c1 ")
	})
	step("distribution", func(t *testing.T) {
		b.shows("#series .detail", "latency histogram", "Observations 1,000", "0.1 s 0.25 s", "∞")
		assert.Greater(t, b.count("#plot svg > rect"), 20)
		b.enter("[name=quantile]", "p85")
		b.enter("[name=under]", "0.25")
		b.shows("#quantiles", "p85", "80% of the observations are at or under 0.25 s, exactly.")
		b.enter("[name=under]", "0.5")
		b.shows("#quantiles", "The true share is from 80% to 99%.")
		b.enter("[name=under]", "soon")
		b.shows("#series .fault", "write a plain number")
	})
	step("negative values", func(t *testing.T) {
		b.enter("[name=under]", "0")
		b.enter("#series [name=filter]", "SKEW")
		b.shows("#series .list", "1–1 of 1")
		b.click("skew")
		b.shows("#series .detail", "skew histogram", "33.33% of the observations are at or under 0 s, exactly.")
		assert.Greater(t, b.count("#plot svg > rect"), 20)
		assert.Zero(t, b.count("#plot [x=NaN], #plot [height=NaN], #plot [width=NaN]"))
	})
	step("extreme shapes", func(t *testing.T) {
		for _, bins := range []string{
			`[[0, 0]]`, `[[1, 1.01]]`, `[[-2, -1]]`, `[[-1, -0.9], [0, 0]]`, `[[5e-324, 1e-323], [1e308, "Infinity"]]`, `[["-Infinity", -1e308], [0, 0], [1e-300, 2e-300]]`,
		} {
			drawn := run(b, chromedp.Evaluate[string](`import("/plot.js").then(({plot}) => plot({
				name: "x", unit: "", quantiles: [{q: 0.5, value: 0, lower: "-Infinity", upper: "Infinity"}],
				bins: `+bins+`.map(([lower, upper]) => ({lower, upper, count: 5})),
			}).outerHTML)`, chromedp.EvalAwaitPromise))
			assert.Contains(t, drawn, "observation", bins)
			assert.NotRegexp(t, `NaN|Infinity|(width|height)="-`, drawn, bins)
		}
	})
	step("markup stays text", func(t *testing.T) {
		b.enter("#series [name=filter]", "<img")
		b.shows("#series .list", "1–1 of 1")
		b.click("onerror")
		b.shows("#series .detail", "customer="+markup, "Increase in the window 61")
		assert.Zero(t, b.count("main img"))
		assert.Equal(t, "otelsketch", run(b, chromedp.Title()))
	})
	step("ranking", func(*testing.T) {
		b.click("Rankings")
		b.shows("#rankings .detail", "zone=z1", "1 "+markup+" 61 61", "2 c59 59 59", "1–20 of 31", "3,072 wide, 2 deep")
		b.enter("#lookup input", " c59 ")
		b.shows("#found", "c59 weighed exactly 59. It is number 2, at percentile 96.8.")
		run(b, chromedp.Click(chromedp.CSS("[name=merged]")))
		b.shows("#rankings .detail", "2 groups added up", "Total weight 1,891", "It is number 3,")
		b.enter("[name=from]", "96")
		b.choose("[name=order]", "Lightest")
		b.shows("#weights", "Percentile 3 c59 59 59", "1–3 of 3")
		b.enter("[name=from]", "")
		b.enter("[name=keep]", "2")
		b.shows("#rankings .detail", "1–2 of 2", "Any other value at most 59", "c59 weighed from 0 to 59.", "Count-Min estimate: 59.")
	})
	step("tenants", func(*testing.T) {
		b.choose("#tenant", "x-scope-orgid=zenith<i>")
		b.shows("#rankings .detail", "Total weight 6 ")
	})
	step("sessions", func(t *testing.T) {
		truth, err := sampler.New(50, 0)
		require.NoError(t, err)
		b.click("sampling")
		for i := range 6 {
			key := fmt.Sprint("<s>&", i)
			b.enter("[name=key]", key)
			b.shows("#verdict", map[bool]string{true: "Kept.", false: "Dropped."}[truth.Keep(key)]+" The hash of "+key+" keeps it from")
		}
	})
}

func TestBlockedExporterLeavesThePageCurrent(t *testing.T) {
	blocked := make(chan struct{})
	backend := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-blocked }))
	defer backend.Close()
	defer close(blocked)

	c, address := start(t, harness.Pipelines, rules, fmt.Sprintf("exporters: {otlp_http: {metrics_endpoint: %q}}", backend.URL))
	b := open(t, address)
	repeat(t, c, "acme", shop(2))
	b.shows("#overview", "max_series 5 100,000")
	b.click("Series")
	b.shows("#series", "1–5 of 5")
	assert.Equal(t, 1, b.count("#notice[hidden]"))
}

func TestEmptyCollector(t *testing.T) {
	c, address := start(t, harness.Pipelines, "processors: {sketch: {interval: 876000h, merge: [{metrics: [latency]}]}}")
	b := open(t, address)
	b.shows("#overview", "Nothing has matched a rule yet.")
	b.click("Series")
	b.shows("#series", "No window has closed yet.")
	b.click("Rankings")
	b.shows("#rankings", "This component has no top_k rule.")

	c.Stop()
	b.shows("#notice", "The collector does not answer")
	c.Restart("service: {pipelines: {metrics: {processors: []}, traces: {processors: []}, logs: {processors: []}}}")
	b.shows("main", "No sketch component is running")
	assert.Equal(t, 1, b.count("#notice[hidden]"))

	// The browser itself refuses to make markup of a string, and reports it.
	assert.True(t, run(b, chromedp.Evaluate[bool](`try { document.body.innerHTML = "<b>"; false } catch { true }`)))
	harness.Await(t, "a report of the refusal", true, func() bool { return len(b.takeFaults()) > 0 })
}
