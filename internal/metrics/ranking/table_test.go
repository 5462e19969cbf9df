package ranking

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/metrics/aggregate"
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/ingest"
	"github.com/otelsketch/otelsketch/internal/metrics/output"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/testkit"
	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
)

// ranker is a Table that ranks the customers of `calls`, or of an earlier tier's `top`, on each route.
type ranker struct {
	*Table
	t       *testing.T
	reader  *ingest.Reader
	writer  string
	windows float64
}

func newRanker(t *testing.T, k, maxSeries int) *ranker {
	rules := rule.NewSet(nil, []rule.TopKConfig{{
		Name: "top", Metrics: option.Names{"calls", "top"}, Attributes: option.Names{"customer"}, GroupBy: option.Names{"route"}, K: option.Int(k),
	}}, 0.01, 2048, nil)
	r := &ranker{
		t: t, reader: ingest.NewReader(&ingest.Settings{Rules: rules}),
		Table: New(aggregate.Settings{Rules: rules, MaxSeries: maxSeries, MaxTenants: 10, Memory: memory.NewBudget(1 << 30).NewLedger(), Doubts: doubt.NewLog(zap.NewNop())}),
	}
	r.writer = fmt.Sprintf("%p", r)
	return r
}

func (r *ranker) take(of tenant.ID, md pmetric.Metrics) {
	r.reader.Begin(of, true)
	r.Add(r.reader.Metrics(md), time.Time{})
}

func (r *ranker) send(of tenant.ID, lines string) {
	r.take(of, scenario.Request(r.t, scenario.Points(r.t, lines)...))
}

func (r *ranker) collect(step func(*output.Builder, output.Period), heldBack map[tenant.ID]bool) (requests []testkit.Request) {
	b := output.NewBuilder(r.writer, output.Destination{HeldBack: heldBack, Send: func(of tenant.ID, md pmetric.Metrics) {
		requests = append(requests, testkit.Request{Tenant: string(of), Metrics: md})
	}})
	step(b, output.Period{Start: int64(scenario.Timestamp(60 * r.windows)), End: int64(scenario.Timestamp(60*r.windows + 60))})
	b.Close()
	r.windows++
	return requests
}

func (r *ranker) flush(heldBack map[tenant.ID]bool) []testkit.Request {
	r.Prepare()
	r.Swap()
	return r.collect(r.Flush, heldBack)
}

// expect checks the points of one of a ranking's gauges.
func (r *ranker) expect(requests []testkit.Request, lines string) {
	r.t.Helper()
	want := scenario.Points(r.t, lines)
	var got []scenario.Point
	for _, p := range scenario.Read(r.t, requests) {
		if p.Name == want[0].Name {
			got = append(got, p)
		}
	}
	assert.Empty(r.t, scenario.Diff(want, got))
}

func TestBoundsHoldThroughSDKOverflowAndTwoTiers(t *testing.T) {
	const routes, customers = 3, 2000
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 1))
		draw := rand.NewZipf(random, 1.1, 1, customers-1)
		gateway, truth, total := newRanker(t, 3, 1000), map[[2]string]float64{}, 0.0
		for range 3 {
			agent := newRanker(t, 5, 1000)
			var lines strings.Builder
			for i := range 1500 {
				route, customer, n := fmt.Sprint("/", random.IntN(routes)), fmt.Sprint("c", draw.Uint64()), 1+random.IntN(3)
				attributes := fmt.Sprintf("route=%s customer=%s", route, customer)
				if i%50 == 0 && seed%2 == 0 {
					route, customer, n, attributes = "/0", "hidden", 40, "otel.metric.overflow=true"
				}
				truth[[2]string{route, customer}] += float64(n)
				total += float64(n)
				fmt.Fprintf(&lines, "delta calls {%s} value=%d\n", attributes, n)
			}
			agent.send("", lines.String())
			for _, request := range agent.flush(nil) {
				gateway.take("", request.Metrics)
			}
		}

		got, gotTotal := map[[3]string]float64{}, 0.0
		for _, p := range scenario.Read(t, gateway.flush(nil)) {
			if got[[3]string{p.Name, p.Attribute("route"), p.Attribute("customer")}] = p.Number("value"); p.Name == "top.total" {
				gotTotal += p.Number("value")
			}
		}
		require.Equal(t, total, gotTotal, "seed %d", seed)
		for key, weight := range truth {
			upper, listed := got[[3]string{"top", key[0], key[1]}]
			if !listed {
				upper = got[[3]string{"top.unlisted_max", key[0], ""}]
			}
			require.GreaterOrEqual(t, upper, weight, "seed %d: %v", seed, key)
			require.LessOrEqual(t, got[[3]string{"top.lower_bound", key[0], key[1]}], weight, "seed %d: %v", seed, key)
		}
		assert.Contains(t, got, [3]string{"top", "/1", "c0"}, "seed %d: the heaviest is listed", seed)
	}
}

func TestATenantThatIsHeldBackGetsItsWindowsAsOne(t *testing.T) {
	r := newRanker(t, 1, 100)
	r.send("red", "delta calls {customer=a} value=3\ndelta calls {customer=b} value=4")
	r.send("blue", "delta calls {customer=a} value=1")
	requests := r.flush(map[tenant.ID]bool{"red": true})
	require.Len(t, requests, 1)
	assert.Equal(t, "blue", requests[0].Tenant)

	r.send("red", "delta calls {customer=a} value=2")
	requests = r.flush(map[tenant.ID]bool{"blue": true})
	r.expect(requests, "gauge top {customer=a} 0..120 value=5")
	r.expect(requests, "gauge top.total 0..120 value=9")
}

func TestGroupsPastTheLimitShareAnOverflowRanking(t *testing.T) {
	r := newRanker(t, 2, 2)
	r.send("", "delta calls {route=/a customer=a} value=1\ndelta calls {route=/b customer=a} value=2\ndelta calls {route=/c customer=a} value=4")
	r.expect(r.flush(nil), "gauge top {route=/a customer=a} value=1\ngauge top {otel.metric.overflow=true customer=a} value=6")
	assert.EqualValues(t, 2, r.Limits()[0].Hits)

	r.expect(r.flush(nil), "gauge top.total {route=/a} ended\ngauge top.total {otel.metric.overflow=true} ended")
	assert.Zero(t, r.Limits()[0].Used, "a ranking is dropped once it has ended")
	assert.Empty(t, r.flush(nil))
}

func TestASuccessorEndsWhatWasListedAndKeepsItsTypes(t *testing.T) {
	before, after := newRanker(t, 2, 100), newRanker(t, 2, 100)
	before.send("", "delta calls {route=/a customer=1} value=1\ndelta calls {route=/a customer=2} value=2\ndelta calls {otel.metric.overflow=true} value=4")
	before.flush(nil)
	require.Empty(t, state.Copy([]state.Section{after.Section()}, []state.Section{before.Section()}))

	after.send("", `delta calls {route=/a customer="2"} value=5`)
	requests := after.flush(nil)
	after.expect(requests, "gauge top {route=/a customer=1} ended\ngauge top {route=/a customer=2} value=5")
	after.expect(requests, "gauge top.total {route=/a} value=5\ngauge top.total ended")
}

func TestEndEndsEachGaugeOnce(t *testing.T) {
	r := newRanker(t, 1, 100)
	r.send("", "delta calls {customer=a} value=1")
	r.flush(nil)
	assert.Empty(t, scenario.Diff(scenario.Points(t, `
		gauge top {customer=a} ended
		gauge top.lower_bound {customer=a} ended
		gauge top.total ended
		gauge top.unlisted_max ended`), scenario.Read(t, r.collect(r.End, nil))))
	assert.Empty(t, r.collect(r.End, nil))
}

func TestOnlyTheTenantWithTheNameHasItsRankingRenamed(t *testing.T) {
	r := newRanker(t, 1, 100)
	r.send("blue", "delta calls {customer=a} value=1")
	r.send("red", "delta calls {customer=a} value=2\ngauge top_total value=9")
	requests := r.flush(nil)
	r.expect(requests, "gauge top.total value=1")
	r.expect(requests, "gauge top.derived.total value=2")
	require.Len(t, r.settings.Doubts.Entries(), 1)
	assert.Equal(t, doubt.Case{Reason: doubt.NameCollision, Tenant: "red", Metric: "top"}, r.settings.Doubts.Entries()[0].Case)
}
