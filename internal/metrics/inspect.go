package metrics

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/merge"
	"github.com/otelsketch/otelsketch/internal/metrics/ranking"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/topk"
)

// A reader waits this long for a flush, which an exporter can hold up for good.
const (
	readPatience = 300 * time.Millisecond
	readRetry    = 2 * time.Millisecond
)

// inspector is the inspect.Engine of an Engine.
type inspector struct {
	engine *Engine
	// firstStart is the start of the first window.
	firstStart int64
}

// offer shows the engine in the host's viewers. The flusher must not be running yet.
func (e *Engine) offer(host component.Host) {
	s := &e.settings
	e.offers.Make(host, inspect.Component{Kind: s.Kind, ID: s.ID, Role: s.Signal, Engine: inspector{e, e.windowStart}})
}

// read runs look while the closed window stands still. It never queues for the lock, so the flusher goes first.
func (e *Engine) read(ctx context.Context, look func() error) error {
	for deadline := time.Now().Add(readPatience); !e.flushing.TryLock(); time.Sleep(readRetry) {
		if time.Now().After(deadline) {
			return inspect.ErrFlushing
		}
	}
	defer e.flushing.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	return look()
}

func (in inspector) Status() inspect.Status {
	e := in.engine
	stats := e.Stats()
	status := inspect.Status{
		IntervalSeconds: e.settings.Config.Interval.Seconds(), Points: map[string]uint64{}, Sent: stats.Output.Sent, Dropped: stats.Output.Dropped,
	}
	for outcome := range batch.Refused {
		status.Points[outcome.String()] = stats.Outcomes[outcome]
	}
	for i, merge := range e.rules.Merges {
		status.Rules = append(status.Rules, e.describeRule(&merge.Selector, fmt.Sprintf("merge::%d", i), "", &stats))
	}
	for i, top := range e.rules.TopKs {
		status.Rules = append(status.Rules, e.describeRule(&top.Selector, fmt.Sprintf("top_k::%d", i), top.Name, &stats))
	}
	for _, l := range stats.Limits {
		status.Limits = append(status.Limits, inspect.Limit{Name: l.Name, Used: int64(l.Usage), Capacity: int64(l.Capacity), Hits: int64(l.Hits)})
	}
	return status
}

func (e *Engine) describeRule(s *rule.Selector, path, name string, stats *Stats) inspect.Rule {
	r := inspect.Rule{Path: path, Name: name, Ranked: s.Ranked, K: s.K, Streams: e.streams.LenOf(s.View), Refusals: []inspect.Refusal{}}
	for _, metric := range s.Metrics {
		r.Metrics = append(r.Metrics, string(metric))
	}
	for reason := range refusal.Reasons {
		if points := stats.Faults[batch.Fault{View: s.View, Reason: reason}]; points > 0 {
			r.Refusals = append(r.Refusals, inspect.Refusal{Reason: reason.String(), Cause: reason.Cause(), Points: points})
		}
	}
	return r
}

func (in inspector) Census(ctx context.Context) (inspect.Census, error) {
	e := in.engine
	census := inspect.Census{ByRule: make([]int, len(e.rules.Selectors))}
	err := e.read(ctx, func() error {
		if e.windowStart != in.firstStart {
			census.WindowEnd = time.Unix(0, e.windowStart).UTC()
		}
		e.series.Count(&census)
		e.rankings.Count(&census)
		return nil
	})
	return census, err
}

func (in inspector) Series(ctx context.Context, q inspect.Query) (inspect.Page[inspect.Series], error) {
	var rows []merge.Row
	err := in.engine.read(ctx, func() error {
		rows = in.engine.series.Rows(q.Tenant)
		return nil
	})
	return inspect.Select(rows, q), err
}

func (in inspector) Rankings(ctx context.Context, q inspect.Query) (inspect.Page[inspect.Ranking], error) {
	var rows []ranking.Row
	err := in.engine.read(ctx, func() error {
		rows = in.engine.rankings.Rows(q.Tenant)
		return nil
	})
	return inspect.Select(rows, q), err
}

func (in inspector) Distribution(ctx context.Context, id inspect.ID, question inspect.Question) (d inspect.Distribution, err error) {
	err = in.engine.read(ctx, func() error {
		d, err = in.engine.series.Distribution(id, question)
		return err
	})
	return d, err
}

func (in inspector) Weights(ctx context.Context, id inspect.ID, merged bool) (weights inspect.Weights, err error) {
	var (
		e      = in.engine
		peers  []*topk.Sketch
		window int64
	)
	err = e.read(ctx, func() error {
		window = e.windowStart
		weights, peers, err = e.rankings.Weights(id)
		return err
	})
	if err != nil || !merged {
		return weights, err
	}

	// There can be thousands, so the lock is given up after each.
	for _, peer := range peers {
		err = e.read(ctx, func() error {
			if e.windowStart != window {
				return inspect.ErrFlushing
			}
			return weights.Sketch.Merge(peer, 1)
		})
		if err != nil {
			return inspect.Weights{}, err
		}
	}
	weights.Groups, weights.Total, weights.Attributes = 1+len(peers), inspect.Number(weights.Sketch.Total()), weights.Attributes[:0]
	return weights, nil
}
