package e2e

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

func TestQuickStartShowsResultsWhereItSaysItWill(t *testing.T) {
	t.Parallel()
	metrics, liveView := harness.FreeAddress(t), harness.FreeAddress(t)
	c, _ := start(t, example(t, "quickstart.yaml"), shortWindows,
		fmt.Sprintf("{exporters: {prometheus: {endpoint: %q}}, extensions: {sketch: {endpoint: %q}}}", metrics, liveView))
	for n := range 2 {
		report(t, harness.Pod(t, c.Sender("shop", n), fleet.Format{}), latencies(0, 50))
	}

	for url, want := range map[string]string{
		metrics + "/metrics":     `(?m)^http_server_request_duration_seconds_bucket\{.*job="shop".*le="[0-9.]+"\} 100$`,
		liveView + "/":           `<html`,
		liveView + "/api/series": `"name":\s*"` + duration + `"`,
	} {
		harness.Await(t, want+" at "+url, true, func() bool {
			response, err := http.Get("http://" + url)
			require.NoError(t, err)
			defer response.Body.Close()
			page, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			return regexp.MustCompile(want).Match(page)
		})
	}
	c.Stop()
	require.Regexp(t, `Metrics\s.*"data points"`, c.Log(), "the terminal shows the output")
}
