package main

import (
	"fmt"
	"slices"

	"github.com/otelsketch/otelsketch/cmd/otelsketch/internal/query"
)

// verdict is the result of `check`.
type verdict struct {
	Changed []query.Finding `json:"changed"`
	// Unseen lists the queries that read none of the metrics that were seen.
	Unseen []query.Query `json:"unseen"`
	cautions
}

func (c *command) check() error {
	processors, err := loadRules(c.config)
	if err != nil {
		return fmt.Errorf("%s: %w", c.config, err)
	}
	if !slices.ContainsFunc(processors, func(r query.Rules) bool { return len(r.Set.Merges) > 0 }) {
		fmt.Fprintf(c.log, "Warning: %s has no merge rules.\n", c.config)
	}
	set, err := c.loadQueries()
	if err != nil {
		return err
	}
	survey, err := c.survey(false, nil)
	if err != nil {
		return err
	}

	v := verdict{[]query.Finding{}, set.Unseen(survey.Metrics), cautions{set.Unparsed, set.OnTargetInfo()}}
	// A query that several processors change is listed for the first.
	listedBy := map[[3]string]int{}
	for i, rules := range processors {
		for _, f := range set.Changed(rules, survey.Metrics) {
			key := [3]string{f.File, f.Place, f.Text}
			if first, listed := listedBy[key]; !listed || first == i {
				v.Changed, listedBy[key] = append(v.Changed, f), i
			}
		}
	}
	if c.asJSON {
		err = writeJSON(c.out, v)
	} else {
		printSurvey(c.out, &survey)
		c.printVerdict(&v, len(set.Queries))
	}
	if err == nil && len(v.Changed) > 0 {
		return errChanged
	}
	return err
}

func (c *command) printVerdict(v *verdict, queries int) {
	if len(v.Changed) > 0 {
		fmt.Fprintln(c.out, "\nThese would change:")
	}
	for _, f := range v.Changed {
		fmt.Fprintf(c.out, "  %s\n    %s takes %s: %s\n", &f.Query, f.Rule, f.Metric, f.Reason)
	}
	v.print(c.out)
	fmt.Fprintf(c.out, "\n%d of %d queries would change.\n", len(v.Changed), queries)
	if len(v.Unseen) > 0 {
		fmt.Fprintf(c.out, "%d read none of the metrics that were seen, so they are not checked. --json lists them.\n", len(v.Unseen))
	}
}
