package attr

import (
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/pcommon"
)

// The bounds on the keys that a Scanner remembers.
const (
	maxKeys     = 4096
	maxKeyBytes = 256
)

const integerSlots = 61

// Role is what one rule does with an attribute.
type Role int16

// The roles. Ranked+i is the role of a rule's ranked attribute number i.
const (
	Dropped Role = iota
	Kept
	Ranked
)

// NameLengths is a set of lengths of names. It lets a Scanner pass over most
// attributes that nobody wants without reading their names. Without it, the benchmark
// row "Span into the connector" takes 10% longer.
type NameLengths uint64

// AnyLength holds the length of every name.
const AnyLength = ^NameLengths(0)

// LengthOf returns the set that holds the length of name.
func LengthOf(name string) NameLengths { return 1 << (len(name) & 63) }

// key is what is worked out once for each attribute name.
type key struct {
	name    string
	encoded []byte
	id      ID
	roles   []Role // by rule
	// used says that some rule keeps or ranks it.
	used bool
	// identifies says that it is part of the ID of a whole set.
	identifies bool
	// marksOverflow says that it is an SDK's overflow marker.
	marksOverflow bool
	// set numbers the last set that had the key.
	set uint64
}

// hash ties a value's hash to its key. The multipliers keep the result 128 bits
// strong, though the hash takes only 64 bits of the key as its seed.
func (k *key) hash(h xxh3.Uint128, tag byte) ID {
	return ID{h.Hi*(k.id.Hi|1) + uint64(tag), h.Lo*(k.id.Lo|1) + k.id.Hi}
}

// keptID returns what an attribute that prints as text adds to the identity of a series: the
// same as a string does, and nothing if it is empty, which Prometheus takes for absent.
func (k *key) keptID(text []byte) ID {
	if len(text) == 0 {
		return ID{}
	}
	return k.hash(xxh3.Hash128Seed(text, k.id.Lo), tagString)
}

// exactID returns what a value other than a string with text adds to the identity of a stream.
func (k *key) exactID(value []byte) ID { return k.hash(xxh3.Hash128Seed(value, ^k.id.Lo), tagEmpty) }

// hashedValue is what a value other than a string adds to the identities of a stream and of a series.
type hashedValue struct {
	// key is nil unless the value is an integer.
	key         *key
	number      int64
	exact, kept ID
}

// Scanner reads the attributes of one level, in one pass for identity and for
// any number of rules. It is not safe for concurrent use.
type Scanner struct {
	// NotIdentifying, if set, chooses the attributes that the ID of a whole set leaves out.
	NotIdentifying func(name string) bool
	// Listener, if set, is told of the names of attributes.
	Listener Listener
	listening

	seed  Seed
	level Level
	roles func(name string) []Role
	keys  map[string]*key
	// byPosition holds the key last seen at each position: neighbours mostly list the same.
	// Without it, the benchmark row "Points with 40 attributes" takes 30% longer.
	byPosition    [64]*key
	scratch, text []byte
	// integers remembers the IDs of integers, which are mostly a few status codes.
	integers [integerSlots]hashedValue

	selections []*Selection
	identify   bool
	lengths    NameLengths

	// The set under way.
	set      uint64
	position uint
	bytes    int
	id       ID
}

// NewScanner returns a Scanner. roles gives an attribute's role in each rule, by the rule's index.
func NewScanner(seed Seed, level Level, roles func(name string) []Role) *Scanner {
	return &Scanner{seed: seed, level: level, roles: roles, keys: map[string]*key{}}
}

// Use sets the selections that get their share of the sets to come. Without identify,
// attributes that no rule uses are skipped, and End gives no whole ID.
func (s *Scanner) Use(selections []*Selection, identify bool) {
	s.selections, s.identify, s.lengths = selections, identify, 0
	if identify || s.surveys() {
		s.lengths = AnyLength
	}
	for _, sel := range selections {
		s.lengths |= sel.lengths
	}
}

// Begin starts a set of attributes. Of a key that is repeated in it, the first value counts.
func (s *Scanner) Begin() {
	s.set, s.position, s.bytes, s.id = s.set+1, 0, 0, ID{}
	for _, sel := range s.selections {
		sel.begin(s.level)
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
		if lengths&LengthOf(name) == 0 {
			return true
		}
		k := s.byPosition[s.position%uint(len(s.byPosition))]
		if k == nil || k.name != name {
			k = s.lookUp(name)
		}
		if s.position++; !s.takes(k) {
			return true
		}
		if text := v.Str(); text != "" {
			s.addString(k, text)
		} else {
			s.addValue(k, v)
		}
		return s.bytes <= MaxBytes
	})
}

// String adds one attribute to the set, unless its value is empty.
func (s *Scanner) String(name, value string) {
	if s.lengths&LengthOf(name) != 0 && value != "" {
		s.addNamed(name, value)
	}
}

func (s *Scanner) addNamed(name, value string) {
	k := s.lookUp(name)
	if s.position++; s.takes(k) {
		s.addString(k, value)
	}
}

// takes reports whether k is wanted, and new to the set.
func (s *Scanner) takes(k *key) bool {
	first := k.set != s.set
	k.set = s.set
	return first && (s.identify || k.used)
}

// addString is for the usual value, which need not be encoded unless it is used.
func (s *Scanner) addString(k *key, text string) {
	if s.bytes += len(k.name) + len(text); s.bytes > MaxBytes {
		return
	}
	id := k.hash(xxh3.HashString128Seed(text, k.id.Lo), tagString)
	if k.identifies {
		s.id = s.id.Plus(id)
	}
	if !k.used {
		return
	}
	if k.marksOverflow {
		s.markOverflow(text)
	}
	for _, selection := range s.selections {
		if role := k.roles[selection.rule]; role == Kept {
			selection.labels = appendString(selection.keep(s.level, k, id), text)
		} else if role >= Ranked {
			s.scratch = appendString(s.scratch[:0], text)
			selection.rank(s.level, role, s.scratch)
		}
	}
}

func (s *Scanner) addValue(k *key, v pcommon.Value) {
	var (
		word  [16]byte
		value []byte
		fits  = true
	)
	number := v.Int()
	isInteger := number != 0 || v.Type() == pcommon.ValueTypeInt
	if isInteger {
		value = appendWord(word[:0], tagInt, uint64(number))
	} else {
		s.scratch, fits = appendValue(s.scratch[:0], v, 0)
		value = s.scratch
	}
	if s.bytes += len(k.name) + len(value); !fits || s.bytes > MaxBytes {
		s.bytes = MaxBytes + 1
		return
	}
	hashed := &s.integers[(uint64(number)+k.id.Hi>>1)%integerSlots]
	if !isInteger || hashed.number != number || hashed.key != k {
		s.hash(hashed, k, v, value)
		if isInteger {
			hashed.key, hashed.number = k, number
		}
	}
	s.id = s.id.Plus(hashed.exact)
	if !k.used {
		return
	}
	if k.marksOverflow {
		s.markOverflow(v.AsString())
	}
	id := hashed.kept
	for _, selection := range s.selections {
		if role := k.roles[selection.rule]; role == Kept {
			selection.labels = append(selection.keep(s.level, k, id), value...)
		} else if role >= Ranked && id != (ID{}) {
			selection.rank(s.level, role, value)
		}
	}
}

// hash works out the IDs of v, whose encoding is value, that k has a use for.
func (s *Scanner) hash(dst *hashedValue, k *key, v pcommon.Value, value []byte) {
	*dst = hashedValue{}
	if k.identifies {
		dst.exact = k.exactID(value)
	}
	if k.used {
		s.text = AppendPrinted(s.text[:0], v)
		dst.kept = k.keptID(s.text)
	}
}

func (s *Scanner) markOverflow(text string) {
	for _, selection := range s.selections {
		selection.levels[s.level].overflow = text == "true"
	}
}

// lookUp returns the key of a name, and expects it at this position from now on.
func (s *Scanner) lookUp(name string) *key {
	slot := &s.byPosition[s.position%uint(len(s.byPosition))]
	if len(name) > MaxBytes {
		s.bytes = MaxBytes + 1
		return &key{set: s.set}
	}
	if *slot == nil || (*slot).name != name {
		*slot = s.keyOf(name)
	}
	return *slot
}

func (s *Scanner) keyOf(name string) *key {
	if k := s.keys[name]; k != nil {
		return k
	}
	if len(s.keys) >= maxKeys {
		s.reportAwaited()
		s.awaited = nil
		clear(s.keys)
		clear(s.byPosition[:])
	}
	k := &key{
		name:    strings.Clone(name),
		encoded: appendSized(nil, name),
		id:      s.seed.Text(keyDomain+Domain(s.level), name),
		roles:   s.roles(name),
	}
	k.marksOverflow = s.level == Point && IsOverflowKey(name)
	k.used = k.marksOverflow || slices.ContainsFunc(k.roles, func(r Role) bool { return r != Dropped })
	k.identifies = s.NotIdentifying == nil || !s.NotIdentifying(name)
	if len(name) <= maxKeyBytes {
		s.keys[k.name] = k
		s.announce(k)
	}
	return k
}
