package e2e

import (
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
	"github.com/otelsketch/otelsketch/internal/testkit/dataset"
)

// exposition is a Prometheus text exposition whose histograms can be made to grow.
type exposition struct {
	lines   []string
	samples map[int]sample // the histograms' lines
	// atOrBelow adds up each family's buckets by bound, and sums its `_sum` lines.
	atOrBelow map[string]map[float64]float64
	sums      map[string]float64
}

type sample struct {
	series string
	value  float64
}

func parseExposition(t *testing.T, text string) exposition {
	t.Helper()
	e := exposition{lines: strings.Split(text, "\n"), samples: map[int]sample{}, atOrBelow: map[string]map[float64]float64{}, sums: map[string]float64{}}
	for _, family := range regexp.MustCompile(`# TYPE (\S+) histogram`).FindAllStringSubmatch(text, -1) {
		e.atOrBelow[family[1]] = map[float64]float64{}
	}
	histogramLine := regexp.MustCompile(`^((\w+)_(bucket|sum|count)(?:\{.*?(?:\ble="([^"]+)")?\})?) (\S+)$`)
	for i, line := range e.lines {
		match := histogramLine.FindStringSubmatch(line)
		if match == nil || e.atOrBelow[match[2]] == nil {
			continue
		}
		value := dataset.Numbers(t, match[5:])[0]
		e.samples[i] = sample{match[1], value}
		switch match[3] {
		case "bucket":
			e.atOrBelow[match[2]][dataset.Numbers(t, match[4:5])[0]] += value
		case "sum":
			e.sums[match[2]] += value
		}
	}
	return e
}

// times returns the text with every histogram multiplied by n.
func (e exposition) times(n float64) *string {
	lines := slices.Clone(e.lines)
	for i, s := range e.samples {
		lines[i] = s.series + " " + strconv.FormatFloat(n*s.value, 'f', -1, 64)
	}
	return new(strings.Join(lines, "\n"))
}

func TestScrapedAPIServersMergeExactly(t *testing.T) {
	t.Parallel()
	e := parseExposition(t, dataset.Text(t, "kube_apiserver_1_35.prom"))
	var pages [2]atomic.Pointer[string]
	var targets [2]string
	for i := range pages {
		pages[i].Store(e.times(1))
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/plain; version=0.0.4")
			_, _ = io.WriteString(w, *pages[i].Load())
		}))
		t.Cleanup(server.Close)
		targets[i] = server.Listener.Addr().String()
	}
	out := harness.Backend(t)
	c := harness.Start(t, testCollector, out, shortWindows, fmt.Sprintf(`
receivers:
  prometheus:
    config:
      scrape_configs:
        - job_name: apiserver
          scrape_interval: 3s
          static_configs: [{targets: [%q, %q]}]
processors:
  sketch:
    temporality: delta
    merge: [{metrics: [%s], group_by: [service.name, verb], outputs: [explicit_histogram]}]
service:
  pipelines:
    metrics: {receivers: [prometheus], processors: [sketch], exporters: [otlp_http]}`,
		targets[0], targets[1], strings.Join(slices.Collect(maps.Keys(e.atOrBelow)), ", ")))

	merged := func() backend.Points {
		return out.Points().Filter(func(p backend.Point) bool { return e.atOrBelow[p.Name] != nil })
	}
	once := 0.0
	for _, buckets := range e.atOrBelow {
		once += buckets[math.Inf(1)]
	}
	// What the servers had counted before their first scrape is a baseline.
	harness.Await(t, "targets that are up", 2, func() int {
		return len(out.Points().Named("up").Filter(func(p backend.Point) bool { return p.Value == 1 }).Series())
	})
	var increase float64
	for _, step := range []struct{ first, second, increase float64 }{
		{2, 4, 1 + 3},
		{3, 1, 1 + 1}, // the second server has restarted
		{5, 2, 2 + 1},
	} {
		pages[0].Store(e.times(step.first))
		pages[1].Store(e.times(step.second))
		increase += step.increase
		harness.Await(t, "the merged count", increase*once, func() float64 { return merged().Total() })
	}
	c.Stop()

	for family, buckets := range e.atOrBelow {
		got := map[float64]float64{}
		for _, p := range merged().Named(family) {
			running := 0.0
			for i, bound := range append(p.Explicit.ExplicitBounds().AsRaw(), math.Inf(1)) {
				running += float64(p.Explicit.BucketCounts().At(i))
				got[bound] += running
			}
		}
		for bound, count := range buckets {
			assert.Equal(t, increase*count, got[bound], "%s, le=%v", family, bound)
		}
		assert.InDelta(t, increase*e.sums[family], merged().Named(family).Sum(), e.sums[family]*1e-9, family)
	}
	t.Logf("%.0f observations in %d families became %d series", merged().Total(), len(e.atOrBelow), len(merged().Series()))
}
