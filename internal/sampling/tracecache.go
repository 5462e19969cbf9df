package sampling

import (
	"math/bits"
	"slices"
	"sort"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
)

const (
	// pageSize is the number of entries by which a cache grows and shrinks.
	pageSize = 1 << 8
	// What a page and a bucket take, in bytes.
	pageBytes   = pageSize*56 + 8
	bucketBytes = 8
)

// tracePool shares max_traces between the tenants' caches: at the limit, the largest forgets its oldest trace.
type tracePool struct {
	limit, size int
	// needed is the age, in seconds, up to which it is a loss to forget a trace.
	needed uint32
	// now is the time in seconds, which the owner keeps current.
	now uint32
	// forgotten counts the sessions that left while still needed.
	forgotten int64

	caches []*traceCache
	// largest serves for so many more turns before it is looked for again.
	largest *traceCache
	turns   int
}

func (p *tracePool) configure(limit int, needed time.Duration) {
	p.limit, p.needed = limit, uint32((needed+time.Second-1)/time.Second)
	for p.size > limit {
		p.forgetOne()
	}
}

func (p *tracePool) forgetOne() {
	if p.turns--; p.turns < 0 || p.largest.size == 0 {
		p.largest, p.turns = slices.MaxFunc(p.caches, func(a, b *traceCache) int { return a.size - b.size }), len(p.caches)-1
	}
	p.largest.forgetOldest()
}

// usage counts the entries that are still needed. Older ones stay while there is room.
func (p *tracePool) usage() telemetry.Limit {
	needed := 0
	for _, c := range p.caches {
		needed += sort.Search(c.size, func(i int) bool { return !p.needs(c.aged(i + 1)) })
	}
	return telemetry.Limit{Name: "max_traces", Used: int64(needed), Capacity: int64(p.limit), Hits: p.forgotten}
}

func (p *tracePool) needs(e *entry) bool { return p.now-e.added <= p.needed }

// traceCache remembers the sessions of one tenant's latest traces.
//
// Entries are numbered as they come and lie in a queue of pages. Each hash bucket has the
// number of its newest entry, and each entry that of the next older one. A chain
// ends at a number that has left the queue, so forgetting takes no work, and
// there is nothing for Go's garbage collector to scan. With a Go map in its place,
// the benchmark row "Span with a key, default wait" takes 55% longer.
type traceCache struct {
	pool *tracePool
	// count is told of the bytes that the cache takes and gives back.
	count func(bytes int64)

	// The oldest entry is at first in the first page. spare is the last page to have been emptied.
	pages       []*[pageSize]entry
	spare       *[pageSize]entry
	first, size int
	buckets     []bucket
	// next is the number of the next entry.
	next uint32
	// fetched only keeps the compiler from dropping prefetch.
	fetched uint32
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
	// traces a visit to the pages, which would miss the cache.
	filter uint32
}

func newTraceCache(pool *tracePool, count func(bytes int64)) *traceCache {
	c := &traceCache{pool: pool, count: count}
	pool.caches = append(pool.caches, c)
	c.rehash(1)
	return c
}

// close gives back all that c has.
func (c *traceCache) close() {
	c.count(-int64(len(c.pages)*pageBytes + len(c.buckets)*bucketBytes))
	c.pool.size, c.pool.turns = c.pool.size-c.size, 0
	c.pool.caches = slices.DeleteFunc(c.pool.caches, func(other *traceCache) bool { return other == c })
}

// find returns what was last added for t, or nil. It is valid until the next add.
func (c *traceCache) find(t buffer.TraceKey) *session {
	s, _ := c.lookUp(t)
	return s
}

// prefetch reads the bucket of a trace that is about to be looked up. In a loop of their own, such cache misses overlap.
func (c *traceCache) prefetch(t buffer.TraceKey) {
	b, _ := c.bucket(t)
	c.fetched += b.filter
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

// add remembers s for t. s must not be in a cache.
func (c *traceCache) add(t buffer.TraceKey, s *session) {
	if c.pool.size >= c.pool.limit {
		c.pool.forgetOne()
	}
	if c.size == len(c.buckets) && c.size < c.pool.limit {
		c.rehash(min(max(4*c.size, pageSize), c.pool.limit))
	}
	if c.first+c.size == len(c.pages)*pageSize {
		if c.spare == nil {
			c.spare = new([pageSize]entry)
		}
		c.pages, c.spare = append(c.pages, c.spare), nil
		c.count(pageBytes)
	}
	c.size++
	c.pool.size++
	c.total++
	e := c.aged(1)
	e.trace, e.session, e.added = t, *s, c.pool.now
	c.chain(e)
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

// needsOldest reports whether it would be a loss to forget the oldest entry. There must be one.
func (c *traceCache) needsOldest() bool { return c.pool.needs(c.aged(c.size)) }

func (c *traceCache) forgetOldest() {
	if e := c.aged(c.size); e.session.known && c.pool.needs(e) {
		c.pool.forgotten++
	}
	c.size--
	c.pool.size--
	if c.first++; c.first < pageSize {
		return
	}
	c.spare, c.pages[0] = c.pages[0], nil
	c.pages, c.first = c.pages[1:], 0
	c.count(-pageBytes)
	if len(c.buckets) > 8*max(c.size, pageSize) {
		c.rehash(max(2*c.size, pageSize))
	}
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
	place := uint(c.first + c.size - age)
	return &c.pages[place/pageSize][place%pageSize]
}

// bucket returns t's bucket, and its bits in that bucket's filter.
func (c *traceCache) bucket(t buffer.TraceKey) (*bucket, uint32) {
	high, low := bits.Mul64(t.High, t.Low)
	i, rest := bits.Mul64((high^low)*0x9e3779b97f4a7c15, uint64(len(c.buckets)))
	return &c.buckets[i], 1<<(rest>>59) | 1<<(rest>>54&31)
}

// rehash links the entries anew.
func (c *traceCache) rehash(buckets int) {
	c.count(int64(buckets-len(c.buckets)) * bucketBytes)
	c.buckets = make([]bucket, buckets)
	c.next = 1 // So 0, in an unused bucket, is older than every entry.
	for age := c.size; age > 0; age-- {
		c.chain(c.aged(age))
	}
}
