package workload

import (
	"encoding/binary"
	"slices"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

const (
	// A session of a Crowd sends a span, which is a trace of its own, every so many seconds.
	crowdPause = 4
	// CrowdSpans is the mean number of spans in a session, which thus lasts four minutes.
	CrowdSpans = 60
)

// Crowd is long sessions that begin at a steady rate, and at three times that rate from half-way.
type Crowd struct {
	Seed uint64
	// Starting is the number of sessions that begin in each second of the first half.
	Starting int
	// Seconds is the time until the last session begins. All then run to their end, untimed.
	Seconds int
}

// Size returns the number of spans in a session, whose number Trace gives.
func (c Crowd) Size(session int) int { return 1 + int(hash(c.Seed, session)%(2*CrowdSpans-1)) }

// Spans yields a request each second.
func (c Crowd) Spans(yield func(Step) bool) {
	running, sessions := make([][]item, crowdPause), 0
	for second := range c.Seconds + 2*CrowdSpans*crowdPause {
		due := running[second%crowdPause]
		for range [...]int{c.Starting, 3 * c.Starting, 0}[min(2*second/c.Seconds, 2)] {
			due, sessions = append(due, item{trace: sessions}), sessions+1
		}
		request := ptrace.NewTraces()
		spans := request.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
		for i, it := range due {
			var id pcommon.TraceID
			binary.BigEndian.PutUint64(id[8:], hash(c.Seed, it.trace, it.place))
			span := spans.AppendEmpty()
			span.SetTraceID(id)
			span.SetSpanID(it.spanID())
			span.Attributes().PutStr("session.id", strconv.FormatUint(hash(c.Seed, it.trace, -1), 16))
			due[i].place++
		}
		running[second%crowdPause] = slices.DeleteFunc(due, func(it item) bool { return it.place == c.Size(it.trace) })
		step := Step{At: time.Duration(second) * time.Second, Items: spans.Len(), Increase: int64(spans.Len()), Untimed: second >= c.Seconds}
		if step.Requests = [][]byte{must((&ptrace.ProtoMarshaler{}).MarshalTraces(request))}; !yield(step) {
			return
		}
	}
}
