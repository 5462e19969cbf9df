// Package inspect is what processors and connectors have in common with the
// extension that shows them. It keeps HTTP out of the components.
package inspect

import (
	"context"
	"errors"
	"sync"

	"go.opentelemetry.io/collector/component"

	"github.com/otelsketch/otelsketch/internal/sampling"
)

// The errors of an Engine.
var (
	ErrFlushing = errors.New("a flush is under way: try again, and if this lasts, check whether an exporter is blocked")
	ErrGone     = errors.New("it is not in the last window: it has been idle, has left the top k, or the collector has restarted")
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
}

// Engine reads the last closed window of merge and top_k rules. It is safe for
// concurrent use, and returns ErrFlushing rather than wait long for a flush.
type Engine interface {
	// Status needs no window, so it answers during a flush too.
	Status() Status
	Census(context.Context) (Census, error)
	Series(context.Context, Query) (Page[Series], error)
	Distribution(ctx context.Context, id ID, question Question) (Distribution, error)
	Rankings(context.Context, Query) (Page[Ranking], error)
	// Weights returns a ranking, or if merged, its sum with all of the same rule, tenant and unit.
	Weights(ctx context.Context, id ID, merged bool) (Weights, error)
}

// Sampler reads a session sampler. It is safe for concurrent use.
type Sampler interface {
	Stats() sampling.Stats
	Ask(key string) sampling.Answer
}

// Offers holds the places where one component is shown. The zero value has none.
type Offers struct {
	mu        sync.Mutex
	withdraws []func()
}

// Make shows c in every Viewer among the host's extensions. There need not be any.
func (o *Offers) Make(host component.Host, c Component) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, extension := range host.GetExtensions() {
		if viewer, ok := extension.(Viewer); ok {
			o.withdraws = append(o.withdraws, viewer.Show(c))
		}
	}
}

// Withdraw undoes Make.
func (o *Offers) Withdraw() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, withdraw := range o.withdraws {
		withdraw()
	}
	o.withdraws = nil
}
