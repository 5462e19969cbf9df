package soak

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/otelsketch/otelsketch/bench/internal/measure"
)

const (
	stallTarget = 50 * time.Millisecond
	// growthTarget is how much more memory the last quarter of a run may take than the one before it.
	growthTarget = 1.1
	// scalingTarget is how much more ten times the streams may cost.
	scalingTarget = 13
)

func writeTimelineHeader(w io.Writer) {
	measure.WriteHeader(w, "Time", "Streams held", "Series", "Saves", "Live heap", "Resident", "CPU")
}

func writeReading(w io.Writer, r reading) {
	measure.WriteLine(w, fmt.Sprintf("%.0f s", r.elapsed.Seconds()), whole(r.Streams), whole(r.Series), whole(r.Saves),
		measure.Bytes(r.liveBytes), measure.Bytes(r.ResidentBytes), fmt.Sprintf("%.1f s", r.CPU.Seconds()))
}

func whole(n float64) string { return fmt.Sprintf("%.0f", n) }

func writeSummary(w io.Writer, large, small, byNode *run) {
	fmt.Fprintln(w)
	measure.WriteHeader(w, "Figure", "Measured", "Target")
	atMost := func(name string, ratio, target float64, detail string) {
		measure.WriteLine(w, name, fmt.Sprintf("%.2fx%s", ratio, detail), fmt.Sprintf("at most %gx: %s", target, measure.Met(ratio <= target)))
	}
	live := func(r reading) float64 { return r.liveBytes }
	resident := func(r reading) float64 { return r.ResidentBytes }
	streams := func(r reading) float64 { return r.Streams }
	series := func(r reading) float64 { return r.Series }

	atMost("Live heap: the last quarter's peak over the third's", large.growth(live), growthTarget, "")
	atMost("Resident memory: the same", large.growth(resident), growthTarget, "")
	measure.WriteLine(w, "Live bytes for each further stream", whole((large.steady(live)-small.steady(live))/(large.steady(streams)-small.steady(streams))), "")
	measure.WriteLine(w, "Live bytes for each further series", whole((byNode.steady(live)-small.steady(live))/(byNode.steady(series)-small.steady(series))), "")
	atMost("Ten times the streams: CPU", large.exportCPU().Seconds()/small.exportCPU().Seconds(), scalingTarget,
		fmt.Sprintf(" (%.2f s and %.2f s an export)", large.exportCPU().Seconds(), small.exportCPU().Seconds()))
	atMost("Ten times the streams: live heap", large.steady(live)/small.steady(live), scalingTarget,
		fmt.Sprintf(" (%s and %s)", measure.Bytes(large.steady(live)), measure.Bytes(small.steady(live))))

	longest, inFlush := describe(large.stalls.inFlush)
	_, outside := describe(large.stalls.outside)
	measure.WriteLine(w, "Longest flush with its save", fmt.Sprintf("%.2f s", large.stalls.longestFlush.Seconds()), "")
	measure.WriteLine(w, "Longest stall during a flush and save", inFlush,
		fmt.Sprintf("under %v: %s", stallTarget, measure.Met(longest > 0 && longest < stallTarget)))
	measure.WriteLine(w, "Longest stall at other times", outside, "")

	for _, r := range []*run{large, small, byNode} {
		outcome := fmt.Sprintf("%d in and out", r.total)
		if r.wrong != nil {
			outcome = r.wrong.Error()
		}
		measure.WriteLine(w, fmt.Sprintf("Observations: %d streams into %.0f series", r.fleet.Streams(), r.steady(series)), outcome, "equal: "+measure.Met(r.wrong == nil))
	}
}

func describe(probes []time.Duration) (longest time.Duration, text string) {
	if len(probes) == 0 {
		return 0, "no probes"
	}
	sorted := slices.Sorted(slices.Values(probes))
	milliseconds := func(percent int) float64 { return 1000 * sorted[(len(sorted)-1)*percent/100].Seconds() }
	return sorted[len(sorted)-1], fmt.Sprintf("%.1f ms (%d probes: median %.1f ms, 99%% within %.1f ms)", milliseconds(100), len(sorted), milliseconds(50), milliseconds(99))
}

// secondHalf has a figure for each export since expiry has been keeping up with churn.
func (r *run) secondHalf(figure func(reading) float64) (figures []float64) {
	for _, reading := range r.readings[len(r.readings)/2:] {
		figures = append(figures, figure(reading))
	}
	return figures
}

func (r *run) steady(figure func(reading) float64) float64 {
	return measure.Median(r.secondHalf(figure))
}

func (r *run) growth(figure func(reading) float64) float64 {
	figures := r.secondHalf(figure)
	return slices.Max(figures[len(figures)/2:]) / slices.Max(figures[:len(figures)/2])
}

// exportCPU is the mean over the second half.
func (r *run) exportCPU() time.Duration {
	half := len(r.readings) / 2
	return (r.last().CPU - r.readings[half-1].CPU) / time.Duration(len(r.readings)-half)
}
