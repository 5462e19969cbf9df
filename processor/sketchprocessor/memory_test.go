package sketchprocessor

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/testkit"
)

const mergeByService = "temporality: delta\nmerge: [{metrics: ['*'], group_by: [service.name], outputs: [exponential_histogram]}]\n"

// noise returns text that does not compress, which is the same for one seed.
func noise(seed, bytes int) string {
	raw := make([]byte, bytes/4*3)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(raw)
	return base64.StdEncoding.EncodeToString(raw)
}

// streamsOf returns one export of a pod, with a stream for each of some customers. Histograms have that many buckets.
func streamsOf(pod string, born time.Time, streams, buckets int, count uint64) pmetric.Metrics {
	md := export(reading{metric: "times", pod: pod, start: born, count: count})
	points := md.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().At(0).ExponentialHistogram().DataPoints()
	first := points.At(0)
	first.Positive().BucketCounts().FromRaw(append(make([]uint64, buckets-1), count-1))
	first.Positive().BucketCounts().SetAt(0, first.Positive().BucketCounts().At(0)+1)
	for i := 1; i < streams; i++ {
		dp := points.AppendEmpty()
		first.CopyTo(dp)
		dp.Attributes().PutInt("customer", int64(i))
	}
	return md
}

func (r running) sendAs(tenant string, md pmetric.Metrics) error {
	return r.ConsumeMetrics(testkit.AsTenant(r.t.Context(), tenant), md)
}

func TestStreamsAreAccountedAsTheyWeigh(t *testing.T) {
	for name, load := range map[string]struct{ pods, streams, buckets, age int }{
		"narrow": {40, 1000, 1, 1}, "usual": {20, 1000, 130, 1}, "wide": {20, 500, 640, 1}, "one to a pod": {20_000, 1, 20, 1}, "waiting": {20, 1000, 20, 400},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, born := start(t, mergeByService+"interval: 1h"), time.Now().Add(time.Millisecond)
				elapse(time.Duration(load.age) * time.Second)
				before := liveHeap()
				for pod := range load.pods {
					require.NoError(t, r.sendAs("red", streamsOf(fmt.Sprint(pod), born, load.streams, load.buckets, 500)))
				}
				live := liveHeap() - before
				t.Log(live/uint64(load.pods*load.streams), "live bytes for each stream")
				assert.InEpsilon(t, live, r.Own()["memory_usage{streams,red}"], 0.15)
			})
		})
	}
}

func TestAFloodOfStreamsLeavesAnotherTenantItsShare(t *testing.T) {
	for limit, config := range map[string]string{"max_streams": "limits: {max_streams: 2000}", "memory_mib": "limits: {memory_mib: 4}"} {
		t.Run(limit, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, born := start(t, mergeByService+config), time.Now().Add(time.Millisecond)
				for minute := range uint64(6) {
					elapse(30 * time.Second)
					for pod := range 40 {
						_ = r.sendAs("flood", streamsOf(fmt.Sprint(pod), born, 500, 100, 10*(minute+1)))
					}
					for pod := range min(minute, 3) {
						require.NoError(t, r.sendAs("small", streamsOf(fmt.Sprint(pod), born, 200, 100, 10*(minute+1))))
					}
					elapse(30 * time.Second)
					own := r.Own()
					require.LessOrEqual(t, own["limit_usage{"+limit+"}"], own["limit_capacity{"+limit+"}"])
					require.Positive(t, own["limit_hits{"+limit+"}"])
				}
				got := r.finish().totals()
				assert.EqualValues(t, 3*200*60, got["small/times"])
				assert.Less(t, got["flood/times"], uint64(40*500*60))
			})
		})
	}
}

func TestSmallStreamsThatAllTurnWideStayWithinTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, born := start(t, mergeByService+"limits: {memory_mib: 4}"), time.Now().Add(time.Millisecond)
		for _, buckets := range []int{1, 2000} {
			elapse(time.Second)
			for pod := range 50 {
				_ = r.sendAs("red", streamsOf(fmt.Sprint(pod), born, 100, buckets, uint64(buckets+1)))
			}
		}
		assert.InDelta(t, 3.8*(1<<20), r.Own()["memory_usage{streams,red}"], 0.2*(1<<20))
	})
}

func TestIdleStreamsGoEarlyWhenMemoryIsShortAndAllIsGivenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, born := start(t, mergeByService+"limits: {memory_mib: 4}"), time.Now().Add(time.Millisecond)
		elapse(time.Minute)
		for pod := range 40 {
			_ = r.sendAs("red", streamsOf(fmt.Sprint(pod), born, 500, 100, 10))
		}
		require.Positive(t, r.Own()["refused_points{memory}"])
		elapse(4 * time.Minute)
		assert.Zero(t, r.Own()["memory_usage{streams,red}"])
		assert.NoError(t, r.sendAs("red", streamsOf("new", born.Add(4*time.Minute), 500, 100, 10)))
	})
}

func TestRestoredStreamsKeepTheirTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const yaml = mergeByService + "storage: file_storage"
		r, born := start(t, yaml), time.Now().Add(time.Millisecond)
		elapse(time.Second)
		require.NoError(t, r.sendAs("red", streamsOf("a", born, 300, 10, 5)))
		require.NoError(t, r.sendAs("blue", streamsOf("a", born, 100, 10, 5)))
		before := r.Own()
		require.NoError(t, r.Stop())
		after := restart(t, yaml, r.Storage.Values()).Own()
		for _, key := range []string{"memory_usage{streams,red}", "memory_usage{streams,blue}"} {
			assert.Positive(t, after[key])
			assert.Equal(t, before[key], after[key], key)
		}
	})
}

func TestOwnMetricsShowNoMetadataThatMayBeACredential(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, mergeByService+"metadata_keys: [authorization]")
		ctx := client.NewContext(t.Context(), client.Info{Metadata: client.NewMetadata(map[string][]string{"authorization": {"secret"}})})
		require.NoError(t, r.ConsumeMetrics(ctx, streamsOf("a", time.Now(), 1, 1, 5)))
		own := fmt.Sprint(r.Own())
		assert.Regexp(t, `memory_usage\{streams,#[0-9a-f]{8}\}`, own)
		assert.NotContains(t, own, "secret")
	})
}
