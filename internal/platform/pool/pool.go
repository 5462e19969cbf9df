// Package pool gives sync.Pool a type.
package pool

import "sync"

// Of is a sync.Pool of *T.
type Of[T any] struct{ pool sync.Pool }

// New returns a pool that calls create when it has no item to spare.
func New[T any](create func() *T) *Of[T] {
	return &Of[T]{pool: sync.Pool{New: func() any { return create() }}}
}

// Get returns an item.
func (p *Of[T]) Get() *T {
	item, _ := p.pool.Get().(*T)
	return item
}

// Put gives an item back.
func (p *Of[T]) Put(item *T) { p.pool.Put(item) }
