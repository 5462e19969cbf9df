package attr

// View collects one rule's share of the attributes that Scanners read. What it
// returns stays valid until Reset.
type View struct {
	number  int
	lengths Lengths
	// labels and keys are the arenas that Targets point into.
	labels, keys []byte
	levels       [Levels]share
}

// share is what a view has of the set last scanned at one level.
type share struct {
	id         ID
	start, end int      // in labels
	ranked     [][]byte // empty where the attribute is absent
}

// Target says where one point goes under one view.
type Target struct {
	// ID is the identity of the kept attributes, at all levels.
	ID ID
	// Labels are the kept attributes of the point's own level.
	Labels []byte
	// Key is the ranked key, empty if the point has none of the ranked attributes.
	Key []byte
}

// Origin is the kept attributes that the points of one scope have in common.
type Origin struct{ resource, scope []byte }

// Set returns a target's kept attributes in a form that outlives the view.
func (o Origin) Set(t *Target) Set { return Set{Sorted(o.resource), Sorted(o.scope), Sorted(t.Labels)} }

// NewView returns the view with the given number, which ranks that many
// attributes and uses only names of the given lengths.
func NewView(number, ranked int, lengths Lengths) *View {
	v := &View{number: number, lengths: lengths}
	for level := range v.levels {
		v.levels[level].ranked = make([][]byte, ranked)
	}
	return v
}

// Reset makes the view ready for another request.
func (v *View) Reset() { v.labels, v.keys = v.labels[:0], v.keys[:0] }

// Origin returns what the last resource and scope left in the view.
func (v *View) Origin() Origin { return Origin{v.kept(Resource), v.kept(Scope)} }

// Target fills t from the last resource, scope and point. Of a ranked
// attribute that stands at several levels, the innermost counts.
func (v *View) Target(t *Target) {
	t.ID = v.levels[Resource].id.Plus(v.levels[Scope].id).Plus(v.levels[Point].id)
	t.Labels = v.kept(Point)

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

func (v *View) kept(level Level) []byte {
	s := &v.levels[level]
	if s.end < 0 {
		return v.labels[s.start:]
	}
	return v.labels[s.start:s.end]
}

func (v *View) begin(level Level) {
	// The share being written runs to the arena's end; this closes it.
	for i := range level {
		if s := &v.levels[i]; s.end < 0 {
			s.end = len(v.labels)
		}
	}
	s := &v.levels[level]
	s.id, s.start, s.end = ID{}, len(v.labels), -1
	for i := range s.ranked {
		s.ranked[i] = s.ranked[i][:0]
	}
}

// keep returns the labels with an attribute's key appended, for the caller to append its value and store.
func (v *View) keep(level Level, k *key, id ID) []byte {
	v.levels[level].id = v.levels[level].id.Plus(id)
	return append(v.labels, k.encoded...)
}

func (v *View) rank(level Level, role Role, value []byte) {
	slot := &v.levels[level].ranked[role-Ranked]
	*slot = appendRanked((*slot)[:0], value)
}
