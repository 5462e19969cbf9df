// Package wire holds the few binary primitives that stored state is made of.
package wire

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// ErrMalformed reports input that ends early or holds an impossible value.
var ErrMalformed = errors.New("malformed encoding")

// Writer appends values to itself.
type Writer []byte

// Uint appends v as a varint.
func (w *Writer) Uint(v uint64) { *w = binary.AppendUvarint(*w, v) }

// Int appends v as a signed varint.
func (w *Writer) Int(v int64) { *w = binary.AppendVarint(*w, v) }

// Len appends the length of a list.
func (w *Writer) Len(n int) { w.Uint(uint64(n)) }

// Fixed appends v as eight bytes, which suits hashes and timestamps.
func (w *Writer) Fixed(v uint64) { *w = binary.LittleEndian.AppendUint64(*w, v) }

// Float appends v bit for bit.
func (w *Writer) Float(v float64) { w.Fixed(math.Float64bits(v)) }

// Bool appends v as one byte.
func (w *Writer) Bool(v bool) {
	if v {
		*w = append(*w, 1)
	} else {
		*w = append(*w, 0)
	}
}

// Text appends s after its length.
func (w *Writer) Text(s string) {
	w.Len(len(s))
	*w = append(*w, s...)
}

// Bytes appends b after its length.
func (w *Writer) Bytes(b []byte) {
	w.Len(len(b))
	*w = append(*w, b...)
}

// Record appends what fields writes, after its length. A reader takes it with Bytes, and
// so can skip fields that it does not know.
func (w *Writer) Record(fields func()) {
	start := len(*w)
	fields()
	var length [binary.MaxVarintLen64]byte
	*w = slices.Insert(*w, start, binary.AppendUvarint(length[:0], uint64(len(*w)-start))...)
}

// Reader reads what a Writer wrote. After a fault every read gives zero, so
// callers check Err once, at the end.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader returns a Reader of b, which it does not copy.
func NewReader(b []byte) *Reader { return &Reader{rest: b} }

// Fail marks the input as malformed, for a value that the caller finds impossible.
func (r *Reader) Fail() { r.rest, r.failed = nil, true }

// Err returns ErrMalformed once a read has failed.
func (r *Reader) Err() error {
	if r.failed {
		return ErrMalformed
	}
	return nil
}

// More reports whether input is left.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Uint reads a varint.
func (r *Reader) Uint() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// Int reads a signed varint.
func (r *Reader) Int() int64 {
	v := r.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// Len reads the length of a list whose items take at least a byte each. It
// never exceeds the input left, so it is safe to allocate by.
func (r *Reader) Len() int {
	n := r.Uint()
	if n > uint64(len(r.rest)) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Fixed reads eight bytes.
func (r *Reader) Fixed() uint64 {
	if len(r.rest) < 8 {
		r.Fail()
		return 0
	}
	return binary.LittleEndian.Uint64(r.take(8))
}

// Float reads a float64.
func (r *Reader) Float() float64 { return math.Float64frombits(r.Fixed()) }

// Bool reads a bool.
func (r *Reader) Bool() bool { return r.Uint() != 0 }

// Text reads a string.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Bytes reads a byte slice, which aliases the input.
func (r *Reader) Bytes() []byte { return r.take(r.Len()) }

func (r *Reader) take(n int) []byte {
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}
