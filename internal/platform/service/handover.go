package service

import (
	"sync"
	"time"
)

// handoverTime is how long state waits for a successor. A reload stops every component before it starts any.
const handoverTime = 5 * time.Minute

// Handover carries the state of components across a reload. Shutdown cannot tell a reload
// from the end of the process, so it always leaves its state. The zero value is empty.
//
// It has to be a global variable, because a reload makes new factories too.
type Handover[T any] struct {
	mu   sync.Mutex
	left map[string]*leftState[T]
}

type leftState[T any] struct {
	state  *T
	expiry *time.Timer
}

// Leave keeps state for the next Take of the same key. If none comes in time, it calls abandoned.
func (h *Handover[T]) Leave(key string, state *T, abandoned func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.left == nil {
		h.left = map[string]*leftState[T]{}
	}
	left := &leftState[T]{state: state}
	left.expiry = time.AfterFunc(handoverTime, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.left[key] == left {
			delete(h.left, key)
			abandoned()
		}
	})
	h.left[key] = left
}

// Take returns the state that was left under key, or nil.
func (h *Handover[T]) Take(key string) *T {
	h.mu.Lock()
	defer h.mu.Unlock()
	left := h.left[key]
	if left == nil {
		return nil
	}
	left.expiry.Stop()
	delete(h.left, key)
	return left.state
}
