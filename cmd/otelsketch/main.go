// Command otelsketch suggests merge rules for some metrics, and checks rules against dashboards and alerts.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/otelsketch/otelsketch/cmd/otelsketch/internal/capture"
	"github.com/otelsketch/otelsketch/cmd/otelsketch/internal/query"
	"github.com/otelsketch/otelsketch/internal/metrics/advisor"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

const usage = `Usage:
  otelsketch advise [--json] [--queries PATH]... CAPTURE | URL
        Suggests merge rules, and says what they save.
  otelsketch check [--json] --config FILE --queries PATH... CAPTURE | URL
        Lists each panel and alert that the rules would change. Exits with 1 if there is any.

  CAPTURE      What the file exporter wrote, compressed or not, or - for standard input.
  URL          The live view of a collector with advise: true, such as http://localhost:55690.
  --queries    Grafana dashboards and alert files, Prometheus rule files, PrometheusRule resources, or folders of them.
  --config     A collector's config, or just a merge section.
  --interval   For advise: the processor's interval. The default is 60s.
  --component, --tenant   For a URL: which one, if there are several.
`

const (
	exitChanged = 1
	exitFailed  = 2
)

func main() { os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

// command is one run of the program.
type command struct {
	stdin    io.Reader
	out, log io.Writer

	asJSON                            bool
	queryPaths                        []string
	config, source, component, tenant string
	interval                          time.Duration
}

var errChanged = errors.New("some queries would change")

func run(args []string, stdin io.Reader, out, log io.Writer) (status int) {
	c := &command{stdin: stdin, out: out, log: log}
	do, err := c.parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprint(out, usage)
		return 0
	case err != nil:
		fmt.Fprintf(log, "otelsketch: %v\n\n%s", err, usage)
		return exitFailed
	}
	switch err := do(); {
	case errors.Is(err, errChanged):
		return exitChanged
	case err != nil:
		fmt.Fprintln(log, "otelsketch:", err)
		return exitFailed
	}
	return 0
}

func (c *command) parse(args []string) (do func() error, err error) {
	if len(args) == 0 {
		return nil, errors.New("say what to do")
	}
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&c.asJSON, "json", false, "")
	flags.StringVar(&c.component, "component", "", "")
	flags.StringVar(&c.tenant, "tenant", "", "")
	flags.Func("queries", "", func(path string) error {
		c.queryPaths = append(c.queryPaths, path)
		return nil
	})
	name := args[0]
	switch name {
	case "advise":
		do = c.advise
		flags.DurationVar(&c.interval, "interval", defaultConfig().Engine.Interval, "")
	case "check":
		do = c.check
		flags.StringVar(&c.config, "config", "", "")
	case "help", "-h", "-help", "--help":
		return nil, flag.ErrHelp
	default:
		return nil, fmt.Errorf("%q is not a command", name)
	}

	// Flags may come anywhere, and a shell expands `--queries *.json` to several paths.
	// The capture comes before them all, or last.
	var (
		plain     []string
		isLeading bool
	)
	for rest := args[1:]; len(rest) > 0; {
		if err := flags.Parse(rest); err != nil {
			return nil, err
		}
		if rest = flags.Args(); len(rest) > 0 {
			isLeading = isLeading || len(c.queryPaths) == 0
			plain, rest = append(plain, rest[0]), rest[1:]
		}
	}
	switch {
	case len(plain) == 0 || len(plain) > 1 && len(c.queryPaths) == 0:
		return nil, errors.New("give one capture or URL")
	case name == "check" && (c.config == "" || len(c.queryPaths) == 0):
		return nil, errors.New("check needs --config and --queries")
	case name == "advise" && c.interval < time.Second:
		return nil, errors.New("--interval is too short: set it to 1s or more")
	}
	if isLeading {
		plain = append(plain[1:], plain[0])
	}
	c.queryPaths, c.source = append(c.queryPaths, plain[:len(plain)-1]...), plain[len(plain)-1]
	return do, nil
}

func (c *command) loadQueries() (*query.Set, error) {
	queries, err := query.Load(c.queryPaths, c.log)
	if err != nil {
		return nil, fmt.Errorf("some queries cannot be read, and nothing is safe without them:\n%w", err)
	}
	return query.NewSet(queries), nil
}

func (c *command) survey(reductions bool, queries advisor.Queries) (inspect.Survey, error) {
	if address := liveAddress(c.source); address != "" {
		return fetchSurvey(address, c.component, c.tenant)
	}
	return capture.Survey(c.source, c.stdin, capture.Options{
		ReplicaAttributes: defaultConfig().ReplicaAttributes, Reductions: reductions, Queries: queries, Log: c.log,
	})
}
