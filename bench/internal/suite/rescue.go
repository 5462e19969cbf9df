package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/honeycombio/dynsampler-go"
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/tailsamplingprocessor"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processorhelper"

	"github.com/otelsketch/otelsketch/bench/internal/measure"
	"github.com/otelsketch/otelsketch/bench/internal/pipeline"
	"github.com/otelsketch/otelsketch/bench/internal/truth"
	"github.com/otelsketch/otelsketch/bench/internal/workload"
	"github.com/otelsketch/otelsketch/sampler"
)

const errorPolicy = "{name: errors, type: status_code, status_code: {status_codes: [ERROR]}}"

func (s Suite) rescueTargets() []measure.Row {
	// The warm-up fills the look-back.
	failing := s.traffic()
	failing.RootDelay, failing.FailingEvery, failing.Warmup = 5*time.Second, 50, 130*time.Second
	others := func(kept truth.Kept) error { return kept.Check(workload.Session) }
	peer := faster(2, tailSampling(failing, errorPolicy))
	peer.judge = keepsFailed(failing, false, others)
	job := pipeline.Job{Signal: pipeline.Spans, Steps: failing.Spans, Judge: keepsFailed(failing, true, others)}
	return []measure.Row{race("Span with `rescue`, key on the root, 2% of sessions fail", job, sketchSampling("rescue: {}"), peer), s.lookBack(), s.budget()}
}

// keepsFailed wants every failing trace, and if wholeSessions is set the rest of its session too.
func keepsFailed(traffic workload.Traffic, wholeSessions bool, checkOthers func(truth.Kept) error) func() pipeline.Judge {
	return func() pipeline.Judge {
		kept := make(truth.Kept, traffic.Traces())
		remark := func() string {
			whole, failed := kept.Failed(traffic)
			return fmt.Sprintf("%d of %d failed sessions whole", whole, failed)
		}
		return pipeline.Judge{Spans: kept.AddSpans, Remark: remark, Check: func(int64) error {
			if whole, failed := kept.Failed(traffic); wholeSessions && whole < failed {
				return errors.New(remark())
			}
			others, err := kept.CheckFailed(traffic)
			return cmp.Or(err, checkOthers(others))
		}}
	}
}

// lookBack has both sides hold a minute of spans, and keep only what fails.
func (s Suite) lookBack() measure.Row {
	traffic := s.traffic()
	traffic.RootDelay, traffic.FailingEvery, traffic.Warmup, traffic.Length = time.Millisecond, 50, 0, time.Minute
	none := func(kept truth.Kept) error {
		if slices.Max(kept) > 0 {
			return errors.New("a session that did not fail was kept")
		}
		return nil
	}
	peer := entry{target: measure.Target{SpanBytes: 120}, judge: keepsFailed(traffic, false, none), stages: stages{{
		Factory: tailsamplingprocessor.NewFactory(),
		YAML:    fmt.Sprintf("{decision_wait: 60s, num_traces: %d, policies: [%s]}", traffic.Traces(), errorPolicy),
	}}}
	job := pipeline.Job{Signal: pipeline.Spans, Steps: traffic.Spans, Judge: keepsFailed(traffic, true, none)}
	row := longRace("Memory of a span in the look-back", job, sketch("sampling: {percentage: 0, rescue: {}}"), peer)
	row.Spans = traffic.Traces() * workload.TraceLength * (traffic.FailingEvery - 1) / traffic.FailingEvery
	return row
}

// budget offers five times the budget, and then fifteen.
func (s Suite) budget() measure.Row {
	crowd := workload.Crowd{Seed: s.Seed, Starting: max(1, 16/s.Shrink), Seconds: 1800}
	budget := crowd.Starting * workload.CrowdSpans / 5
	judge := func(ours bool) func() pipeline.Judge {
		return func() pipeline.Judge {
			spending := truth.NewSpending(crowd)
			return pipeline.Judge{Spans: spending.AddSpans, Check: func(int64) error {
				if cut, kept := spending.Cut(); kept == 0 || ours && cut > 0 {
					return fmt.Errorf("%d sessions were kept, and %d of them cut", kept, cut)
				}
				return nil
			}, Remark: func() string {
				mean, worst := spending.Rates()
				cut, kept := spending.Cut()
				mean, worst = mean/float64(budget), worst/float64(budget)
				remark := fmt.Sprintf("mean %.2fx the budget, worst minute %.2fx, %d of %d sessions cut", mean, worst, cut, kept)
				if ours {
					remark += " (within 10%, 1.3x and none: " + measure.Met(mean >= 0.9 && mean <= 1.1 && worst <= 1.3 && cut == 0) + ")"
				}
				return remark
			}}
		}
	}
	rateLimiting := fmt.Sprintf("{decision_wait: 1s, policies: [{name: budget, type: rate_limiting, rate_limiting: {spans_per_second: %d}}]}", budget)
	return longRace("A budget, with four-minute sessions and traffic that triples",
		pipeline.Job{Signal: pipeline.Spans, Steps: crowd.Spans, Judge: judge(true)}, sketch(fmt.Sprintf("sampling: {percentage: 100, budget: %d}", budget)),
		entry{judge: judge(false), stages: stages{{Factory: tailsamplingprocessor.NewFactory(), YAML: rateLimiting}}},
		entry{judge: judge(false), stages: dynsamplerStage(budget, false), caveat: "its rate against the session's hash"},
		entry{judge: judge(false), stages: dynsamplerStage(budget, true), caveat: "the same, fixed at each session's first span"},
	)
}

// dynsamplerStage puts EMAThroughput, with its defaults, in a processor.
func dynsamplerStage(budget int, sticky bool) stages {
	create := func(ctx context.Context, set processor.Settings, cfg component.Config, next consumer.Traces) (processor.Traces, error) {
		rates, decided := &dynsampler.EMAThroughput{GoalThroughputPerSec: budget}, map[string]bool{}
		drop := func(span ptrace.Span) bool {
			key, _ := span.Attributes().Get("session.id")
			rate := rates.GetSampleRate("all")
			keep, known := decided[key.Str()]
			if !known {
				threshold, _ := sampler.NewThreshold(100 / float64(max(rate, 1)))
				if keep = threshold.Keeps(sampler.Seed(0).Hash(key.Str())); sticky {
					decided[key.Str()] = keep
				}
			}
			return !keep
		}
		return processorhelper.NewTraces(ctx, set, cfg, next, func(_ context.Context, td ptrace.Traces) (ptrace.Traces, error) {
			td.ResourceSpans().At(0).ScopeSpans().At(0).Spans().RemoveIf(drop)
			return td, nil
		}, processorhelper.WithStart(func(context.Context, component.Host) error { return rates.Start() }),
			processorhelper.WithShutdown(func(context.Context) error { return rates.Stop() }))
	}
	factory := processor.NewFactory(component.MustNewType("dynsampler"), func() component.Config { return &struct{}{} },
		processor.WithTraces(create, component.StabilityLevelDevelopment))
	return stages{{Factory: factory, YAML: "{}"}}
}
