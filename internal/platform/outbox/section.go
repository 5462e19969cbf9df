package outbox

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Section saves the backlog under a name. It restores the requests that are listed
// in progress, which is what Progress returned after the save, or all if that is nil.
func (o *Outbox[T]) Section(name string, progress *wire.Reader) state.Section {
	pending := map[uint64]bool{}
	for progress != nil && progress.More() {
		pending[progress.Fixed()] = true
	}
	return state.Section{Name: name, Version: 2, Save: o.save, Restore: func(r state.Record) bool {
		request := Request{Tenant: tenant.ID(r.Text()), Items: int(uint32(r.Uint())), Body: slices.Clone(r.Bytes())}
		if request.ID = xxhash.Sum64(request.Body); r.HasMore() {
			request.ID, request.compressed = r.Fixed(), r.Bool()
		}
		if r.Err() == nil && (progress == nil || pending[request.ID]) {
			o.Restore(request, false)
		}
		return true
	}}
}

func (o *Outbox[T]) save(write func([]byte)) {
	var w wire.Writer
	for _, request := range o.Backlog() {
		w = w[:0]
		w.Record(func() {
			w.Text(string(request.Tenant))
			w.Len(request.Items)
			w.Bytes(request.Body)
			w.Fixed(request.ID)
			w.Bool(request.compressed)
		})
		write(w)
	}
}

// Progress lists the requests that are still to be sent.
func (o *Outbox[T]) Progress() []byte {
	var w wire.Writer
	for _, request := range o.Backlog() {
		w.Fixed(request.ID)
	}
	return w
}
