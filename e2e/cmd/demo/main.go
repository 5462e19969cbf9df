// Command demo drives the built collector with a simulated fleet, on loopback, and sets what it exports beside the truth.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
	"github.com/otelsketch/otelsketch/internal/testkit/collector"
)

//go:embed collector.yaml
var config string

const wiring = `yaml:
receivers: {otlp: {protocols: {http: {endpoint: %q}}}}
processors: {sketch: {interval: %s}}
exporters: {otlp_http: {endpoint: %q}}
extensions: {sketch: {endpoint: %q}}`

func main() {
	binary := flag.String("collector", "bin/otelcol-sketch", "the collector to run")
	stay := flag.Bool("stay", false, "after the report, keep sending so that the live view has something to show")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := measure(ctx, os.Stdout, *binary)
	if err == nil && *stay {
		err = keepSending(ctx, os.Stdout, *binary)
	}
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && !interrupted {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

// stage is a collector between a fleet and a backend.
type stage struct {
	*traffic
	out      *backend.Backend
	liveView string
}

// withStage sets up a stage, runs play on it, and takes it down, which flushes the collector.
func withStage(ctx context.Context, binary, interval string, play func(stage) error) (s stage, err error) {
	s.out = backend.Start()
	defer s.out.Close()
	receiver, err := collector.FreeAddress()
	if err != nil {
		return s, err
	}
	if s.liveView, err = collector.FreeAddress(); err != nil {
		return s, err
	}
	process, err := collector.Start(binary, "yaml:"+config, fmt.Sprintf(wiring, receiver, interval, s.out.URL(), s.liveView))
	if err != nil {
		return s, err
	}
	defer func() { err = errors.Join(err, process.Stop()) }()
	if s.traffic, err = newTraffic(ctx, receiver); err != nil {
		return s, err
	}
	return s, errors.Join(play(s), s.shop.Close(ctx))
}

// measure sends everything in one window, so that the window's figures can be compared with the whole truth.
func measure(ctx context.Context, w io.Writer, binary string) error {
	const rounds = 4
	fmt.Fprintf(w, "Starting the collector, and sending it %d requests and %d user sessions through the OpenTelemetry Go SDK.\n",
		rounds*requestsPerRound, rounds*sessionsPerRound)
	sent, advice := newTruth(), ""
	s, err := withStage(ctx, binary, collector.OneWindow, func(s stage) (err error) {
		for range rounds {
			if err := s.round(ctx, sent); err != nil {
				return err
			}
		}
		advice, err = advise(ctx, binary, s.liveView)
		return err
	})
	if err != nil {
		return err
	}
	defer printAdvice(w, advice)
	return printReport(w, sent, s.out)
}

func keepSending(ctx context.Context, w io.Writer, binary string) error {
	_, err := withStage(ctx, binary, "10s", func(s stage) error {
		fmt.Fprintf(w, "\nStill sending. The live view is at http://%s. Press Ctrl-C to stop.\n", s.liveView)
		for tick := time.Tick(3 * time.Second); ; {
			if err := s.round(ctx, newTruth()); err != nil {
				return err
			}
			s.out.Forget()
			select {
			case <-ctx.Done():
				return nil
			case <-tick:
			}
		}
	})
	return err
}
