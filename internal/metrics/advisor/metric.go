package advisor

import (
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

const (
	maxAttributes = 256
	maxForms      = 16
	maxNameBytes  = 256
	// About what each takes beside its names and sets.
	metricBytes, attributeBytes, formBytes, trialBytes = 560, 160, 48, 200
	headBytes                                          = 1400

	// firstReview is the number of points after which a metric first gets a trial. It is reviewed each time they double.
	firstReview = manyValues
	// settleTime is long enough for every stream to have been sent again.
	settleTime = 2 * time.Minute
)

type metricKey struct {
	name   string
	addsUp bool
}

// metric is what is known of the streams of one metricKey.
type metric struct {
	metricKey
	forms      []inspect.MetricForm
	attributes []*attribute
	// byPosition holds the attribute last seen at each position of a point.
	byPosition []*attribute
	// parents has the resources and scopes whose attributes are known, without their pods' values.
	parents set

	// groups has its histograms' resources and scopes across pods, and shapes each of those with each of its bounds.
	groups, shapes set

	all, acrossPods Streams
	trial           *trial

	// singles counts the points with at most one observation.
	points, singles, nextReview uint64
	// first and last are the range of the points' times.
	first, last                            int64
	bounds                                 uint64
	lacksInstance, mixedBounds, incomplete bool
}

// trial counts what a reduction leaves of a metric. Attributes are correlated,
// so that cannot be worked out from the counts of each.
type trial struct {
	inspect.Reduction
	// head has the values that keep_top would keep.
	head map[uint32]bool
	left Streams
	// since is zero for a trial that has seen all the input.
	since time.Time
}

func (m *metric) noteForm(form inspect.MetricForm, bytes *int64) {
	if slices.Contains(m.forms, form) {
		return
	}
	if len(m.forms) == maxForms || len(form.Unit) > maxNameBytes {
		m.incomplete = true
		return
	}
	form.Unit = strings.Clone(form.Unit)
	m.forms = append(m.forms, form)
	*bytes += formBytes + int64(len(form.Unit))
}

func seedOf(level attr.Level, name string) uint64 { return mix(xxh3.HashString(name) + uint64(level)) }

// attributeAt is attribute for the one at a position in a point. It is most often the same as in the point before.
func (m *metric) attributeAt(position int, name string, w *watch) *attribute {
	if position < len(m.byPosition) && m.byPosition[position].name == name {
		return m.byPosition[position]
	}
	a := m.attribute(attr.Point, name, w)
	switch {
	case m.incomplete:
	case position < len(m.byPosition):
		m.byPosition[position] = a
	case position < maxAttributes:
		m.byPosition = append(m.byPosition, a)
	}
	return a
}

// attribute finds or adds an attribute. Past the limits, what it returns is not remembered.
func (m *metric) attribute(level attr.Level, name string, w *watch) *attribute {
	for _, a := range m.attributes {
		if a.name == name && a.level == level {
			return a
		}
	}
	a := &attribute{
		name: strings.Clone(name), level: level, seed: seedOf(level, name),
		namesPod: rule.NamesPod(level, name), namesReplica: w.namesReplica(name),
	}
	if len(m.attributes) == maxAttributes || len(name) > maxNameBytes {
		m.incomplete = true
		return a
	}
	m.attributes = append(m.attributes, a)
	m.applyTrial(a)
	w.bytes += attributeBytes + int64(len(name))
	return a
}

func (a *attribute) isCounted(m *metric) bool {
	return m.addsUp && !a.namesPod && !a.namesReplica && !m.incomplete
}

// applyTrial notes what the trial does with an attribute.
func (m *metric) applyTrial(a *attribute) {
	t := m.trial
	a.dropped = t != nil && (a.namesReplica || t.AcrossPods && a.namesPod || slices.Contains(t.Drop, a.name))
	a.ranked = t != nil && t.KeepTop.Attribute == a.name
}

// hashInTrial returns what a value, by its hash, adds to a stream's identity under the trial.
func (m *metric) hashInTrial(a *attribute, hash uint64) uint64 {
	switch {
	case a.dropped:
		return 0
	case a.ranked && !m.trial.head[fingerprint(hash)]:
		return a.seed
	default:
		return hash
	}
}

// try starts to count a reduction, unless that is under way with much the same heaviest values.
func (m *metric) try(r inspect.Reduction, since time.Time, bytes *int64) {
	var head map[uint32]bool
	for _, a := range m.attributes {
		if a.name == r.KeepTop.Attribute && (head == nil || a.values.len() >= manyValues) {
			head, _ = a.head()
		}
	}
	if t := m.trial; t != nil && !since.IsZero() && sameReduction(t.Reduction, r) && 10*countShared(t.head, head) >= 8*len(head) {
		return
	}
	*bytes -= m.trial.bytes()
	if m.trial = nil; len(r.Drop) > 0 || head != nil {
		m.trial = &trial{Reduction: r, head: head, since: since}
	}
	*bytes += m.trial.bytes()
	for _, a := range m.attributes {
		m.applyTrial(a)
	}
}

func (t *trial) bytes() int64 {
	switch {
	case t == nil:
		return 0
	case t.left.many != nil:
		return trialBytes + headBytes + 4*maxSlots
	default:
		return trialBytes + headBytes + 4*int64(len(t.left.slots))
	}
}

func countShared(a, b map[uint32]bool) (n int) {
	for f := range a {
		if b[f] {
			n++
		}
	}
	return n
}

func sameReduction(a, b inspect.Reduction) bool {
	return a.AcrossPods == b.AcrossPods && a.KeepTop == b.KeepTop && slices.Equal(a.Drop, b.Drop)
}

func (m *metric) facts(now time.Time) inspect.MetricFacts {
	facts := inspect.MetricFacts{
		Name: m.name, Forms: slices.Clone(m.forms), Cost: m.all.Cost(), Attributes: []inspect.AttributeFacts{}, Candidates: []inspect.Candidate{},
		LacksInstance: m.lacksInstance, MixedBounds: m.mixedBounds, Incomplete: m.incomplete,
	}
	// Past the exact counts, any difference between its histograms may be one between pods.
	facts.PodsDiffer = m.shapes.count > m.groups.count || m.shapes.many != nil && (m.mixedBounds || len(m.forms) > 1)
	for _, a := range m.attributes {
		own := inspect.AttributeFacts{Name: a.name, Level: a.level.String(), NamesPod: a.namesPod, Values: a.values.len()}
		if own.Values >= manyValues {
			_, own.HeadShare = a.head()
			own.NeverRepeats = m.neverRepeats(a, float64(own.Values), float64(facts.Streams))
		}
		facts.Attributes = append(facts.Attributes, own)
	}
	if m.addsUp && !m.incomplete {
		facts.Candidates = append(facts.Candidates, inspect.Candidate{Reduction: inspect.Reduction{AcrossPods: true}, Cost: m.acrossPods.Cost()})
		if t := m.trial; t != nil && t.left.samples > 0 {
			facts.Candidates = append(facts.Candidates, inspect.Candidate{Reduction: t.Reduction, Cost: t.left.Cost(), Provisional: now.Sub(t.since) < settleTime})
		}
	}
	return facts
}

// neverRepeats reports whether nearly every value belongs to one event, as a request's id does.
func (m *metric) neverRepeats(a *attribute, values, streams float64) bool {
	const nearlyAll = 0.9
	onePointEach, oneEventEach := values >= nearlyAll*float64(a.points), float64(m.singles) >= nearlyAll*float64(m.points)
	if onePointEach {
		// In a single export, every customer too has one point.
		return oneEventEach || time.Duration(m.last-m.first) >= settleTime
	}
	// A cumulative stream is sent again and again, with its one observation.
	return oneEventEach && !m.forms[0].Delta && values >= nearlyAll*streams*float64(a.points)/float64(m.points)
}
