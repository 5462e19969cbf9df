package capture

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/advisor"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/option"
)

const (
	budgetMiB     = 1024
	progressEvery = time.Second
)

// Options says how to survey a capture.
type Options struct {
	ReplicaAttributes option.Names
	// Reductions asks for a second reading where that is needed to count what Queries, which may be nil, allow.
	Reductions bool
	Queries    advisor.Queries
	// Log takes progress and warnings.
	Log io.Writer
}

// Survey reads a capture as the processor's advisor would have seen it. The path - stands for stdin.
func Survey(path string, stdin io.Reader, o Options) (none inspect.Survey, _ error) {
	file, size, done, err := open(path, stdin)
	if err != nil {
		return none, err
	}
	defer done()
	ledger := memory.BudgetOf("capture", budgetMiB).NewLedger()
	defer ledger.Close()
	a := advisor.New(ledger, o.ReplicaAttributes)

	// Both readings stop at the same place, though a collector may still be writing.
	read := func(doing string) error {
		p := &progress{Reader: io.NewSectionReader(file, 0, size), log: o.Log, doing: doing, size: size, last: time.Now()}
		return Read(p, func(md pmetric.Metrics) { a.Observe("", md) })
	}
	err = read("Reading " + path)
	seen := len(a.Survey("").Metrics) > 0
	switch {
	case errors.Is(err, ErrCutShort) && seen:
		fmt.Fprintf(o.Log, "Warning: %s: %v. The requests before that are used.\n", path, err)
	case err != nil:
		return none, fmt.Errorf("%s: %w", path, err)
	case !seen:
		return none, fmt.Errorf("%s has no metrics: capture some with the file exporter, in a metrics pipeline", path)
	}
	if o.Reductions && a.Replay("", o.Queries) {
		if err := read("Counting what the rules leave"); err != nil && !errors.Is(err, ErrCutShort) {
			return none, fmt.Errorf("%s: %w", path, err)
		}
	}
	survey := a.Survey("")
	survey.WatchedSeconds = survey.SpanSeconds
	return survey, nil
}

// open returns a file that can be read twice, which for a pipe is a temporary copy.
func open(path string, stdin io.Reader) (file *os.File, size int64, done func(), err error) {
	source := stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, 0, nil, err
		}
		info, statErr := file.Stat()
		if statErr == nil && info.Mode().IsRegular() {
			return file, info.Size(), func() { file.Close() }, nil
		}
		defer file.Close()
		if statErr == nil && info.IsDir() {
			return nil, 0, nil, fmt.Errorf("%s is a directory: give the capture's file, or join several with cat and give -", path)
		}
		source = file
	}
	spool, err := os.CreateTemp("", "otelsketch")
	if err != nil {
		return nil, 0, nil, err
	}
	done = func() {
		spool.Close()
		os.Remove(spool.Name())
	}
	if size, err = io.Copy(spool, source); err != nil {
		done()
		return nil, 0, nil, fmt.Errorf("%s: %w", path, err)
	}
	return spool, size, done, nil
}

// progress reports how much of a file has been read, if that takes a while.
type progress struct {
	io.Reader
	log        io.Writer
	doing      string
	read, size int64
	last       time.Time
}

func (p *progress) Read(b []byte) (int, error) {
	n, err := p.Reader.Read(b)
	if p.read += int64(n); time.Since(p.last) >= progressEvery {
		p.last = time.Now()
		fmt.Fprintf(p.log, "%s: %d%% of %.1f MB\n", p.doing, 100*p.read/max(p.size, 1), float64(p.size)/1e6)
	}
	return n, err
}
