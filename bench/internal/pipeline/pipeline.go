package pipeline

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/otelsketch/otelsketch/bench/internal/measure"
	"github.com/otelsketch/otelsketch/bench/internal/workload"
	"github.com/otelsketch/otelsketch/internal/testkit"
)

// settling lets span_metrics flush, which it does not do at shutdown.
const settling = 61 * time.Second

// Job is a workload and the check of what becomes of it.
type Job struct {
	Signal Signal
	Steps  workload.Steps
	Judge  func() Judge
	// Tenants, if not 0, has that many tenants take turns to send a step's requests.
	Tenants int
	// Senders is the number of goroutines that share a step's requests. 0 means 1.
	Senders int
}

// Start starts the stages, last one first, and returns the trial of sending the job through them.
func (j Job) Start(t *testing.T, stages []Stage) measure.Trial {
	out := &sink{}
	r := &run{Job: j, t: t, in: inlet{out, out, out}, out: out, judge: j.Judge(), faults: make([]error, max(1, j.Senders))}
	started := host{}
	for _, stage := range slices.Backward(stages) {
		made := r.in.prepend(t, stage, j.Signal)
		require.NoError(t, made.Start(t.Context(), started))
		started[component.NewID(stage.Factory.Type())] = made
		r.components = append(r.components, made)
	}
	return measure.Trial{Laps: r.laps, Finish: r.finish}
}

type run struct {
	Job
	t          *testing.T
	components []component.Component
	in         inlet
	out        *sink
	judge      Judge
	total      int64
	// faults has each sender's last error.
	faults []error
}

func (r *run) laps(yield func(measure.Lap) bool) {
	for step := range r.Steps {
		calls := r.decode(step)
		work := func() {
			time.Sleep(time.Until(measure.Epoch().Add(step.At)))
			r.send(calls)
		}
		if !yield(measure.Lap{Work: work, Items: step.Items, Untimed: step.Untimed}) {
			return
		}
		r.total += step.Increase
		r.out.drain(r.judge)
	}
}

func (r *run) decode(step workload.Step) []func() error {
	calls := make([]func() error, len(step.Requests))
	for i, request := range step.Requests {
		ctx := context.Background()
		if r.Tenants > 0 {
			ctx = testkit.AsTenant(ctx, strconv.Itoa(i%r.Tenants))
		}
		var err error
		calls[i], err = r.in.decode(ctx, r.Signal, request)
		require.NoError(r.t, err)
	}
	return calls
}

func (r *run) send(calls []func() error) {
	var others sync.WaitGroup
	for sender := 1; sender < len(r.faults); sender++ {
		others.Go(func() { r.sendShare(calls, sender) })
	}
	r.sendShare(calls, 0)
	others.Wait()
}

func (r *run) sendShare(calls []func() error, sender int) {
	for i := sender; i < len(calls); i += len(r.faults) {
		if err := calls[i](); err != nil {
			r.faults[sender] = err
		}
		// A receiver lets go of a request when the call returns.
		calls[i] = nil
	}
}

func (r *run) finish() (string, error) {
	if r.Signal == Spans {
		time.Sleep(settling)
	}
	for _, c := range slices.Backward(r.components) {
		require.NoError(r.t, c.Shutdown(r.t.Context()))
	}
	r.out.drain(r.judge)
	var remark string
	if r.judge.Remark != nil {
		remark = r.judge.Remark()
	}
	return remark, errors.Join(append(r.faults, r.judge.Check(r.total))...)
}
