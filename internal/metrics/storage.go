package metrics

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/metrics/cumulative"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// open connects to the storage extension and restores what it holds.
func (e *Engine) open(ctx context.Context, host component.Host, now time.Time) error {
	id := *e.settings.Config.Storage
	extension, ok := host.GetExtensions()[id].(storage.Extension)
	if !ok {
		return fmt.Errorf("storage is %q, which is not a running storage extension: define one such as file_storage, and list it in service::extensions", id)
	}
	client, err := extension.GetClient(ctx, e.settings.Kind, e.settings.ID, e.settings.Signal)
	if err != nil {
		return fmt.Errorf("storage %q cannot be opened: give each collector a directory of its own, or move a damaged file away: %w", id, err)
	}
	e.store = state.New(client)
	if err := e.restore(ctx, now); err != nil {
		return errors.Join(fmt.Errorf("storage %q cannot be read: %w", id, err), e.store.Close(ctx))
	}
	return nil
}

func (e *Engine) restore(ctx context.Context, now time.Time) error {
	saved, err := e.store.Load(ctx)
	if err != nil {
		return err
	}
	whole := true
	if saved.Header != nil {
		if whole, err = e.restoreSaved(ctx, saved, now); err != nil {
			return err
		}
	}
	if !whole || saved.Damage != nil {
		e.settings.Logger.Warn("Some stored state is damaged, or does not fit the present rules and limits. The rest is in use, "+
			"and a copy of it all is kept under the keys aside/*. Series that it held start again.", zap.Error(saved.Damage))
		if err := e.store.SetAside(ctx); err != nil {
			return err
		}
	}
	if saved.Header == nil {
		// A crash in the first window should find this identity and start time.
		e.streams.Freeze(now)
		e.save(ctx, [2][]attr.ID{})
	}
	return nil
}

// restoreSaved reports whether everything that could be read was also used.
func (e *Engine) restoreSaved(ctx context.Context, saved *state.Saved, now time.Time) (bool, error) {
	header := saved.Header
	stored := identity{instance: header.Text(), seed: attr.Seed(header.Fixed())}
	since, windowStart := int64(header.Fixed()), int64(header.Fixed())
	if header.Err() != nil {
		return false, nil //nolint:nilerr // Damage is set aside, and does not stop the start.
	}
	e.build(stored, time.Unix(0, since))
	e.windowStart = windowStart

	sections := e.sections(nil, pendingRequests(saved.Progress))
	if e.instance != stored.instance {
		// Under another identity the backend sees other series, which must start from nothing.
		sections = slices.Delete(sections, 1, 1+len(e.aggregates))
	}
	err := saved.Restore(ctx, sections)
	if saved.Unused[cumulative.SectionName] || saved.Damage != nil {
		e.streams.Distrust(now)
	}
	return len(saved.Unused) == 0, err
}

// sections lists all that is stored: the streams, each aggregate, the requests that
// have been counted, and the backlog. Of the backlog, only what is pending is restored.
func (e *Engine) sections(counted []attr.ID, pending map[uint64]bool) []state.Section {
	sections := []state.Section{e.streams.Section()}
	for _, a := range e.aggregates {
		sections = append(sections, a.Section())
	}
	return append(sections, e.requestsSection(counted), e.backlogSection(pending))
}

func (e *Engine) requestsSection(counted []attr.ID) state.Section {
	return state.Section{
		Name: "requests", Version: 2,
		Save: func(write func([]byte)) {
			var w wire.Writer
			for _, id := range counted {
				w = w[:0]
				w.Record(func() { id.Encode(&w) })
				write(w)
			}
		},
		Restore: func(r state.Record) bool {
			e.requests.Add(attr.DecodeID(r.Reader), time.Now())
			return true
		},
	}
}

func (e *Engine) backlogSection(pending map[uint64]bool) state.Section {
	return state.Section{
		Name: "backlog", Version: 2,
		Save: func(write func([]byte)) {
			var w wire.Writer
			for _, request := range e.outbox.Backlog() {
				w = w[:0]
				w.Record(func() {
					w.Text(string(request.Tenant))
					w.Len(request.Items)
					w.Bytes(request.Body)
				})
				write(w)
			}
		},
		Restore: func(r state.Record) bool {
			request := outbox.Request{Tenant: tenant.ID(r.Text()), Items: int(uint32(r.Uint())), Body: r.Bytes()}
			if r.Err() == nil && (pending == nil || pending[xxhash.Sum64(request.Body)]) {
				e.outbox.Restore(request)
			}
			return true
		},
	}
}

// save stores the state as of the window that has just closed, and reports whether it could.
func (e *Engine) save(ctx context.Context, counted [2][]attr.ID) bool {
	var header wire.Writer
	header.Text(e.instance)
	header.Fixed(uint64(e.seed))
	header.Fixed(uint64(e.streams.Since().UnixNano()))
	header.Fixed(uint64(e.windowStart))
	// A shutdown that has run out of time still leaves its state behind.
	if err := e.store.Save(context.WithoutCancel(ctx), header, e.sections(slices.Concat(counted[:]...), nil)); err != nil {
		e.saveFailed(err)
		return false
	}
	e.counts.saves.Add(1)
	return true
}

// saveProgress notes which of the saved backlog is still to be sent.
func (e *Engine) saveProgress(ctx context.Context) {
	var w wire.Writer
	for _, parcel := range e.outbox.Backlog() {
		w.Fixed(xxhash.Sum64(parcel.Body))
	}
	if err := e.store.SaveProgress(context.WithoutCancel(ctx), w); err != nil {
		e.saveFailed(err)
	}
}

func (e *Engine) saveFailed(err error) {
	e.counts.failedSaves.Add(1)
	e.warnings.Error("State could not be saved, so a restart would begin afresh. Check the storage extension and its disk.", zap.Error(err))
}

// pendingRequests returns the checksums that saveProgress noted, or nil if nothing had been sent.
func pendingRequests(r *wire.Reader) map[uint64]bool {
	if r == nil {
		return nil
	}
	pending := map[uint64]bool{}
	for r.More() {
		pending[r.Fixed()] = true
	}
	return pending
}
