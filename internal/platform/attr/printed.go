package attr

import (
	"encoding/binary"
	"math"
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
