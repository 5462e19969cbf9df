package main

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
)

// advise returns what the command beside the collector makes of the traffic that the live view has seen.
func advise(ctx context.Context, collector, liveView string) (string, error) {
	out, err := exec.CommandContext(ctx, filepath.Join(filepath.Dir(collector), "otelsketch"), "advise", "http://"+liveView).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("otelsketch advise: %w: %s", err, out)
	}
	return string(out), nil
}

func printAdvice(w io.Writer, advice string) {
	fmt.Fprintf(w, "\nWith no rules yet, `otelsketch advise` would tell you which to write:\n\n%s", advice)
}
