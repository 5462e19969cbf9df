// Command compare measures our components beside the stock ones, and prints Markdown tables.
// It fails if any output is wrong, but not for a missed target.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/bench/internal/measure"
	"github.com/otelsketch/otelsketch/bench/internal/suite"
)

// A profile needs more rounds, because the timed part of each is short.
const defaultRounds, profileRounds = 3, 40

// headlines is the title of the first table.
const headlines = "Headlines"

type options struct {
	suite   suite.Suite
	rows    *regexp.Regexp
	rounds  uint
	profile string
	list    bool
}

func main() {
	o := options{suite: suite.Suite{Shrink: 1}, rows: regexp.MustCompile("")}
	flags := flag.NewFlagSet("compare", flag.ExitOnError)
	flags.Func("run", "run the rows whose \"table/job\" matches this `regexp`, in any letter case", func(pattern string) (err error) {
		o.rows, err = regexp.Compile("(?i)" + pattern)
		return err
	})
	flags.BoolVar(&o.list, "list", false, "list the rows and run none")
	flags.UintVar(&o.rounds, "rounds", 0, fmt.Sprintf("rounds to take the median of (default %d, or %d for a profile)", defaultRounds, profileRounds))
	flags.Uint64Var(&o.suite.Seed, "seed", 1, "seed of the inputs")
	flags.StringVar(&o.profile, "cpuprofile", "", "run our side only, and write its CPU profile to this `file`")
	flags.StringVar(&o.suite.Collector, "collector", "../bin/otelcol-bench", "`path` of the collector built from builder-config.yaml")
	flags.StringVar(&o.suite.VMAgent, "vmagent", "../bin/vmagent", "`path` of a vmagent, without which its rows are left out")
	_ = flags.Parse(os.Args[1:]) // It exits on an error.

	// The simulated clock is testing/synctest's, which only runs in a test.
	os.Args = os.Args[:1]
	testing.Main(regexp.MatchString, []testing.InternalTest{{Name: "compare", F: func(t *testing.T) {
		if o.run(t); !t.Failed() {
			os.Exit(0)
		}
	}}}, nil, nil)
}

func (o options) run(t *testing.T) {
	require.NoError(t, suite.PreparePeers())
	if o.profile != "" {
		o.rounds = cmp.Or(o.rounds, profileRounds)
		defer startProfile(t, o.profile)()
	}
	o.rounds = cmp.Or(o.rounds, defaultRounds)

	tables, results := o.suite.Tables(), map[string][]measure.Result{}
	// A row that is in a headline is still measured once.
	resultsOf := func(row measure.Row) []measure.Result {
		if results[row.Name] == nil {
			results[row.Name] = o.runRow(t, row)
		}
		return results[row.Name]
	}
	var title string
	// wanted reports whether to run a line, and starts its table if need be.
	wanted := func(table, job string, writeHeader func(io.Writer)) bool {
		if !o.rows.MatchString(table + "/" + job) {
			return false
		}
		if o.list {
			fmt.Println(table + "/" + job)
		} else if title != table {
			fmt.Printf("\n### %s\n\n%s, %s/%s, %d cores, seed %d, rounds: %d.\n\n",
				table, runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), o.suite.Seed, o.rounds)
			writeHeader(os.Stdout)
		}
		title = table
		return !o.list
	}

	// A pattern that is meant for jobs leaves the headlines out, and so does a profile, which has no peers.
	if pattern := strings.ToLower(o.rows.String()); (pattern == "" || strings.Contains(pattern, "headline")) && o.profile == "" {
		for _, h := range suite.Headlines() {
			rows := tables[0].Rows
			if at := slices.IndexFunc(rows, func(row measure.Row) bool { return row.Name == h.Row }); at >= 0 && wanted(headlines, h.Job, measure.WriteHeadlineHeader) {
				measure.WriteHeadline(os.Stdout, h, rows[at], resultsOf(rows[at]))
			}
		}
	}
	for _, table := range tables {
		for _, row := range table.Rows {
			if wanted(table.Title, row.Name, measure.WriteResultsHeader) {
				measure.WriteResults(os.Stdout, row, resultsOf(row))
			}
		}
	}
	if title == "" {
		t.Error("no row matches -run: see their names with -list")
	}
}

func (o options) runRow(t *testing.T, row measure.Row) []measure.Result {
	contenders, rounds := row.Contenders(), int(o.rounds)
	if o.profile != "" {
		contenders = contenders[:1]
	}
	if row.Once {
		rounds = 1
	}
	results := measure.Compare(t, contenders, rounds)
	for _, result := range results {
		if result.Wrong != nil {
			t.Errorf("%s: %s: %v", row.Name, result.Name, result.Wrong)
		}
	}
	return results
}

func startProfile(t *testing.T, path string) (stop func()) {
	file, err := os.Create(path)
	require.NoError(t, err)
	require.NoError(t, pprof.StartCPUProfile(file))
	return func() {
		pprof.StopCPUProfile()
		require.NoError(t, file.Close())
		fmt.Printf("\nTo see the timed part: go tool pprof -top -relative_percentages -tagfocus=%s %s\n", measure.ProfileLabel, path)
	}
}
