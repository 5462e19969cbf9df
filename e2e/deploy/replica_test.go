// Package deploy tests what is shipped in deploy/. Run it with `make test-e2e`, which builds the binaries first.
package deploy

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
	"github.com/otelsketch/otelsketch/internal/testkit/collector"
)

const (
	built      = "../../bin/otelcol-kubernetes"
	kubernetes = "../../deploy/kubernetes/"
	monitoring = "../../deploy/monitoring/"
	namespace  = "otelsketch"
)

// replica runs the shipped config as it is. Like a pod, it has an address of its own, and learns it from its environment.
type replica struct {
	*collector.Process
	t      *testing.T
	ip     string
	binary string
	env    map[string]string
}

func newReplica(t *testing.T, binary, kubeconfig string, out *backend.Backend) *replica {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs all of 127.0.0.0/8 on loopback")
	}
	ip, shipped := fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(250), rand.IntN(250), 1+rand.IntN(250)), shippedContainer(t).Env
	return &replica{t: t, ip: ip, binary: binary, env: map[string]string{
		"POD_IP": ip, "POD_NAMESPACE": namespace, "LIVE_VIEW": ip + ":55690", "BACKEND_URL": out.URL(), "STATE_DIR": t.TempDir(),
		"KUBECONFIG": kubeconfig, "GOGC": shipped.get("GOGC"), "GOMEMLIMIT": shipped.get("GOMEMLIMIT"),
	}}
}

func (r *replica) start(overrides ...string) {
	r.t.Helper()
	script := "#!/bin/sh\n"
	for name, value := range r.env {
		script += fmt.Sprintf("export %s=%q\n", name, value)
	}
	launcher := harness.WriteFile(r.t, "launch", script+fmt.Sprintf(`exec %q "$@"`, r.binary))
	require.NoError(r.t, os.Chmod(launcher, 0o700))

	configs := []string{kubernetes + "config.yaml"}
	for _, override := range overrides {
		configs = append(configs, "yaml:"+override)
	}
	process, err := collector.Start(launcher, configs...)
	require.NoError(r.t, err)
	r.Process = process
	r.t.Cleanup(func() {
		if process.Kill(); r.t.Failed() {
			log := process.Log()
			r.t.Logf("the log of %s ends:\n%s", r.ip, log[max(0, len(log)-6000):])
		}
	})
}

func (r *replica) stop() {
	r.t.Helper()
	require.NoError(r.t, r.Stop())
}

// metric adds up the series of one of the replica's own metrics, or those with a label.
func (r *replica) metric(name string, label ...string) (sum float64) {
	r.t.Helper()
	for line := range strings.Lines(get(r.t, "http://"+r.ip+":8888/metrics")) {
		if (strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ")) && strings.Contains(line, strings.Join(label, "")) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			require.NoError(r.t, err)
			sum += value
		}
	}
	return sum
}

func get(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%.1000s", body)
	return string(body)
}

// decode reads the first document of a YAML or JSON file.
func decode[T any](t *testing.T, path string) (value T) {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &value), path)
	return value
}

// need skips the test unless the programs are installed.
func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("needs %s", program)
		}
	}
}

// run returns all that a program prints. It must succeed.
func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	require.NoError(t, err, "%s %v\n%s", program, args, output)
	return string(output)
}

// serve runs a server until the test ends.
func serve(t *testing.T, program string, args ...string) {
	t.Helper()
	var log strings.Builder
	server := exec.CommandContext(t.Context(), program, args...)
	server.Stdout, server.Stderr = &log, &log
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		if _ = server.Wait(); t.Failed() {
			t.Logf("the log of %s ends:\n%s", filepath.Base(program), log.String()[max(0, log.Len()-3000):])
		}
	})
}
