// Package cms is a Count-Min sketch (Cormode and Muthukrishnan, 2005) with
// conservative update (Estan and Varghese, 2002).
//
// An estimate is never below the key's true weight. With the dimensions of
// DimensionsFor(e, p), it exceeds it by more than e times the total weight with
// probability at most p.
package cms

import (
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"slices"

	"github.com/cespare/xxhash/v2"
)

var sketchBytes = int(reflect.TypeFor[Sketch]().Size())

// Hash stands for a key. It is the same in every process.
type Hash uint64

// HashOf returns the hash of key.
func HashOf(key []byte) Hash { return Hash(xxhash.Sum64(key)) }

// IsWeight reports whether w is finite and positive. Other weights are ignored.
func IsWeight(w float64) bool { return w > 0 && w <= math.MaxFloat64 }

// DimensionsFor returns the least dimensions that keep an estimate within
// errorRate times the total weight, except with the given probability. Both lie
// between 0 and 1; whatever they are, each result is from 1 to math.MaxInt32.
func DimensionsFor(errorRate, probability float64) (width, depth int) {
	return dimension(math.E / errorRate), dimension(-math.Log(probability))
}

func dimension(x float64) int {
	if x > 1 {
		return int(min(math.Ceil(x), math.MaxInt32))
	}
	return 1
}

// Sketch estimates the weight of any key. Estimates saturate at
// math.MaxFloat64. It is not safe for concurrent use.
type Sketch struct {
	width, depth int
	// cells holds the rows end to end, and is nil until one is written. A cell is
	// the bits of a float64 that is not negative: those order as integers do,
	// whose min and max are cheaper.
	cells []uint64
}

// New returns an empty sketch of at least one row and column. Its cells, eight
// bytes each, are allocated when it is first written to.
func New(width, depth int) *Sketch {
	return &Sketch{width: max(width, 1), depth: max(depth, 1)}
}

// Add returns a key's estimate plus weight, and makes that its estimate unless it
// is above limit: a caller that filters for heavy keys then counts the key itself.
func (s *Sketch) Add(h Hash, weight, limit float64) float64 {
	estimate := s.Estimate(h)
	if IsWeight(weight) {
		if estimate = saturate(estimate + weight); estimate <= limit {
			s.Raise(h, estimate)
		}
	}
	return estimate
}

// Raise makes a key's estimate at least weight.
func (s *Sketch) Raise(h Hash, weight float64) {
	if !IsWeight(weight) {
		return
	}
	s.allocate()
	cells, width, least := s.cells, s.width, math.Float64bits(weight)
	for row := 0; row < len(cells); row += width {
		h *= rowMultiplier
		cell := &cells[row+column(h, width)]
		*cell = max(*cell, least)
	}
}

// Estimate returns an upper bound of a key's weight.
func (s *Sketch) Estimate(h Hash) float64 {
	if s.cells == nil {
		return 0
	}
	cells, width, least := s.cells, s.width, uint64(math.MaxUint64)
	for row := 0; row < len(cells); row += width {
		h *= rowMultiplier
		least = min(least, cells[row+column(h, width)])
	}
	return math.Float64frombits(least)
}

// rowMultiplier brings other bits of a hash to the top for each row, so that
// keys that collide in one row part in the next.
const rowMultiplier = 0xd1342543de82ef95

func column(h Hash, width int) int {
	c, _ := bits.Mul64(uint64(h), uint64(width))
	return int(c)
}

// Merge adds other's weights, each multiplied by weight, and leaves other alone.
// It refuses a sketch of other dimensions.
func (s *Sketch) Merge(other *Sketch, weight float64) error {
	if s.width != other.width || s.depth != other.depth {
		return fmt.Errorf("cannot merge a Count-Min of width %d and depth %d into one of width %d and depth %d",
			other.width, other.depth, s.width, s.depth)
	}
	if other.cells == nil || !IsWeight(weight) {
		return nil
	}
	s.allocate()
	for i, cell := range other.cells {
		s.cells[i] = math.Float64bits(saturate(math.Float64frombits(s.cells[i]) + weight*math.Float64frombits(cell)))
	}
	return nil
}

// Reset empties s and keeps its memory.
func (s *Sketch) Reset() { clear(s.cells) }

// Clone returns a copy that shares nothing with s.
func (s *Sketch) Clone() *Sketch {
	return &Sketch{width: s.width, depth: s.depth, cells: slices.Clone(s.cells)}
}

// Description is the state of a Sketch.
type Description struct {
	Width, Depth int
	// Fill is the fraction of the cells that are not zero.
	Fill float64
	// Bytes is the memory that the cells take now.
	Bytes int
}

// Describe returns the state of s.
func (s *Sketch) Describe() Description {
	var used float64
	for _, cell := range s.cells {
		if cell != 0 {
			used++
		}
	}
	return Description{Width: s.width, Depth: s.depth, Fill: used / float64(s.width*s.depth), Bytes: 8 * len(s.cells)}
}

func (s *Sketch) allocate() {
	if s.cells == nil {
		s.cells = make([]uint64, s.width*s.depth)
	}
}

func saturate(w float64) float64 {
	if w > math.MaxFloat64 {
		return math.MaxFloat64
	}
	return w
}

// Bytes returns the memory of s.
func (s *Sketch) Bytes() int { return sketchBytes + 8*cap(s.cells) }
