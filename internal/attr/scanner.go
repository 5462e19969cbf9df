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

// key is what is worked out once for each attribute name.
type key struct {
	name    string
	encoded []byte
	id      ID
	roles   []Role // by view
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
	inPlace []*key
	scratch []byte

	views    []*View
	identify bool
	position int
	bytes    int
	id       ID
}

// NewScanner returns a Scanner. roles gives an attribute's role in each view, by the view's number.
func NewScanner(seed Seed, level Level, roles func(name string) []Role) *Scanner {
	return &Scanner{seed: seed, level: level, roles: roles, keys: map[string]*key{}}
}

// Begin starts a set of attributes, of which each view gets its share. Without
// identify, attributes that no view uses are skipped, and End gives no whole ID.
func (s *Scanner) Begin(views []*View, identify bool) {
	s.views, s.identify, s.position, s.bytes, s.id = views, identify, 0, 0, ID{}
	for _, v := range views {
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
	m.Range(s.add)
}

// String adds one attribute to the set.
func (s *Scanner) String(name, value string) {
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
	if s.position == len(s.inPlace) {
		s.inPlace = append(s.inPlace, nil)
	}
	k := s.inPlace[s.position]
	if k == nil || k.name != name {
		if len(name) > MaxBytes {
			s.bytes = MaxBytes + 1
			return nil
		}
		k = s.lookUp(name)
		s.inPlace[s.position] = k
	}
	s.position++
	if s.identify {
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
