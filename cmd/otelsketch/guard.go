package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/confmap"

	"github.com/otelsketch/otelsketch/cmd/otelsketch/internal/query"
	"github.com/otelsketch/otelsketch/internal/metrics/advisor"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

// guard holds advice to what `check` would pass.
type guard struct {
	*query.Set
	interval time.Duration
	// compiled has the rules of each reduction, by how it prints. Most metrics get the same few.
	compiled map[string]query.Rules
}

// Objection implements advisor.Queries.
func (g guard) Objection(m *inspect.MetricFacts, r inspect.Reduction) string {
	key := fmt.Sprintf("%#v", r)
	rules, known := g.compiled[key]
	if !known {
		var err error
		if rules, err = compileAdvised(advisor.RuleFor([]string{"*"}, r), g.interval); err != nil {
			return err.Error()
		}
		g.compiled[key] = rules
	}
	if changed := g.Changed(rules, []inspect.MetricFacts{*m}); len(changed) > 0 {
		return changed[0].String() + ": " + changed[0].Reason
	}
	return ""
}

func compileAdvised(advised inspect.AdvisedRule, interval time.Duration) (query.Rules, error) {
	var plain map[string]any
	text, err := json.Marshal(advised)
	if err = cmp.Or(err, json.Unmarshal(text, &plain)); err != nil {
		return query.Rules{}, err
	}
	return compile(confmap.NewFromStringMap(map[string]any{"interval": interval.String(), "merge": []any{plain}}))
}
