package attr

import (
	"strings"

	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/pcommon"
)

// The bounds on the keys that a Scanner remembers.
const (
	maxKeys     = 4096
	maxKeyBytes = 256
)

// Role is what one view does with an attribute.
type Role int16

// The roles. Ranked+i is the role of a view's ranked attribute number i.
const (
	Dropped Role = iota
	Kept
	Ranked
)

// Lengths is a set of lengths of names. It lets a Scanner pass over most
// attributes that nobody wants without reading their names.
type Lengths uint64

// AnyLength holds the length of every name.
const AnyLength = ^Lengths(0)

// LengthOf returns the set that holds the length of name.
func LengthOf(name string) Lengths { return 1 << (len(name) & 63) }

// key is what is worked out once for each attribute name.
type key struct {
	name    string
	encoded []byte
	id      ID
	roles   []Role // by view
	// set numbers the last set that had the key.
	set uint64
}

// hash ties a value's hash to its key. The multipliers keep the result 128 bits
// strong, though the hash takes only 64 bits of the key as its seed.
func (k *key) hash(h xxh3.Uint128, tag byte) ID {
	return ID{h.Hi*(k.id.Hi|1) + uint64(tag), h.Lo*(k.id.Lo|1) + k.id.Hi}
}

// Scanner reads the attributes of one level, in one pass for identity and for
// any number of views. It is not safe for concurrent use.
type Scanner struct {
	seed  Seed
	level Level
	roles func(name string) []Role
	keys  map[string]*key
	// inPlace holds the key last seen at each position: neighbours mostly list the same.
	inPlace [64]*key
	scratch []byte

	views    []*View
	identify bool
	lengths  Lengths

	// The set under way.
	set      uint64
	position uint
	bytes    int
	id       ID
}

// NewScanner returns a Scanner. roles gives an attribute's role in each view, by the view's number.
func NewScanner(seed Seed, level Level, roles func(name string) []Role) *Scanner {
	return &Scanner{seed: seed, level: level, roles: roles, keys: map[string]*key{}}
}

// Use sets the views that get their share of the sets to come. Without identify,
// attributes that no view uses are skipped, and End gives no whole ID.
func (s *Scanner) Use(views []*View, identify bool) {
	s.views, s.identify, s.lengths = views, identify, 0
	if identify {
		s.lengths = AnyLength
	}
	for _, v := range views {
		s.lengths |= v.lengths
	}
}

// Begin starts a set of attributes. Of a key that is repeated in it, the first value counts.
func (s *Scanner) Begin() {
	s.set, s.position, s.bytes, s.id = s.set+1, 0, 0, ID{}
	for _, v := range s.views {
		v.begin(s.level)
	}
}

// End returns the ID of the set, and false if it is past a limit.
func (s *Scanner) End() (ID, bool) { return s.id, s.bytes <= MaxBytes }

// Map adds the attributes of m to the set.
func (s *Scanner) Map(m pcommon.Map) {
	if m.Len() > maxEntries {
		s.bytes = MaxBytes + 1
		return
	}
	lengths := s.lengths
	m.Range(func(name string, v pcommon.Value) bool {
		return lengths&LengthOf(name) == 0 || s.add(name, v)
	})
}

// String adds one attribute to the set, unless its value is empty.
func (s *Scanner) String(name, value string) {
	if s.lengths&LengthOf(name) != 0 && value != "" {
		s.addNamed(name, value)
	}
}

func (s *Scanner) addNamed(name, value string) {
	if k := s.key(name); k != nil {
		s.addString(k, value)
	}
}

func (s *Scanner) add(name string, v pcommon.Value) bool {
	k := s.key(name)
	if k == nil {
		return s.bytes <= MaxBytes
	}
	if text := v.Str(); text != "" || v.Type() == pcommon.ValueTypeStr {
		return s.addString(k, text)
	}

	var ok bool
	s.scratch, ok = appendValue(s.scratch[:0], v, 0)
	if s.bytes += len(name) + len(s.scratch); !ok || s.bytes > MaxBytes {
		s.bytes = MaxBytes + 1
		return false
	}
	id := k.hash(xxh3.Hash128Seed(s.scratch, ^k.id.Lo), tagEmpty)
	s.id = s.id.Plus(id)
	for _, view := range s.views {
		if role := k.roles[view.number]; role == Kept {
			view.keep(s.level, k, id)
			view.labels = append(view.labels, s.scratch...)
		} else if role >= Ranked {
			view.rank(s.level, role, s.scratch)
		}
	}
	return true
}

// addString is add for the usual case, in which a dropped value is never encoded.
func (s *Scanner) addString(k *key, text string) bool {
	if s.bytes += len(k.name) + len(text); s.bytes > MaxBytes {
		return false
	}
	id := k.hash(xxh3.HashString128Seed(text, k.id.Lo), tagString)
	s.id = s.id.Plus(id)
	for _, view := range s.views {
		if role := k.roles[view.number]; role == Kept {
			view.keep(s.level, k, id)
			view.labels = appendString(view.labels, text)
		} else if role >= Ranked {
			s.scratch = appendString(s.scratch[:0], text)
			view.rank(s.level, role, s.scratch)
		}
	}
	return true
}

// key returns the key of the next attribute, or nil if it is to be skipped.
func (s *Scanner) key(name string) *key {
	slot := &s.inPlace[s.position%uint(len(s.inPlace))]
	s.position++
	k := *slot
	if k == nil || k.name != name {
		if len(name) > MaxBytes {
			s.bytes = MaxBytes + 1
			return nil
		}
		k = s.lookUp(name)
		*slot = k
	}
	if k.set == s.set {
		return nil
	}
	if k.set = s.set; s.identify {
		return k
	}
	for _, view := range s.views {
		if k.roles[view.number] != Dropped {
			return k
		}
	}
	return nil
}

func (s *Scanner) lookUp(name string) *key {
	if k := s.keys[name]; k != nil {
		return k
	}
	if len(s.keys) >= maxKeys {
		clear(s.keys)
		clear(s.inPlace[:])
	}
	k := &key{
		name:    strings.Clone(name),
		encoded: appendSized(nil, name),
		id:      s.seed.Text(keyDomain+Domain(s.level), name),
		roles:   s.roles(name),
	}
	if len(name) <= maxKeyBytes {
		s.keys[k.name] = k
	}
	return k
}
