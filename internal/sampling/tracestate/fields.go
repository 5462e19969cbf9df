package tracestate

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/otelsketch/otelsketch/sampler"
)

// The attributes that hold a log record's Fields.
const (
	ThresholdAttribute  = "sampling.threshold"
	RandomnessAttribute = "sampling.randomness"
	MarkAttribute       = "otelsketch.threshold"
)

// digits is the length of a 56-bit number in hex.
const digits = 14

// Fields is a State as text. A value that the State lacks is empty.
type Fields struct{ Threshold, Randomness, Mark string }

// State parses f. A malformed field counts as absent.
func (f Fields) State() State {
	var s State
	s.threshold, s.hasThreshold = parseThreshold(f.Threshold)
	mark, _, _ := strings.Cut(f.Mark, ";")
	s.mark, s.hasMark = parseThreshold(mark)
	if len(f.Randomness) == digits {
		r, ok := parseHex(f.Randomness)
		s.randomness, s.hasRandomness = sampler.Randomness(r), ok
	}
	return s
}

// Fields returns s as text, in one allocation.
func (s State) Fields() Fields {
	var buffer [64]byte
	text := buffer[:0]
	if s.hasThreshold {
		text = appendThreshold(text, s.threshold)
	}
	randomness := len(text)
	if s.hasRandomness {
		text = appendHex(text, uint64(s.randomness))
	}
	mark := len(text)
	if s.hasMark {
		text = appendThreshold(text, s.mark)
	}
	all := string(text)
	return Fields{Threshold: all[:randomness], Randomness: all[randomness:mark], Mark: all[mark:]}
}

func parseThreshold(text string) (sampler.Threshold, bool) {
	t, ok := parseHex(text)
	return sampler.Threshold(t), ok
}

// parseHex reads the leading hex digits of a 56-bit number.
func parseHex(text string) (uint64, bool) {
	if text == "" || len(text) > digits {
		return 0, false
	}
	var n uint64
	for _, c := range []byte(text) { // strconv would allocate an error for each malformed item.
		value := hexValues[c]
		if value < 0 {
			return 0, false
		}
		n = n<<4 | uint64(value)
	}
	return n << (4 * (digits - len(text))), true
}

// hexValues has -1 for a byte that is no hex digit. Random digits would defeat the CPU's branch prediction.
var hexValues = func() (values [256]int8) {
	for c := range values {
		values[c] = int8(max(strings.IndexByte("0123456789abcdef", byte(c)), strings.IndexByte("0123456789ABCDEF", byte(c))))
	}
	return values
}()

// appendHex writes all the digits of a 56-bit number.
func appendHex(text []byte, n uint64) []byte {
	text = binary.BigEndian.AppendUint64(text, hexOf(uint32(n>>24)))
	text = binary.BigEndian.AppendUint64(text, hexOf(uint32(n<<8)))
	return text[:len(text)-2]
}

// hexOf returns the eight hex digits of n, one in each byte.
func hexOf(n uint32) uint64 {
	const each = 0x0101010101010101
	spread := uint64(n)
	spread = (spread | spread<<16) & 0x0000ffff0000ffff
	spread = (spread | spread<<8) & 0x00ff00ff00ff00ff
	spread = (spread | spread<<4) & (15 * each)
	letters := (spread + 6*each) >> 4 & each
	return spread + '0'*each + letters*('a'-'0'-10)
}

// appendThreshold leaves out trailing zeros.
func appendThreshold(text []byte, t sampler.Threshold) []byte {
	zeros := min(bits.TrailingZeros64(uint64(t))/4, digits-1)
	text = appendHex(text, uint64(t))
	return text[:len(text)-zeros]
}
