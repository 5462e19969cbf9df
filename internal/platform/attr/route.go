package attr

import (
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Minus undoes Plus.
func (id ID) Minus(other ID) ID { return ID{id.Hi - other.Hi, id.Lo - other.Lo} }

// Encode writes o.
func (o Parent) Encode(w *wire.Writer) {
	w.Bytes(o.resource)
	w.Bytes(o.scope)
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
