package batch

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Held is a point that may count later, with all that it takes to route it then. It is encoded,
// which keeps it small, and fit to be stored. It names rules by their signatures, so it outlives a reload.
type Held []byte

// Holder makes Helds, and batches of them, under one set of rules. It is safe for concurrent use.
type Holder struct {
	rules *rule.Set
	// digests has a hash of each rule's signature, by index.
	digests []uint64
}

// NewHolder returns a Holder.
func NewHolder(rules *rule.Set) *Holder {
	h := &Holder{rules: rules, digests: make([]uint64, len(rules.Selectors))}
	for _, m := range rules.Merges {
		h.digests[m.Index] = xxh3.HashString(m.Signature(false))
	}
	for _, t := range rules.TopKs {
		h.digests[t.Index] = xxh3.HashString(t.Signature())
	}
	return h
}

// Hold returns a copy of one point of a run, without its exemplars.
func (h *Holder) Hold(b *Batch, sender *Sender, run *Run, index int) Held {
	var w wire.Writer
	for _, text := range [...]string{string(b.Tenant), sender.Service, run.Name, run.Description, run.Unit} {
		w.Text(text)
	}
	b.TenantID.Encode(&w)
	run.Output.Encode(&w)
	w.Float(run.Factor)
	w.Uint(uint64(run.Kind))

	p := &run.Points[index]
	if p.Number.Encode(&w); run.Kind == Histogram {
		var packed histogram.Baseline
		packed.Set(p.Histogram)
		packed.Encode(&w)
	}
	for i, selector := range run.selectors() {
		w.Fixed(h.digests[selector.Index])
		run.Routes[i].Parent.Encode(&w)
		run.Routes[i].Targets[index].Encode(&w)
	}
	return slices.Clone(Held(w))
}

// selectors runs parallel to a run's routes.
func (m *Metric) selectors() []*rule.Selector {
	if m.Merge == nil {
		return m.Watchers
	}
	return append(slices.Clip(m.Watchers), &m.Merge.Selector)
}

// Batch returns a batch of the one point. Its run has those of the point's rules that are
// still the same, which may be none. It returns nil if held is malformed.
func (h *Holder) Batch(held Held, shared *histogram.Decoder) *Batch {
	r := wire.NewReader(held)
	b := &Batch{Tenant: tenant.ID(r.Text()), Senders: []Sender{{Service: r.Text()}}}
	run := Run{Metric: Metric{Name: r.Text(), Description: r.Text(), Unit: r.Text(), Cumulative: true}}
	b.TenantID, run.Output, run.Factor, run.Kind = attr.DecodeID(r), attr.DecodeID(r), r.Float(), Kind(r.Uint())
	run.Points = []Point{{Number: DecodeNumber(r)}}
	if run.Kind == Histogram {
		var packed histogram.Baseline
		packed.Decode(r, shared)
		run.Points[0].Histogram = packed.Point()
	}
	routes := map[uint64]Route{}
	for r.More() {
		digest := r.Fixed()
		routes[digest] = Route{Parent: attr.DecodeParent(r), Targets: []attr.Target{attr.DecodeTarget(r)}}
	}
	if r.Err() != nil || run.Kind > Counter {
		return nil
	}

	hasChanged := func(s *rule.Selector) bool { return routes[h.digests[s.Index]].Targets == nil }
	run.Merge, run.Watchers = h.rules.Match(run.Name)
	if run.Watchers = slices.DeleteFunc(run.Watchers, hasChanged); run.Merge != nil && hasChanged(&run.Merge.Selector) {
		run.Merge = nil
	}
	for _, selector := range run.selectors() {
		run.Routes = append(run.Routes, routes[h.digests[selector.Index]])
	}
	b.Runs = []Run{run}
	return b
}
