// Package sdksampler samples by session in the OpenTelemetry Go SDK. It decides
// and records as the sketch processor does, so a service can drop spans before
// it exports them and still agree with the collectors.
package sdksampler

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"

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
	// Only the first decides here. A span that has just a later one is left to the
	// collector, which waits for the first to appear elsewhere in the trace.
	Keys []string
	// IgnoreKeys lists values that count as no key. Default: sampler.DefaultPlaceholders.
	IgnoreKeys []string
	// Seed must equal the collectors' hash_seed.
	Seed sampler.Seed
	// AlwaysKeep lists keys that are kept at any percentage, as the collectors' always_keep does.
	AlwaysKeep []string
	// Base decides first, and what it does not sample stays so. The default samples
	// every span whose parent, if it has one, is sampled.
	Base sdktrace.Sampler
}

type sessionSampler struct {
	keys         []string
	placeholders sampler.Placeholders
	seed         sampler.Seed
	threshold    sampler.Threshold
	always       map[sampler.Randomness]bool
	// base is nil for the default.
	base        sdktrace.Sampler
	description string
}

// New returns a Sampler for sdktrace.WithSampler. Do not wrap it in ParentBased,
// which would keep it from seeing any span but a root. A service that starts
// traces, and logs, needs LogProcessor beside it.
//
// A span that shows no key is sampled with nothing recorded, and left to the
// collector, which may yet see its trace's key. One that also begins a trace follows the
// session of its first link, if a sampler like this has decided that. A key that comes from baggage is
// added to the span's attributes, so that the collector sees it too.
func New(cfg Config) (sdktrace.Sampler, error) {
	threshold, err := sampler.NewThreshold(cfg.Percentage)
	if err != nil {
		return nil, err
	}
	s := &sessionSampler{
		keys:         slices.Clone(cfg.Keys),
		placeholders: slices.Clone(cfg.IgnoreKeys),
		seed:         cfg.Seed,
		threshold:    threshold,
		always:       map[sampler.Randomness]bool{},
		base:         cfg.Base,
	}
	if len(s.keys) == 0 {
		s.keys = []string{"session.id"}
	}
	if cfg.IgnoreKeys == nil {
		s.placeholders = sampler.DefaultPlaceholders()
	}
	for _, key := range cfg.AlwaysKeep {
		s.always[s.seed.Hash(key)] = true
	}
	s.description = fmt.Sprintf("SessionSampler{%g%%,%s}", cfg.Percentage, cmp.Or(s.base, sdktrace.ParentBased(sdktrace.AlwaysSample())).Description())
	return s, nil
}

// Description implements sdktrace.Sampler.
func (s *sessionSampler) Description() string { return s.description }

// ShouldSample implements sdktrace.Sampler.
func (s *sessionSampler) ShouldSample(p sdktrace.SamplingParameters) sdktrace.SamplingResult {
	if s.base != nil {
		result := s.base.ShouldSample(p)
		if result.Decision != sdktrace.RecordAndSample {
			return result
		}
		return s.resample(&p, result.Attributes, result.Tracestate)
	}
	// ParentBased would look the parent up twice, which is most of the work in a dropped trace.
	parent := trace.SpanContextFromContext(p.ParentContext)
	if !parent.IsSampled() && parent.IsValid() {
		return sdktrace.SamplingResult{Decision: sdktrace.Drop, Tracestate: parent.TraceState()}
	}
	return s.resample(&p, nil, parent.TraceState())
}

// resample decides a span that the base has sampled, with these attributes and this tracestate.
func (s *sessionSampler) resample(p *sdktrace.SamplingParameters, added []attribute.KeyValue, members trace.TraceState) sdktrace.SamplingResult {
	key := s.find(p)
	old := tracestate.ParseMembers(members.Get(tracestate.OTelKey), members.Get(tracestate.MarkKey))
	state, keep := s.decide(old, key, priorityOf(lookup(p.Attributes, tracestate.PriorityAttribute)))
	if !keep {
		if key.decides && !old.Marked() {
			// For LogProcessor. Insert refuses only what is malformed.
			members, _ = members.Insert(tracestate.MarkKey, tracestate.Dropped(key.randomness))
		}
		return sdktrace.SamplingResult{Decision: sdktrace.Drop, Tracestate: members}
	}
	if key.inBaggage != nil {
		added = append(slices.Clip(added), attribute.String(*key.inBaggage, baggageValue(p, *key.inBaggage)))
	}
	if state != old {
		// Header writes only what is valid.
		members, _ = trace.ParseTraceState(state.Header(members.String()))
	}
	return sdktrace.SamplingResult{Decision: sdktrace.RecordAndSample, Attributes: added, Tracestate: members}
}

func (s *sessionSampler) decide(old tracestate.State, key sessionKey, priority tracestate.Priority) (_ tracestate.State, keep bool) {
	switch {
	case priority != tracestate.Unforced:
		return old, priority == tracestate.ForceKeep
	case key.found && s.always[key.randomness]:
		return old, true
	case old.Marked():
		return old.ByMark(s.threshold)
	case key.decides:
		return old.BySession(key.randomness, s.threshold), s.threshold.Keeps(key.randomness)
	}
	return old, true
}

type sessionKey struct {
	// decides is false for a key that a higher one may yet outrank.
	found, decides bool
	randomness     sampler.Randomness
	// inBaggage is the name of a key that only baggage has.
	inBaggage *string
}

func (s *sessionSampler) find(p *sdktrace.SamplingParameters) sessionKey {
	for rank, name := range s.keys {
		if text := textOf(lookup(p.Attributes, name)); s.isKey(text) {
			return sessionKey{found: true, decides: rank == 0, randomness: s.seed.Hash(text)}
		}
		if text := baggageValue(p, name); s.isKey(text) {
			return sessionKey{found: true, decides: rank == 0, randomness: s.seed.Hash(text), inBaggage: &s.keys[rank]}
		}
	}
	if len(p.Links) == 0 || trace.SpanContextFromContext(p.ParentContext).IsValid() {
		return sessionKey{}
	}
	linked := p.Links[0].SpanContext.TraceState()
	state, dropped := tracestate.ParseDropped(linked.Get(tracestate.MarkKey))
	if !dropped {
		state = tracestate.ParseMembers(linked.Get(tracestate.OTelKey), linked.Get(tracestate.MarkKey))
	}
	if !state.Marked() {
		return sessionKey{}
	}
	return sessionKey{found: true, decides: true, randomness: state.Session()}
}

func baggageValue(p *sdktrace.SamplingParameters, name string) string {
	return baggage.FromContext(p.ParentContext).Member(name).Value()
}

func (s *sessionSampler) isKey(text string) bool { return text != "" && !s.placeholders.Has(text) }

// textOf returns what is hashed of a key, or "" for a value whose type cannot be one.
func textOf(value *attribute.Value) string {
	switch value.Type() {
	case attribute.STRING:
		return value.AsString()
	case attribute.INT64:
		return strconv.FormatInt(value.AsInt64(), 10)
	case attribute.BYTESLICE:
		return hex.EncodeToString(value.AsByteSlice())
	default:
		return ""
	}
}

// lookup returns the last value of a name, which is the one that the SDK exports.
func lookup(attributes []attribute.KeyValue, name string) *attribute.Value {
	for i := len(attributes) - 1; i >= 0; i-- {
		if string(attributes[i].Key) == name {
			return &attributes[i].Value
		}
	}
	return &noValue
}

var noValue attribute.Value

func priorityOf(value *attribute.Value) tracestate.Priority {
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
