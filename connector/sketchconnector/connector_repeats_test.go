package sketchconnector_test

import (
	"testing"
	"time"
)

func TestALoneSpanCountsOnceWhenABatcherHasJoinedItWithItsRetry(t *testing.T) {
	withTraffic(t, func(_ *testing.T, r *traffic) {
		r.span(time.Second, nil)
		r.traces.ResourceSpans().At(0).CopyTo(r.traces.ResourceSpans().AppendEmpty())
		r.sendSpans(durationsOnly, 1)
		r.expect("cumulative span.duration[s] count=1")
	})
}
