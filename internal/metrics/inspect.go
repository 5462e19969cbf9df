package metrics

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

// A reader waits this long for a flush.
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

// register shows the engine in the host's viewers. The flush goroutine must not be running yet.
func (e *Engine) register(host component.Host) {
	s := &e.settings
	c := inspect.Component{Kind: s.Kind, ID: s.ID, Role: s.Signal, Engine: inspector{e, e.windowStart}}
	if e.advisor != nil {
		c.Adviser = e.advisor
	}
	e.registration.Register(host, c)
}

// read runs look while the closed window stands still. It never queues for the lock, so a flush goes first.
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
		Limits: stats.Limits, Doubts: []inspect.Doubt{}, Rules: []inspect.Rule{}, Advises: e.advisor != nil, DryRun: e.describeDryRun(), Memory: inspect.MemoryOf(e.memory),
	}
	for outcome := range batch.Refused {
		status.Points[outcome.String()] = stats.Outcomes[outcome]
	}
	for _, selector := range e.rules.Selectors {
		status.Rules = append(status.Rules, e.describeRule(selector, &stats))
	}
	for _, d := range e.doubts.Entries() {
		status.Doubts = append(status.Doubts, inspect.Doubt{
			Reason: d.Reason.String(), Cause: d.Reason.Cause(), Remedy: d.Reason.Remedy(),
			Tenant: d.Tenant, Service: d.Service, Metric: d.Metric, Points: d.Points, Last: d.Last.UTC(),
		})
	}
	return status
}

func (e *Engine) describeRule(s *rule.Selector, stats *Stats) inspect.Rule {
	r := inspect.Rule{Path: s.Path, Name: s.Name, Ranked: s.Ranked, K: s.K, Streams: int(stats.Rules[s.Index].Streams), Refusals: []inspect.Refusal{}}
	for _, metric := range s.Metrics {
		r.Metrics = append(r.Metrics, string(metric))
	}
	if r.Idle = e.idle.traffic.Load() && !e.idle.fed[s.Index].Load(); r.Idle {
		r.Similar = e.idle.similarTo(s)
	}
	for reason := range refusal.Reasons {
		if points := stats.Rejections[batch.Rejection{RuleIndex: s.Index, Reason: reason}]; points > 0 {
			r.Refusals = append(r.Refusals, inspect.Refusal{Reason: reason.String(), Cause: reason.Cause(), Points: points})
		}
	}
	return r
}

// rows yields the closed window of every aggregate. It is for use within read.
func (e *Engine) rows(yield func(inspect.Row) bool) {
	for _, a := range e.aggregates {
		for row := range a.Rows {
			if !yield(row) {
				return
			}
		}
	}
}

func (e *Engine) rowsWhere(wanted func(inspect.Row) bool) (rows []inspect.Row) {
	for row := range e.rows {
		if wanted(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

func (in inspector) Summary(ctx context.Context) (inspect.WindowSummary, error) {
	e := in.engine
	summary := inspect.WindowSummary{ByRule: make([]int, len(e.rules.Selectors))}
	err := e.read(ctx, func() error {
		if e.windowStart != in.firstStart {
			summary.WindowEnd = time.Unix(0, e.windowStart).UTC()
		}
		for row := range e.rows {
			summary.Add(row)
		}
		return nil
	})
	return summary, err
}

func (in inspector) list(ctx context.Context, wanted func(inspect.Row) bool) (rows []inspect.Row, err error) {
	err = in.engine.read(ctx, func() error {
		rows = in.engine.rowsWhere(wanted)
		return nil
	})
	return rows, err
}

func (in inspector) Series(ctx context.Context, q inspect.Query) (inspect.Page[inspect.Series], error) {
	rows, err := in.list(ctx, func(row inspect.Row) bool { return row.Series != nil && q.Covers(row) })
	return inspect.Select(rows, q, inspect.Row.AsSeries), err
}

func (in inspector) Rankings(ctx context.Context, q inspect.Query) (inspect.Page[inspect.Ranking], error) {
	rows, err := in.list(ctx, func(row inspect.Row) bool { return row.Ranking != nil && q.Covers(row) })
	return inspect.Select(rows, q, inspect.Row.AsRanking), err
}

func (in inspector) Distribution(ctx context.Context, id inspect.ID, question inspect.Question) (d inspect.Distribution, err error) {
	err = in.engine.read(ctx, func() error {
		found := in.engine.rowsWhere(func(row inspect.Row) bool { return row.ID == id && row.Series != nil })
		if len(found) == 0 {
			return inspect.ErrGone
		}
		d = found[0].Series.Distribution(found[0], question)
		return nil
	})
	return d, err
}

func (in inspector) Weights(ctx context.Context, id inspect.ID, merged bool) (weights inspect.Weights, err error) {
	var (
		e      = in.engine
		peers  []inspect.Row
		window int64
	)
	err = e.read(ctx, func() error {
		found := e.rowsWhere(func(row inspect.Row) bool { return row.ID == id && row.Ranking != nil })
		if len(found) == 0 {
			return inspect.ErrGone
		}
		own := found[0]
		window, weights = e.windowStart, inspect.Weights{Ranking: own.AsRanking(), Groups: 1, Sketch: own.Ranking.Sketch(own).Clone()}
		peers = e.rowsWhere(func(row inspect.Row) bool {
			return row.ID != id && row.RuleIndex == own.RuleIndex && row.Tenant == own.Tenant && rule.Measure(row.Unit) == rule.Measure(own.Unit)
		})
		return nil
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
			return weights.Sketch.Merge(peer.Ranking.Sketch(peer), 1)
		})
		if err != nil {
			return inspect.Weights{}, err
		}
	}
	weights.Groups, weights.Total, weights.Attributes = 1+len(peers), inspect.Number(weights.Sketch.Total()), weights.Attributes[:0]
	return weights, nil
}
