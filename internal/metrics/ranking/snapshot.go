package ranking

import (
	"slices"

	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Save hands to write a record of what each ranking last listed. That is all
// that outlives a window: it says which series are to be ended.
func (b *Board) Save(write func([]byte)) {
	var w wire.Writer
	for _, g := range b.ordered {
		w = w[:0]
		w.Text(g.rule.Signature)
		g.id.Encode(&w)
		w.Text(string(g.tenant))
		w.Text(g.unit)
		g.set.Encode(&w)
		w.Bool(g.overflow)
		w.Len(len(g.listed))
		for _, key := range g.listed {
			w.Text(key)
		}
		write(w)
	}
}

// Restore reads records that Save wrote, before the board is in use. It
// reports false if some no longer fit the rules or the limits.
func (b *Board) Restore(r *wire.Reader) (whole bool) {
	rules := b.settings.Rules.TopKs
	whole = true
	for r.More() {
		signature := r.Text()
		g := &group{id: attr.DecodeID(r), tenant: tenant.ID(r.Text()), unit: r.Text(), set: attr.DecodeSet(r), overflow: r.Bool()}
		g.listed = make([]string, r.Len())
		for i := range g.listed {
			g.listed[i] = r.Text()
		}

		if i := slices.IndexFunc(rules, func(t *rule.TopK) bool { return t.Signature == signature }); i >= 0 {
			g.rule = b.rules[rules[i]]
		}
		if r.Err() != nil || g.rule == nil || b.groups[g.id] != nil || !b.hasRoom(g.rule, g.overflow) {
			whole = false
		} else {
			b.insert(g)
		}
	}
	return whole
}
