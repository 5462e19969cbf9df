// Package batch is the flat form of what one request adds. It refers to no
// pdata, so the request can be forwarded before its batch is committed.
package batch

import (
	"cmp"

	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// Batch is one request.
type Batch struct {
	Tenant   tenant.ID
	TenantID attr.ID
	Senders  []Sender
	// Runs holds the runs of all senders, in order.
	Runs     []Run
	Rankings []Ranking
	// Waiting counts the points that are baselines until a verdict comes.
	Waiting uint64
	// Refused counts the points that are lost, of which the sender is told.
	Refused refusal.Tally
	// Rejections counts every point that a rule could not use, lost or not.
	Rejections map[Rejection]Count
}

// Rejection is a reason why one rule could not use a point.
type Rejection struct {
	RuleIndex int
	Reason    refusal.Reason
}

// Count is a number of points, and the name of the first one's metric.
type Count struct {
	Points uint64
	Metric string
}

// Reject records that a point of m cannot be used. It is lost unless it is forwarded.
func (b *Batch) Reject(m *Metric, reason refusal.Reason, forwarded bool) {
	if !forwarded {
		b.Refused.Add(reason, m.Name)
	}
	if b.Rejections == nil {
		b.Rejections = map[Rejection]Count{}
	}
	rejection := Rejection{m.RuleIndex(), reason}
	count := b.Rejections[rejection]
	b.Rejections[rejection] = Count{count.Points + 1, cmp.Or(count.Metric, m.Name)}
}

// Sender is one resource of a request, such as a pod.
type Sender struct {
	// ID covers the tenant and all the resource's attributes.
	ID attr.ID
	// Service is its service.name, for messages.
	Service string
	// Fingerprint covers its deltas, spans or log records, and is zero if it has none.
	Fingerprint attr.ID
	// Unique says that only a repeat of the request can have the same fingerprint.
	Unique bool
	// Start and Time are those of its first cumulative point, under a rule or not. Time is 0 if it has none.
	Start, Time int64
	// Instance covers the tenant, the service and service.instance.id. It is zero without the last.
	Instance attr.ID
	// Located says that the resource names a pod, a container or a process, if no instance.
	Located bool
	// Paired says that it has a replica attribute, so another scraper sends the same streams.
	Paired bool
	// Members is set if the sender has an Instance, and cumulative points or gauges.
	Members Members
	Runs    []Run
}

// Members is a summary of a resource's attributes: a Bloom filter, and their number.
type Members struct {
	Bits  [2]uint64
	Count uint16
}

// Add adds an attribute by its hash.
func (m *Members) Add(hash uint64) {
	m.Bits[0] |= 1 << (hash & 63)
	m.Bits[1] |= 1 << (hash >> 6 & 63)
	m.Count++
}

// IsRicher reports whether a resource seems to have every attribute of another, and more.
func (m *Members) IsRicher(other *Members) bool {
	return m.Count > other.Count && other.Bits[0]&^m.Bits[0]|other.Bits[1]&^m.Bits[1] == 0
}

// SetDuplicate marks the sender's deltas as duplicates. Its other points are safe to repeat.
func (s *Sender) SetDuplicate() {
	for i := range s.Runs {
		if run := &s.Runs[i]; !run.HasStreams() {
			for j := range run.Points {
				run.Points[j].Outcome = Duplicate
			}
		}
	}
}

// Outcome is what has become of a point.
type Outcome uint8

// The outcomes.
const (
	// Counted points add to the output.
	Counted Outcome = iota
	// Baseline points only start a cumulative stream.
	Baseline
	// Stale points are no newer than one already counted.
	Stale
	// Duplicate points are from a request already counted.
	Duplicate
	// NoValue points say that their stream has no value.
	NoValue
	Refused
	Outcomes
)

// String returns the outcome's label in the component's internal metrics.
func (o Outcome) String() string {
	return [...]string{"counted", "baseline", "stale", "duplicate", "no_value", "refused"}[o]
}
