package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/otelsketch/otelsketch/cmd/otelsketch/internal/query"
	"github.com/otelsketch/otelsketch/internal/metrics/advisor"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

// tableRows is how many metrics the table of savings lists.
const tableRows = 15

// cautions is what could not be judged.
type cautions struct {
	Unparsed     []query.Finding `json:"unparsed,omitempty"`
	OnTargetInfo []query.Query   `json:"on_target_info,omitempty"`
}

func (c *command) advise() error {
	set, err := c.loadQueries()
	if err != nil {
		return err
	}
	var queries advisor.Queries
	if len(c.queryPaths) > 0 {
		queries = guard{set, c.interval, map[string]query.Rules{}}
	}
	survey, err := c.survey(true, queries)
	if err != nil {
		return err
	}
	advice, notes := advisor.Advise(survey, queries), cautions{set.Unparsed, set.OnTargetInfo()}
	if c.asJSON {
		return writeJSON(c.out, struct {
			inspect.Advice
			cautions
		}{advice, notes})
	}

	printSurvey(c.out, &survey)
	printSavings(c.out, &advice)
	if len(advice.LeftAlone) > 0 {
		fmt.Fprintln(c.out, "\nLeft with their pods apart, for the sake of a query:")
	}
	for _, alone := range advice.LeftAlone {
		fmt.Fprintf(c.out, "  %s\n    %s\n", alone.Metric, alone.Reason)
	}
	notes.print(c.out)
	switch {
	case len(advice.Rules) == 0:
		fmt.Fprintln(c.out, "\nNo rule would save a tenth of any metric's series.")
		return nil
	case queries == nil:
		fmt.Fprintln(c.out, "\nPass your dashboards and alerts with --queries to get rules that change none of them.")
	default:
		fmt.Fprintf(c.out, "\n%d of the %d queries read these metrics, and the rules change none of them.\n", len(set.Queries)-len(set.Unseen(survey.Metrics)), len(set.Queries))
	}
	if slices.ContainsFunc(advice.Suggestions, func(s inspect.Suggestion) bool { return s.Provisional }) {
		fmt.Fprintln(c.out, "Some savings have been counted for less than two minutes, and may shrink.")
	}
	_, err = fmt.Fprintf(c.out, "Paste this into the sketch processor:\n\n%s", advice.YAML)
	return err
}

func writeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func printSurvey(w io.Writer, s *inspect.Survey) {
	exactness := "exact"
	if s.RelativeError > 0 {
		exactness = fmt.Sprintf("within %.1f%%", 100*s.RelativeError)
	}
	fmt.Fprintf(w, "Watched %d metrics for %v. The counts are %s.\n", len(s.Metrics), time.Duration(s.WatchedSeconds*float64(time.Second)), exactness)
	if s.UnwatchedPoints > 0 {
		fmt.Fprintf(w, "Warning: there was no memory to watch %d points, so some metrics or attributes may be missing.\n", s.UnwatchedPoints)
	}
}

func printSavings(w io.Writer, advice *inspect.Advice) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\nstreams\tafter\tbackend series\tafter\tsaved\t  metric")
	row := func(name string, before, after inspect.Cost) {
		saved := 100 * float64(before.BackendSeries-after.BackendSeries) / float64(max(before.BackendSeries, 1))
		fmt.Fprintf(table, "%d\t%d\t%d\t%d\t%.0f%%\t  %s\n", before.Streams, after.Streams, before.BackendSeries, after.BackendSeries, saved, name)
	}
	var before, after inspect.Cost
	for i := range advice.Metrics {
		if m := &advice.Metrics[i]; i < tableRows {
			row(m.Name+widestAttribute(m), m.Cost, m.After)
		} else {
			before, after = before.Plus(m.Cost), after.Plus(m.After)
		}
	}
	if rest := len(advice.Metrics) - tableRows; rest > 0 {
		row(fmt.Sprintf("(%d more)", rest), before, after)
	}
	row("total", inspect.Cost{Streams: advice.SeriesBefore, BackendSeries: advice.BackendSeriesBefore},
		inspect.Cost{Streams: advice.SeriesAfter, BackendSeries: advice.BackendSeriesAfter})
	table.Flush()
}

func widestAttribute(m *inspect.MetricFacts) string {
	const worthNaming = 10
	if len(m.Attributes) > 0 {
		if a := slices.MaxFunc(m.Attributes, func(a, b inspect.AttributeFacts) int { return cmp.Compare(a.Values, b.Values) }); a.Values >= worthNaming {
			return fmt.Sprintf(" (%d values of %s)", a.Values, a.Name)
		}
	}
	return ""
}

func (c cautions) print(w io.Writer) {
	if len(c.Unparsed) > 0 {
		fmt.Fprintln(w, "\nThese queries cannot be parsed, so each needs all of every metric that it names:")
	}
	for _, f := range c.Unparsed {
		fmt.Fprintf(w, "  %s\n    %s\n", &f.Query, f.Reason)
	}
	if len(c.OnTargetInfo) > 0 {
		fmt.Fprintln(w, "\nLook at these by hand. They read the instances in target_info, which gains one for each merged resource:")
	}
	for _, q := range c.OnTargetInfo {
		fmt.Fprintf(w, "  %s\n", &q)
	}
}
