package sampling

import (
	"encoding/binary"
	"math/bits"
	"sort"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/platform/prefetch"
)

// trace identifies one tenant's trace: it is the trace id, masked with a secret
// 128-bit hash of the tenant.
type trace struct{ high, low uint64 }

func (mask trace) of(id *pcommon.TraceID) trace {
	return trace{mask.high ^ binary.LittleEndian.Uint64(id[:8]), mask.low ^ binary.LittleEndian.Uint64(id[8:])}
}

// pageSize is the number of entries by which the ring grows.
const pageSize = 1 << 10

// memory remembers the sessions of the latest traces, as many as its limit.
//
// Entries are numbered as they come and lie in a ring. Each hash bucket has the
// number of its newest entry, and each entry that of the next older one. A chain
// ends at a number that has left the ring, so forgetting takes no work, and
// there is nothing for the garbage collector to scan.
type memory struct {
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
	warmth    prefetch.Sink
}

type entry struct {
	trace   trace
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

func newMemory(limit int, needed time.Duration) memory {
	m := memory{limit: limit, needed: uint32((needed + time.Second - 1) / time.Second)}
	m.spread()
	return m
}

// warm loads the buckets of traces in a loop so short that their cache misses overlap.
func (m *memory) warm(traces []trace) {
	for _, t := range traces {
		b, _ := m.bucket(t)
		m.warmth.Value(int64(b.newest))
	}
}

// find returns what was last added for t, or nil. It is valid until the next add.
func (m *memory) find(t trace) *session {
	b, filter := m.bucket(t)
	if b.filter&filter != filter {
		return nil
	}
	// Ages must rise along a chain, so one ends even after the numbers have wrapped.
	for last, age := uint32(0), m.next-b.newest; age > last && age <= uint32(m.size); {
		e := m.aged(int(age))
		if e.trace == t {
			return &e.session
		}
		last, age = age, m.next-e.older
	}
	return nil
}

// add remembers s for t. At the limit it forgets the oldest entry.
func (m *memory) add(t trace, s *session) {
	if m.size < m.limit {
		m.grow()
	} else if m.end == m.limit {
		m.end = 0
	}
	e := m.at(m.end)
	if e.session.known && m.now-e.added <= m.needed {
		m.forgotten++
	}
	e.trace, e.session, e.added = t, *s, m.now
	m.link(e)
	m.end++
}

// recent returns the number of entries that are still needed.
func (m *memory) recent() int {
	return sort.Search(m.size, func(i int) bool { return m.now-m.aged(i+1).added > m.needed })
}

// link gives e the next number, and makes it the newest of its chain.
func (m *memory) link(e *entry) {
	b, filter := m.bucket(e.trace)
	if m.next-b.newest <= uint32(m.size) {
		filter |= b.filter
	}
	e.older, *b = b.newest, bucket{newest: m.next, filter: filter}
	m.next++
}

// aged returns the entry that is age-th from the newest, which has age 1.
func (m *memory) aged(age int) *entry {
	place := m.end - age
	if place < 0 {
		place += m.size
	}
	return m.at(place)
}

func (m *memory) at(place int) *entry { return &m.ring[uint(place)/pageSize][uint(place)%pageSize] }

// bucket returns t's bucket, and its bits in that bucket's filter.
func (m *memory) bucket(t trace) (*bucket, uint32) {
	high, low := bits.Mul64(t.high, t.low)
	i, rest := bits.Mul64((high^low)*0x9e3779b97f4a7c15, uint64(len(m.buckets)))
	return &m.buckets[i], 1<<(rest>>59) | 1<<(rest>>54&31)
}

// grow adds a place to a ring that has not yet wrapped.
func (m *memory) grow() {
	if m.size%pageSize == 0 {
		m.ring = append(m.ring, new([pageSize]entry))
	}
	if m.size == len(m.buckets) {
		m.spread()
	}
	m.size++
}

// spread links the entries anew, from four times as many buckets.
func (m *memory) spread() {
	m.buckets = make([]bucket, min(max(4*len(m.buckets), pageSize), m.limit))
	m.next = 1 // So 0, in an unused bucket, is older than every entry.
	for place := range m.size {
		m.link(m.at(place))
	}
}
