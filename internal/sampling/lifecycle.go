package sampling

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/platform/service"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
)

const (
	// shutdownTime is for all of a sampler's pipelines together, and is within the 30 seconds that
	// Kubernetes allows by default. Its last part is for saving what could not be sent.
	shutdownTime = 20 * time.Second
	lastSaveTime = 4 * time.Second

	maxTick = 250 * time.Millisecond
)

// predecessors holds the state of the samplers that have been shut down, in case it was for a reload.
var predecessors service.Handover[handoverState]

// lifecycle opens a sampler with its first pipeline, and closes it with its last.
type lifecycle struct {
	// changing guards what follows. It is taken before the sampler's lock.
	changing sync.Mutex
	// pipelines counts those that were made, joined those that have started, and active those that have yet to stop.
	pipelines      [buffer.Signals]int
	joined, active int
	deadline       time.Time

	// reloadable says that the host is a collector service.
	reloadable bool
	// saver is nil without storage.
	saver     *saver
	stopTicks func()
}

// inBackground runs work until the result is called, which waits for it to return.
func inBackground(work func(stop <-chan struct{})) func() {
	var running sync.WaitGroup
	stop := make(chan struct{})
	running.Go(func() { work(stop) })
	return func() {
		close(stop)
		running.Wait()
	}
}

// join gives a pipeline its queue, and the requests that its predecessor could not deliver.
func (s *Sampler) join(ctx context.Context, host component.Host, name buffer.QueueName, wake chan struct{}) (*buffer.Queue[decision], []outbox.Request, error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.joined == 0 {
		s.reloadable = name.Pipeline != ""
		if err := s.open(ctx, host); err != nil {
			return nil, nil, err
		}
	}
	s.joined++
	s.active++

	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.queueFor(name)
	q.Wake = wake
	if s.joined == s.pipelines[buffer.Spans]+s.pipelines[buffer.Logs] {
		s.closeUnservedQueues()
	}
	return q, q.Backlog(), nil
}

// queueFor knows a signal's only pipeline again, even under a new name.
func (s *Sampler) queueFor(name buffer.QueueName) *buffer.Queue[decision] {
	queues := slices.DeleteFunc(s.buffer.Queues(), func(q *buffer.Queue[decision]) bool { return q.Name.Signal != name.Signal })
	if len(queues) == 1 && s.pipelines[name.Signal] == 1 && queues[0].Name != name {
		queues[0].Name = name
		s.saver.needCheckpoint()
	}
	for s.buffer.Queue(name).Wake != nil {
		name.Pipeline += "+" // A host that is no service does not name its pipelines.
	}
	return s.buffer.Queue(name)
}

func (s *Sampler) closeUnservedQueues() {
	for _, q := range s.buffer.Queues() {
		if q.Wake != nil {
			continue
		}
		if lost := q.Close(); lost > 0 {
			s.settings.Logger.Error("A pipeline has been removed, so the items that it could not send are lost.", zap.Int64("items", lost))
		}
		s.saver.needCheckpoint()
	}
}

// open prefers a predecessor to storage, whose last save may have failed.
func (s *Sampler) open(ctx context.Context, host component.Host) error {
	var err error
	if s.settings.Storage != nil {
		if s.saver, err = newSaver(s, host); err != nil {
			return err
		}
	}
	if s.reloadable {
		s.handoverState = predecessors.Take(s.settings.ID.String())
	}
	if s.handoverState == nil {
		s.handoverState = s.newHandoverState()
		if err := s.saver.restore(ctx); err != nil {
			return fmt.Errorf("storage %q cannot be used: %w", s.settings.Storage, err)
		}
	}

	s.mu.Lock()
	s.origin, s.headroom = time.Now().Add(-s.now), 0
	s.buffer.Memory.ReportTo(s.ledger)
	s.traces.configure(int(s.settings.Limits.MaxTraces), s.settings.Config.Wait)
	s.buffer.Journaled, s.sessions.journaled, s.budget.Budget = s.saver != nil, s.saver != nil, s.policy.budget
	s.traces.now = uint32(s.now / time.Second)
	for _, t := range s.states {
		t.lastSeen = s.now
	}
	s.buffer.SetLimit(s.capacity)
	if s.saver == nil || s.lastStorage != *s.settings.Storage {
		s.lastStore, s.lastStorage = nil, component.ID{}
		s.buffer.ChangeStorage()
		s.sessions.takeUnsaved()
	}
	if s.saver != nil {
		s.lastStorage = *s.settings.Storage
	}
	for _, q := range s.buffer.Queues() {
		q.Wake = nil
	}
	if s.policy.keepsAll && !s.policy.tracks {
		s.keepAllWaiting()
	}
	s.mu.Unlock()

	s.opened.Store(true)
	s.saver.start()
	s.stopTicks = inBackground(s.tick)
	return nil
}

func (s *Sampler) tick(stop <-chan struct{}) {
	s.expire()
	s.fetchHistory(s.capacity / fetchShare)
	if s.policy.wait == 0 && !s.policy.tracks && !s.settings.ForExemplars {
		return
	}
	ticker := time.NewTicker(min(max(cmp.Or(s.policy.wait/10, maxTick), time.Millisecond), maxTick))
	defer ticker.Stop()
	for {
		select {
		case <-stop:
			return
		case <-ticker.C:
			s.expire()
		case <-s.fetchMore:
		}
		if len(s.fetchHistory(s.capacity/fetchShare)) > 0 {
			s.saver.fetchSoon()
		}
	}
}

// prepareToStop puts all that a pipeline has to send in its queue, and reports whether all that is held was saved.
func (s *Sampler) prepareToStop(q *buffer.Queue[decision], deadline time.Time) (saved bool) {
	// A step that only adds keys would have to send every waiting item without one, to the wrong collector.
	if s.policy.keepsAll && s.saver.saveBy(deadline) {
		return true
	}
	s.stopWaiting(q, s.reloadable || s.saver != nil)
	s.lock()
	s.buffer.Match()
	s.mu.Unlock()
	s.fetchHistory(s.capacity)
	return s.saver.saveBy(deadline)
}

// shutdownDeadline returns the same time to pipelines that stop one after another.
func (s *Sampler) shutdownDeadline() time.Time {
	s.changing.Lock()
	defer s.changing.Unlock()
	if time.Now().After(s.deadline) {
		s.deadline = time.Now().Add(shutdownTime)
	}
	return s.deadline
}

// leave ends a pipeline. In a service it cannot report unsent items as an error, which would end a reload and the process with it.
func (s *Sampler) leave(q *buffer.Queue[decision], deadline time.Time) (err error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.active--; s.active == 0 {
		s.stopTicks()
	}
	saved := s.saver.saveBy(deadline)

	s.lock()
	unsent := q.Undelivered()
	switch {
	case saved || unsent == 0:
	case s.reloadable:
		s.settings.Logger.Warn("The next consumer still refused some items at shutdown. They are lost, unless this is a reload. Set storage to keep them.", zap.Int64("items", unsent))
	default:
		err = fmt.Errorf("%d held items are lost: the next consumer still refused them at shutdown", q.Close())
	}
	unsent = s.buffer.Counts[buffer.Spans].Undelivered + s.buffer.Counts[buffer.Logs].Undelivered
	s.mu.Unlock()

	if s.active > 0 {
		return err
	}
	s.saver.stopBy(deadline)
	s.ledger.Close()
	if logger := s.settings.Logger; s.reloadable {
		predecessors.Leave(s.settings.ID.String(), s.handoverState, func() {
			if unsent > 0 && !saved {
				logger.Error("The reload has removed this component, so the items that it could not send are lost.", zap.Int64("items", unsent))
			}
		})
	}
	return err
}
