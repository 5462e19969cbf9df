package ranking

import (
	"slices"

	"github.com/otelsketch/otelsketch/internal/metrics/aggregate"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Section implements aggregate.Aggregate. All that outlives a window is what each
// ranking last listed, which says whose series are to be ended.
func (t *Table) Section() state.Section {
	return state.Section{Name: "rankings", Version: 2, Save: t.save, Restore: t.restore}
}

func (t *Table) save(write func([]byte)) {
	var w wire.Writer
	for _, r := range t.All() {
		w = w[:0]
		w.Record(func() {
			w.Text(r.rule.Signature())
			r.ID.Encode(&w)
			w.Text(string(r.tenant))
			w.Text(r.unit)
			r.Labels.Encode(&w)
			w.Bool(r.Overflow)
			w.Len(len(r.listed))
			for _, key := range r.listed {
				w.Text(key)
			}
			w.Bool(r.open)
			w.Bool(r.variant)
		})
		write(w)
	}
}

func (t *Table) restore(record state.Record) bool {
	signature, key := record.Text(), aggregate.Key{ID: attr.DecodeID(record.Reader)}
	g := group{tenant: tenant.ID(record.Text()), unit: record.Text()}
	key.Labels, key.Overflow = attr.DecodeSet(record.Reader), record.Bool()
	listed := make([]string, record.Len())
	for i := range listed {
		listed[i] = record.Text()
	}
	open, variant := len(listed) > 0, false
	if record.HasMore() {
		open, variant = record.Bool(), record.Bool()
	}

	signatureOf := (*rule.TopK).Signature
	if record.Version == 1 {
		signatureOf = (*rule.TopK).SignatureV1
	}
	i := slices.IndexFunc(t.rules, func(r *ruleState) bool { return r != nil && signatureOf(r.TopK) == signature })
	if i < 0 || record.Err() != nil {
		return false
	}
	g.rule = t.rules[i]
	if record.Version == 1 && !key.Overflow {
		// Of two rankings whose attributes print alike, one carries on.
		if key.ID = t.settings.Seed.UpgradeID(key.ID, &key.Labels, nil); t.Get(key.ID) != nil {
			return true
		}
	}
	origin := t.originOfStored(g)
	restored := t.Restore(key, &origin, func(key aggregate.Key) *ranking {
		r := g.newRanking(key)
		r.open, r.listed, r.variant = open, listed, variant
		for _, key := range listed {
			r.spelling.Learn(key)
		}
		return r
	})
	return restored != nil
}
