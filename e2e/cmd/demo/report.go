package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/internal/testkit/exact"
)

func printReport(w io.Writer, sent *truth, out *backend.Backend) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	printSeries(table, sent, out.Points())
	printQuantiles(table, sent, out.Points())
	printRanking(table, sent, out.Points())
	printKeptSeries(table, sent, out.Points())
	printSessions(table, sent.visits, out.Items())
	printRescue(table, sent, out.Items())
	return table.Flush()
}

func printSeries(w io.Writer, sent *truth, points backend.Points) {
	histograms := slices.Concat(points.Named(requestDuration), points.Named(queryDuration))
	observations := len(slices.Concat(slices.Collect(maps.Values(sent.byService))...)) + len(slices.Concat(slices.Collect(maps.Values(sent.queries))...))
	fmt.Fprintf(w, "\nMerging %d pods\n", podsPerService*len(services()))
	fmt.Fprint(w, "  \tin\tout\n")
	fmt.Fprintf(w, "  histogram series\t%d\t%d, and %d gauges\n", len(sent.series), len(histograms.Series()), len(points.Series())-len(histograms.Series()))
	fmt.Fprintf(w, "  observations\t%d\t%.0f\n", observations, histograms.Total())
}

func printQuantiles(w io.Writer, sent *truth, points backend.Points) {
	fmt.Fprint(w, "\nQuantiles in ms: within 1% from fine buckets, and inside the source's bucket from coarse ones\n")
	fmt.Fprint(w, "  service\tpods send\t\texact\treported\terror\tguaranteed\n")
	for _, s := range services() {
		of := points.Where("service.name", s.name)
		name, buckets := s.name, s.buckets
		for _, q := range []float64{0.5, 0.9, 0.99} {
			read := func(suffix string) float64 { return 1000 * of.Named(requestDuration+suffix).Quantile(q) }
			want, got := 1000*exact.Quantile(sent.byService[s.name], q), read(".quantile")
			fmt.Fprintf(w, "  %s\t%s\tp%.0f\t%.1f\t%.1f\t%.2f%%\t%.1f to %.1f\n",
				name, buckets, 100*q, want, got, 100*exact.Error(want, got), read(".quantile.lower_bound"), read(".quantile.upper_bound"))
			name, buckets = "", ""
		}
	}
}

func printRanking(w io.Writer, sent *truth, points backend.Points) {
	upper, lower := points.Named("top.customers").TotalBy("customer.id"), points.Named("top.customers.lower_bound").TotalBy("customer.id")
	trueOrder := exact.Top(sent.requests, len(sent.requests))
	fmt.Fprintf(w, "\nTop customers by requests, out of %d (top_k)\n", len(sent.requests))
	fmt.Fprint(w, "  customer\ttrue rank\ttrue count\treported\n")
	for _, id := range exact.Top(upper, len(upper)) {
		fmt.Fprintf(w, "  %s\t%d\t%.0f\t%.0f to %.0f\n", id, 1+slices.Index(trueOrder, id), sent.requests[id], lower[id], upper[id])
	}
}

func printKeptSeries(w io.Writer, sent *truth, points backend.Points) {
	counts := points.Named(queryDuration).TotalBy("customer.id")
	bySeries := map[string][]float64{}
	for id, durations := range sent.queries {
		if counts[id] == 0 {
			id = "_other"
		}
		bySeries[id] = append(bySeries[id], durations...)
	}
	fmt.Fprint(w, "\nDatabase time in ms: a series for each top customer, and one for the rest (keep_top)\n")
	fmt.Fprint(w, "  customer\ttrue count\treported\texact p99\treported\n")
	for _, id := range exact.Top(counts, len(counts)) {
		fmt.Fprintf(w, "  %s\t%d\t%.0f\t%.2f\t%.2f\n", id, len(bySeries[id]), counts[id],
			1000*exact.Quantile(bySeries[id], 0.99), 1000*points.Named(queryDuration+".quantile").Where("customer.id", id).Quantile(0.99))
	}
}

func printSessions(w io.Writer, visits fleet.Visits, items []backend.Item) {
	outcome, sessions := visits.Outcome(items), len(visits)/visitsPerSession
	fmt.Fprint(w, "\nSessions at 10%, and those that fail: three services, with session.id only on the root span, which arrives last\n")
	fmt.Fprintf(w, "  kept\t%d of %d (%.1f%%)\n", len(outcome.Kept), sessions, 100*float64(len(outcome.Kept))/float64(sessions))
	fmt.Fprintf(w, "  whole, spans and logs\t%d of %d\n", len(outcome.Whole), len(outcome.Kept))
	fmt.Fprintf(w, "  spans sent\t%d, estimated from those kept as %.0f\n", len(visits)*fleet.SpansPerVisit, outcome.Spans)
}

// printRescue shows the first failed session that the hash drops, as a search for its key in the backend would.
func printRescue(w io.Writer, sent *truth, items []backend.Item) {
	whole, byHash, shown := sent.visits.Outcome(items).Whole, 0, ""
	for _, session := range slices.Sorted(maps.Keys(sent.failed)) {
		if exact.Kept(session, 10) {
			byHash++
		} else if shown == "" {
			shown = session
		}
	}
	whole = slices.DeleteFunc(whole, func(session string) bool { return sent.failed[session] == nil })
	fmt.Fprintf(w, "  failed, and kept whole\t%d of %d; the hash alone keeps %d\n", len(whole), len(sent.failed), byHash)

	fmt.Fprintf(w, "\nA search for session.id=%s, which the hash drops (rescue)\n", shown)
	fmt.Fprint(w, "  step\tspans\tlogs\tfrom\t\n")
	for step, traceID := range sent.failed[shown] {
		spans, logs, services, note := 0, 0, map[string]bool{}, ""
		for _, item := range items {
			if item.Attributes[fleet.SessionKey] != shown || item.TraceID != traceID {
				continue
			}
			if services[item.Service] = true; item.IsLog {
				logs++
			} else {
				spans++
			}
			if item.Failed {
				note = fmt.Sprintf("ERROR in %s: %s", item.Service, item.Name)
			} else if item.IsHistory() {
				note = "brought back from the look-back"
			}
		}
		fmt.Fprintf(w, "  %d\t%d\t%d\t%s\t%s\n", step+1, spans, logs, strings.Join(slices.Sorted(maps.Keys(services)), ", "), note)
	}
}
