// Package sdksampler samples by session in the OpenTelemetry Go SDK. It decides
// and records as the sketch processor does, so a service can drop spans before
// it exports them and still agree with the collectors.
package sdksampler

import (
	"cmp"
	"fmt"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/baggage"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
	"github.com/otelsketch/otelsketch/sampler"
)

// Config has the options of the processor's sampling section that a service can apply.
type Config struct {
	// Percentage is the share of sessions to keep, from 0 to 100. A collector can
	// lower it further, but cannot bring back what the service has dropped.
	Percentage float64
	// Keys names the session key; the first present wins. Each is looked for among
	// the attributes that a span starts with, then in baggage. Default: session.id.
	Keys []string
	// Seed must equal the collectors' hash_seed.
	Seed sampler.Seed
	// AlwaysKeep lists keys that are kept at any percentage, as the collectors' always_keep does.
	AlwaysKeep []string
	// Base decides first, and what it does not sample stays so. The default samples
	// every span whose parent, if it has one, is sampled.
	Base sdktrace.Sampler
}

type sessionSampler struct {
	keys        []string
	seed        sampler.Seed
	threshold   sampler.Threshold
	always      map[sampler.Randomness]bool
	base        sdktrace.Sampler
	description string
}

// New returns a Sampler for sdktrace.WithSampler. Do not wrap it in ParentBased,
// which would keep it from seeing any span but a root. A service that starts
// traces, and logs, needs LogProcessor beside it.
//
// A span that shows no key is sampled with nothing recorded, and left to the
// collector, which may yet see its trace's key. A key that comes from baggage is
// added to the span's attributes, so that the collector sees it too.
func New(cfg Config) (sdktrace.Sampler, error) {
	threshold, err := sampler.NewThreshold(cfg.Percentage)
	if err != nil {
		return nil, err
	}
	s := &sessionSampler{
		keys:      slices.Clone(cfg.Keys),
		seed:      cfg.Seed,
		threshold: threshold,
		always:    map[sampler.Randomness]bool{},
		base:      cmp.Or(cfg.Base, sdktrace.ParentBased(sdktrace.AlwaysSample())),
	}
	if len(s.keys) == 0 {
		s.keys = []string{"session.id"}
	}
	for _, key := range cfg.AlwaysKeep {
		s.always[s.seed.Hash(key)] = true
	}
	s.description = fmt.Sprintf("SessionSampler{%g%%,%s}", cfg.Percentage, s.base.Description())
	return s, nil
}

// Description implements sdktrace.Sampler.
func (s *sessionSampler) Description() string { return s.description }

// ShouldSample implements sdktrace.Sampler.
func (s *sessionSampler) ShouldSample(p sdktrace.SamplingParameters) sdktrace.SamplingResult {
	result := s.base.ShouldSample(p)
	if result.Decision != sdktrace.RecordAndSample {
		return result
	}
	key := s.find(p)
	old := tracestate.ParseMembers(result.Tracestate.Get(tracestate.OTelKey), result.Tracestate.Get(tracestate.MarkKey))
	state, keep := s.decide(old, key, priorityOf(lookup(p.Attributes, tracestate.PriorityAttribute)))
	if !keep {
		if key.found && !old.Marked() {
			// For LogProcessor. Insert refuses only what is malformed.
			result.Tracestate, _ = result.Tracestate.Insert(tracestate.MarkKey, tracestate.Dropped(key.randomness))
		}
		return sdktrace.SamplingResult{Decision: sdktrace.Drop, Tracestate: result.Tracestate}
	}
	if key.fromBaggage.Valid() {
		result.Attributes = append(slices.Clip(result.Attributes), key.fromBaggage)
	}
	if state != old {
		// Header writes only what is valid.
		result.Tracestate, _ = trace.ParseTraceState(state.Header(result.Tracestate.String()))
	}
	return result
}

func (s *sessionSampler) decide(old tracestate.State, key sessionKey, priority tracestate.Priority) (_ tracestate.State, keep bool) {
	switch {
	case priority != tracestate.Unforced:
		return old, priority == tracestate.ForceKeep
	case key.found && s.always[key.randomness]:
		return old, true
	case old.Marked():
		return old.ByMark(s.threshold)
	case key.found:
		return old.BySession(key.randomness, s.threshold), s.threshold.Keeps(key.randomness)
	}
	return old, true
}

type sessionKey struct {
	found       bool
	randomness  sampler.Randomness
	fromBaggage attribute.KeyValue
}

func (s *sessionSampler) find(p sdktrace.SamplingParameters) sessionKey {
	for _, name := range s.keys {
		if randomness, ok := s.hash(lookup(p.Attributes, name)); ok {
			return sessionKey{found: true, randomness: randomness}
		}
		if text := baggage.FromContext(p.ParentContext).Member(name).Value(); text != "" {
			return sessionKey{found: true, randomness: s.seed.Hash(text), fromBaggage: attribute.String(name, text)}
		}
	}
	return sessionKey{}
}

// hash reports false for a value that is no key: an empty one, or one of another type.
func (s *sessionSampler) hash(value attribute.Value) (sampler.Randomness, bool) {
	switch value.Type() {
	case attribute.STRING:
		return s.seed.Hash(value.AsString()), value.AsString() != ""
	case attribute.INT64:
		return s.seed.HashInt(value.AsInt64()), true
	case attribute.BYTESLICE:
		key := value.AsByteSlice()
		return s.seed.HashBytes(key), len(key) > 0
	default:
		return 0, false
	}
}

// lookup returns the last value of a name, which is the one that the SDK exports.
func lookup(attributes []attribute.KeyValue, name string) attribute.Value {
	for _, kv := range slices.Backward(attributes) {
		if string(kv.Key) == name {
			return kv.Value
		}
	}
	return attribute.Value{}
}

func priorityOf(value attribute.Value) tracestate.Priority {
	switch value.Type() {
	case attribute.INT64:
		return tracestate.PriorityOf(float64(value.AsInt64()))
	case attribute.FLOAT64:
		return tracestate.PriorityOf(value.AsFloat64())
	case attribute.STRING:
		return tracestate.ParsePriority(value.AsString())
	default:
		return tracestate.Unforced
	}
}
