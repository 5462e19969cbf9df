package attr

import "github.com/otelsketch/otelsketch/internal/platform/wire"

// Target says where one point goes under one rule.
type Target struct {
	// ID is the identity of the kept attributes, at all levels.
	ID ID
	// Labels are the kept attributes of the point's own level.
	Labels []byte
	// Key is the ranked key, empty if the point has none of the ranked attributes.
	Key []byte
	// Overflow says that the point stands for all that its sender had no room to tell apart.
	Overflow bool
}

// Parent is the kept attributes that the points of one scope have in common.
type Parent struct{ resource, scope []byte }

// Set returns a target's kept attributes in a form that outlives the selection.
func (p Parent) Set(t *Target) Set { return Set{Sorted(p.resource), Sorted(p.scope), Sorted(t.Labels)} }

// Encode writes p.
func (p Parent) Encode(w *wire.Writer) {
	w.Bytes(p.resource)
	w.Bytes(p.scope)
}

// DecodeParent reads a Parent, which aliases the input.
func DecodeParent(r *wire.Reader) Parent { return Parent{resource: r.Bytes(), scope: r.Bytes()} }

// Encode writes t.
func (t *Target) Encode(w *wire.Writer) {
	t.ID.Encode(w)
	w.Bytes(t.Labels)
	w.Bytes(t.Key)
	w.Bool(t.Overflow)
}

// DecodeTarget reads a Target, which aliases the input.
func DecodeTarget(r *wire.Reader) Target {
	return Target{ID: DecodeID(r), Labels: r.Bytes(), Key: r.Bytes(), Overflow: r.Bool()}
}
