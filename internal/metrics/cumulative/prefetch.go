package cumulative

import (
	"runtime"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// prefetch sets latest to the latest incarnation of each point's stream, or nil, and loads what judging the points will read.
func (s *shard) prefetch(points []batch.Point, latest *[histogram.PrefetchPoints]*incarnation) {
	for i := range points {
		s.warm.Word(s.incarnations.Home(points[i].Stream))
	}
	for i := range points {
		latest[i] = s.incarnations.Get(points[i].Stream)
	}
	for i, l := range latest[:len(points)] {
		if l != nil {
			s.warm.Word(l.start + int64(l.histogram.Count()) + int64(l.seen))
		} else {
			s.warm.Word(s.incarnations.Home(incarnationKey(points[i].Stream, points[i].Start)))
		}
	}
	for _, l := range latest[:len(points)] {
		if l != nil {
			s.warm.Baseline(&l.histogram)
		}
	}
}

// prefetchEntries reads some entries in two short loops, in which their cache misses overlap.
func prefetchEntries[T incarnation | notation](table *attr.Table[T], keys []attr.ID) {
	var (
		entries [histogram.PrefetchPoints]*T
		copied  T
	)
	for i, key := range keys {
		entries[i] = table.Get(key)
	}
	for _, entry := range entries {
		if entry != nil {
			copied = *entry
		}
	}
	runtime.KeepAlive(&copied)
}
