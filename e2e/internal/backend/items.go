package backend

import (
	"regexp"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Item is a span or a log record.
type Item struct {
	Tenant     string
	IsLog      bool
	TraceID    string
	Service    string
	Failed     bool   // an error span, or a record at ERROR or above
	Name       string // a span's name or a record's body
	Attributes Labels
	// Threshold is the sampling threshold that it carries, in hex.
	Threshold string
}

// AdjustedCount is how many items this one stands for, or 0 if it does not say.
func (i Item) AdjustedCount() float64 {
	if i.Threshold == "" && i.Attributes["otelsketch.rescued_by"] != "" && !i.IsHistory() {
		return 1
	}
	const digits, scale = 14, 1 << 56
	threshold, err := strconv.ParseUint((i.Threshold + strings.Repeat("0", digits))[:digits], 16, 64)
	if err != nil || i.Threshold == "" {
		return 0
	}
	return scale / float64(scale-threshold)
}

// IsHistory reports whether the item came back from a look-back.
func (i Item) IsHistory() bool { return i.Attributes["otelsketch.history"] == "true" }

func serviceOf(resource pcommon.Resource) string {
	return labels(resource.Attributes())["service.name"]
}

var thresholdInTraceState = regexp.MustCompile(`(?:^|,)ot=(?:[^,]*;)?th:([0-9a-f]+)`)

func decodeSpans(body []byte, tenant string) ([]Item, error) {
	traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(body)
	if err != nil {
		return nil, err
	}
	var items []Item
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				item := Item{
					Tenant: tenant, TraceID: span.TraceID().String(), Name: span.Name(), Attributes: labels(span.Attributes()),
					Service: serviceOf(resource.Resource()), Failed: span.Status().Code() == ptrace.StatusCodeError,
				}
				if match := thresholdInTraceState.FindStringSubmatch(span.TraceState().AsRaw()); match != nil {
					item.Threshold = match[1]
				}
				items = append(items, item)
			}
		}
	}
	return items, nil
}

func decodeLogs(body []byte, tenant string) ([]Item, error) {
	logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(body)
	if err != nil {
		return nil, err
	}
	var items []Item
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				attributes := labels(record.Attributes())
				items = append(items, Item{
					Tenant: tenant, IsLog: true, TraceID: record.TraceID().String(), Name: record.Body().AsString(),
					Attributes: attributes, Threshold: attributes["sampling.threshold"],
					Service: serviceOf(resource.Resource()), Failed: record.SeverityNumber() >= plog.SeverityNumberError,
				})
			}
		}
	}
	return items, nil
}
