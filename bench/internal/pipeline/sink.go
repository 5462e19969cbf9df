package pipeline

import (
	"context"
	"sync"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Judge looks at a pipeline's output. It needs a function only for the signal that comes out.
type Judge struct {
	Metrics func(pmetric.Metrics)
	Spans   func(ptrace.Traces)
	Logs    func(plog.Logs)
	// Check reports how the output differs from an input with the given total.
	Check func(total int64) error
	// Remark, if set, says something about the quality of the output.
	Remark func() string
}

// sink keeps output until the timer has stopped.
type sink struct {
	metrics queue[pmetric.Metrics]
	spans   queue[ptrace.Traces]
	logs    queue[plog.Logs]
}

func (*sink) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (s *sink) ConsumeMetrics(_ context.Context, md pmetric.Metrics) error { return s.metrics.add(md) }

func (s *sink) ConsumeTraces(_ context.Context, td ptrace.Traces) error { return s.spans.add(td) }

func (s *sink) ConsumeLogs(_ context.Context, ld plog.Logs) error { return s.logs.add(ld) }

func (s *sink) drain(judge Judge) {
	s.metrics.drain(judge.Metrics)
	s.spans.drain(judge.Spans)
	s.logs.drain(judge.Logs)
}

type queue[Data any] struct {
	mu       sync.Mutex
	requests []Data
}

func (q *queue[Data]) add(request Data) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.requests = append(q.requests, request)
	return nil
}

func (q *queue[Data]) drain(take func(Data)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, request := range q.requests {
		take(request)
	}
	clear(q.requests)
	q.requests = q.requests[:0]
}
