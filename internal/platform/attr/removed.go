package attr

import (
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// AppendRemoved encodes as labels the attributes of m that a rule drops. It passes
// over any that would take the labels appended past room bytes.
func (s *Scanner) AppendRemoved(b []byte, m pcommon.Map, rule, room int) []byte {
	end := len(b) + room
	for name, v := range m.All() {
		if len(b)+len(name)+len(v.Str()) < end && s.keyOf(name).roles[rule] == Dropped {
			b = AppendLabel(b, name, v, end-len(b))
		}
	}
	return b
}

// AppendLabel encodes one label, unless that takes more than room bytes.
func AppendLabel(b []byte, name string, v pcommon.Value, room int) []byte {
	if len(name)+len(v.Str()) > room {
		return b
	}
	longer, ok := appendValue(appendSized(b, name), v, 0)
	if !ok || len(longer)-len(b) > room {
		return b
	}
	return longer
}

// AppendRankedLabel encodes as a label the ranked key of one attribute.
func AppendRankedLabel(b []byte, name string, key []byte) []byte {
	return append(appendSized(b, name), key[1:]...)
}

// CopyWithin puts in m, in their order, the labels that are wanted and whose keys and
// printed values fit in a number of characters. Of a repeated key the first stays.
func (l Labels) CopyWithin(m pcommon.Map, characters int, wanted func(key string) bool) {
	for key, value := range l.all() {
		text := printed(value)
		size := utf8.RuneCountInString(key) + utf8.RuneCountInString(text)
		if _, repeated := m.Get(key); !repeated && text != "" && size <= characters && wanted(key) {
			setValue(m.PutEmpty(key), value, 0)
			characters -= size
		}
	}
}
