package attr

// Selection collects the attributes that one rule keeps or ranks, of those that Scanners read. What it
// returns stays valid until Reset.
type Selection struct {
	rule    int
	lengths NameLengths
	// labels and keys are the arenas that Targets point into.
	labels, keys []byte
	levels       [Levels]levelSelection
}

// levelSelection is what a selection has of the set last scanned at one level.
type levelSelection struct {
	id         ID
	start, end int      // in labels
	ranked     [][]byte // empty where the attribute is absent
	overflow   bool
}

// NewSelection returns the selection of the rule with the given index, which ranks that many
// attributes and uses only names of the given lengths.
func NewSelection(number, ranked int, lengths NameLengths) *Selection {
	v := &Selection{rule: number, lengths: lengths | LengthOf(overflowKey)}
	for level := range v.levels {
		v.levels[level].ranked = make([][]byte, ranked)
	}
	return v
}

// Reset makes the selection ready for another request.
func (v *Selection) Reset() { v.labels, v.keys = v.labels[:0], v.keys[:0] }

// Parent returns what the last resource and scope left in the selection.
func (v *Selection) Parent() Parent { return Parent{v.kept(Resource), v.kept(Scope)} }

// Target fills t from the last resource, scope and point. Of a ranked
// attribute that stands at several levels, the innermost counts.
func (v *Selection) Target(t *Target) {
	t.ID = v.levels[Resource].id.Plus(v.levels[Scope].id).Plus(v.levels[Point].id)
	t.Labels, t.Overflow = v.kept(Point), v.levels[Point].overflow

	start, present := len(v.keys), false
	for i := range v.levels[Point].ranked {
		level := Point
		for level > Resource && len(v.levels[level].ranked[i]) == 0 {
			level--
		}
		if value := v.levels[level].ranked[i]; len(value) > 0 {
			v.keys, present = append(append(v.keys, byte(level)), value...), true
		} else {
			v.keys = append(v.keys, absent...)
		}
	}
	if !present {
		v.keys = v.keys[:start]
	}
	t.Key = v.keys[start:]
}

func (v *Selection) kept(level Level) []byte {
	s := &v.levels[level]
	if s.end < 0 {
		return v.labels[s.start:]
	}
	return v.labels[s.start:s.end]
}

func (v *Selection) begin(level Level) {
	// The level being written runs to the arena's end; this closes it.
	for i := range level {
		if s := &v.levels[i]; s.end < 0 {
			s.end = len(v.labels)
		}
	}
	s := &v.levels[level]
	s.id, s.start, s.end, s.overflow = ID{}, len(v.labels), -1, false
	for i := range s.ranked {
		s.ranked[i] = s.ranked[i][:0]
	}
}

// keep returns the labels with an attribute's key appended, for the caller to append its value and store.
func (v *Selection) keep(level Level, k *key, id ID) []byte {
	v.levels[level].id = v.levels[level].id.Plus(id)
	return append(v.labels, k.encoded...)
}

func (v *Selection) rank(level Level, role Role, value []byte) {
	slot := &v.levels[level].ranked[role-Ranked]
	*slot = appendRanked((*slot)[:0], value)
}
