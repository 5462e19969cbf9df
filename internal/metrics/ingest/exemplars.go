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
func (s *Reader) readExemplars(exemplars pmetric.ExemplarSlice, attributes pcommon.Map) []batch.Exemplar {
	sender, start := s.senderLabel(), len(s.exemplarLabels)
	s.exemplarLabels = s.scanners[attr.Point].AppendRemoved(append(s.exemplarLabels, sender...), attributes, s.run.Merge.Index, exemplarRoom)
	s.exemplarLabels = append(s.exemplarLabels, s.run.resource...)
	removed, first := s.exemplarLabels[start:], len(s.exemplars)

	for _, e := range exemplars.All() {
		value := e.DoubleValue() + float64(e.IntValue())
		if !ddsketch.IsFinite(value) {
			continue
		}
		labels := removed
		if own := e.FilteredAttributes(); own.Len() > 0 {
			start = len(s.exemplarLabels)
			for name, v := range own.All() {
				s.exemplarLabels = attr.AppendLabel(s.exemplarLabels, name, v, start+exemplarRoom-len(s.exemplarLabels))
			}
			s.exemplarLabels = append(s.exemplarLabels, removed...)
			labels = s.exemplarLabels[start:]
		}
		s.exemplars = append(s.exemplars, batch.Exemplar{
			Value: value, Time: int64(e.Timestamp()), TraceID: e.TraceID(), SpanID: e.SpanID(), Labels: labels,
		})
	}
	return s.exemplars[first:]
}

// senderLabel returns the removed attribute that best names the run's sender. For
// metrics it also reads the resource's other removed attributes, which a span has itself.
func (s *Reader) senderLabel() []byte {
	r := &s.run
	if r.hasSender {
		return r.sender
	}
	resource, start := s.parents[attr.Resource].attributes, len(s.exemplarLabels)
	for _, name := range r.Merge.SenderKeys {
		if v, ok := resource.Get(name); ok {
			s.exemplarLabels = attr.AppendLabel(s.exemplarLabels, name, v, exemplarRoom)
			break
		}
	}
	r.sender, r.hasSender = s.exemplarLabels[start:], true
	if !r.Raw {
		r.resource = s.scanners[attr.Resource].AppendRemoved(r.resource[:0], resource, r.Merge.Index, exemplarRoom)
	}
	return r.sender
}
