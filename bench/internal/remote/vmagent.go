package remote

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/otelsketch/otelsketch/bench/internal/pipeline"
	"github.com/otelsketch/otelsketch/internal/testkit/collector"
)

// VMAgent is the Process of VictoriaMetrics' agent. It takes plain OTLP/HTTP.
type VMAgent struct {
	*backend
	*client
	cmd     *exec.Cmd
	address string
	scraped time.Time
}

// StartVMAgent returns once vmagent aggregates by the given rules. It keeps its files in dir. The caller must Close it.
func StartVMAgent(binary, dir, rules string, judge pipeline.Judge, flags ...string) (*VMAgent, error) {
	address, err := collector.FreeAddress()
	if err != nil {
		return nil, err
	}
	config := filepath.Join(dir, "rules.yaml")
	if err := os.WriteFile(config, []byte(rules), 0o600); err != nil {
		return nil, err
	}
	v := &VMAgent{backend: newBackend(judge), client: newClient("http://" + address + "/opentelemetry/v1/metrics"), address: address}
	v.cmd = exec.Command(binary, "-httpListenAddr="+address, "-streamAggr.config="+config,
		"-remoteWrite.url="+v.server.URL+remoteWritePath, "-remoteWrite.forcePromProto", "-remoteWrite.tmpDataPath="+dir, "-remoteWrite.queues=1",
		"-enableMetadata=false")
	v.cmd.Args = append(v.cmd.Args, flags...)
	// This is the most that our collector gives itself. vmagent's own default saves memory, and costs time.
	v.cmd.Env = append(os.Environ(), "GOGC=400")
	var log bytes.Buffer
	v.cmd.Stderr = &log
	if err = v.cmd.Start(); err == nil {
		err = eventually(func() error { return v.freshPage().err })
	}
	if err != nil {
		v.Close()
		return nil, fmt.Errorf("vmagent did not start: %w\n%s", err, &log)
	}
	return v, nil
}

// Usage implements Process.
func (v *VMAgent) Usage() (Usage, error) {
	p := v.freshPage()
	usage := p.process("process_cpu_seconds_total", "process_resident_memory_bytes")
	return usage, p.err
}

// freshPage waits out the second for which vmagent serves the same page again, and no longer: it flushes meanwhile.
func (v *VMAgent) freshPage() *page {
	time.Sleep(time.Until(v.scraped.Add(time.Second)))
	p := v.scrape(v.address)
	if p.err == nil {
		v.scraped = time.Now()
	}
	return p
}

// Finish implements Process.
func (v *VMAgent) Finish(total int64) error {
	v.Close()
	return v.check(total)
}

// Close implements Process.
func (v *VMAgent) Close() {
	if v.cmd.Process != nil {
		// Both fail only because it has been killed.
		_ = v.cmd.Process.Kill()
		_ = v.cmd.Wait()
	}
	v.close()
	v.server.Close()
}
