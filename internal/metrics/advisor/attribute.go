package advisor

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/topk"
)

const (
	// advisedK is keep_top's k, and manyValues the number from which that saves enough.
	advisedK   = 100
	manyValues = 3 * advisedK

	// The size of the sketch that ranks more values than a set holds, and about its bytes.
	rankedEntries, rankedWidth = 4 * advisedK, 1024
	rankedBytes                = 56 << 10
)

// attribute is what is known of one attribute of a metric.
type attribute struct {
	name                   string
	level                  attr.Level
	seed                   uint64
	namesPod, namesReplica bool
	// dropped and ranked say what the metric's trial does with it.
	dropped, ranked bool

	points uint64
	values set
	// weights runs parallel to the slots of values. ranking takes over when those are gone.
	weights []float32
	ranking *topk.Sketch
	total   float64
}

// observe adds some points that have a value, by its hash, and their weight.
func (a *attribute) observe(hash, points uint64, weight float64, bytes *int64) {
	a.points, a.total = a.points+points, a.total+weight
	f, v := fingerprint(hash), &a.values
	if len(v.slots) > 0 {
		if at := v.find(f); v.slots[at] == f {
			a.weights[at] += float32(weight)
			return
		}
	}
	slots, weights := v.slots, a.weights
	v.add(f, bytes)
	if len(v.slots) != len(slots) {
		a.weights = make([]float32, len(v.slots))
		*bytes += 4 * int64(len(v.slots)-len(slots))
		if v.many != nil {
			a.ranking = topk.New(topk.Size{Entries: rankedEntries, Width: rankedWidth, Depth: 2})
			*bytes += rankedBytes
		}
		for i, old := range slots {
			if old != 0 {
				a.weigh(old, float64(weights[i]))
			}
		}
	}
	a.weigh(f, weight)
}

func (a *attribute) weigh(f uint32, weight float64) {
	if a.ranking == nil {
		a.weights[a.values.find(f)] += float32(weight)
		return
	}
	var key [4]byte
	binary.LittleEndian.PutUint32(key[:], f)
	a.ranking.Add(key[:], weight)
}

// head returns the fingerprints of the heaviest values, and their share of the weight.
func (a *attribute) head() (heaviest map[uint32]bool, share float64) {
	heaviest = make(map[uint32]bool, advisedK)
	var weight float64
	if a.ranking != nil {
		items, _ := a.ranking.Top(advisedK)
		for _, item := range items {
			heaviest[binary.LittleEndian.Uint32([]byte(item.Key))], weight = true, weight+item.Lower
		}
	} else {
		order := make([]int, 0, a.values.count)
		for at, weight := range a.weights {
			if weight > 0 {
				order = append(order, at)
			}
		}
		slices.SortFunc(order, func(x, y int) int { return cmp.Compare(a.weights[y], a.weights[x]) })
		for _, at := range order[:min(len(order), advisedK)] {
			heaviest[a.values.slots[at]], weight = true, weight+float64(a.weights[at])
		}
	}
	if !(weight > 0) {
		return heaviest, 0
	}
	return heaviest, min(weight/a.total, 1)
}
