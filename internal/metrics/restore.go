package metrics

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/metrics/cumulative"
	"github.com/otelsketch/otelsketch/internal/platform/service"
	"github.com/otelsketch/otelsketch/internal/platform/state"
)

// predecessors holds the engines that have been shut down, in case it was for a reload.
var predecessors service.Handover[Engine]

func (e *Engine) handoverKey() string { return e.place.Key + " " + e.settings.Signal }

// leaveForSuccessor cannot report unsent points as an error, which would end a reload and the process with it.
func (e *Engine) leaveForSuccessor(unsent int64) {
	logger := e.settings.Logger
	if unsent > 0 {
		logger.Warn("The next consumer still refused some points at shutdown. They are lost, unless this is a reload. Set storage to keep them.", zap.Int64("points", unsent))
	}
	predecessors.Leave(e.handoverKey(), e, func() {
		if unsent > 0 {
			logger.Error("The reload has removed this component, so the points that it could not send are lost.", zap.Int64("points", unsent))
		}
	})
}

// restore prefers a predecessor to storage, whose last save may have failed.
func (e *Engine) restore(ctx context.Context, host component.Host, now time.Time) error {
	predecessor := predecessors.Take(e.handoverKey())
	id := e.settings.Config.Storage
	if id == nil {
		if predecessor != nil {
			e.succeed(predecessor, now)
		}
		return nil
	}

	store, err := state.Open(host, *id, e.settings.Kind, e.settings.ID, e.settings.Signal)
	if err != nil {
		return err
	}
	e.storage = &storage{Store: store}
	if predecessor != nil && predecessor.storage != nil && *predecessor.settings.Config.Storage == *id {
		store.Follow(predecessor.storage.Store)
		e.storage.trustUntil = predecessor.storage.trustUntil
	}
	var saved *state.Saved
	if err = store.Connect(ctx); err == nil {
		saved, err = store.Load(ctx)
	}
	if predecessor != nil {
		// A storage that fails must not end a reload. Each save tries it again.
		e.succeed(predecessor, now)
		if !e.markRunning(ctx, false) && e.storage.mustHoldOutput() {
			e.outbox.Hold()
		}
		return nil
	}
	if err == nil {
		err = e.restoreSaved(ctx, saved, now)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("storage %q cannot be used: %w", id, err), store.Close(ctx))
	}
	return nil
}

// succeed carries on from the engine before a reload.
func (e *Engine) succeed(predecessor *Engine, now time.Time) {
	e.build(e.unlessTaken(predecessor.identity), predecessor.streams.Since())
	e.windowStart = predecessor.windowStart
	predecessor.freeze()
	unused := state.Copy(e.sections(nil, e.instance == predecessor.instance), predecessor.sections(nil, true))
	if unused[cumulative.SectionName] {
		e.streams.Distrust(now)
	}
	if len(unused) > 0 {
		e.settings.Logger.Info("Some series do not fit the new rules or limits, and start again.")
	}
}

func (e *Engine) restoreSaved(ctx context.Context, saved *state.Saved, now time.Time) error {
	stored, readable := decodeHeader(saved.Header)
	whole := readable || saved.Header == nil
	if readable {
		trusted := stored.trustUntil == 0 || now.UnixNano() < stored.trustUntil
		if err := e.restoreSections(ctx, saved, stored, trusted, now); err != nil {
			return err
		}
		whole = len(saved.Unused) == 0 || !trusted
	}
	if !whole || saved.Damage != nil {
		e.settings.Logger.Warn("Some stored state is damaged, or does not fit the present rules and limits. The rest is in use, "+
			"and a copy of it all is kept under the keys aside/*. Series that it held start again.", zap.Error(saved.Damage))
		if err := e.storage.SetAside(ctx); err != nil {
			return err
		}
	}
	if !e.markRunning(ctx, readable && e.windowStart == stored.windowStart) && e.storage.Outdated() {
		return errors.New("it can be read but not written, so a later start would count again what this one counts: check its disk")
	}
	return nil
}

func (e *Engine) restoreSections(ctx context.Context, saved *state.Saved, stored header, trusted bool, now time.Time) error {
	id := stored.identity
	if e.storage.Seized() {
		id.instance = uuid.NewString()
	}
	e.build(id, time.Unix(0, stored.since))
	var sections []state.Section
	if trusted {
		e.windowStart = stored.windowStart
		sections = e.sections(saved.Progress, e.instance == stored.instance)
	} else {
		sections = []state.Section{e.repeats.section(), e.outbox.Section(backlogSection, saved.Progress)}
		e.settings.Logger.Warn("The collector did not stop cleanly, and its last save is more than five windows old. " +
			"Output may have gone on after it, so streams take new baselines and series start again.")
	}
	err := saved.Restore(ctx, sections)
	if !trusted || saved.Unused[cumulative.SectionName] || saved.Damage != nil || e.storage.Foreign() {
		e.streams.Distrust(now)
	}
	return err
}
