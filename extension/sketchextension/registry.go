package sketchextension

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

// registry holds the running components. The zero value is empty.
type registry struct {
	mu      sync.Mutex
	entries []*entry
}

type entry struct {
	inspect.Component
	// key names the component in requests.
	key   string
	shows int
}

// Show implements inspect.Viewer.
func (r *registry) Show(c inspect.Component) (withdraw func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	at := slices.IndexFunc(r.entries, func(e *entry) bool { return e.Component == c })
	if at < 0 {
		at, r.entries = len(r.entries), append(r.entries, &entry{Component: c, key: r.freeKey(c)})
	}
	shown := r.entries[at]
	shown.shows++
	return sync.OnceFunc(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		shown.shows--
		r.entries = slices.DeleteFunc(r.entries, func(e *entry) bool { return e.shows == 0 })
	})
}

// freeKey numbers the engines of a processor that stands in several pipelines.
func (r *registry) freeKey(c inspect.Component) string {
	name := fmt.Sprintf("%s:%s:%s", strings.ToLower(c.Kind.String()), c.ID, c.Role)
	key := name
	for n := 2; slices.ContainsFunc(r.entries, func(e *entry) bool { return e.key == key }); n++ {
		key = fmt.Sprintf("%s:%d", name, n)
	}
	return key
}

// list returns the components, processors first.
func (r *registry) list() []*entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(slices.Values(r.entries), func(a, b *entry) int {
		return cmp.Or(cmp.Compare(b.Kind.String(), a.Kind.String()), cmp.Compare(a.key, b.key))
	})
}
