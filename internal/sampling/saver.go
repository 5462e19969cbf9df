package sampling

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

const (
	// saveInterval is about how much a crash loses. After a failure a save is a whole checkpoint, and so is tried less often.
	saveInterval      = time.Second
	saveRetryInterval = 5 * time.Second
)

// saver keeps a sampler's state in storage. A nil saver does nothing.
type saver struct {
	sampler *Sampler
	// Only the saver's goroutine uses the journal, once it has started.
	journal state.Journal

	// requests takes a channel for the result of a save.
	requests chan chan bool
	// spill and fetch get a value when the look-back has blocks to write, and to read.
	spill, fetch chan struct{}
	// spilled is closed and replaced after each attempt to write them.
	spilled       atomic.Pointer[chan struct{}]
	failing       atomic.Bool
	ctx           context.Context
	cancel        context.CancelFunc
	done          chan struct{}
	outdated      atomic.Bool
	saves, failed atomic.Int64
}

func newSaver(s *Sampler, host component.Host) (*saver, error) {
	store, err := state.Open(host, *s.settings.Storage, component.KindProcessor, s.settings.ID, "sampling")
	if err != nil {
		return nil, err
	}
	sv := &saver{sampler: s, journal: state.Journal{Store: store}, requests: make(chan chan bool), done: make(chan struct{})}
	sv.spill, sv.fetch = make(chan struct{}, 1), make(chan struct{}, 1)
	sv.spilled.Store(new(make(chan struct{})))
	sv.ctx, sv.cancel = context.WithCancel(context.Background())
	return sv, nil
}

// restore fills the sampler's new state.
func (sv *saver) restore(ctx context.Context) error {
	if sv == nil {
		return nil
	}
	if err := sv.journal.Connect(ctx); err != nil {
		return err
	}
	s := sv.sampler
	loader := s.buffer.NewLoader(noteCodec)
	saved, err := sv.journal.Replay(ctx, s.sections(loader, false))
	if err != nil {
		return errors.Join(err, sv.journal.Close(ctx))
	}
	if saved.Header != nil {
		s.secret = saved.Header.Fixed()
		for id, t := range s.states {
			t.mask = s.mask(id)
		}
	}
	loader.Finish()
	s.lastStorage = *s.settings.Storage
	if saved.Damage != nil || len(saved.Unused) > 0 {
		s.settings.Logger.Warn("Some stored sampling state is damaged, or comes from a later release. The rest is in use. "+
			"Sessions that were under way may not be whole.", zap.Error(saved.Damage))
	}
	return nil
}

func (sv *saver) start() {
	if sv == nil {
		return
	}
	if s := sv.sampler; s.lastStore != nil {
		sv.journal.Follow(s.lastStore)
	}
	go sv.run()
}

func (sv *saver) run() {
	defer close(sv.done)
	due := time.NewTimer(0)
	defer due.Stop()
	for {
		var result chan bool
		select {
		case <-sv.ctx.Done():
			sv.close()
			return
		case <-sv.spill:
			sv.failing.Store(sv.attempt(sv.storeBlocks) != nil)
			continue
		case <-sv.fetch:
			_ = sv.attempt(sv.fetchBlocks) // The next tick asks again, and saves report a storage that fails.
			continue
		case <-due.C:
		case result = <-sv.requests:
		}
		err := sv.attempt(sv.save)
		sv.failing.Store(err != nil)
		if due.Reset(saveInterval); err != nil {
			due.Reset(saveRetryInterval)
			sv.failed.Add(1)
			sv.forgetChanges()
			sv.sampler.logger.Error("Waiting items and remembered sessions could not be saved, so a restart would lose them. Check the storage extension and its disk.", zap.Error(err))
		} else {
			sv.saves.Add(1)
		}
		if result != nil {
			result <- err == nil
		}
	}
}

// attempt opens the storage if need be: one that fails must not end a reload, so each use tries it again.
func (sv *saver) attempt(use func(context.Context) error) error {
	if err := sv.journal.Prepare(sv.ctx); err != nil {
		return err
	}
	return use(sv.ctx)
}

func (sv *saver) save(ctx context.Context) error {
	return errors.Join(sv.storeBlocks(ctx), sv.saveRecords(ctx))
}

func (sv *saver) saveRecords(ctx context.Context) error {
	s := sv.sampler
	if !sv.outdated.Swap(false) && !sv.journal.NeedsCheckpoint() && sv.journal.Append(ctx, s.sections(nil, false)) == nil {
		return nil
	}
	var header wire.Writer
	header.Fixed(s.secret)
	return sv.journal.Checkpoint(ctx, header, s.sections(nil, true))
}

// forgetChanges frees the lists of what to save, which would keep all that passes through alive while the storage fails.
func (sv *saver) forgetChanges() {
	sv.needCheckpoint()
	s := sv.sampler
	s.mu.Lock()
	defer s.mu.Unlock()
	s.buffer.Unsaved(false)
	s.buffer.UnsavedBlocks(false)
	s.sessions.takeUnsaved()
}

// needCheckpoint is for a change that the journal cannot record.
func (sv *saver) needCheckpoint() {
	if sv != nil {
		sv.outdated.Store(true)
	}
}

// saveBy reports whether all that is held now was saved before the deadline.
func (sv *saver) saveBy(deadline time.Time) bool {
	if sv == nil {
		return false
	}
	late := time.After(time.Until(deadline))
	sv.sampler.lock()
	sv.sampler.buffer.SealAll()
	sv.sampler.mu.Unlock()
	result := make(chan bool, 1)
	for requests := sv.requests; ; requests = nil {
		select {
		case requests <- result:
		case saved := <-result:
			return saved
		case <-late:
			sv.sampler.logger.Error("Shutdown has given up on a storage extension that does not answer. Waiting items may be lost.")
			return false
		}
	}
}

func (sv *saver) stopBy(deadline time.Time) {
	if sv == nil {
		return
	}
	sv.cancel()
	select {
	case <-sv.done:
		sv.sampler.lastStore = sv.journal.Store
	case <-time.After(time.Until(deadline)):
	}
}

func (sv *saver) close() {
	if err := sv.journal.Close(context.Background()); err != nil {
		sv.sampler.logger.Warn("The storage could not be closed.", zap.Error(err))
	}
}

// Saves returns the number of saves that were made and that failed, and false if there is no storage.
func (s *Sampler) Saves() (saved, failed int64, stored bool) {
	if !s.opened.Load() || s.saver == nil {
		return 0, 0, false
	}
	return s.saver.saves.Load(), s.saver.failed.Load(), true
}
