// Command soak runs the built collector under pod churn, with storage, and prints Markdown tables.
// It fails if output totals differ from input totals, but not for a missed target.
package main

import (
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/otelsketch/otelsketch/bench/internal/soak"
)

func main() {
	var plan soak.Plan
	flag.StringVar(&plan.Binary, "collector", "../bin/otelcol-sketch", "`path` of the collector")
	flag.IntVar(&plan.Streams, "streams", 1_000_000, "cumulative streams that are alive at a time")
	flag.IntVar(&plan.Exports, "exports", 12, "exports by each pod")
	flag.DurationVar(&plan.Period, "period", 15*time.Second, "time between a pod's exports")
	flag.BoolVar(&plan.Explicit, "explicit", false, "send explicit histograms, not exponential ones")
	flag.Uint64Var(&plan.Seed, "seed", 1, "seed of the inputs")
	flag.Parse()

	if err := plan.Run(os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}
