package metrics

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

const (
	backlogSection = "backlog"
	// trustedWindows is how long a save is trusted after an unclean stop. If a later one fails
	// and this one cannot be withdrawn, output is held back that long, so that it stays true.
	trustedWindows = 5
)

// storage is an engine's store, and what the engine has promised in it.
type storage struct {
	*state.Store
	// trustUntil is the latest that any save, done or tried, is trusted, in Unix nanoseconds.
	trustUntil int64
	// hasBacklog says that the last save lists output that its progress has yet to mark as sent.
	hasBacklog bool
}

func (s *storage) mustHoldOutput() bool { return s.Outdated() && time.Now().UnixNano() < s.trustUntil }

// header is what a save says of the engine as a whole.
type header struct {
	identity
	since, windowStart int64
	// trustUntil is 0 after a clean stop.
	trustUntil int64
}

func (e *Engine) encodeHeader(trustUntil int64) []byte {
	var w wire.Writer
	w.Text(e.instance)
	w.Fixed(uint64(e.seed))
	w.Fixed(uint64(e.streams.Since().UnixNano()))
	w.Fixed(uint64(e.windowStart))
	w.Fixed(uint64(trustUntil))
	return w
}

func decodeHeader(r *wire.Reader) (h header, ok bool) {
	if r == nil {
		return h, false
	}
	h.identity = identity{instance: r.Text(), seed: attr.Seed(r.Fixed())}
	if h.since, h.windowStart = int64(r.Fixed()), int64(r.Fixed()); r.More() {
		h.trustUntil = int64(r.Fixed())
	}
	return h, r.Err() == nil
}

// sections lists all that is stored. Under another writer identity the backend sees other
// series, which must start from nothing: then leave out the aggregates.
func (e *Engine) sections(progress *wire.Reader, withAggregates bool) []state.Section {
	sections := []state.Section{e.streams.Section()}
	for _, a := range e.aggregates {
		if withAggregates {
			sections = append(sections, a.Section())
		}
	}
	return append(sections, e.repeats.section(), e.outbox.Section(backlogSection, progress))
}

// renewTrust returns until when the next save is to be trusted.
func (e *Engine) renewTrust() int64 {
	if !e.storage.Outdated() {
		now, interval := time.Now().UnixNano(), int64(e.settings.Config.Interval)
		e.storage.trustUntil = max(e.storage.trustUntil, now-now%interval+trustedWindows*interval)
	}
	return e.storage.trustUntil
}

// markRunning makes sure that a crash in the first window finds the present state, and not a
// clean stop. If that is what is stored already, only the header changes. It reports whether it could.
func (e *Engine) markRunning(ctx context.Context, stored bool) bool {
	if !stored {
		e.freeze()
		return e.save(false)
	}
	e.storage.hasBacklog = true
	err := e.storage.SetHeader(ctx, e.encodeHeader(e.renewTrust()))
	if err != nil {
		e.saveFailed(err)
	}
	return err == nil
}

// save stores the state as of the last freeze, and reports whether it could.
func (e *Engine) save(cleanStop bool) bool {
	trustUntil := e.renewTrust()
	if cleanStop {
		trustUntil = 0
	}
	hasBacklog := e.outbox.Stats().Items > 0
	if err := e.storage.Save(context.Background(), e.encodeHeader(trustUntil), e.sections(nil, true)); err != nil {
		e.saveFailed(err)
		return false
	}
	e.storage.hasBacklog = hasBacklog
	e.counts.saves.Add(1)
	return true
}

// saveProgress notes which of the saved backlog is still to be sent. It reports false if it could not.
func (e *Engine) saveProgress() bool {
	if e.storage == nil || !e.storage.hasBacklog {
		return true
	}
	progress := e.outbox.Progress()
	if err := e.storage.SaveProgress(context.Background(), progress); err != nil {
		e.saveFailed(err)
		return false
	}
	e.storage.hasBacklog = len(progress) > 0
	return true
}

// keepOwnIdentity reconnects if need be, and takes a new identity if another replica now has the slot with the old one.
func (e *Engine) keepOwnIdentity() {
	if err := e.storage.Connect(context.Background()); err != nil {
		e.warnings.Error("The storage cannot be used. Check the storage extension and its disk.", zap.Error(err))
		return
	}
	e.instance = cmp.Or(e.settings.Config.InstanceID, e.unlessTaken(e.identity).instance)
}

// unlessTaken returns id, or a new writer identity if another replica now has that one.
func (e *Engine) unlessTaken(id identity) identity {
	if e.storage != nil && e.storage.IdentityTaken() {
		id.instance = uuid.NewString()
		e.warnings.Warn("Another replica has taken this one's place in their shared storage, and its writer identity. This one goes on under a new one.")
	}
	return id
}

func (e *Engine) closeStorage() {
	if e.storage == nil {
		return
	}
	e.saveProgress()
	if err := e.storage.Close(context.Background()); err != nil {
		e.settings.Logger.Warn("The storage could not be closed.", zap.Error(err))
	}
}

func (e *Engine) saveFailed(err error) {
	e.counts.failedSaves.Add(1)
	message := "State could not be saved, so a restart would begin afresh."
	if e.storage.mustHoldOutput() {
		message = "State could not be saved, nor the last save withdrawn. Output is held back for five windows, so that a restart cannot count it twice."
	}
	e.warnings.Error(message+" Check the storage extension and its disk.", zap.Error(err))
}
