package sampling

import (
	"encoding/binary"
	"math/bits"
	"sort"
	"time"

	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
	"github.com/otelsketch/otelsketch/sampler"
)

// tenantMask is a secret 128-bit hash of a tenant, which keeps equal trace ids of two tenants apart.
type tenantMask struct{ high, low uint64 }

func (mask tenantMask) keyOf(id *pcommon.TraceID) buffer.TraceKey {
	return buffer.TraceKey{High: mask.high ^ binary.LittleEndian.Uint64(id[:8]), Low: mask.low ^ binary.LittleEndian.Uint64(id[8:])}
}

// ownerOf names a trace in the look-back. It is 0 only for an item that has no trace.
func ownerOf(t buffer.TraceKey) uint64 {
	if t == (buffer.TraceKey{}) {
		return 0
	}
	var raw [16]byte
	binary.LittleEndian.PutUint64(raw[:], t.High)
	binary.LittleEndian.PutUint64(raw[8:], t.Low)
	return max(xxh3.Hash(raw[:]), 1)
}

// traceOf is keyOf, but gives the zero key for an item that has no trace.
func (mask tenantMask) traceOf(it *item) buffer.TraceKey {
	if it.traceID.IsEmpty() {
		return buffer.TraceKey{}
	}
	return mask.keyOf(&it.traceID)
}

// idOf names a tenant's session, in the table of sessions and in the look-back. It is never 0.
func (mask tenantMask) idOf(r sampler.Randomness) uint64 { return (mask.high ^ uint64(r)) | 1<<63 }

// pageSize is the number of entries by which the ring grows.
const pageSize = 1 << 10

// traceCache remembers the sessions of the latest traces, as many as its limit.
//
// Entries are numbered as they come and lie in a ring. Each hash bucket has the
// number of its newest entry, and each entry that of the next older one. A chain
// ends at a number that has left the ring, so forgetting takes no work, and
// there is nothing for Go's garbage collector to scan. With a Go map in its place,
// the benchmark row "Span with a key, default wait" takes 55% longer.
type traceCache struct {
	limit int
	// needed is the age, in seconds, up to which it is a loss to forget a trace.
	needed uint32
	// now is the time in seconds, which the owner keeps current.
	now uint32

	ring    []*[pageSize]entry
	size    int
	buckets []bucket
	// next is the number of the next entry, and end its place in the ring.
	next uint32
	end  int
	// forgotten counts the sessions that left the ring while still needed.
	forgotten int64
	// saved is the number of entries added, ever, when the last save was made, and total that number now.
	saved, total int64
}

type entry struct {
	trace   buffer.TraceKey
	session session
	older   uint32
	added   uint32
}

type bucket struct {
	newest uint32
	// filter has two bits set by each trace of the chain. It spares most new
	// traces a visit to the ring, which would miss the cache.
	filter uint32
}

func newTraceCache(limit int, needed time.Duration) traceCache {
	c := traceCache{limit: limit, needed: uint32((needed + time.Second - 1) / time.Second)}
	c.rehash()
	return c
}

// find returns what was last added for t, or nil. It is valid until the next add.
func (c *traceCache) find(t buffer.TraceKey) *session {
	s, _ := c.lookUp(t)
	return s
}

func (c *traceCache) lookUp(t buffer.TraceKey) (_ *session, age uint32) {
	b, filter := c.bucket(t)
	if b.filter&filter != filter {
		return nil, 0
	}
	// Ages must rise along a chain, so one ends even after the numbers have wrapped.
	for last, age := uint32(0), c.next-b.newest; age > last && age <= uint32(c.size); {
		e := c.aged(int(age))
		if e.trace == t {
			return &e.session, age
		}
		last, age = age, c.next-e.older
	}
	return nil, 0
}

// add remembers s for t. At the limit it forgets the oldest entry.
func (c *traceCache) add(t buffer.TraceKey, s *session) {
	if c.size < c.limit {
		c.grow()
	} else if c.end == c.limit {
		c.end = 0
	}
	e := c.at(c.end)
	if e.session.known && c.now-e.added <= c.needed {
		c.forgotten++
	}
	e.trace, e.session, e.added = t, *s, c.now
	c.chain(e)
	c.end++
	c.total++
}

// change returns t's session to be changed, or a new empty one. An entry that has
// been saved is not saved again, so it is left behind a copy. The result is valid until the next add.
func (c *traceCache) change(t buffer.TraceKey) *session {
	old, age := c.lookUp(t)
	if old != nil && int64(age) <= c.total-c.saved {
		return old
	}
	var copied session
	if old != nil {
		copied = *old
	}
	c.add(t, &copied)
	return &c.aged(1).session
}

// resized returns a cache with the newest entries of c.
func (c *traceCache) resized(limit int, needed time.Duration) traceCache {
	resized := newTraceCache(limit, needed)
	if limit == c.limit {
		c.needed = resized.needed
		return *c
	}
	for age := min(c.size, limit); age > 0; age-- {
		e := c.aged(age)
		resized.now = e.added
		resized.add(e.trace, &e.session)
	}
	resized.forgotten = c.forgotten
	return resized
}

// usage counts the entries that are still needed. Older ones stay while there is room.
func (c *traceCache) usage() telemetry.Limit {
	needed := sort.Search(c.size, func(i int) bool { return c.now-c.aged(i+1).added > c.needed })
	return telemetry.Limit{Name: "max_traces", Used: int64(needed), Capacity: int64(c.limit), Hits: c.forgotten}
}

// chain gives e the next number, and makes it the newest of its chain.
func (c *traceCache) chain(e *entry) {
	b, filter := c.bucket(e.trace)
	if c.next-b.newest <= uint32(c.size) {
		filter |= b.filter
	}
	e.older, *b = b.newest, bucket{newest: c.next, filter: filter}
	c.next++
}

// aged returns the entry that is age-th from the newest, which has age 1.
func (c *traceCache) aged(age int) *entry {
	place := c.end - age
	if place < 0 {
		place += c.size
	}
	return c.at(place)
}

func (c *traceCache) at(place int) *entry { return &c.ring[uint(place)/pageSize][uint(place)%pageSize] }

// bucket returns t's bucket, and its bits in that bucket's filter.
func (c *traceCache) bucket(t buffer.TraceKey) (*bucket, uint32) {
	high, low := bits.Mul64(t.High, t.Low)
	i, rest := bits.Mul64((high^low)*0x9e3779b97f4a7c15, uint64(len(c.buckets)))
	return &c.buckets[i], 1<<(rest>>59) | 1<<(rest>>54&31)
}

// grow adds a place to a ring that has not yet wrapped.
func (c *traceCache) grow() {
	if c.size%pageSize == 0 {
		c.ring = append(c.ring, new([pageSize]entry))
	}
	if c.size == len(c.buckets) {
		c.rehash()
	}
	c.size++
}

// rehash links the entries anew, from four times as many buckets.
func (c *traceCache) rehash() {
	c.buckets = make([]bucket, min(max(4*len(c.buckets), pageSize), c.limit))
	c.next = 1 // So 0, in an unused bucket, is older than every entry.
	for place := range c.size {
		c.chain(c.at(place))
	}
}
