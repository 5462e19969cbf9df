package attr

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/collector/pdata/pcommon"
)

// The limits on one set of attributes.
const (
	MaxBytes   = 64 << 10
	maxEntries = 1024
	maxDepth   = 16
)

// MaxRankedBytes is the length above which a ranked value is shortened.
const MaxRankedBytes = 256

// A value is encoded as its tag, its payload's length and its payload. Stored
// state depends on these.
const (
	tagEmpty byte = iota
	tagString
	tagInt
	tagDouble
	tagBool
	tagBytes
	tagSlice // payload: values
	tagMap   // payload: labels, sorted
)

func appendSized[T ~string](b []byte, text T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

func appendString(b []byte, s string) []byte { return appendSized(append(b, tagString), s) }

func appendWord(b []byte, tag byte, word uint64) []byte {
	return binary.LittleEndian.AppendUint64(append(b, tag, 8), word)
}

// appendValue encodes v so that equal values give equal bytes. It reports false past a limit.
func appendValue(b []byte, v pcommon.Value, depth int) ([]byte, bool) {
	switch v.Type() {
	case pcommon.ValueTypeStr:
		if len(v.Str()) > MaxBytes {
			return b, false
		}
		return appendString(b, v.Str()), true
	case pcommon.ValueTypeInt:
		return appendWord(b, tagInt, uint64(v.Int())), true
	case pcommon.ValueTypeDouble:
		return appendWord(b, tagDouble, math.Float64bits(v.Double())), true
	case pcommon.ValueTypeBool:
		if v.Bool() {
			return append(b, tagBool, 1, 1), true
		}
		return append(b, tagBool, 0), true
	case pcommon.ValueTypeBytes:
		raw := v.Bytes()
		if raw.Len() > MaxBytes {
			return b, false
		}
		b = binary.AppendUvarint(append(b, tagBytes), uint64(raw.Len()))
		for i := range raw.Len() {
			b = append(b, raw.At(i))
		}
		return b, true
	case pcommon.ValueTypeSlice:
		return appendSlice(b, v.Slice(), depth+1)
	case pcommon.ValueTypeMap:
		labels, ok := appendMap(nil, v.Map(), depth+1)
		return appendSized(append(b, tagMap), Sorted(labels)), ok
	default:
		return append(b, tagEmpty, 0), true
	}
}

func appendSlice(b []byte, values pcommon.Slice, depth int) ([]byte, bool) {
	b = append(b, tagSlice)
	start, ok := len(b), depth <= maxDepth
	for i := 0; ok && i < values.Len(); i++ {
		b, ok = appendValue(b, values.At(i), depth)
		ok = ok && len(b)-start <= MaxBytes
	}
	var size [binary.MaxVarintLen64]byte
	return slices.Insert(b, start, binary.AppendUvarint(size[:0], uint64(len(b)-start))...), ok
}

// appendMap encodes m as labels, in its own order. It reports false past a limit.
func appendMap(b []byte, m pcommon.Map, depth int) ([]byte, bool) {
	start, ok := len(b), depth <= maxDepth && m.Len() <= maxEntries
	m.Range(func(key string, v pcommon.Value) bool {
		if ok = ok && len(key) <= MaxBytes; ok {
			b, ok = appendValue(appendSized(b, key), v, depth)
			ok = ok && len(b)-start <= MaxBytes
		}
		return ok
	})
	return b, ok
}

// appendRanked appends an encoded value, or for a long one a string that stands
// for it: its beginning and a hash of the whole, the same in every collector.
func appendRanked(b, value []byte) []byte {
	if len(value) <= MaxRankedBytes {
		return append(b, value...)
	}
	const suffixBytes = len("…") + 16
	var prefix string
	if value[0] == tagString {
		prefix, _, _ = cutSized(string(value[1:]))
		if len(prefix) <= MaxRankedBytes {
			return append(b, value...)
		}
		end := MaxRankedBytes - suffixBytes
		for end > 0 && !utf8.RuneStart(prefix[end]) {
			end--
		}
		prefix = prefix[:end]
	}
	return appendString(b, fmt.Sprintf("%s…%016x", prefix, xxhash.Sum64(value)))
}

func cutSized(s string) (text, rest string, ok bool) {
	size, n := binary.Uvarint([]byte(s[:min(len(s), binary.MaxVarintLen32)]))
	if n <= 0 || size > uint64(len(s)-n) {
		return "", "", false
	}
	return s[n : n+int(size)], s[n+int(size):], true
}

// cutValue splits the first encoded value off s.
func cutValue(s string) (value, rest string, ok bool) {
	if s == "" {
		return "", "", false
	}
	_, rest, ok = cutSized(s[1:])
	return s[:len(s)-len(rest)], rest, ok
}

// setValue decodes a value that cutValue returned. What is malformed stays empty.
func setValue(dst pcommon.Value, value string, depth int) {
	payload, _, _ := cutSized(value[1:])
	var word [8]byte
	copy(word[:], payload)
	switch tag := value[0]; {
	case tag == tagString:
		dst.SetStr(payload)
	case tag == tagInt:
		dst.SetInt(int64(binary.LittleEndian.Uint64(word[:])))
	case tag == tagDouble:
		dst.SetDouble(math.Float64frombits(binary.LittleEndian.Uint64(word[:])))
	case tag == tagBool:
		dst.SetBool(payload != "")
	case tag == tagBytes:
		dst.SetEmptyBytes().FromRaw([]byte(payload))
	case tag == tagMap && depth < maxDepth:
		Labels(payload).copyTo(dst.SetEmptyMap(), depth+1)
	case tag == tagSlice && depth < maxDepth:
		values := dst.SetEmptySlice()
		for item, rest, ok := cutValue(payload); ok; item, rest, ok = cutValue(rest) {
			setValue(values.AppendEmpty(), item, depth+1)
		}
	}
}
