package attr

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// AppendPrinted appends v as exporters print it for a backend whose labels are text.
// Values that print alike, such as 200 and "200", must make one series.
func AppendPrinted(b []byte, v pcommon.Value) []byte {
	if v.Type() == pcommon.ValueTypeInt {
		return strconv.AppendInt(b, v.Int(), 10)
	}
	// AsString allocates, and writes an exponent outside this range.
	if size := math.Abs(v.Double()); size >= 1e-6 && size < 1e21 {
		return strconv.AppendFloat(b, v.Double(), 'f', -1, 64)
	}
	return append(b, v.AsString()...)
}

// printed returns an encoded value as AppendPrinted has it.
func printed(value string) string {
	if value[0] == tagString {
		text, _, _ := cutSized(value[1:])
		return text
	}
	decoded := pcommon.NewValueEmpty()
	setValue(decoded, value, 0)
	return decoded.AsString()
}

// PrintsAs reports whether the ranked key of one attribute prints as text.
func PrintsAs(key, text string) bool {
	_, value, _ := cutRanked(key)
	return printed(value) == text
}

// AppendPrintedKey appends the ranked key of one attribute as AppendPrinted has its value.
func AppendPrintedKey(b, key []byte) []byte {
	_, n := binary.Uvarint(key[2:])
	switch payload := key[2+n:]; key[1] {
	case tagString:
		return append(b, payload...)
	case tagInt:
		return strconv.AppendInt(b, int64(binary.LittleEndian.Uint64(payload)), 10)
	default:
		return append(b, printed(string(key[1:]))...)
	}
}

// Printed returns the value of an attribute as text, or "" if s has none. The innermost counts.
func (s *Set) Printed(name string) (text string) {
	for _, labels := range s {
		for key, value := range labels.all() {
			if key == name {
				text = printed(value)
			}
		}
	}
	return text
}

// Spelling gives ranked keys that print alike the same bytes. Each attribute takes the type
// in which it first came, and is a string where it does not fit that. The zero value has seen no key.
type Spelling struct {
	// tags holds the type of each ranked attribute, or tagEmpty until that is known.
	tags    []byte
	scratch []byte
}

// Of returns the key to rank by, which is valid until the next call.
func (s *Spelling) Of(key []byte) []byte {
	for i, at := 0, 0; at < len(key); i++ {
		if tag := key[at+1]; tag != tagEmpty && (i >= len(s.tags) || tag != s.tags[i]) {
			return s.respell(string(key))
		}
		size, n := binary.Uvarint(key[at+2:])
		at += 2 + n + int(size)
	}
	return key
}

// Learn takes the types of a key that was ranked before a restart, unless they are known.
func (s *Spelling) Learn(key string) { s.respell(key) }

func (s *Spelling) respell(key string) []byte {
	s.scratch = s.scratch[:0]
	for i := 0; key != ""; i++ {
		level, value, rest := cutRanked(key)
		if key = rest; i == len(s.tags) {
			s.tags = append(s.tags, tagEmpty)
		}
		if s.tags[i] == tagEmpty {
			s.tags[i] = value[0]
		}
		s.scratch = append(s.scratch, byte(level))
		if value[0] == s.tags[i] || value[0] == tagEmpty {
			s.scratch = append(s.scratch, value...)
		} else {
			s.scratch = appendAs(s.scratch, s.tags[i], printed(value))
		}
	}
	return s.scratch
}

// appendAs encodes text as the value of a type that prints as text, or else as a string.
func appendAs(b []byte, tag byte, text string) []byte {
	if typed, ok := parse(tag, text); ok && tag != tagString && typed.AsString() == text {
		b, _ = appendValue(b, typed, 0)
		return b
	}
	return appendRanked(b, appendString(nil, text))
}

// UpgradeID returns today's ID for a series that version 1 of stored state has under id.
// That version told the types of kept attributes apart. Ranked ones are no part of the sum.
func (s Seed) UpgradeID(id ID, set *Set, ranked []string) ID {
	for level, labels := range set {
		for name, value := range labels.all() {
			if text := printed(value); (value[0] != tagString || text == "") && !slices.Contains(ranked, name) {
				k := key{id: s.Text(keyDomain+Domain(level), name)}
				old := k.exactID([]byte(value))
				id = id.Plus(ID{-old.Hi, -old.Lo}).Plus(k.keptID([]byte(text)))
			}
		}
	}
	return id
}
