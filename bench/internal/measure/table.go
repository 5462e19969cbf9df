package measure

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// WriteHeader starts a Markdown table.
func WriteHeader(w io.Writer, columns ...string) {
	WriteLine(w, columns...)
	fmt.Fprintln(w, "|"+strings.Repeat("---|", len(columns)))
}

// WriteLine adds a line to a Markdown table.
func WriteLine(w io.Writer, cells ...string) {
	fmt.Fprintln(w, "| "+strings.Join(cells, " | ")+" |")
}

// WriteResultsHeader starts a table for WriteResults.
func WriteResultsHeader(w io.Writer) {
	WriteHeader(w, "Job", "Peer", "ns per item: ours / peer", "Ratio (range)", "Target", "Allocations per item", "Live bytes", "Notes")
}

// WriteResults adds a line for each peer of a row, or one for us alone.
func WriteResults(w io.Writer, row Row, results []Result) {
	ours, peers := results[0], results[1:]
	if len(peers) == 0 {
		WriteLine(w, row.Name, "", nanos(ours), "", "", allocations(ours), row.live(ours), notes(ours))
	}
	for _, peer := range peers {
		both := func(cell func(Result) string) string {
			if cell(ours) == "" {
				return ""
			}
			return cell(ours) + " / " + cell(peer)
		}
		ratio := fmt.Sprintf("**%.2fx**", Median(peer.Ratios))
		if len(peer.Ratios) > 1 {
			ratio += fmt.Sprintf(" (%.1f to %.1f)", peer.Ratios[0], peer.Ratios[len(peer.Ratios)-1])
		}
		WriteLine(w, row.Name, peer.Name, both(nanos), ratio, row.verdict(ours, peer), both(allocations), both(row.live), join(notes(ours), notes(peer)))
	}
}

func nanos(r Result) string {
	if r.Nanos < 100 {
		return fmt.Sprintf("%.1f", r.Nanos)
	}
	return fmt.Sprintf("%.0f", r.Nanos)
}

func allocations(r Result) string {
	if math.IsNaN(r.Allocations) {
		return ""
	}
	return fmt.Sprintf("%.2f", r.Allocations)
}

func (row Row) live(r Result) string {
	switch {
	case math.IsNaN(r.LiveBytes):
		return ""
	case row.Streams > 0:
		return fmt.Sprintf("%.0f a stream", r.LiveBytes/float64(row.Streams))
	case row.Spans > 0:
		return fmt.Sprintf("%.0f a span", r.LiveBytes/float64(row.Spans))
	}
	return Bytes(r.LiveBytes)
}

// Bytes formats an amount of memory.
func Bytes(n float64) string {
	if n < 1e6 {
		return fmt.Sprintf("%.0f kB", n/1e3)
	}
	return fmt.Sprintf("%.1f MB", n/1e6)
}

// Met words whether a target is met.
func Met(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

func (row Row) verdict(ours, peer Result) string {
	var time, memory string
	if target := peer.Target.Time; target > 0 {
		time = fmt.Sprintf("%gx: %s", target, Met(ours.Wrong == nil && Median(peer.Ratios) >= target))
	}
	if target, ratio := peer.Target.Memory, peer.LiveBytes/ours.LiveBytes; target > 0 {
		memory = fmt.Sprintf("%gx in memory: %s (%.2fx)", target, Met(ours.Wrong == nil && ratio >= target), ratio)
	}
	if target := peer.Target.SpanBytes; target > 0 {
		memory = fmt.Sprintf("%g bytes: %s", target, Met(ours.Wrong == nil && ours.LiveBytes/float64(row.Spans) <= target))
	}
	return join(time, memory)
}

func notes(r Result) string {
	var wrong string
	if r.Wrong != nil {
		wrong = "**wrong output**: " + r.Wrong.Error()
	}
	if text := join(r.Caveat, r.Remark, wrong); text != "" {
		return r.Name + ": " + text
	}
	return ""
}

func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}
