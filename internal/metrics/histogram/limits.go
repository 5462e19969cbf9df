package histogram

import (
	"math"
	"sort"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

// limits is what the source buckets guarantee. Moving every observation to the
// least value that its bucket allows can only lower a quantile, and moving it to
// the greatest can only raise it.
type limits struct {
	lowers, uppers []edge
	scratch        []edge
}

// edge is the least or the greatest value of some observations.
type edge struct {
	value float64
	// count is their number, and after sorting a running total.
	count uint64
	// open says that value is the float64 just above an edge which its bucket does not hold.
	open bool
}

func (m *limits) reset() { m.lowers, m.uppers = m.lowers[:0], m.uppers[:0] }

func (m *limits) addLayer(l *layer) {
	stats := l.outputStats()
	if l.layout != nil {
		for i, n := range l.counts {
			if n > 0 {
				lower, upper := explicitBucket(l.bounds, i)
				m.add(ddsketch.Bin{Lower: lower, Upper: upper, Count: n}, i > 0, &stats)
			}
		}
		return
	}
	slack := math.Exp2(math.Ldexp(maxShiftError, -int(l.scale)))
	for bin := range l.sketch.Bins() {
		if bin = l.sketch.Reach(bin); bin.Lower == 0 && bin.Upper == 0 {
			bin.Lower, bin.Upper = 0-l.zero.widest, l.zero.widest
		} else if l.shifted {
			bin.Lower, bin.Upper = min(bin.Lower/slack, bin.Lower*slack), max(bin.Upper/slack, bin.Upper*slack)
		}
		m.add(ddsketch.Bin{Lower: l.unit.value(bin.Lower), Upper: l.unit.value(bin.Upper), Count: bin.Count}, bin.Lower > 0, &stats)
	}
}

// add adds a bucket, narrowed to the limits in stats. Those never move it out of itself.
func (m *limits) add(b ddsketch.Bin, open bool, stats *ddsketch.Stats) {
	lower := edge{value: b.Lower, count: b.Count, open: open && b.Lower < b.Upper}
	if lower.open {
		lower.value = math.Nextafter(b.Lower, math.MaxFloat64)
	}
	if stats.Min > lower.value {
		lower.value, lower.open = min(stats.Min, b.Upper), false
	}
	m.lowers = append(m.lowers, lower)
	m.uppers = append(m.uppers, edge{value: max(min(b.Upper, stats.Max), lower.value), count: b.Count})
}

func (m *limits) addOverflow(s *overflowLayers) {
	m.lowers = append(m.lowers, edge{value: math.Inf(-1), count: s.lowers.infinite})
	for bin := range s.lowers.finite.Bins() {
		m.lowers = append(m.lowers, edge{value: s.lowers.finite.Clamp(bin.Lower), count: bin.Count})
	}
	for bin := range s.uppers.finite.Bins() {
		m.uppers = append(m.uppers, edge{value: s.uppers.finite.Clamp(bin.Upper), count: bin.Count})
	}
	m.uppers = append(m.uppers, edge{value: math.Inf(1), count: s.uppers.infinite})
}

// sort readies m for queries.
func (m *limits) sort() {
	m.accumulate(m.lowers)
	m.accumulate(m.uppers)
}

// accumulate sorts by merging, since each layer has left a rising run, and makes the counts running totals.
func (m *limits) accumulate(edges []edge) {
	for start, end := 0, 1; start < len(edges); start, end = end, end+1 {
		for end < len(edges) && edges[end-1].value <= edges[end].value {
			end++
		}
		m.scratch = append(m.scratch[:0], edges[start:end]...)
		for sorted, run := start, m.scratch; len(run) > 0; {
			at, last := sorted+len(run)-1, len(run)-1
			if sorted > 0 && edges[sorted-1].value > run[last].value {
				edges[at], sorted = edges[sorted-1], sorted-1
			} else {
				edges[at], run = run[last], run[:last]
			}
		}
	}
	for i := 1; i < len(edges); i++ {
		edges[i].count += edges[i-1].count
	}
}

// ofRank returns the limits of the observation of a rank.
func (m *limits) ofRank(rank uint64) (lower, upper edge) {
	find := func(edges []edge) edge {
		return edges[sort.Search(len(edges)-1, func(i int) bool { return edges[i].count > rank })]
	}
	return find(m.lowers), find(m.uppers)
}

// atOrUnder returns the fewest and the most observations that can be at or under v.
func (m *limits) atOrUnder(v float64) (fewest, most uint64) {
	find := func(edges []edge) uint64 {
		if i := sort.Search(len(edges), func(i int) bool { return edges[i].value > v }); i > 0 {
			return edges[i-1].count
		}
		return 0
	}
	return find(m.uppers), find(m.lowers)
}
