package histogram

import (
	"encoding/binary"
	"math"
	"slices"
	"sync/atomic"
	"unique"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

// maxCachedBytes bounds the bounds that one layoutCache remembers.
const maxCachedBytes = 64 << 10

// layout is a valid set of explicit bounds: finite and rising. They never change.
type layout struct {
	// id is the same for equal bounds, whichever cache they came through.
	id     unique.Handle[string]
	bounds []float64
	// scale is the resolution that the bounds count as.
	scale int32
	// paid says that some layer counts it in its bytes.
	paid atomic.Bool
}

// claim reports whether the caller is the first, and so counts the memory of l, which may be nil. Many series mostly share one.
func (l *layout) claim() bool { return l != nil && !l.paid.Load() && !l.paid.Swap(true) }

// same reports whether two layouts, either of which may be nil, have equal bounds.
func (l *layout) same(other *layout) bool {
	return l == other || l != nil && other != nil && l.id == other.id
}

// includes reports whether both layouts are explicit, and l has every bound of the other.
func (l *layout) includes(other *layout) bool {
	return l != nil && other != nil && !slices.ContainsFunc(other.bounds, func(bound float64) bool {
		_, found := slices.BinarySearch(l.bounds, bound)
		return !found
	})
}

// explicitBucket returns the edges of bucket i, which holds its upper one.
func explicitBucket(bounds []float64, i int) (lower, upper float64) {
	lower, upper = math.Inf(-1), math.Inf(1)
	if i > 0 {
		lower = bounds[i-1]
	}
	if i < len(bounds) {
		upper = bounds[i]
	}
	return lower, upper
}

// layoutCache validates each set of bounds once. The zero value is ready.
type layoutCache struct {
	known map[string]*layout
	bytes int
	key   []byte
}

// get returns the layout of n bounds, or nil if they are not valid.
func (c *layoutCache) get(n int, bound func(int) float64) *layout {
	c.key = c.key[:0]
	for i := range n {
		// Adding zero turns -0 into 0.
		c.key = binary.LittleEndian.AppendUint64(c.key, math.Float64bits(bound(i)+0))
	}
	if l, ok := c.known[string(c.key)]; ok {
		return l
	}
	l := newLayout(c.key)
	if l == nil {
		return nil
	}
	if c.known == nil || c.bytes > maxCachedBytes {
		c.known, c.bytes = map[string]*layout{}, 0
	}
	c.known[l.id.Value()] = l
	c.bytes += len(c.key)
	return l
}

// InvalidBound returns the position of the first bound that is not finite or does not rise, or -1.
func InvalidBound[T ~float64](bounds []T) int {
	for i, bound := range bounds {
		if !ddsketch.IsFinite(float64(bound)) || i > 0 && bound <= bounds[i-1] {
			return i
		}
	}
	return -1
}

func newLayout(key []byte) *layout {
	l := &layout{bounds: make([]float64, len(key)/8), scale: usualScale}
	for i := range l.bounds {
		l.bounds[i] = math.Float64frombits(binary.LittleEndian.Uint64(key[8*i:]))
	}
	if InvalidBound(l.bounds) >= 0 {
		return nil
	}
	for i := 1; i < len(l.bounds); i++ {
		if lower, upper := l.bounds[i-1], l.bounds[i]; lower > 0 || upper < 0 {
			// The scale that puts three bins in the narrowest bucket.
			ratio := max(upper/lower, lower/upper)
			for l.scale < ddsketch.MaxScale && ddsketch.Edge(3, l.scale) > ratio {
				l.scale++
			}
		}
	}
	l.id = unique.Make(string(key))
	return l
}
