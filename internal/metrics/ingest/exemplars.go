package ingest

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// exemplarRoom caps the bytes that an exemplar takes from each source of attributes.
// It is a little more than can go out.
const exemplarRoom = 160

// readExemplars reads the exemplars of a point that has the given attributes.
func (rd *Reader) readExemplars(exemplars pmetric.ExemplarSlice, attributes pcommon.Map) []batch.Exemplar {
	sender, start := rd.senderLabel(), len(rd.exemplarLabels)
	rd.exemplarLabels = rd.scanners[attr.Point].AppendRemoved(append(rd.exemplarLabels, sender...), attributes, rd.run.Merge.Index, exemplarRoom)
	rd.exemplarLabels = append(rd.exemplarLabels, rd.run.resource...)
	removed, first := rd.exemplarLabels[start:], len(rd.exemplars)

	for _, e := range exemplars.All() {
		value := e.DoubleValue() + float64(e.IntValue())
		if !ddsketch.IsFinite(value) {
			continue
		}
		labels := removed
		if own := e.FilteredAttributes(); own.Len() > 0 {
			start = len(rd.exemplarLabels)
			for name, v := range own.All() {
				rd.exemplarLabels = attr.AppendLabel(rd.exemplarLabels, name, v, start+exemplarRoom-len(rd.exemplarLabels))
			}
			rd.exemplarLabels = append(rd.exemplarLabels, removed...)
			labels = rd.exemplarLabels[start:]
		}
		rd.exemplars = append(rd.exemplars, batch.Exemplar{
			Value: value, Time: int64(e.Timestamp()), TraceID: e.TraceID(), SpanID: e.SpanID(), Labels: labels,
		})
	}
	return rd.exemplars[first:]
}

// senderLabel returns the removed attribute that best names the run's sender. For
// metrics it also reads the resource's other removed attributes, which a span has itself.
func (rd *Reader) senderLabel() []byte {
	r := &rd.run
	if r.hasSender {
		return r.sender
	}
	resource, start := rd.parents[attr.Resource].attributes, len(rd.exemplarLabels)
	for _, name := range r.Merge.SenderKeys {
		if v, ok := resource.Get(name); ok {
			rd.exemplarLabels = attr.AppendLabel(rd.exemplarLabels, name, v, exemplarRoom)
			break
		}
	}
	r.sender, r.hasSender = rd.exemplarLabels[start:], true
	if !r.Raw {
		r.resource = rd.scanners[attr.Resource].AppendRemoved(r.resource[:0], resource, r.Merge.Index, exemplarRoom)
	}
	return r.sender
}
