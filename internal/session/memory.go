package session

import (
	"encoding/binary"
	"math/bits"
	"sort"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// trace identifies one tenant's trace: it is the trace id, masked with a secret
// 128-bit hash of the tenant.
type trace struct{ high, low uint64 }

func (mask trace) of(id *pcommon.TraceID) trace {
	return trace{mask.high ^ binary.LittleEndian.Uint64(id[:8]), mask.low ^ binary.LittleEndian.Uint64(id[8:])}
}

// memory remembers the sessions of the latest traces, as many as its limit.
//
// Entries are numbered as they come and lie in a ring. Each hash bucket has the
// number of its newest entry, and each entry that of the next older one. A chain
// ends at a number that has left the ring, so forgetting takes no work, and
// there is no pointer for the garbage collector to follow.
type memory struct {
	limit int
	// needed is the age, in seconds, up to which it is a loss to forget a trace.
	needed uint32
	// now is the time in seconds, which the owner keeps current.
	now uint32

	ring    []entry
	buckets []uint32
	// next is the number of the next entry, and end its place in the ring.
	next uint32
	end  int
	// forgotten counts the sessions that left the ring while still needed.
	forgotten int64
}

type entry struct {
	trace   trace
	session session
	older   uint32
	added   uint32
}

func newMemory(limit int, needed time.Duration) memory {
	m := memory{limit: limit, needed: uint32((needed + time.Second - 1) / time.Second)}
	m.grow()
	return m
}

// find returns what was last added for t, or nil. It is valid until the next add.
func (m *memory) find(t trace) *session {
	// Ages must rise along a chain, so one ends even after the numbers have wrapped.
	for last, age := uint32(0), m.next-*m.bucket(t); age > last && int(age) <= len(m.ring); {
		e := m.aged(int(age))
		if e.trace == t {
			return &e.session
		}
		last, age = age, m.next-e.older
	}
	return nil
}

// add remembers s for t. At the limit it forgets the oldest entry.
func (m *memory) add(t trace, s session) {
	if len(m.ring) < m.limit {
		if len(m.ring) == cap(m.ring) {
			m.grow()
		}
		m.ring = m.ring[:len(m.ring)+1]
	} else if m.end == m.limit {
		m.end = 0
	}
	e, bucket := &m.ring[m.end], m.bucket(t)
	if e.session.known && m.now-e.added <= m.needed {
		m.forgotten++
	}
	*e = entry{trace: t, session: s, older: *bucket, added: m.now}
	*bucket = m.next
	m.next++
	m.end++
}

// recent returns the number of entries that are still needed.
func (m *memory) recent() int {
	return sort.Search(len(m.ring), func(i int) bool { return m.now-m.aged(i+1).added > m.needed })
}

// aged returns the entry that is age-th from the newest, which has age 1.
func (m *memory) aged(age int) *entry {
	i := m.end - age
	if i < 0 {
		i += len(m.ring)
	}
	return &m.ring[i]
}

func (m *memory) bucket(t trace) *uint32 {
	high, low := bits.Mul64(t.high, t.low)
	i, _ := bits.Mul64((high^low)*0x9e3779b97f4a7c15, uint64(len(m.buckets)))
	return &m.buckets[i]
}

// grow doubles a ring that has not yet wrapped.
func (m *memory) grow() {
	size := min(max(2*cap(m.ring), 1024), m.limit)
	m.ring = append(make([]entry, 0, size), m.ring...)
	m.buckets = make([]uint32, 2*size)
	m.next = 1 // So 0, in an unused bucket, is older than every entry.
	for i := range m.ring {
		bucket := m.bucket(m.ring[i].trace)
		m.ring[i].older, *bucket = *bucket, m.next
		m.next++
	}
}
