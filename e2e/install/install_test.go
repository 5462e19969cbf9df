// Package install builds other people's collectors and programs from this module, outside its checkout.
package install

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
	"github.com/otelsketch/otelsketch/internal/testkit/collector"
	"github.com/otelsketch/otelsketch/internal/testkit/exact"
)

const (
	checkout   = "../.."
	modulePath = "github.com/otelsketch/otelsketch"
	version    = "v0.1.0"

	builderConfig = `
dist: {name: stranger, output_path: .}
receivers:
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0
exporters:
  - gomod: go.opentelemetry.io/collector/exporter/otlphttpexporter v0.165.0
processors:
  - {gomod: %[1]s %[2]s, import: %[1]s/processor/sketchprocessor}
connectors:
  - {gomod: %[1]s %[2]s, import: %[1]s/connector/sketchconnector}
extensions:
  - {gomod: %[1]s %[2]s, import: %[1]s/extension/sketchextension}
`

	program = `package main

import (
	"fmt"
	"strconv"

	"` + modulePath + `/sampler"
)

func main() {
	s, err := sampler.New(10, 0)
	if err != nil {
		panic(err)
	}
	for i := range 200 {
		fmt.Println(s.Keep(strconv.Itoa(i)))
	}
}
`
)

func TestInstall(t *testing.T) {
	repository := commitCopy(t)
	// The real module cache serves the dependencies, but must never hold this stand-in for a release.
	proxies := "file://" + run(t, ".", nil, "go", "env", "GOMODCACHE") + "/cache/download," + run(t, ".", nil, "go", "env", "GOPROXY")
	for name, source := range map[string][]string{
		"from a git URL": {
			"GOPROXY=" + proxies, "GONOPROXY=" + modulePath, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
			"GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + modulePath,
		},
		"from a module zip": {"GOPROXY=file://" + publish(t, repository) + "," + proxies},
	} {
		t.Run(name, func(t *testing.T) {
			env := append([]string{"GONOSUMDB=" + modulePath, "GOMODCACHE=" + t.TempDir(), "GOFLAGS=-modcacherw -trimpath -buildvcs=false"}, source...)
			t.Run("collector", func(t *testing.T) { runMainJob(t, buildCollector(t, env)) })
			t.Run("program that imports sampler", func(t *testing.T) { runProgram(t, env) })
		})
	}
}

func run(t *testing.T, dir string, env []string, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), name, args...)
	command.Dir, command.Stderr = dir, &stderr
	command.Env = append(command.Environ(), env...)
	output, err := command.Output()
	require.NoError(t, err, "%s\n%s", command, &stderr)
	return strings.TrimSpace(string(output))
}

func write(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

// commitCopy makes a repository with a tagged release of the working tree, less what git ignores.
func commitCopy(t *testing.T) string {
	t.Helper()
	repository := t.TempDir()
	tree, err := filepath.Abs(checkout)
	require.NoError(t, err)
	env := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}
	run(t, repository, env, "git", "init", "--quiet")
	run(t, repository, env, "git", "--work-tree", tree, "add", "--all")
	run(t, repository, env, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message", "Release")
	run(t, repository, env, "git", "tag", version)
	return repository
}

// publish lays the release out as a module proxy would serve it.
func publish(t *testing.T, repository string) string {
	t.Helper()
	var archive strings.Builder
	require.NoError(t, zip.CreateFromVCS(&archive, module.Version{Path: modulePath, Version: version}, repository, version, ""))
	proxy := t.TempDir()
	for name, content := range map[string]string{
		"list":            version,
		version + ".info": fmt.Sprintf(`{"Version": %q}`, version),
		version + ".mod":  run(t, repository, nil, "git", "show", version+":go.mod") + "\n",
		version + ".zip":  archive.String(),
	} {
		write(t, filepath.Join(proxy, modulePath, "@v", name), content)
	}
	return proxy
}

func buildCollector(t *testing.T, env []string) string {
	t.Helper()
	ocb, err := filepath.Abs(filepath.Join(checkout, "bin/ocb"))
	require.NoError(t, err)
	dir := t.TempDir()
	write(t, filepath.Join(dir, "builder.yaml"), fmt.Sprintf(builderConfig, modulePath, version))
	run(t, dir, env, ocb, "--config", "builder.yaml")
	info := run(t, dir, env, "go", "version", "-m", "stranger")
	assert.Contains(t, info, modulePath+"\t"+version+"\th1:")
	assert.NotContains(t, info, "=>", "no module is replaced")
	return filepath.Join(dir, "stranger")
}

func runMainJob(t *testing.T, binary string) {
	t.Helper()
	out := harness.Backend(t)
	c := harness.Start(t, binary, out, harness.Pipelines, `
processors:
  sketch:
    interval: `+collector.OneWindow+`
    merge: [{metrics: [latency], group_by: [service.name]}]
    top_k: [{name: top, metrics: [latency], attributes: [customer.id], k: 1}]
    sampling: {percentage: 25}`)
	for n := range 3 {
		pod := harness.Pod(t, c.Sender("shop", n), fleet.Format{})
		for i := range 100 {
			pod.Record(t.Context(), "latency", "ms", float64(1+100*n+i), attribute.Int("customer.id", min(i, 50)))
		}
		harness.Export(t, pod)
	}
	visits := harness.Browse(t, fleet.ShopConfig{Addresses: []string{c.HTTP}}, 100, 2)
	c.Stop()

	points := out.Points()
	assert.Equal(t, map[string]float64{"": 300}, points.Named("latency").TotalBy("k8s.pod.name"))
	assert.InEpsilon(t, 270, points.Named("latency.quantile").Quantile(0.9), 0.01)
	assert.Equal(t, map[string]float64{"50": 150}, points.Named("top").TotalBy("customer.id"))
	outcome := visits.Outcome(out.Items())
	assert.InDelta(t, 25, len(outcome.Kept), 13)
	assert.ElementsMatch(t, outcome.Kept, outcome.Whole)
}

func runProgram(t *testing.T, env []string) {
	t.Helper()
	dir := t.TempDir()
	write(t, filepath.Join(dir, "go.mod"), fmt.Sprintf("module example.com/stranger\n\ngo 1.26.0\n\nrequire %s %s\n", modulePath, version))
	write(t, filepath.Join(dir, "main.go"), program)
	run(t, dir, env, "go", "mod", "tidy")

	var want []string
	for i := range 200 {
		want = append(want, fmt.Sprint(exact.Kept(fmt.Sprint(i), 10)))
	}
	assert.Equal(t, want, strings.Fields(run(t, dir, env, "go", "run", ".")))
	assert.NotContains(t, run(t, dir, env, "go", "list", "-deps"), "go.opentelemetry.io", "the sampler brings in neither the collector nor the SDK")
}
