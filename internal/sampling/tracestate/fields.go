package tracestate

import (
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
	var buffer [3 * digits]byte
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
		switch lower := c | 0x20; {
		case c >= '0' && c <= '9':
			n = n<<4 | uint64(c-'0')
		case lower >= 'a' && lower <= 'f':
			n = n<<4 | uint64(lower-'a'+10)
		default:
			return 0, false
		}
	}
	return n << (4 * (digits - len(text))), true
}

func appendHex(text []byte, n uint64) []byte {
	var hex [digits]byte
	for i := range hex {
		hex[i] = "0123456789abcdef"[n>>(4*(digits-1-i))&15]
	}
	return append(text, hex[:]...)
}

// appendThreshold leaves out trailing zeros.
func appendThreshold(text []byte, t sampler.Threshold) []byte {
	shortest := len(text) + 1
	text = appendHex(text, uint64(t))
	for len(text) > shortest && text[len(text)-1] == '0' {
		text = text[:len(text)-1]
	}
	return text
}
