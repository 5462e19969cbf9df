package page

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

func withAndWithoutTenants(t *testing.T, test func(t *testing.T, tenant string)) {
	for name, tenant := range map[string]string{"without tenants": "", "with tenants": "zenith"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, tenant)
		})
	}
}

func TestRestartWithThePageOpen(t *testing.T) {
	t.Parallel()
	withAndWithoutTenants(t, func(t *testing.T, tenant string) {
		c, address := start(t, harness.Pipelines, rules)
		b := open(t, address)
		stop := repeat(t, c, tenant, shop(2))
		b.click("Series")
		b.enter("#series [name=filter]", "onerror")
		b.shows("#series .detail", "The window that closed at", "Increase in the window 3")
		counter := b.address()
		b.enter("#series [name=filter]", "laten")
		b.enter("[name=under]", "250ms")
		b.shows("#quantiles", "80% of the observations")
		histogram := b.address()
		assert.Contains(t, histogram, tenant)

		stop()
		c.Stop()
		b.shows("#notice", "The collector does not answer, so what is shown is old. It last answered at")
		c.Restart()
		b.shows("#series", "Old figures", "The collector has restarted since", "Observations 1,000", "s ago")
		b.visit(counter)
		b.shows("#series .detail", "orders customer="+markup, "It is not in the last window.")

		// This tenant is listed first.
		repeat(t, c, "acme", shop(8))
		repeat(t, c, tenant, shop(4))
		b.shows("#series .detail", "The window that closed at", "Increase in the window 5")
		b.visit(histogram)
		b.shows("#series", "1–1 of 1", "latency histogram", "80% of the observations are at or under 0.25 s")
		b.awaits(`document.querySelector("#series [name=filter]").value === "laten" && document.querySelector("[name=under]").value === "250ms"`)
	})
}

func TestALinkToAHiddenTenantEndsAtARestart(t *testing.T) {
	t.Parallel()
	c, address := start(t, harness.Pipelines, rules, "extensions: {sketch: {shown_metadata_keys: []}}")
	b := open(t, address)
	send(t, c, "secret", shop(2))
	b.click("Series")
	b.shows("#series", "1–5 of 5")
	assert.NotContains(t, b.address(), "secret")

	c.Stop()
	c.Restart()
	repeat(t, c, "another", shop(4))
	b.shows("#tenant", "(hidden)")
	b.shows("main", "choose it from the list again", "Old figures", "1–5 of 5")
}

func TestWhatWasSentOnceStaysWithItsAge(t *testing.T) {
	t.Parallel()
	withAndWithoutTenants(t, func(t *testing.T, tenant string) {
		c, address := start(t, harness.Pipelines, rules)
		b := open(t, address)
		send(t, c, tenant, shop(2))
		b.click("Rankings")
		b.shows("#rankings .detail", "Old figures", "Later windows have had nothing of it.", "Total weight 4")
		b.visit("http://" + address + "/#view=series")
		b.enter("[name=quantile]", "p85")
		b.shows("#series", "n = 1,000 ·", "s ago", "Old figures", "Observations 1,000", "p85")
		b.fits("old" + tenant)

		run(b, chromedp.Click(chromedp.CSS("#live")))
		b.shows("#notice", "Paused")
		repeat(t, c, tenant, shop(4))
		b.shows("#window", "4 s ago")
		b.enter("[name=quantile]", "p86")
		b.shows("#series", "p86", "1–5 of 5")
		run(b, chromedp.Click(chromedp.CSS("#live")))
		b.shows("#series", "1–7 of 7", "The window that closed at")
	})
}

func TestBackendOutageWithThePageOpen(t *testing.T) {
	t.Parallel()
	withAndWithoutTenants(t, func(t *testing.T, tenant string) {
		out := harness.Backend(t)
		c, address := startWith(t, out, harness.Pipelines, rules)
		b := open(t, address)
		repeat(t, c, tenant, counters("orders", "", map[string]any{"n": 7.0, "customer": "c", "zone": "z"}))
		b.shows("#overview", "1 series", "Nothing is wrong")

		out.SetDown(true)
		b.shows("#overview", "1 problem to look at", "Output is not getting through", "Check the exporter")
		b.click("Series")
		b.shows("main", "Output is not getting through", "The window that closed at", "Increase in the window 7")
		out.SetDown(false)
		b.lacks("#notice", "")
	})
}

func TestHungExporterWithStorage(t *testing.T) {
	t.Parallel()
	blocked := make(chan struct{})
	backend := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-blocked }))
	defer backend.Close()
	release := sync.OnceFunc(func() { close(blocked) })
	defer release()

	c, address := start(t, harness.Pipelines, rules, fmt.Sprintf(`
exporters: {otlp_http: {metrics_endpoint: %q}}
extensions: {file_storage: {directory: %q}}
processors: {sketch: {storage: file_storage}}
service: {extensions: [sketch, file_storage]}`, backend.URL, t.TempDir()))
	b := open(t, address)
	stop := repeat(t, c, "acme", shop(2))
	b.click("Series")
	b.shows("main", "1–5 of 5", "Output is not getting through")
	stop()
	repeat(t, c, "acme", shop(4))
	b.shows("#series", "1–7 of 7")
	release()
	b.lacks("#notice", "")
}

func TestWindowsThatStopClosingAreReported(t *testing.T) {
	t.Parallel()
	_, address := start(t, harness.Pipelines, rules)
	b := open(t, address)
	delays := func(now string) []string {
		return run(b, chromedp.Evaluate[[]string](`import("/problems.js").then(({delays}) =>
			delays({interval_seconds: 60, window_end: "2025-01-01T00:00:00Z", now: "2025-01-01T`+now+`Z"}).map(p => p.title))`, chromedp.EvalAwaitPromise))
	}
	assert.Empty(t, delays("00:01:59"))
	assert.Equal(t, []string{"Windows have stopped closing"}, delays("00:02:01"))
}

// The browser changes the address at a click, and tells the page later. An answer that comes in between must not undo the choice.
func TestAClickDuringARefreshHolds(t *testing.T) {
	t.Parallel()
	c, address := start(t, harness.Pipelines, rules)
	b := open(t, address)
	repeat(t, c, "", shop(2))
	b.click("Series")
	b.shows("#series .detail", "latency histogram")
	run(b, chromedp.Evaluate[bool](`(json => {
		Response.prototype.json = async function () {
			const body = await json.call(this);
			if (this.url.includes("api/distribution")) {
				Response.prototype.json = json;
				[...document.querySelectorAll("#series .row")].find(row => row.innerText.includes("skew")).click();
			}
			return body;
		};
		return true;
	})(Response.prototype.json)`))
	b.shows("#series .detail", "skew histogram")
}
