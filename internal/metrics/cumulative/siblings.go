package cumulative

import (
	"slices"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// maxSiblings is about the most replicas that one service has.
const maxSiblings = 2048

// siblings lists, in rising order, the start times of a stream's incarnations other than
// its latest, so that a start time which jitters finds its own. Some may be gone.
type siblings struct {
	entry
	starts []int64
}

// addSibling lists an incarnation that is kept under its incarnationKey.
func (v *senderUpdate) addSibling(stream attr.ID, l *incarnation, start int64) {
	if l.other = true; l.begun && l.time-start <= int64(maxJitter) {
		return
	}
	if n := note(v, &v.siblings, stream); n != nil && len(n.starts) < maxSiblings {
		if at, found := slices.BinarySearch(n.starts, start); !found {
			n.starts = slices.Insert(n.starts, at, start)
			v.payer.charge(&n.entry, sizeOf[siblings]()+8*cap(n.starts))
		}
	}
}

// pruneSiblings drops the start times of what is gone, and reports whether that was all.
func (s *shard) pruneSiblings(stream attr.ID, n *siblings) bool {
	n.starts = slices.DeleteFunc(n.starts, func(start int64) bool { return s.incarnations.Get(incarnationKey(stream, start)) == nil })
	return len(n.starts) == 0
}

// nearest returns the incarnation of a stream that has a start time, or else the one whose
// start is nearest to it within the reach of jitter, or else nil.
func (s *shard) nearest(stream attr.ID, start int64) (key attr.ID, found *incarnation) {
	consider := func(k attr.ID) {
		l := s.incarnations.Get(k)
		if l != nil && l.begun && (l.start == start || l.isNearStart(start)) && (found == nil || distance(l.start, start) < distance(found.start, start)) {
			key, found = k, l
		}
	}
	consider(stream)
	consider(incarnationKey(stream, start))
	for _, neighbour := range s.startsAround(stream, start, 1) {
		consider(incarnationKey(stream, neighbour))
	}
	return key, found
}

// startsAround returns the start times of a stream's siblings that are nearest to one, up to so many on each side.
func (s *shard) startsAround(stream attr.ID, start int64, each int) []int64 {
	n := s.siblings.Get(stream)
	if n == nil {
		return nil
	}
	at, _ := slices.BinarySearch(n.starts, start)
	return n.starts[max(at-each, 0):min(at+each, len(n.starts))]
}

// jitters reports whether p is sure to be taken for a known incarnation's.
func (s *shard) jitters(p *batch.Point) bool {
	_, l := s.nearest(p.Stream, p.Start)
	return l != nil && l.jitters >= jittersToTrust
}
