package sketchprocessor_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// probe is a span or a log record, as a test sends it or gets it back.
type probe struct {
	name string
	// trace is a number from which the trace id derives. 0 is none.
	trace int
	// key is the value of session.id, of any type that pcommon takes.
	key                  any
	attributes, resource map[string]any
	// state is a tracestate. On a log record its th, rv and mark are attributes.
	state  string
	start  time.Time
	failed bool
	tenant string
	// history and rescuedBy are our attributes of those names.
	history   bool
	rescuedBy string
	// lasts and link apply only to a span. link is a trace's number.
	lasts time.Duration
	link  int
}

// probeTraceID has the number in its first half, and a hash of it in its second.
func probeTraceID(trace int) (id pcommon.TraceID) {
	if trace != 0 {
		binary.BigEndian.PutUint64(id[:8], uint64(trace))
		binary.BigEndian.PutUint64(id[8:], xxhash.Sum64(id[:8]))
	}
	return id
}

func (p probe) fill(attributes, resource pcommon.Map) pcommon.Timestamp {
	err := attributes.FromRaw(p.attributes)
	if p.key != nil && err == nil {
		err = attributes.PutEmpty("session.id").FromRaw(p.key)
	}
	if err != nil || resource.FromRaw(p.resource) != nil {
		panic("the probe has a value of no OTLP type")
	}
	if p.history {
		attributes.PutBool("otelsketch.history", true)
	}
	if p.rescuedBy != "" {
		attributes.PutStr("otelsketch.rescued_by", p.rescuedBy)
	}
	if p.start.IsZero() {
		return 0
	}
	return pcommon.NewTimestampFromTime(p.start)
}

// field returns the text after a prefix of the state, such as "th:".
func (p probe) field(prefix string) string {
	for _, part := range strings.FieldsFunc(strings.ReplaceAll(p.state, "ot=", ""), func(r rune) bool { return r == ';' || r == ',' }) {
		if value, ok := strings.CutPrefix(part, prefix); ok {
			return value
		}
	}
	return ""
}

var probeFields = [][2]string{{"th:", "sampling.threshold"}, {"rv:", "sampling.randomness"}, {"otelsketch=", "otelsketch.threshold"}}

func probeSpans(probes ...probe) ptrace.Traces {
	data := ptrace.NewTraces()
	for _, p := range probes {
		resource := data.ResourceSpans().AppendEmpty()
		span := resource.ScopeSpans().AppendEmpty().Spans().AppendEmpty()
		span.SetName(p.name)
		span.SetTraceID(probeTraceID(p.trace))
		span.SetStartTimestamp(p.fill(span.Attributes(), resource.Resource().Attributes()))
		span.SetEndTimestamp(span.StartTimestamp() + pcommon.Timestamp(p.lasts))
		span.TraceState().FromRaw(p.state)
		if p.link != 0 {
			span.Links().AppendEmpty().SetTraceID(probeTraceID(p.link))
		}
		if p.failed {
			span.Status().SetCode(ptrace.StatusCodeError)
		}
	}
	return data
}

func probeLogs(probes ...probe) plog.Logs {
	data := plog.NewLogs()
	for _, p := range probes {
		resource := data.ResourceLogs().AppendEmpty()
		record := resource.ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
		record.Body().SetStr(p.name)
		record.SetTraceID(probeTraceID(p.trace))
		record.SetTimestamp(p.fill(record.Attributes(), resource.Resource().Attributes()))
		for _, field := range probeFields {
			if value := p.field(field[0]); value != "" {
				record.Attributes().PutStr(field[1], value)
			}
		}
		record.SetSeverityNumber(plog.SeverityNumberWarn4)
		if p.failed {
			record.SetSeverityNumber(plog.SeverityNumberError)
		}
	}
	return data
}

func probeOf(ctx context.Context, name string, id pcommon.TraceID, attributes pcommon.Map) probe {
	p := probe{name: name, trace: int(binary.BigEndian.Uint64(id[:8])), tenant: strings.Join(client.FromContext(ctx).Metadata.Get("x-scope-orgid"), ",")}
	if key, ok := attributes.Get("session.id"); ok {
		p.key = key.AsRaw()
	}
	if history, ok := attributes.Get("otelsketch.history"); ok {
		p.history = history.Bool()
	}
	if by, ok := attributes.Get("otelsketch.rescued_by"); ok {
		p.rescuedBy = by.Str()
	}
	return p
}

// probeState writes a log record's attributes as the tracestate that a span would have.
func probeState(attributes pcommon.Map) string {
	var parts []string
	for _, field := range probeFields {
		if value, ok := attributes.Get(field[1]); ok {
			parts = append(parts, field[0]+value.Str())
		}
	}
	if parts == nil {
		return ""
	}
	return "ot=" + strings.Replace(strings.Join(parts, ";"), ";otelsketch", ",otelsketch", 1)
}

// probeKept restates the published rule, apart from the code under test.
func probeKept(key string, percentage float64) bool {
	return float64(^xxhash.Sum64String(key)) < percentage/100*(1<<64)
}

// probeRecord is the state of an item kept at 10% that no other sampler has seen.
func probeRecord(key string) string {
	return fmt.Sprintf("ot=th:e6666666666666;rv:%014x,otelsketch=e6666666666666", xxhash.Sum64String(key)>>8)
}

// probeKey returns a key that is kept from a percentage between low and high.
func probeKey(low, high float64) string {
	for i := 0; ; i++ {
		if key := fmt.Sprint("user-", i); probeKept(key, high) && !probeKept(key, low) {
			return key
		}
	}
}

// probeTraceKept says whether OpenTelemetry's usual rule keeps a trace.
func probeTraceKept(trace int, percentage float64) bool {
	id := probeTraceID(trace)
	return float64(^binary.BigEndian.Uint64(id[8:])<<8) < percentage/100*(1<<64)
}

// probeTrace returns a trace that the usual rule keeps at 10%, or one that it drops.
func probeTrace(kept bool) int {
	trace := 1000
	for probeTraceKept(trace, 10) != kept {
		trace++
	}
	return trace
}
