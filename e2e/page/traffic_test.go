package page

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

const (
	interval = time.Second
	markup   = `<img src=x onerror="document.title='run'"><b>bold</b>`
)

// start runs the distribution with the extension, and returns the page's address.
func start(t *testing.T, configs ...string) (*harness.Collector, string) {
	return startWith(t, harness.Backend(t), configs...)
}

func startWith(t *testing.T, out *backend.Backend, configs ...string) (*harness.Collector, string) {
	address := harness.FreeAddress(t)
	extension := fmt.Sprintf(`
extensions: {sketch: {endpoint: %q}}
receivers: {otlp: {protocols: {http: {include_metadata: true}}}}
service: {extensions: [sketch]}`, address)
	return harness.Start(t, "../../bin/otelcol-sketch", out, append([]string{extension}, configs...)...), address
}

// send sends a tenant's request, which has no metadata if tenant is empty.
func send(t *testing.T, c *harness.Collector, tenant string, md pmetric.Metrics) {
	body, err := (&pmetric.ProtoMarshaler{}).MarshalMetrics(md)
	assert.NoError(t, err)
	request, _ := http.NewRequest(http.MethodPost, "http://"+c.HTTP+"/v1/metrics", bytes.NewReader(body))
	request.Header.Set("Content-Type", "application/x-protobuf")
	if tenant != "" {
		request.Header.Set("X-Scope-Orgid", tenant)
	}
	if response, err := http.DefaultClient.Do(request); assert.NoError(t, err) {
		response.Body.Close()
	}
}

// repeat sends a request in the middle of every window, so that all windows are alike.
func repeat(t *testing.T, c *harness.Collector, tenant string, md pmetric.Metrics) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var sender sync.WaitGroup
	t.Cleanup(sender.Wait)
	sender.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Until(time.Now().Truncate(interval).Add(interval * 3 / 2))):
				send(t, c, tenant, md)
			}
		}
	})
	return func() {
		cancel()
		sender.Wait()
	}
}

// counters returns a delta counter with a point for each set of attributes. The attribute n is taken as its value.
func counters(name, unit string, points ...map[string]any) pmetric.Metrics {
	md := pmetric.NewMetrics()
	resource := md.ResourceMetrics().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "shop")
	m := resource.ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	m.SetName(name)
	m.SetUnit(unit)
	m.SetEmptySum().SetIsMonotonic(true)
	m.Sum().SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
	for _, attributes := range points {
		dp := m.Sum().DataPoints().AppendEmpty()
		dp.SetDoubleValue(attributes["n"].(float64))
		if err := dp.Attributes().FromRaw(attributes); err != nil {
			panic(err)
		}
		dp.Attributes().Remove("n")
	}
	return md
}

func together(first pmetric.Metrics, others ...pmetric.Metrics) pmetric.Metrics {
	for _, md := range others {
		md.ResourceMetrics().MoveAndAppendTo(first.ResourceMetrics())
	}
	return first
}

// shop returns a request in which customer ci has the weight i, and the next customer's name is markup.
func shop(customers int) pmetric.Metrics {
	md := pmetric.NewMetrics()
	metrics := md.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics()
	orders := metrics.AppendEmpty()
	orders.SetName("orders")
	orders.SetEmptySum().SetIsMonotonic(true)
	orders.Sum().SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
	for i := 1; i <= customers+1; i++ {
		dp := orders.Sum().DataPoints().AppendEmpty()
		dp.SetIntValue(int64(i))
		dp.Attributes().PutStr("zone", fmt.Sprint("z", i%2))
		dp.Attributes().PutStr("customer", fmt.Sprint("c", i))
		if i > customers {
			dp.Attributes().PutStr("customer", markup)
		}
	}

	histogram := func(name string, bounds []float64, counts ...uint64) {
		m := metrics.AppendEmpty()
		m.SetName(name)
		m.SetUnit("s")
		m.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
		dp := m.Histogram().DataPoints().AppendEmpty()
		dp.ExplicitBounds().FromRaw(bounds)
		dp.BucketCounts().FromRaw(counts)
		for _, count := range counts {
			dp.SetCount(dp.Count() + count)
		}
	}
	histogram("latency", []float64{0.1, 0.25, 1}, 100, 700, 190, 10)
	histogram("skew", []float64{-10, -1, 0, 1, 10}, 0, 20, 100, 200, 40, 0)
	histogram("unsorted", []float64{2, 1}, 1, 1, 1)
	return md
}
