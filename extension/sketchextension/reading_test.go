package sketchextension

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/testkit"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor"
)

func TestEachEngineIsShownWhileItRuns(t *testing.T) {
	r := newRig(t, "")
	other := testkit.NewRig(t)
	other.Extensions = r.Extensions
	other.Processor(sketchprocessor.NewFactory(), mergeAll)
	r.startProcessor(mergeAll)
	r.send(customers(2))
	assert.Zero(t, get[status](r, "status?component=processor:sketch:metrics").Points["counted"])
	assert.Equal(t, uint64(2), get[status](r, "status?component=processor:sketch:metrics:2").Points["counted"])

	require.NoError(t, r.Stop())
	assert.Len(t, get[[]componentInfo](r, "components"), 1)
	assert.Equal(t, http.StatusNotFound, r.ask("status?component=processor:sketch:metrics:2").Code)
}

func TestBlockedExporterLeavesEverythingReadable(t *testing.T) {
	withProcessor(t, mergeAll, func(t *testing.T, r *rig) {
		unblock := make(chan struct{})
		defer close(unblock)
		r.Sink.Answer(func(testkit.Request) error {
			<-unblock
			return nil
		})
		r.send(customers(3))
		closeWindow()
		r.send(customers(5))
		closeWindow()

		s := get[status](r, "status")
		assert.False(t, s.Flushing)
		assert.Equal(t, uint64(8), s.Points["counted"])
		assert.Zero(t, s.Sent)
		assert.Equal(t, 5, get[page[listed]](r, "series").Total)
	})
}

// flushingEngine is in a flush that outlasts a reader's patience.
type flushingEngine struct{ inspect.Engine }

func (flushingEngine) Summary(context.Context) (inspect.WindowSummary, error) {
	return inspect.WindowSummary{}, inspect.ErrFlushing
}

func TestALongFlushLeavesTheCountsReadable(t *testing.T) {
	withProcessor(t, mergeAll, func(t *testing.T, r *rig) {
		r.send(customers(3))
		shown := r.viewer.list()[0]
		shown.Engine = flushingEngine{shown.Engine}

		s := get[status](r, "status")
		assert.True(t, s.Flushing)
		assert.Nil(t, s.Rules[0].Out)
		assert.Equal(t, uint64(3), s.Points["counted"])
		assert.Equal(t, http.StatusServiceUnavailable, r.ask("tenants").Code)
	})
}

// This runs on the real clock, so that readers, senders and the flusher truly overlap.
func TestReadersSeeWholeWindowsBesideIngestAndFlushes(t *testing.T) {
	r := newRig(t, "")
	r.startProcessor(`
interval: 100ms
merge: [{metrics: [requests], keep_top: {attribute: customer, k: 3}}, {metrics: ["*"], gauges: sum}]
top_k: [{name: top, metrics: [requests], attributes: [customer], group_by: [zone]}]`)

	var (
		senders sync.WaitGroup
		done    atomic.Bool
	)
	defer senders.Wait()
	defer done.Store(true)
	senders.Go(func() {
		for round := 0; !done.Load(); round++ {
			r.send(latency(t, []float64{1}, 4, 6), gauge(1, labels{"n": round % 50}), counter(10, func(i int) (float64, labels) {
				return 1, labels{"customer": round % 400, "zone": i}
			}))
		}
	})

	windows := map[time.Time]bool{}
	for deadline := time.Now().Add(time.Minute); len(windows) < 6; {
		require.True(t, time.Now().Before(deadline), "windows read: %d", len(windows))
		var (
			series, rankings page[listed]
			d                distributionAnswer
			merged           rankingAnswer
			s                status
		)
		// A request is in one window, so every count is a multiple of what one request brings.
		if try(r, &series, "series?filter=latency") && series.Total > 0 && try(r, &d, "distribution?under=1&id="+series.Items[0].ID) &&
			try(r, &rankings, "rankings") && rankings.Total > 0 && try(r, &merged, "ranking?merged=true&keep=5&id="+rankings.Items[0].ID) &&
			try(r, &s, "status") && d.Amount > 0 {
			require.Zero(t, int(d.Amount)%10)
			require.Equal(t, figure(0.4), d.Shares[0].Value)
			require.Equal(t, 10, merged.Groups)
			require.Zero(t, int(merged.Total)%10)
			windows[s.WindowEnd] = true
		}
	}
}

// try reports false where a flush has come between.
func try[T any](r *rig, answer *T, path string) bool {
	response := r.ask(path)
	if response.Code == http.StatusServiceUnavailable || response.Code == http.StatusNotFound {
		return false
	}
	*answer = decode[T](r, response)
	return true
}
