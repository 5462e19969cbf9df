package workload

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

const (
	// TraceLength is the number of spans, or log records, in a trace. The first is its root.
	TraceLength = 10
	// SessionLength is the number of traces in a session.
	SessionLength = 4

	// A step holds the traces that begin together, sent by one pod for each place in a trace.
	tracesPerStep = 100
	stepItems     = tracesPerStep * TraceLength
	trafficPods   = 100
	endpoints     = 100
)

// Traffic is a steady flow of spans or log records, with ten attributes each.
type Traffic struct {
	Seed  uint64
	Epoch time.Time
	// Rate is the number of items a second.
	Rate int
	// Warmup comes first, then Length of measured traffic.
	Warmup, Length time.Duration
	// Batch is the number of items in a request.
	Batch int
	// RootDelay, if not 0, puts the session key on roots only, and has them arrive this much after their traces.
	RootDelay time.Duration
	// FailingEvery, if not 0, gives one session in so many an error span, in any one of its traces.
	FailingEvery int
}

// Fails reports whether a session has an error span.
func (t Traffic) Fails(session int) bool { return t.FailingEvery > 0 && session%t.FailingEvery == 0 }

// FailingTrace reports whether a trace is the one with its session's error span.
func (t Traffic) FailingTrace(trace int) bool {
	session, step := Session(trace), trace/tracesPerStep
	// The last sessions may end early.
	length := min(SessionLength, t.Traces()/tracesPerStep-step/SessionLength*SessionLength)
	return t.Fails(session) && int(hash(t.Seed, session, 2)%uint64(length)) == step%SessionLength
}

// Traces is the number of traces.
func (t Traffic) Traces() int { return t.steps(t.Warmup+t.Length) * tracesPerStep }

// Session returns the number of a trace's session. A session's traces are in successive steps.
func Session(trace int) int {
	return trace/(tracesPerStep*SessionLength)*tracesPerStep + trace%tracesPerStep
}

// SessionKey returns a session's session.id.
func (t Traffic) SessionKey(session int) string {
	return fmt.Sprintf("%016x%016x", hash(t.Seed, session), hash(t.Seed, session, 1))
}

// Trace returns the number of the trace that a span, or its log record, belongs to.
func Trace(id pcommon.SpanID) int { return int(binary.BigEndian.Uint32(id[:])) }

func (t Traffic) steps(d time.Duration) int {
	return int(math.Ceil(d.Seconds() * float64(t.Rate) / stepItems))
}

// item is one span or log record.
type item struct {
	trace, place int
	// newPod tells that it does not share the resource of the item before it.
	newPod bool
	end    time.Time
}

func (i item) pod() int { return (i.trace/tracesPerStep*TraceLength + i.place) % trafficPods }

func (i item) spanID() (id pcommon.SpanID) {
	binary.BigEndian.PutUint64(id[:], uint64(i.trace)<<32|uint64(i.place+1))
	return id
}

// Spans yields the traffic as spans.
func (t Traffic) Spans(yield func(Step) bool) { t.each(yield, t.encodeSpans) }

// Logs yields the traffic as log records.
func (t Traffic) Logs(yield func(Step) bool) { t.each(yield, t.encodeLogs) }

func (t Traffic) each(yield func(Step) bool, encode func([]item) []byte) {
	steps, delay := t.steps(t.Warmup+t.Length), t.steps(t.RootDelay)
	var step Step
	var request []item
	for n := range steps + delay {
		step.At, step.Untimed = time.Duration(n)*stepItems*time.Second/time.Duration(t.Rate), n < t.steps(t.Warmup) || n >= steps
		for _, next := range arrivals(n, steps, delay, t.Epoch.Add(step.At)) {
			next.newPod = next.newPod || len(request) == 0
			step.Items++
			if request = append(request, next); len(request) == t.Batch {
				step.Requests, request = append(step.Requests, encode(request)), request[:0]
			}
		}
		if t.Batch > stepItems && len(request) > 0 && n < steps-1 {
			continue
		}
		if len(request) > 0 {
			step.Requests, request = append(step.Requests, encode(request)), request[:0]
		}
		step.Increase = int64(step.Items)
		if !yield(step) {
			return
		}
		step = Step{}
	}
}

// arrivals returns the items that arrive in step n, roots last.
func arrivals(n, steps, delay int, now time.Time) (items []item) {
	for place := TraceLength - 1; place >= 0; place-- {
		begun := n
		if place == 0 {
			begun -= delay
		}
		if begun < 0 || begun >= steps {
			continue
		}
		for i := range tracesPerStep {
			items = append(items, item{trace: begun*tracesPerStep + i, place: place, newPod: i == 0, end: now})
		}
	}
	return items
}

func (t Traffic) encodeSpans(items []item) []byte {
	request := ptrace.NewTraces()
	var scope ptrace.ScopeSpans
	for _, it := range items {
		if it.newPod {
			resource := request.ResourceSpans().AppendEmpty()
			describePod(resource.Resource().Attributes(), t.Seed, it.pod())
			scope = resource.ScopeSpans().AppendEmpty()
			describeScope(scope.Scope())
		}
		span := scope.Spans().AppendEmpty()
		span.SetTraceID(t.traceID(it))
		span.SetSpanID(it.spanID())
		if it.place > 0 {
			span.SetParentSpanID(item{trace: it.trace}.spanID())
		}
		if it.place == TraceLength/2 && t.FailingTrace(it.trace) {
			span.Status().SetCode(ptrace.StatusCodeError)
		}
		span.SetName("GET")
		span.SetKind(ptrace.SpanKindServer)
		// From 1 ms to 1 s, evenly in the logarithm.
		duration := float64(time.Millisecond) * math.Exp2(float64(hash(t.Seed, it.trace, it.place, 1)%10_000)/1000)
		span.SetStartTimestamp(pcommon.NewTimestampFromTime(it.end.Add(-time.Duration(duration))))
		span.SetEndTimestamp(pcommon.NewTimestampFromTime(it.end))
		t.describe(span.Attributes(), it)
	}
	return must((&ptrace.ProtoMarshaler{}).MarshalTraces(request))
}

func (t Traffic) encodeLogs(items []item) []byte {
	request := plog.NewLogs()
	var scope plog.ScopeLogs
	for _, it := range items {
		if it.newPod {
			resource := request.ResourceLogs().AppendEmpty()
			describePod(resource.Resource().Attributes(), t.Seed, it.pod())
			scope = resource.ScopeLogs().AppendEmpty()
			describeScope(scope.Scope())
		}
		record := scope.LogRecords().AppendEmpty()
		record.SetTraceID(t.traceID(it))
		record.SetSpanID(it.spanID())
		record.SetTimestamp(pcommon.NewTimestampFromTime(it.end))
		record.SetSeverityNumber(plog.SeverityNumberInfo)
		record.Body().SetStr("The request was handled and its response was sent.")
		t.describe(record.Attributes(), it)
	}
	return must((&plog.ProtoMarshaler{}).MarshalLogs(request))
}

func (t Traffic) traceID(it item) (id pcommon.TraceID) {
	binary.BigEndian.PutUint64(id[:8], hash(t.Seed, it.trace, -1))
	binary.BigEndian.PutUint64(id[8:], hash(t.Seed, it.trace, -2))
	return id
}

func (t Traffic) describe(attributes pcommon.Map, it item) {
	random := hash(t.Seed, it.trace, it.place)
	attributes.EnsureCapacity(10)
	describeEndpoint(attributes, int(random%endpoints))
	attributes.PutInt("http.response.body.size", int64(100+random>>32%10_000))
	attributes.PutStr("client.address", fmt.Sprintf("10.0.%d.%d", uint8(random>>8), uint8(random>>16)))
	key := "request.id"
	if t.RootDelay == 0 || it.place == 0 {
		key = "session.id"
	}
	attributes.PutStr(key, t.SessionKey(Session(it.trace)))
	attributes.PutStr("user_agent.original", "Mozilla/5.0 (X11; Linux x86_64)")
}
