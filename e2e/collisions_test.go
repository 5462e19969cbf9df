package e2e

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"

	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

func TestCountersThatTheExporterNamesAlikeAreAllScraped(t *testing.T) {
	t.Parallel()
	target := harness.FreeAddress(t)
	c, _ := start(t, example(t, "backends/prometheus.yaml"), shortWindows, fmt.Sprintf("exporters: {prometheus: {endpoint: %q}}", target),
		sketch(`merge: [{metrics: ["q*"], across_pods: true}]`))
	for n, counter := range []struct{ name, key string }{{"q", "a.b"}, {"q.total", "a.b"}, {"q", "a_b"}} {
		pod := harness.Pod(t, c.Sender("shop", n), fleet.Format{})
		pod.Add(t.Context(), counter.name, 1<<n, attribute.String(counter.key, "x"))
		harness.Export(t, pod)
	}

	sample := regexp.MustCompile(`(?m)^q_total\{a_b="x".*\} (\d+)$`)
	harness.Await(t, "a series for each counter", "1 2 4", func() string {
		response, err := http.Get("http://" + target + "/metrics")
		require.NoError(t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		var values []string
		for _, match := range sample.FindAllStringSubmatch(string(page), -1) {
			values = append(values, match[1])
		}
		slices.Sort(values)
		return strings.Join(values, " ")
	})
}
