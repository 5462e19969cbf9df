package attr

import "encoding/binary"

// Spelling gives ranked keys that print alike the same bytes. Each attribute takes the type
// in which it first came, and is a string where it does not fit that. The zero value has seen no key.
type Spelling struct {
	// tags holds the type of each ranked attribute, or tagEmpty until that is known.
	tags    []byte
	scratch []byte
}

// Bytes returns the memory that s refers to.
func (s *Spelling) Bytes() int { return cap(s.tags) + cap(s.scratch) }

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
