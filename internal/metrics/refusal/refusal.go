// Package refusal names the reasons why a point cannot be merged.
package refusal

import (
	"fmt"
	"strings"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Reason says why a point is refused. The zero value, None, accepts it.
type Reason uint8

// The reasons. Their labels and causes are in the table below.
const (
	None Reason = iota
	BucketCount
	RunningCounts
	CountMismatch
	Bounds
	OutOfRange
	TooManyBuckets
	Value
	Temporality
	Attributes
	Ranking
	MaxStreams
	MaxSeries
	Memory
	Tenants
	// Reasons is the number of values above.
	Reasons
)

var descriptions = [Reasons]struct{ label, cause string }{
	BucketCount:    {"bucket_count", "the number of bucket counts does not fit the bounds; fix the sender"},
	RunningCounts:  {"running_counts", "each bucket's count includes those before it; OTLP wants each bucket's own, so fix the sender"},
	CountMismatch:  {"count_mismatch", "a histogram's count and the total of its buckets differ by more than a quarter; fix the sender"},
	Bounds:         {"bounds", "bucket bounds are unsorted or NaN; fix the sender"},
	OutOfRange:     {"out_of_range", "a scale, offset, zero threshold or count lies outside what can be represented; fix the sender"},
	TooManyBuckets: {"too_many_buckets", "a point has more than 65536 buckets; lower the sender's bucket limit"},
	Value:          {"value", "a value is NaN or infinite, or a monotonic counter is negative; fix the sender"},
	Temporality:    {"temporality", "the aggregation temporality is unspecified; fix the sender"},
	Attributes:     {"attributes", "a set of attributes, or a name, has more than 1024 entries, 64 KiB or 16 levels of nesting; shorten it at the sender"},
	Ranking:        {"incomplete_ranking", "an earlier tier's ranking arrived in pieces, or ranks other attributes; list the same attributes in both tiers, route by service, and do not split its batches"},
	MaxStreams:     {"max_streams", "limits::max_streams is reached; raise it, or spread the senders over more collectors"},
	MaxSeries:      {"max_series", "limits::max_series is reached, and so are the 10000 overflow series; raise it, or match fewer metric names"},
	Memory:         {"memory", "the memory for state is used up; give the collector more, raise limits::memory_mib, or spread the senders over more collectors"},
	Tenants:        {"tenants", "metadata_cardinality_limit is reached, or the metadata values take more than 4 KiB; raise the limit, or list fewer metadata_keys"},
}

// String returns the reason's label in the component's internal metrics.
func (r Reason) String() string { return descriptions[r].label }

// Cause says what is wrong and how to fix it. It holds no user data.
func (r Reason) Cause() string { return descriptions[r].cause }

// Tally counts one request's refusals.
type Tally struct {
	Points [Reasons]uint64
	// Metric is the name of the first metric refused for each reason.
	Metric [Reasons]string
}

// Add counts a refused point of the named metric.
func (t *Tally) Add(r Reason, metric string) {
	if t.Points[r] == 0 {
		t.Metric[r] = metric
	}
	t.Points[r]++
}

// Err returns a permanent error that names each cause, or nil if nothing was refused.
func (t *Tally) Err() error {
	var causes []string
	for r, n := range t.Points {
		if n > 0 {
			causes = append(causes, fmt.Sprintf("%d (first in %.128q) because %s", n, t.Metric[r], Reason(r).Cause()))
		}
	}
	if causes == nil {
		return nil
	}
	// With this status the OTLP receiver answers 400. Without, it answers 500, which some senders retry.
	return consumererror.NewPermanent(status.Error(codes.InvalidArgument, "sketch could use none of the points in the request: "+strings.Join(causes, ". ")))
}
