package metrics

import (
	"context"
	"fmt"
	"iter"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/option"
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
	started    time.Time
}

// register shows the engine in the host's viewers. The flush goroutine must not be running yet.
func (e *Engine) register(host component.Host) {
	s := &e.settings
	c := inspect.Component{Kind: s.Kind, ID: s.ID, Role: s.Signal, Engine: inspector{e, e.windowStart, time.Now().UTC()}}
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
		Started: in.started, Mismatches: e.mismatches.Mismatches(), FailedSaves: stats.FailedSaves,
		Unsent: stats.Output.Items, OverdueSince: e.troubles.overdueSince(stats.Output.Items).UTC(),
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
	in, _ := e.trafficOf(s.Index)
	r := inspect.Rule{Path: s.Path, Name: s.Name, Metrics: option.Strings(s.Metrics), Ranked: s.Ranked, K: s.K, Streams: int(in.Streams), Refusals: []inspect.Refusal{}}
	for reason := range refusal.Reasons {
		rejection := batch.Rejection{RuleIndex: s.Index, Reason: reason}
		if points := stats.Rejections[rejection]; points > 0 {
			latest := e.troubles.refusal(rejection)
			r.Refusals = append(r.Refusals, inspect.Refusal{Reason: reason.String(), Cause: reason.Cause(), Points: points, Metrics: latest.names, Last: latest.last.UTC()})
		}
	}
	return r
}

// rows yields the closed window of every aggregate. It is for use within read.
func (e *Engine) rows(yield func(inspect.Row) bool) {
	end := time.Unix(0, e.windowStart).UTC()
	for _, a := range e.aggregates {
		for row := range a.Rows {
			if row.Period.End = end; !yield(row) {
				return
			}
		}
	}
}

func (e *Engine) rowsWhere(idle bool, wanted func(inspect.Row) bool) iter.Seq[inspect.Row] {
	all := e.rows
	if idle {
		all = e.rowsOrKept
	}
	return func(yield func(inspect.Row) bool) {
		all(func(row inspect.Row) bool { return !wanted(row) || yield(row) })
	}
}

func (in inspector) Summary(ctx context.Context) (inspect.WindowSummary, error) {
	e := in.engine
	summary := inspect.WindowSummary{ByRule: make([]int, len(e.rules.Selectors))}
	if e.advisor != nil {
		for _, id := range e.advisor.Tenants() {
			summary.AddTenant(id)
		}
	}
	err := e.read(ctx, func() error {
		if e.windowStart != in.firstStart {
			summary.WindowEnd = time.Unix(0, e.windowStart).UTC()
		}
		for row := range e.rows {
			summary.Add(row)
		}
		for _, k := range e.kept {
			summary.AddTenant(k.Tenant)
		}
		return nil
	})
	return summary, err
}

// listRows returns a page of the series, or else of the rankings.
func listRows[T any](ctx context.Context, e *Engine, q inspect.Query, series bool, describe func(inspect.Row) T) (page inspect.Page[T], err error) {
	err = e.read(ctx, func() error {
		page = inspect.Select(e.rowsWhere(q.Idle, func(row inspect.Row) bool { return (row.Series != nil) == series && q.Covers(row) }), q, describe)
		return nil
	})
	return page, err
}

func (in inspector) Series(ctx context.Context, q inspect.Query) (inspect.Page[inspect.Series], error) {
	return listRows(ctx, in.engine, q, true, inspect.Row.AsSeries)
}

func (in inspector) Rankings(ctx context.Context, q inspect.Query) (inspect.Page[inspect.Ranking], error) {
	return listRows(ctx, in.engine, q, false, inspect.Row.AsRanking)
}

// find returns the series, or else the ranking, of a Ref. It is for use within read.
func (e *Engine) find(ref *inspect.Ref, series bool) (inspect.Row, error) {
	for row := range e.rowsWhere(ref.Idle, func(row inspect.Row) bool { return row.ID == ref.ID && (row.Series != nil) == series }) {
		return row, nil
	}
	if ref.Name != "" {
		for row := range e.rowsWhere(ref.Idle, func(row inspect.Row) bool { return (row.Series != nil) == series && ref.Names(row) }) {
			return row, nil
		}
	}
	return inspect.Row{}, inspect.ErrGone
}

func (in inspector) Distribution(ctx context.Context, ref inspect.Ref, question inspect.Question) (d inspect.Distribution, err error) {
	err = in.engine.read(ctx, func() error {
		row, err := in.engine.find(&ref, true)
		if err != nil {
			return err
		}
		under, err := inUnit(question.Under, row.Unit)
		if err == nil {
			d = row.Series.Distribution(row, question.Quantiles, under)
		}
		return err
	})
	return d, err
}

func inUnit(amounts []inspect.Amount, unit string) (values []float64, _ error) {
	for _, amount := range amounts {
		value, fits := amount.Value, true
		if amount.Unit != "" && amount.Unit != unit {
			value, fits = rule.InUnit(value, amount.Unit, unit)
		}
		if !fits {
			return nil, fmt.Errorf("%w, which is in %.64q", inspect.ErrUnit, unit)
		}
		values = append(values, value)
	}
	return values, nil
}

func (in inspector) Weights(ctx context.Context, ref inspect.Ref, merged bool) (weights inspect.Weights, err error) {
	var (
		e      = in.engine
		peers  []inspect.Row
		window int64
	)
	err = e.read(ctx, func() error {
		own, err := e.find(&ref, false)
		if err != nil {
			return err
		}
		window = e.windowStart
		weights = inspect.Weights{Ranking: own.AsRanking(), Groups: 1, OtherUnits: map[string]int{}, Sketch: own.Ranking.Sketch(own).Clone()}
		weights.Chosen = weights.Attributes
		for row := range e.rowsWhere(ref.Idle, func(row inspect.Row) bool { return row.RuleIndex == own.RuleIndex && row.Tenant == own.Tenant }) {
			if rule.Measure(row.Unit) != rule.Measure(own.Unit) {
				weights.OtherUnits[row.Unit]++
			} else if row.ID != own.ID {
				peers = append(peers, row)
			}
		}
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
