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
	sel := &Selection{rule: number, lengths: lengths | LengthOf(overflowKey)}
	for level := range sel.levels {
		sel.levels[level].ranked = make([][]byte, ranked)
	}
	return sel
}

// Reset makes the selection ready for another request.
func (sel *Selection) Reset() { sel.labels, sel.keys = sel.labels[:0], sel.keys[:0] }

// Parent returns what the last resource and scope left in the selection.
func (sel *Selection) Parent() Parent { return Parent{sel.kept(Resource), sel.kept(Scope)} }

// Target fills t from the last resource, scope and point. Of a ranked
// attribute that stands at several levels, the innermost counts.
func (sel *Selection) Target(t *Target) {
	t.ID = sel.levels[Resource].id.Plus(sel.levels[Scope].id).Plus(sel.levels[Point].id)
	t.Labels, t.Overflow = sel.kept(Point), sel.levels[Point].overflow

	start, present := len(sel.keys), false
	for i := range sel.levels[Point].ranked {
		level := Point
		for level > Resource && len(sel.levels[level].ranked[i]) == 0 {
			level--
		}
		if value := sel.levels[level].ranked[i]; len(value) > 0 {
			sel.keys, present = append(append(sel.keys, byte(level)), value...), true
		} else {
			sel.keys = append(sel.keys, absent...)
		}
	}
	if !present {
		sel.keys = sel.keys[:start]
	}
	t.Key = sel.keys[start:]
}

func (sel *Selection) kept(level Level) []byte {
	s := &sel.levels[level]
	if s.end < 0 {
		return sel.labels[s.start:]
	}
	return sel.labels[s.start:s.end]
}

func (sel *Selection) begin(level Level) {
	// The level being written runs to the arena's end; this closes it.
	for i := range level {
		if s := &sel.levels[i]; s.end < 0 {
			s.end = len(sel.labels)
		}
	}
	s := &sel.levels[level]
	s.id, s.start, s.end, s.overflow = ID{}, len(sel.labels), -1, false
	for i := range s.ranked {
		s.ranked[i] = s.ranked[i][:0]
	}
}

// keep returns the labels with an attribute's key appended, for the caller to append its value and store.
func (sel *Selection) keep(level Level, k *key, id ID) []byte {
	sel.levels[level].id = sel.levels[level].id.Plus(id)
	return append(sel.labels, k.encoded...)
}

func (sel *Selection) rank(level Level, role Role, value []byte) {
	slot := &sel.levels[level].ranked[role-Ranked]
	*slot = appendRanked((*slot)[:0], value)
}
