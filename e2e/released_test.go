package e2e

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

// testdata/examples-* holds the examples of each release as they were. Users have copied them, so they are never edited.
func TestTheExamplesOfEarlierReleasesStillStart(t *testing.T) {
	t.Parallel()
	for name, config := range files(t, func(name string) bool {
		return strings.HasPrefix(name, "e2e/testdata/examples-") && path.Ext(name) == ".yaml"
	}) {
		t.Run(strings.TrimPrefix(name, "e2e/testdata/"), func(t *testing.T) {
			t.Parallel()
			output, err := validate(t, config)
			require.NoError(t, err, output)

			// Only the addresses and the folder are replaced, so that tests can run side by side.
			configs := []string{config, storageIn(t), fmt.Sprintf(`
exporters:
  prometheus: {endpoint: %q}
extensions:
  sketch: {endpoint: %q}`, harness.FreeAddress(t), harness.FreeAddress(t))}
			if strings.Contains(config, "load_balancing:") {
				configs = append(configs, fmt.Sprintf("exporters: {load_balancing: {resolver: {static: {hostnames: [%q]}}}}", harness.FreeAddress(t)))
			}
			c, _ := start(t, configs...)
			c.Stop()
			assert.NotRegexp(t, `\t(warn|error)\t.*"otelcol.component.id": "sketch`, c.Log())
		})
	}
}
