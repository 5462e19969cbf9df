// Package inspect is what processors and connectors have in common with the
// extension that shows them. It keeps HTTP out of the components.
package inspect

import (
	"context"
	"errors"
	"sync"

	"go.opentelemetry.io/collector/component"
)

// The errors of an Engine.
var (
	ErrFlushing = errors.New("a flush is under way: try again")
	ErrGone     = errors.New("it is not in the last window: it has been idle, has left the top k, or the collector has restarted")
	ErrUnit     = errors.New("the unit does not fit the series")
)

// Viewer is an extension that shows components.
type Viewer interface {
	// Show shows c until withdraw is called. Equal components are shown once, until the last is withdrawn.
	Show(c Component) (withdraw func())
}

// Component is one running part of a processor or connector. It has an Engine or a Sampler.
type Component struct {
	Kind component.Kind
	ID   component.ID
	// Role tells the parts of one component apart: the signal that an Engine takes, or "sampling".
	Role    string
	Engine  Engine
	Sampler Sampler
	// Adviser is set beside an Engine that has `advise`.
	Adviser Adviser
}

// Engine reads the last closed window of merge and top_k rules. It is safe for
// concurrent use, and returns ErrFlushing rather than wait long for a flush.
type Engine interface {
	// Status needs no window, so it answers during a flush too.
	Status() Status
	Summary(context.Context) (WindowSummary, error)
	Series(context.Context, Query) (Page[Series], error)
	Distribution(ctx context.Context, ref Ref, question Question) (Distribution, error)
	Rankings(context.Context, Query) (Page[Ranking], error)
	// Weights returns a ranking, or if merged, its sum with all of the same rule, tenant and unit.
	Weights(ctx context.Context, ref Ref, merged bool) (Weights, error)
}

// Sampler reads a session sampler. It is safe for concurrent use.
type Sampler interface {
	Status() SamplingStatus
	// Ask tells how a session fares. An integer key is given in decimal, and a binary one in lower-case hex.
	Ask(key string) SessionAnswer
}

// Registration holds the places where one component is shown. The zero value has none.
type Registration struct {
	mu        sync.Mutex
	withdraws []func()
}

// Register shows c in every Viewer among the host's extensions. There need not be any.
func (r *Registration) Register(host component.Host, c Component) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, extension := range host.GetExtensions() {
		if viewer, ok := extension.(Viewer); ok {
			r.withdraws = append(r.withdraws, viewer.Show(c))
		}
	}
}

// Shown reports whether any Viewer shows the component.
func (r *Registration) Shown() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.withdraws) > 0
}

// Unregister undoes Register.
func (r *Registration) Unregister() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, withdraw := range r.withdraws {
		withdraw()
	}
	r.withdraws = nil
}
