package sampling

import (
	"encoding/hex"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/sampler"
)

// sessionKey is a copy of the attribute that names a session. It never changes.
type sessionKey struct {
	name string
	// text is what is hashed: an integer in decimal, and bytes in hex.
	text string
	kind pcommon.ValueType
}

func newSessionKey(name string, value pcommon.Value) *sessionKey {
	return &sessionKey{name: name, text: strings.Clone(keyText(value)), kind: value.Type()}
}

// keyText returns "" for a value whose type cannot be a key.
func keyText(value pcommon.Value) string {
	switch value.Type() {
	case pcommon.ValueTypeInt:
		return strconv.FormatInt(value.Int(), 10)
	case pcommon.ValueTypeBytes:
		return hex.EncodeToString(value.Bytes().AsRaw())
	default:
		return value.Str()
	}
}

func (k *sessionKey) putIn(attributes pcommon.Map) {
	switch k.kind {
	case pcommon.ValueTypeInt:
		number, _ := strconv.ParseInt(k.text, 10, 64)
		attributes.PutInt(k.name, number)
	case pcommon.ValueTypeBytes:
		raw, _ := hex.DecodeString(k.text)
		attributes.PutEmptyBytes(k.name).FromRaw(raw)
	default:
		attributes.PutStr(k.name, k.text)
	}
}

// keyFilter tells keys from values that are none.
type keyFilter struct {
	placeholders sampler.Placeholders
	// lengths has those of the placeholders, which spares most keys the list.
	lengths attr.NameLengths
	// hashes has the randomness of each placeholder, by which a number or bytes is known without making its text.
	hashes map[sampler.Randomness]bool
}

func newKeyFilter(placeholders sampler.Placeholders) keyFilter {
	f := keyFilter{placeholders: placeholders, hashes: map[sampler.Randomness]bool{}}
	for _, placeholder := range placeholders {
		f.lengths |= attr.LengthOf(placeholder)
		f.hashes[sampler.Seed(0).Hash(strings.ToLower(placeholder))] = true
	}
	return f
}

// isKey reports false for an empty value, a placeholder, or a value of another type.
func (f *keyFilter) isKey(value pcommon.Value) bool {
	if text := value.Str(); text != "" {
		return f.lengths&attr.LengthOf(text) == 0 || !f.placeholders.Has(text)
	}
	return (value.Type() == pcommon.ValueTypeInt || value.Type() == pcommon.ValueTypeBytes && value.Bytes().Len() > 0) && !f.hashes[hash(0, value)]
}

// hash returns the randomness of a value that isKey.
func hash(seed sampler.Seed, key pcommon.Value) sampler.Randomness {
	if text := key.Str(); text != "" {
		return seed.Hash(text)
	}
	if key.Type() == pcommon.ValueTypeInt {
		return seed.HashInt(key.Int())
	}
	var buffer [64]byte // AsRaw would allocate.
	raw := buffer[:0]
	for i, bytes := 0, key.Bytes(); i < bytes.Len(); i++ {
		raw = append(raw, bytes.At(i))
	}
	return seed.HashBytes(raw)
}
