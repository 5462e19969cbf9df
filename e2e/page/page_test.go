package page

import (
	"fmt"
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
	t.Parallel()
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
		b.shows("#overview", "1 problem to look at", "points of unsorted bounds: bucket bounds are unsorted or NaN.", "Fix the sender.",
			"68 series", "4 rankings", "max_series 68 100,000 0", "Memory by tenant", "x-scope-orgid=acme")
		b.fits("overview")
	})
	step("paging", func(*testing.T) {
		b.click("68 series")
		b.shows("#series .list", "1–50 of 63", "latency n = 1,000")
		b.click("Next")
		b.shows("#series .list", "51–63 of 63", "orders +1 customer=c1 ")
	})
	step("distribution", func(t *testing.T) {
		b.shows("#series .detail", "latency histogram", "Observations 1,000", "0.1 s 0.25 s", "1 s unknown", "0 s 0.1 s", "taken to start at zero")
		b.lacks("#series", "∞")
		assert.Greater(t, b.count("#plot svg > rect"), 20)
		b.enter("[name=quantile]", "p85")
		b.enter("[name=under]", "0.25")
		b.shows("#quantiles", "p85", "80% of the observations are at or under 0.25 s, exactly.")
		b.enter("[name=under]", "0.5")
		b.shows("#quantiles", "The true share is from 80% to 99%.")
		b.enter("[name=under]", "100 ms")
		b.shows("#quantiles", "10% of the observations are at or under 0.1 s, exactly.")
		b.fits("series")
		b.enter("[name=under]", "soon")
		b.shows("#series .fault", "write a plain number")
		b.shows("#quantiles", "p85")
		assert.Equal(t, 1, b.count("[name=under][aria-invalid=true]"))
	})
	step("negative values", func(t *testing.T) {
		b.enter("[name=under]", "0")
		b.enter("#series [name=filter]", "SKEW")
		b.shows("#series .list", "1–1 of 1")
		assert.Contains(t, b.address(), "metric=skew", "the pane follows the filter")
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
		b.shows("#series .detail", "customer="+markup, "Increase in the window 61")
		assert.Zero(t, b.count("main img"))
		assert.Equal(t, "otelsketch", run(b, chromedp.Title()))
	})
	step("a filter that matches nothing", func(*testing.T) {
		b.enter("#series [name=filter]", "nowhere")
		b.shows("#series", "No series match")
		b.lacks("#series .detail", "")
	})
	step("bounds round outwards", func(t *testing.T) {
		assert.Empty(t, run(b, chromedp.Evaluate[[]float64](`import("/format.js").then(({measure, percent, down, up}) => {
			const read = text => Number(text.replace(/[,%]/g, "")), wrong = [];
			for (let i = 1; i < 3000; i++) {
				const v = Math.sin(i) * 10 ** (i % 50 - 25), share = Math.abs(Math.sin(i)) ** (i % 9);
				const [lower, upper] = [down, up].map(way => read(measure(v, "", way)));
				if (!(lower <= v && v <= upper && upper - lower <= Math.abs(v) / 999)) wrong.push(v);
				if (!(read(percent(share, down)) <= 100 * share && 100 * share <= read(percent(share, up)))) wrong.push(share);
			}
			return wrong;
		})`, chromedp.EvalAwaitPromise)))
	})
	step("ranking", func(*testing.T) {
		b.click("Rankings")
		b.shows("#rankings .detail", "zone=z1", "1 "+markup+" 61 61", "2 c59 59 59", "1–20 of 31", "3,072 wide, 2 deep")
		b.enter("#lookup input", " c59 ")
		b.shows("#found", "c59 weighed exactly 59. It is number 2, at percentile 96.8.")
		run(b, chromedp.Click(chromedp.CSS("[name=merged]")))
		b.shows("#rankings .detail", "2 groups added up", "Total weight 1,891", "It is number 3,")
		b.fits("ranking")
		b.enter("[name=to]", "lots")
		b.shows("#rankings .detail", `Left out: to is "lots"`, "2 groups added up", "It is number 3,")
		b.enter("[name=to]", "")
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

func TestEmptyCollector(t *testing.T) {
	t.Parallel()
	c, address := start(t, harness.Pipelines, "processors: {sketch: {interval: 876000h, merge: [{metrics: [latency]}]}}")
	b := open(t, address)
	b.shows("#overview", "Nothing has matched a rule yet")
	b.click("Series")
	b.shows("#series", "No window has closed yet.")
	b.click("Rankings")
	b.shows("#rankings", "This component has no top_k rule.")
	b.click("Advice")
	b.shows("#advice", "Set advise: true")

	c.Stop()
	b.shows("#notice", "The collector does not answer")
	c.Restart("service: {pipelines: {metrics: {processors: []}, traces: {processors: []}, logs: {processors: []}}}")
	b.shows("main", "No sketch component is running")
	assert.Equal(t, 1, b.count("#notice[hidden]"))

	// The browser itself refuses to make markup of a string, and reports it.
	assert.True(t, run(b, chromedp.Evaluate[bool](`try { document.body.innerHTML = "<b>"; false } catch { true }`)))
	harness.Await(t, "a report of the refusal", true, func() bool { return len(b.takeFaults()) > 0 })
}
