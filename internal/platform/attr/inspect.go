package attr

import (
	"encoding/hex"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// Attribute is an attribute as people read it.
type Attribute struct {
	Key string `json:"key"`
	// Value is text whatever the Type: hex for bytes, and JSON for a slice or a map.
	Value string `json:"value"`
	Type  string `json:"type"`
	// Level is resource, scope or point; or absent, for a ranked attribute that a point lacked.
	Level string `json:"level"`
}

// String returns the level's name.
func (l Level) String() string {
	return [...]string{"resource", "scope", "point", "absent"}[min(l, Levels)]
}

func describe(key string, level Level, value string) Attribute {
	types := []string{
		tagEmpty: "empty", tagString: "string", tagInt: "int", tagDouble: "double",
		tagBool: "bool", tagBytes: "bytes", tagSlice: "slice", tagMap: "map",
	}
	tag := value[0]
	if int(tag) >= len(types) {
		tag = tagEmpty
	}
	return Attribute{Key: key, Value: textOf(value), Type: types[tag], Level: level.String()}
}

// textOf returns an encoded value as text.
func textOf(value string) string {
	if value[0] == tagBytes {
		payload, _, _ := cutSized(value[1:])
		return hex.EncodeToString([]byte(payload))
	}
	return printed(value)
}

// Describe returns the attributes of s, from the outermost level.
func (s *Set) Describe() []Attribute {
	attributes := []Attribute{}
	for level, labels := range s {
		for key, value := range labels.all() {
			attributes = append(attributes, describe(key, Level(level), value))
		}
	}
	return attributes
}

// AppendText appends " key=value" for each attribute.
func (s *Set) AppendText(b []byte) []byte {
	for _, labels := range s {
		for key, value := range labels.all() {
			b = append(append(append(append(b, ' '), key...), '='), textOf(value)...)
		}
	}
	return b
}

// cutRanked splits the first attribute off a ranked key. Past its end they are absent.
func cutRanked(key string) (level Level, value, rest string) {
	if key != "" {
		if value, rest, ok := cutValue(key[1:]); ok {
			return Level(key[0]), value, rest
		}
	}
	return Levels, absent[1:], ""
}

// DescribeKey returns the attributes of a ranked key, which holds a value for each of names.
func DescribeKey(names []string, key string) []Attribute {
	attributes := make([]Attribute, len(names))
	for i, name := range names {
		level, value, rest := cutRanked(key)
		attributes[i], key = describe(name, level, value), rest
	}
	return attributes
}

// KeyLike returns the ranked key that holds texts at the levels and in the types of
// example's attributes. It reports false if a text does not fit its type, and has a string there.
func KeyLike(example string, texts []string) (key string, fits bool) {
	var encoded []byte
	fits = true
	for _, text := range texts {
		level, value, rest := cutRanked(example)
		example = rest
		if text == textOf(value) {
			// This finds what cannot be parsed: absence, slices, maps and shortened values.
			encoded = append(append(encoded, byte(level)), value...)
			continue
		}
		typed, ok := parse(value[0], text)
		if !ok {
			typed, fits = pcommon.NewValueStr(text), false
		}
		whole, ok := appendValue(nil, typed, 0)
		fits = fits && ok
		encoded = appendRanked(append(encoded, byte(min(level, Point))), whole)
	}
	return string(encoded), fits
}

func parse(tag byte, text string) (pcommon.Value, bool) {
	switch tag {
	case tagInt:
		v, err := strconv.ParseInt(text, 10, 64)
		return pcommon.NewValueInt(v), err == nil
	case tagDouble:
		v, err := strconv.ParseFloat(text, 64)
		return pcommon.NewValueDouble(v), err == nil
	case tagBool:
		truth := strings.EqualFold(text, "true")
		return pcommon.NewValueBool(truth), truth || strings.EqualFold(text, "false")
	case tagBytes:
		raw, err := hex.DecodeString(text)
		v := pcommon.NewValueBytes()
		v.Bytes().FromRaw(raw)
		return v, err == nil
	default:
		return pcommon.NewValueStr(text), tag == tagString
	}
}
