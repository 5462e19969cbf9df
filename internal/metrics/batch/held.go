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

// copyMark stands in the place of a digest, before the route of a Copy.
const copyMark = 0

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
	for i, selector := range run.Selectors {
		if at := i - len(run.Watchers); at >= 0 && at < len(run.Copies) {
			c := &run.Copies[at]
			w.Fixed(copyMark)
			w.Text(c.Unit)
			w.Float(c.Factor)
			c.Output.Encode(&w)
		}
		w.Fixed(h.digests[selector.Index])
		run.Routes[i].Parent.Encode(&w)
		run.Routes[i].Targets[index].Encode(&w)
	}
	return slices.Clone(Held(w))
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
	routes, copies := map[uint64]Route{}, map[uint64]Copy{}
	for r.More() {
		digest, c := r.Fixed(), Copy{Unit: run.Unit, Factor: run.Factor, Output: run.Output}
		if digest == copyMark {
			c = Copy{Unit: r.Text(), Factor: r.Float(), Output: attr.DecodeID(r)}
			digest = r.Fixed()
		}
		routes[digest], copies[digest] = Route{Parent: attr.DecodeParent(r), Targets: []attr.Target{attr.DecodeTarget(r)}}, c
	}
	if r.Err() != nil || run.Kind > Counter {
		return nil
	}

	hasChanged := func(s *rule.Selector) bool { return routes[h.digests[s.Index]].Targets == nil }
	merges, watchers := h.rules.Match(run.Name, run.Kind.Type())
	var all []Copy
	for _, m := range rule.Choose(nil, merges, func(m *rule.Merge) bool { return !hasChanged(&m.Selector) }) {
		c := copies[h.digests[m.Index]]
		c.Merge = m
		all = append(all, c)
	}
	run.SetMerges(all)
	run.Watchers = slices.DeleteFunc(watchers, hasChanged)
	for _, selector := range run.Selectors {
		run.Routes = append(run.Routes, routes[h.digests[selector.Index]])
	}
	b.Runs = []Run{run}
	return b
}
