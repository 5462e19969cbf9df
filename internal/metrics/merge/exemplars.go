package merge

import (
	"bytes"
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

const (
	maxExemplars  = 4
	exemplarBytes = 64
)

// exemplars holds a window's largest exemplars, in falling order. They are the
// ones that people follow, and the same whatever the order of arrival.
type exemplars struct {
	kept []batch.Exemplar
	// least is the last one's value, which turns most offers away without a cache miss.
	least float64
}

func (es *exemplars) offer(e *batch.Exemplar, factor float64) {
	kept, value := es.kept, e.Value*factor
	if len(kept) == maxExemplars && value < es.least {
		return
	}
	at := len(kept)
	for ; at > 0; at-- {
		above := &kept[at-1]
		order := cmp.Or(cmp.Compare(value, above.Value), cmp.Compare(e.Time, above.Time), bytes.Compare(e.SpanID[:], above.SpanID[:]))
		if order <= 0 {
			break
		}
	}
	if at == maxExemplars {
		return
	}

	if len(kept) < maxExemplars {
		kept = slices.Grow(kept, 1)[:len(kept)+1]
	}
	labels := kept[len(kept)-1].Labels
	labels = append(labels[:0], e.Labels...)
	copy(kept[at+1:], kept[at:])
	kept[at] = *e
	kept[at].Value, kept[at].Labels = value, labels
	es.kept, es.least = kept, kept[len(kept)-1].Value
}

// write copies the exemplars to dst, and returns about how many bytes they take.
func (es *exemplars) write(dst pmetric.ExemplarSlice) (size int) {
	for _, e := range es.kept {
		out := dst.AppendEmpty()
		out.SetDoubleValue(e.Value)
		out.SetTimestamp(pcommon.Timestamp(e.Time))
		out.SetTraceID(e.TraceID)
		out.SetSpanID(e.SpanID)
		attr.Labels(e.Labels).CopyTo(out.FilteredAttributes())
		size += exemplarBytes + 2*len(e.Labels)
	}
	return size
}
