package ddsketch

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// counters is Buckets in few bytes: each count takes 1, 2, 4 or 8, as the largest needs.
type counters struct {
	bytes  []byte
	offset int32
	// log is the base-2 logarithm of the bytes that a count takes.
	log uint8
	// scale is that of the Packed whose positive side this is. Here it takes no room.
	scale int8
}

// logFor returns the least log at which n fits.
func logFor(n uint64) uint8 { return uint8(bits.Len(uint(max(bits.Len64(n)-1, 0) / 8))) }

func (c *counters) len() int { return len(c.bytes) >> (c.log & 3) }

func (c *counters) span() span {
	if c == nil || len(c.bytes) == 0 {
		return noSpan
	}
	return span{c.offset, c.offset + int32(c.len()) - 1}
}

func (c *counters) at(i int) uint64 {
	switch c.log {
	case 0:
		return uint64(c.bytes[i])
	case 1:
		return uint64(binary.LittleEndian.Uint16(c.bytes[2*i:]))
	case 2:
		return uint64(binary.LittleEndian.Uint32(c.bytes[4*i:]))
	}
	return binary.LittleEndian.Uint64(c.bytes[8*i:])
}

func (c *counters) set(i int, n uint64) {
	switch c.log {
	case 0:
		c.bytes[i] = byte(n)
	case 1:
		binary.LittleEndian.PutUint16(c.bytes[2*i:], uint16(n))
	case 2:
		binary.LittleEndian.PutUint32(c.bytes[4*i:], uint32(n))
	default:
		binary.LittleEndian.PutUint64(c.bytes[8*i:], n)
	}
}

func (c *counters) addAt(i int, n uint64) {
	if c.log == 0 && n <= uint64(^c.bytes[i]) {
		c.bytes[i] += byte(n)
	} else {
		c.addWide(i, n)
	}
}

func (c *counters) addWide(i int, n uint64) {
	n += c.at(i)
	if n>>(8<<(c.log&3)) != 0 {
		c.widen(logFor(n))
	}
	c.set(i, n)
}

// allot sets the length in bytes. If that takes new storage, it is empty and has the spare bytes too.
func (c *counters) allot(length, spare int) {
	if length > cap(c.bytes) {
		// Unlike make, Grow gives all that the allocator hands out, so the capacity is the true cost.
		c.bytes = slices.Grow([]byte(nil), length+spare)
	}
	c.bytes = c.bytes[:length]
}

func (c *counters) widen(log uint8) {
	old := *c
	c.log = log
	c.allot(old.len()<<log, 0)
	for i := old.len() - 1; i >= 0; i-- {
		c.set(i, old.at(i))
	}
}

// reshape lowers the scale by shift, and makes c cover exactly want. Buckets outside it fold into its ends.
func (c *counters) reshape(want span, shift int32) {
	old, have := *c, c.span()
	switch {
	case shift == 0 && want == have:
	case have == noSpan:
		c.offset = want.first
		c.allot(want.len()<<c.log, 0)
		clear(c.bytes)
	case shift == 0 && want.contains(have):
		length, at := want.len()<<c.log, int(have.first-want.first)<<c.log
		c.offset = want.first
		c.allot(length, length/16)
		copy(c.bytes[at:], old.bytes)
		clear(c.bytes[:at])
		clear(c.bytes[at+len(old.bytes):])
	default:
		*c = counters{log: old.log, scale: old.scale}
		c.reshape(want, 0)
		c.merge(&old, shift)
	}
}

// add adds buckets that are finer by shift. Those outside c fold into its ends.
func (c *counters) add(other *Buckets, shift int32) {
	have := c.span()
	if len(other.Counts) > 0 && shift == 0 && have.contains(other.span()) {
		c.addRun(int(other.Offset-c.offset), other.Counts)
		return
	}
	var sum uint64
	for i, n := range other.Counts {
		index := other.Offset + int32(i)
		if sum += n; sum > 0 && (index>>shift != (index+1)>>shift || i == len(other.Counts)-1) {
			c.addAt(int(have.clamp(index>>shift)-c.offset), sum)
			sum = 0
		}
	}
}

// addRun adds counts from a position on: quickly while they fit, and one by one where they do not.
func (c *counters) addRun(at int, counts []uint64) {
	for len(counts) > 0 {
		var done int
		switch c.log {
		case 0:
			done = add8(c.bytes[at:], counts)
		case 1:
			done = add16(c.bytes[2*at:], counts)
		case 2:
			done = add32(c.bytes[4*at:], counts)
		}
		if done < len(counts) {
			c.addAt(at+done, counts[done])
			done++
		}
		at, counts = at+done, counts[done:]
	}
}

// add8, add16 and add32 add counts to counters of that many bits until one may not fit, and return how many they added.
func add8(dst []byte, counts []uint64) int {
	dst, i := dst[:len(counts)], 0
	for ; i < len(counts)-3; i += 4 {
		a, b, c, d := uint64(dst[i])+counts[i], uint64(dst[i+1])+counts[i+1], uint64(dst[i+2])+counts[i+2], uint64(dst[i+3])+counts[i+3]
		if a|b|c|d > math.MaxUint8 {
			break
		}
		dst[i], dst[i+1], dst[i+2], dst[i+3] = byte(a), byte(b), byte(c), byte(d)
	}
	for ; i < len(counts); i++ {
		n := uint64(dst[i]) + counts[i]
		if n > math.MaxUint8 {
			break
		}
		dst[i] = byte(n)
	}
	return i
}

func add16(dst []byte, counts []uint64) int {
	order, i := binary.LittleEndian, 0
	for ; i < len(counts)-3; i += 4 {
		four := dst[2*i : 2*i+8 : 2*i+8]
		a, b := uint64(order.Uint16(four))+counts[i], uint64(order.Uint16(four[2:]))+counts[i+1]
		c, d := uint64(order.Uint16(four[4:]))+counts[i+2], uint64(order.Uint16(four[6:]))+counts[i+3]
		if a|b|c|d > math.MaxUint16 {
			break
		}
		order.PutUint16(four, uint16(a))
		order.PutUint16(four[2:], uint16(b))
		order.PutUint16(four[4:], uint16(c))
		order.PutUint16(four[6:], uint16(d))
	}
	for ; i < len(counts); i++ {
		n := uint64(order.Uint16(dst[2*i:])) + counts[i]
		if n > math.MaxUint16 {
			break
		}
		order.PutUint16(dst[2*i:], uint16(n))
	}
	return i
}

func add32(dst []byte, counts []uint64) int {
	for i, n := range counts {
		counter := dst[4*i : 4*i+4]
		if n += uint64(binary.LittleEndian.Uint32(counter)); n > math.MaxUint32 {
			return i
		}
		binary.LittleEndian.PutUint32(counter, uint32(n))
	}
	return len(counts)
}

// merge is add for other counters, which may be nil.
func (c *counters) merge(other *counters, shift int32) {
	var buffer [64]uint64
	for at, n := 0, other.span().len(); at < n; at += len(buffer) {
		part := Buckets{other.offset + int32(at), buffer[:min(len(buffer), n-at)]}
		other.read(part.Counts, at)
		c.add(&part, shift)
	}
}

// read fills counts from a position on.
func (c *counters) read(counts []uint64, at int) {
	if c.log == 0 {
		bytes := c.bytes[at : at+len(counts)]
		for ; len(bytes) >= 4 && len(counts) >= 4; bytes, counts = bytes[4:], counts[4:] {
			counts[0], counts[1], counts[2], counts[3] = uint64(bytes[0]), uint64(bytes[1]), uint64(bytes[2]), uint64(bytes[3])
		}
		for i, n := range bytes {
			counts[i] = uint64(n)
		}
		return
	}
	for i := range counts {
		counts[i] = c.at(at + i)
	}
}

// unpack copies c, which may be nil, to b's own storage.
func (c *counters) unpack(b *Buckets) {
	n := c.span().len()
	if b.Counts = slices.Grow(b.Counts[:0], n)[:n]; n > 0 {
		b.Offset = c.offset
		c.read(b.Counts, 0)
	}
}

func (c *counters) pack(b *Buckets) {
	c.bytes, c.log = c.bytes[:0], logFor(anyBits(b.Counts))
	if len(b.Counts)<<c.log < cap(c.bytes)/2 {
		c.bytes = nil
	}
	c.reshape(b.span(), 0)
	c.add(b, 0)
}

// empty forgets the counts, which come to total. It keeps the storage unless that was mostly unused.
func (c *counters) empty(total uint64) {
	const small = 64
	if cap(c.bytes) > small+2*len(c.bytes) {
		c.bytes = nil
	}
	c.bytes, c.log = c.bytes[:0], min(c.log, logFor(total))
}

// hasRoom reports whether the storage of c, which may be nil, is sure to do for a span, with each count up to most higher.
func (c *counters) hasRoom(want span, most uint64) bool {
	if c == nil {
		return want == noSpan
	}
	var largest uint64
	for i := range c.len() {
		largest = max(largest, c.at(i))
	}
	return want.union(c.span()).len()<<max(c.log, logFor(largest+most)) <= cap(c.bytes)
}

// anyBits returns a number that is no less than any of counts, and no longer than the largest.
func anyBits(counts []uint64) (all uint64) {
	for _, n := range counts {
		all |= n
	}
	return all
}
