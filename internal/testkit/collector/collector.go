// Package collector runs a built collector as a child process.
package collector

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// OneWindow is an interval so long that everything sent falls in one window, which goes out at shutdown.
const OneWindow = "876000h"

const (
	readyLine = "Everything is ready."
	patience  = 2 * time.Minute
	// settling covers the gap between readyLine and the collector's first call of signal.Notify.
	// Nothing marks its end, and a signal that falls in it kills the process outright.
	settling = 500 * time.Millisecond
)

// Process is a running collector.
type Process struct {
	cmd    *exec.Cmd
	log    logBuffer
	exited chan struct{}
	err    error // set before exited is closed
}

// Start runs binary on the configs (file names or URIs), later ones overriding earlier ones, and waits
// until it takes data and signals. One that begins with "--" is a flag.
func Start(binary string, configs ...string) (*Process, error) {
	p := &Process{cmd: exec.Command(binary), exited: make(chan struct{})}
	for _, config := range configs {
		if !strings.HasPrefix(config, "--") {
			config = "--config=" + config
		}
		p.cmd.Args = append(p.cmd.Args, config)
	}
	p.cmd.Stdout, p.cmd.Stderr = &p.log, &p.log
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("%w: build it with make", err)
	}
	go func() {
		p.err = p.cmd.Wait()
		close(p.exited)
	}()
	if err := p.awaitReady(1); err != nil {
		p.Kill()
		return nil, err
	}
	time.Sleep(settling)
	return p, nil
}

// PID returns the id of the process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns what the collector has printed so far.
func (p *Process) Log() string { return p.log.String() }

// Reload sends SIGHUP and waits until the collector takes data again.
func (p *Process) Reload() error {
	starts := strings.Count(p.Log(), readyLine)
	if err := p.cmd.Process.Signal(syscall.SIGHUP); err != nil {
		return err
	}
	return p.awaitReady(starts + 1)
}

// Stop sends SIGTERM and waits. It fails unless the collector exits cleanly.
func (p *Process) Stop() error {
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	select {
	case <-p.exited:
		if p.err != nil {
			return fmt.Errorf("the collector failed: %w\n%s", p.err, p.Log())
		}
		return nil
	case <-time.After(patience):
		p.Kill()
		return fmt.Errorf("the collector did not stop within %v\n%s", patience, p.Log())
	}
}

// Kill sends SIGKILL and waits. It does nothing to a collector that has exited.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

func (p *Process) awaitReady(starts int) error {
	deadline := time.After(patience)
	for strings.Count(p.Log(), readyLine) < starts {
		select {
		case <-p.exited:
			return fmt.Errorf("the collector exited before it was ready\n%s", p.Log())
		case <-deadline:
			return fmt.Errorf("the collector was not ready within %v\n%s", patience, p.Log())
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
