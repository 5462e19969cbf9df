package measure

import (
	"fmt"
	"io"
)

// Headline retells a row's result against its first peer, in short.
type Headline struct {
	// Row is the row's name. Job and Peer are what the headline calls the job and the peer.
	Row, Job, Peer string
}

// WriteHeadlineHeader starts a table for WriteHeadline.
func WriteHeadlineHeader(w io.Writer) {
	WriteHeader(w, "Job", "Peer", "Ours", "The peer's", "Ratio")
}

// WriteHeadline adds a line: the bytes of a stream if the row counts those, and otherwise the time of an item.
func WriteHeadline(w io.Writer, h Headline, row Row, results []Result) {
	ours, peer := results[0], results[1]
	cost, ratio := func(r Result) string { return nanos(r) + " ns" }, Median(peer.Ratios)
	if row.Streams > 0 {
		cost = func(r Result) string { return fmt.Sprintf("%.0f bytes", r.LiveBytes/float64(row.Streams)) }
		ratio = peer.LiveBytes / ours.LiveBytes
	}
	verdict := fmt.Sprintf("**%.1fx**", ratio)
	if ours.Wrong != nil || peer.Wrong != nil {
		verdict = "**wrong output**"
	}
	WriteLine(w, h.Job, h.Peer, cost(ours), cost(peer), verdict)
}
