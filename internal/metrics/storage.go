package metrics

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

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

	whole, streamsWhole := true, true
	pending := pendingParcels(saved.Addendum)
	err := saved.Read(ctx, func(section state.Section, r *wire.Reader) {
		switch {
		case section == state.Streams:
			streamsWhole = e.streams.Restore(r, now) && streamsWhole
		case section == state.Requests:
			for r.More() {
				e.requests.Add(attr.DecodeID(r), now)
			}
		case section == state.Backlog:
			e.restoreBacklog(r, pending)
		case section == state.Series && e.instance == stored.instance:
			whole = e.series.Restore(r, now.UnixNano()) && whole
		case section == state.Rankings && e.instance == stored.instance:
			whole = e.rankings.Restore(r) && whole
		default:
			whole = false
		}
	})
	if !streamsWhole || saved.Damage != nil {
		e.streams.Distrust(now)
	}
	return whole && streamsWhole, err
}

// save stores the state as of the window that has just closed, and reports whether it could.
func (e *Engine) save(ctx context.Context, requests [2][]attr.ID) bool {
	// A shutdown that has run out of time still leaves its state behind.
	ctx = context.WithoutCancel(ctx)
	save := e.store.Begin(ctx)
	e.streams.Save(save.To(state.Streams))
	e.series.Save(save.To(state.Series), e.windowStart)
	e.rankings.Save(save.To(state.Rankings))

	var w wire.Writer
	write := save.To(state.Requests)
	for _, ids := range requests {
		for _, id := range ids {
			w = w[:0]
			id.Encode(&w)
			write(w)
		}
	}
	write = save.To(state.Backlog)
	for _, parcel := range e.outbox.Backlog() {
		w = w[:0]
		w.Text(string(parcel.Tenant))
		w.Len(parcel.Items)
		w.Bytes(parcel.Body)
		write(w)
	}

	w = w[:0]
	w.Text(e.instance)
	w.Fixed(uint64(e.seed))
	w.Fixed(uint64(e.streams.Since().UnixNano()))
	w.Fixed(uint64(e.windowStart))
	if err := save.Commit(ctx, w); err != nil {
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
	if err := e.store.Amend(context.WithoutCancel(ctx), w); err != nil {
		e.saveFailed(err)
	}
}

func (e *Engine) saveFailed(err error) {
	e.counts.failedSaves.Add(1)
	e.warnings.Error("State could not be saved, so a restart would begin afresh. Check the storage extension and its disk.", zap.Error(err))
}

// pendingParcels returns the checksums that saveProgress noted, or nil if nothing had been sent.
func pendingParcels(r *wire.Reader) map[uint64]bool {
	if r == nil {
		return nil
	}
	pending := map[uint64]bool{}
	for r.More() {
		pending[r.Fixed()] = true
	}
	return pending
}

func (e *Engine) restoreBacklog(r *wire.Reader, pending map[uint64]bool) {
	for r.More() {
		parcel := outbox.Parcel{Tenant: tenant.ID(r.Text()), Items: int(uint32(r.Uint())), Body: r.Bytes()}
		if r.Err() == nil && (pending == nil || pending[xxhash.Sum64(parcel.Body)]) {
			e.outbox.Restore(parcel)
		}
	}
}
