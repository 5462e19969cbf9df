// Package attr reads attributes once, and turns them into identities and into
// labels that outlive the request.
package attr

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// ID is a 128-bit identity. The ID of a set is the sum of its members' IDs, so
// their order does not matter and the IDs of parts can be added up.
type ID struct{ Hi, Lo uint64 }

// Plus returns the ID of the union of two disjoint sets.
func (id ID) Plus(other ID) ID { return ID{id.Hi + other.Hi, id.Lo + other.Lo} }

// Minus undoes Plus.
func (id ID) Minus(other ID) ID { return ID{id.Hi - other.Hi, id.Lo - other.Lo} }

// Encode writes id.
func (id ID) Encode(w *wire.Writer) {
	w.Fixed(id.Hi)
	w.Fixed(id.Lo)
}

// DecodeID reads an ID.
func DecodeID(r *wire.Reader) ID { return ID{r.Fixed(), r.Fixed()} }

// Seed makes IDs unpredictable to senders. Stored IDs hold only under the seed that made them.
type Seed uint64

// Domain keeps apart the IDs of equal text that means different things.
type Domain uint64

// The domains. Stored state depends on their values.
const (
	Tenant Domain = iota + 1
	MetricName
	Unit
	RankedValue
	RuleName
	Writer
	Body
	Fingerprint
	keyDomain // and one more for each Level
)

// Text returns the ID of a string.
func (s Seed) Text(domain Domain, text string) ID {
	return domain.id(xxh3.HashString128Seed(text, s.in(domain)))
}

// Bytes is Text for bytes.
func (s Seed) Bytes(domain Domain, b []byte) ID { return domain.id(xxh3.Hash128Seed(b, s.in(domain))) }

func (s Seed) in(domain Domain) uint64 { return uint64(s) ^ uint64(domain)*0x9e3779b97f4a7c15 }

func (d Domain) id(h xxh3.Uint128) ID { return ID{h.Hi * uint64(2*d+1), h.Lo + uint64(d)} }

// Bind returns an ID for id taken together with two numbers. Unlike a sum, it
// keeps them tied to this id when it is added to others.
func (id ID) Bind(a, b uint64) ID {
	var buf [32]byte
	binary.LittleEndian.PutUint64(buf[0:], id.Hi)
	binary.LittleEndian.PutUint64(buf[8:], id.Lo)
	binary.LittleEndian.PutUint64(buf[16:], a)
	binary.LittleEndian.PutUint64(buf[24:], b)
	h := xxh3.Hash128Seed(buf[:], id.Lo)
	return ID{h.Hi, h.Lo}
}
