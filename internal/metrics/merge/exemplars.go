package merge

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

const (
	// maxExemplars is how many go out with a point.
	maxExemplars = 4
	// maxUndecided is how many are held beside a sampler, which may keep their traces before the window ends.
	maxUndecided  = 16
	exemplarBytes = 64

	// OpenMetrics allows an exemplar's labels this many characters, its ids included.
	exemplarCharacters = 128
	traceKey, spanKey  = "trace_id", "span_id"
)

type exemplar struct {
	batch.Exemplar
	traceKept bool
}

// betterFirst puts exemplars of kept traces first, and then the largest: those are the
// ones that people follow. The order is the same whatever the order of arrival.
func betterFirst(a, b *exemplar) int {
	switch {
	case a.traceKept && !b.traceKept:
		return -1
	case a.traceKept != b.traceKept:
		return 1
	}
	return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(b.Time, a.Time), bytes.Compare(b.SpanID[:], a.SpanID[:]))
}

// exemplars holds a window's best exemplars, the best first.
type exemplars struct {
	kept []exemplar
	// least is the last one's value, which turns most offers away without a cache miss.
	least float64
}

// offer keeps a copy of e if it is among the best, of which there is room for so many. It returns
// the copy, whose Labels are empty and its own, or else nil, and the growth of the list in bytes.
func (es *exemplars) offer(e *exemplar, room int) (copied *exemplar, grown int) {
	kept := es.kept
	at := len(kept)
	for at > 0 && betterFirst(e, &kept[at-1]) < 0 {
		at--
	}
	if at == room {
		return nil, 0
	}
	if len(kept) < room {
		kept = slices.Grow(kept, 1)[:len(kept)+1]
	}
	labels := kept[len(kept)-1].Labels[:0]
	copy(kept[at+1:], kept[at:])
	kept[at] = *e
	kept[at].Labels = labels
	grown = (cap(kept) - cap(es.kept)) * keptExemplarBytes
	es.kept, es.least = kept, kept[len(kept)-1].Value
	return &kept[at], grown
}

func (es *exemplars) merge(other *exemplars, room int) {
	for i := range other.kept {
		if kept, _ := es.offer(&other.kept[i], room); kept != nil {
			kept.Labels = append(kept.Labels, other.kept[i].Labels...)
		}
	}
}

func (t *Table) exemplarRoom() int {
	if t.settings.KeptTrace != nil {
		return maxUndecided
	}
	return maxExemplars
}

// offerExemplars offers a point's exemplars to es, and returns the change in bytes. key is the point's ranked key, if it has one.
func (t *Table) offerExemplars(es *exemplars, f *family, key []byte, p *batch.Point, factor float64) (grown int) {
	keptTrace := t.settings.KeptTrace
	for i := range p.Exemplars {
		from := &p.Exemplars[i]
		value := from.Value * factor
		if keptTrace == nil && len(es.kept) == maxExemplars && value < es.least {
			continue
		}
		e := exemplar{Exemplar: *from, traceKept: keptTrace != nil && keptTrace(f.tenant, from.TraceID)}
		e.Value = value
		kept, listGrown := es.offer(&e, t.exemplarRoom())
		if kept == nil {
			continue
		}
		before := cap(kept.Labels)
		if len(key) > 0 && !f.isOther(key) {
			kept.Labels = attr.AppendRankedLabel(kept.Labels, f.rule.Ranked[0], key)
		}
		kept.Labels = append(kept.Labels, from.Labels...)
		grown += listGrown + cap(kept.Labels) - before
	}
	return grown
}

// chooseExemplars leaves in a closed window the exemplars that go out, in order of time.
// Prometheus refuses one whose millisecond is no later than the last of its series. So a cumulative
// series omits those before the last window's newest, and gives each of the rest a millisecond of its own.
func (t *Table) chooseExemplars(s *series, es *exemplars, end int64) {
	if len(es.kept) == 0 {
		return
	}
	keptTrace := t.settings.KeptTrace
	for i := range es.kept {
		e := &es.kept[i]
		if e.Time <= 0 || e.Time > end {
			e.Time = end
		}
		e.traceKept = e.traceKept || keptTrace != nil && keptTrace(s.family.tenant, e.TraceID)
	}
	if !s.family.main.Delta {
		es.kept = slices.DeleteFunc(es.kept, func(e exemplar) bool { return milliseconds(e.Time) <= milliseconds(s.lastExemplar) })
	}
	slices.SortFunc(es.kept, func(a, b exemplar) int { return betterFirst(&a, &b) })
	es.kept = es.kept[:min(len(es.kept), maxExemplars)]
	slices.SortFunc(es.kept, func(a, b exemplar) int { return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Value, b.Value)) })
	for i := range es.kept {
		e := &es.kept[i]
		if !s.family.main.Delta {
			e.Time = max(e.Time, (milliseconds(s.lastExemplar)+1)*int64(time.Millisecond))
		}
		s.lastExemplar = e.Time
	}
}

func milliseconds(nanoseconds int64) int64 { return nanoseconds / int64(time.Millisecond) }

// write copies the exemplars of a series to dst, and returns about how many bytes they take.
func (es *exemplars) write(dst pmetric.ExemplarSlice, s *series) (size int) {
	for i := range es.kept {
		e, out := &es.kept[i], dst.AppendEmpty()
		out.SetDoubleValue(e.Value)
		out.SetTimestamp(pcommon.Timestamp(e.Time))
		out.SetTraceID(e.TraceID)
		out.SetSpanID(e.SpanID)

		room := exemplarCharacters
		if !e.TraceID.IsEmpty() {
			room -= len(traceKey) + 2*len(e.TraceID)
		}
		if !e.SpanID.IsEmpty() {
			room -= len(spanKey) + 2*len(e.SpanID)
		}
		attr.Labels(e.Labels).CopyWithin(out.FilteredAttributes(), room, func(key string) bool {
			// A winner's series has the ranked attribute itself.
			return key != traceKey && key != spanKey && (s.winner == "" || key != s.family.rule.Ranked[0])
		})
		size += exemplarBytes + 2*min(len(e.Labels), room)
	}
	return size
}
