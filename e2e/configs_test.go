package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

// files returns the project's files that match, by their path from its root.
func files(t *testing.T, match func(name string) bool) map[string]string {
	t.Helper()
	root, found := os.DirFS(".."), map[string]string{}
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (name == "bin" || name == "dist" || name == ".git") {
			return fs.SkipDir
		}
		if err == nil && match(name) {
			var content []byte
			content, err = fs.ReadFile(root, name)
			found[name] = string(content)
		}
		return err
	}))
	require.NotEmpty(t, found)
	return found
}

func validate(t *testing.T, configs ...string) (string, error) {
	t.Helper()
	command := exec.CommandContext(t.Context(), distribution, "validate")
	for _, config := range configs {
		command.Args = append(command.Args, "--config", harness.WriteFile(t, "config.yaml", config))
	}
	output, err := command.CombinedOutput()
	return string(output), err
}

func TestExamplesAreValid(t *testing.T) {
	t.Parallel()
	everyInterface := regexp.MustCompile(`0\.0\.0\.0|\[::\]|endpoint: "?:`)
	for name, config := range files(t, func(name string) bool { return strings.HasPrefix(name, "examples/") && path.Ext(name) == ".yaml" }) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			output, err := validate(t, config)
			assert.NoError(t, err, output)
			assert.NotRegexp(t, everyInterface, config)
		})
	}
}

func TestConfigsInTheDocsAreValid(t *testing.T) {
	t.Parallel()
	block := regexp.MustCompile("(?ms)^ *```yaml\n(.*?)^ *```")
	for name, page := range files(t, isPage) {
		for _, at := range block.FindAllStringSubmatchIndex(page, -1) {
			t.Run(fmt.Sprintf("%s:%d", name, 1+strings.Count(page[:at[0]], "\n")), func(t *testing.T) {
				t.Parallel()
				fragment := page[at[2]:at[3]]
				if strings.Contains(fragment, "gomod:") {
					assert.Subset(t, builderModules(t, example(t, "../builder-config.yaml")), builderModules(t, fragment))
					return
				}
				output, err := validate(t, complete(t, fragment)...)
				assert.NoError(t, err, output)
			})
		}
	}
}

func TestAFaultyFragmentFailsValidation(t *testing.T) {
	t.Parallel()
	for fragment, cause := range map[string]string{
		sketch("sampling: {percentage: 150}"):                             "percentage",
		sketch("merge: [{metrics: [a], quantiles: [99]}]"):                "0.99",
		"connectors: {sketch: {merge: [{metrics: [a], group_bye: [b]}]}}": "group_bye",
		"merge: [{metrics: [a]}]":                                         "merge",
	} {
		output, err := validate(t, complete(t, fragment)...)
		assert.Error(t, err, fragment)
		assert.Contains(t, output, cause)
	}
}

// builderModules lists the components of an ocb config, without saying where a local one is.
func builderModules(t *testing.T, config string) []string {
	t.Helper()
	var sections map[string]yaml.Node
	require.NoError(t, yaml.Unmarshal([]byte(config), &sections))
	var modules []string
	for _, kind := range []string{"receivers", "processors", "exporters", "connectors", "extensions"} {
		var entries []struct{ Gomod, Import string }
		section := sections[kind]
		require.NoError(t, section.Decode(&entries))
		for _, entry := range entries {
			modules = append(modules, fmt.Sprint(kind, entry))
		}
	}
	require.NotEmpty(t, modules)
	return modules
}

// complete returns configs that put each component of a fragment to use, and define those that fragments take for granted.
func complete(t *testing.T, fragment string) []string {
	t.Helper()
	var parts struct {
		Processors, Connectors map[string]yaml.Node
		Service                struct{ Pipelines map[string]yaml.Node }
	}
	require.NoError(t, yaml.Unmarshal([]byte(fragment), &parts))
	ids := func(components map[string]yaml.Node, more ...string) string {
		return strings.Join(append(slices.Sorted(maps.Keys(components)), more...), ", ")
	}
	configs := []string{`
receivers: {otlp: {protocols: {http: {}}}}
processors: {memory_limiter: {check_interval: 1s, limit_percentage: 80}}
exporters: {debug: {}, otlp_http: {endpoint: "http://localhost:5318"}, otlp_grpc: {endpoint: "localhost:5317"}}`, fragment, storageIn(t)}
	if parts.Service.Pipelines != nil {
		if _, defined := parts.Processors["sketch"]; !defined {
			configs = append(configs, mergeByService)
		}
		return configs
	}
	return append(configs, fmt.Sprintf(`
service:
  pipelines:
    traces: {receivers: [otlp], processors: [%[1]s], exporters: [%[2]s]}
    metrics: {receivers: [%[3]s], processors: [%[1]s], exporters: [debug]}`,
		ids(parts.Processors), ids(parts.Connectors, "debug"), ids(parts.Connectors, "otlp")))
}
