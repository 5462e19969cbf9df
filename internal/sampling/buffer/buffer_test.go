package buffer

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/testdata"

	"github.com/otelsketch/otelsketch/internal/platform/outbox"
)

// hold adds a request of records, whose bodies and notes count up from first.
func hold(t *testing.T, b *Buffer[int], q *Queue[int], first int, traces ...uint64) {
	data := testdata.GenerateLogs(len(traces))
	for i, record := range data.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
		record.Body().SetInt(int64(first + i))
	}
	request, err := new(plog.ProtoMarshaler).MarshalLogs(data)
	require.NoError(t, err)
	g := NewGroup(q, "", request, len(traces))
	for i, trace := range traces {
		g.Items[i].Trace, g.Items[i].Note = TraceKey{Low: trace}, first+i
	}
	b.Add(g, time.Duration(first))
}

func TestEachKeptItemComesOutOnceAndAllMemoryIsFreed(t *testing.T) {
	for seed := range uint64(20) {
		var (
			b               Buffer[int]
			kept, delivered []int
		)
		random, q := rand.New(rand.NewPCG(seed, 0)), b.Queue(QueueName{})
		decide := func(it *Item[int]) {
			if random.IntN(2) == 0 {
				b.Drop(it)
				return
			}
			kept = append(kept, it.Note)
			b.Keep(it)
		}
		for request := range 30 {
			hold(t, &b, q, 3*request, random.Uint64N(20), random.Uint64N(20), random.Uint64N(20))
			last := -1
			for it := range b.WaitingFor(TraceKey{Low: random.Uint64N(20)}) {
				require.Greater(t, it.Note, last, "in the order of arrival")
				last = it.Note
				decide(it)
			}
		}
		for it := range b.Due(time.Hour) {
			decide(it)
		}
		require.Equal(t, Counts{Undelivered: int64(len(kept))}, b.Counts[Spans])

		for len(q.Ready()) > 0 {
			taken := q.Take("", 2000)
			request, ordered := Join(taken)
			assert.LessOrEqual(t, len(request), 2000)
			data, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(request)
			require.NoError(t, err)
			for _, resource := range data.ResourceLogs().All() {
				for _, record := range resource.ScopeLogs().At(0).LogRecords().All() {
					require.EqualValues(t, ordered[0].Note, record.Body().Int())
					delivered, ordered = append(delivered, ordered[0].Note), ordered[1:]
				}
			}
			q.Free(taken)
		}
		assert.Equal(t, slices.Sorted(slices.Values(kept)), slices.Sorted(slices.Values(delivered)))
		assert.Zero(t, b.Memory.Usage)
		b.Memory.Report()
		assert.Empty(t, b.Memory.tenants)
		assert.Zero(t, b.Counts)
	}
}

func TestABacklogCountsUntilItIsDiscarded(t *testing.T) {
	var b Buffer[int]
	q := b.Queue(QueueName{})
	q.SetBacklog([]outbox.Request{{Tenant: "a", Items: 5, Refused: true, Body: make([]byte, 100)}})
	assert.Equal(t, Usage{Undelivered: 100}, b.Memory.Of("a"))
	assert.Zero(t, b.Memory.Of("b"))
	assert.True(t, q.Blocked("a"))
	assert.False(t, q.Blocked("b"))
	assert.EqualValues(t, 5, q.Close())
	assert.Zero(t, b.Memory.Usage)
	assert.Equal(t, Counts{Lost: 5}, b.Counts[Spans])
}
