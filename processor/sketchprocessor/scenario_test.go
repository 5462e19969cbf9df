package sketchprocessor_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/testkit"
	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
)

// TestScenarios runs the files in testdata/scenarios, whose README describes their format.
func TestScenarios(t *testing.T) {
	paths, err := filepath.Glob("../../testdata/scenarios/*/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		for _, c := range readScenarioFile(t, path) {
			for _, form := range c.forms() {
				t.Run(strings.TrimSuffix(filepath.Base(path), ".txt")+"/"+c.title+form, func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) { c.run(t, form) })
				})
			}
		}
	}
}

type scenarioCase struct {
	title, config string
	steps         []scenarioStep
}

// scenarioStep is one line, or a run of input or output lines.
type scenarioStep struct{ place, verb, text string }

func (s scenarioStep) number(t *testing.T) float64 {
	v, err := strconv.ParseFloat(s.text, 64)
	require.NoError(t, err, s.place)
	return v
}

func readScenarioFile(t *testing.T, path string) []*scenarioCase {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	shared := &scenarioCase{}
	var cases []*scenarioCase
	current, lastVerb := shared, ""
	for i, line := range strings.Split(string(text), "\n") {
		verb, rest, _ := strings.Cut(line, " ")
		switch {
		case verb == "|":
			current.config += rest + "\n"
		case verb == "case":
			current = &scenarioCase{title: rest, config: shared.config}
			cases = append(cases, current)
		case (verb == ">" || verb == "<") && verb == lastVerb:
			current.steps[len(current.steps)-1].text += "\n" + rest
		case line != "" && verb != "#":
			current.steps = append(current.steps, scenarioStep{fmt.Sprintf("%s:%d", path, i+1), verb, rest})
		}
		lastVerb = verb
	}
	require.Empty(t, shared.steps, "steps before the first case")
	return cases
}

// forms returns the metric types that the case is run with.
func (c *scenarioCase) forms() []string {
	for _, step := range c.steps {
		if step.verb == ">" && strings.Contains(step.text, " n=") {
			return []string{"/counter", "/explicit", "/exponential"}
		}
	}
	return []string{""}
}

// inForm spells out n, a number of observations of 1.5.
func inForm(form, verb string, points []scenario.Point) []scenario.Point {
	for _, p := range points {
		n, ok := p.Fields["n"]
		if !ok {
			continue
		}
		if form == "/counter" {
			p.Fields["value"] = n
		} else {
			p.Fields["count"], p.Fields["sum"] = n, scenario.List(1.5*p.Number("n"))
		}
		if verb == ">" && form == "/explicit" {
			p.Fields["bounds"], p.Fields["counts"] = "1,2", "0,"+n+",0"
		} else if verb == ">" && form == "/exponential" {
			p.Fields["scale"], p.Fields["positive"] = "3", "4:"+n
		}
		delete(p.Fields, "n")
	}
	return points
}

func (c *scenarioCase) run(t *testing.T, form string) {
	p := startMerger(t, c.config)
	var (
		refusal        error
		release        func() error
		acceptedBefore int64
	)
	allocatedBefore := allocatedMiB()
	for _, step := range c.steps {
		if step.verb != "refused" {
			require.NoError(t, refusal, "before %s", step.place)
		}
		switch step.verb {
		case "at":
			p.at(step.number(t))
		case ">":
			acceptedBefore = p.acceptedPoints()
			refusal = p.ConsumeMetrics(t.Context(), scenario.Request(t, inForm(form, ">", scenario.Points(t, step.text))...))
		case "hold":
			release = p.hold(inForm(form, ">", scenario.Points(t, step.text)))
		case "release":
			refusal = release()
		case "allocated":
			require.Less(t, allocatedMiB()-allocatedBefore, step.number(t), step.place)
		case "<":
			want := inForm(form, "<", scenario.Points(t, strings.TrimPrefix(step.text, "nothing")))
			if diff := scenario.Diff(want, p.take()); diff != "" {
				t.Fatalf("%s\n%s", step.place, diff)
			}
		case "refused":
			p.requireRefusal(step, refusal, p.acceptedPoints() > acceptedBefore)
			refusal = nil
		case "skip":
			p.take()
		case "stop":
			require.NoError(t, p.Stop(), step.place)
		case "own":
			p.requireOwn(step)
		case "warned":
			p.requireWarning(step)
		default:
			t.Fatalf("%s: unknown step %q", step.place, step.verb)
		}
	}
	require.NoError(t, refusal)
	require.Empty(t, p.take(), "output that no step looks at")
}

func allocatedMiB() float64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.TotalAlloc) / (1 << 20)
}

// hold sends points beside a summary, which the next consumer does not accept until the release.
func (p *runningMerger) hold(points []scenario.Point) (release func() error) {
	md := scenario.Request(p.t, append(points, linePoint(p.t, "summary held"))...)
	released, done := make(chan struct{}), make(chan error)
	p.Sink.Answer(func(testkit.Request) error {
		<-released
		return nil
	})
	go func() { done <- p.ConsumeMetrics(p.t.Context(), md) }()
	synctest.Wait()
	return func() error {
		close(released)
		err := <-done
		p.expect("summary held")
		return err
	}
}

// requireOwn checks every series of one of the processor's own metrics.
func (p *runningMerger) requireOwn(step scenarioStep) {
	words := strings.Fields(step.text)
	var have []string
	for key, value := range p.Own() {
		if label, ok := strings.CutPrefix(key, words[0]+"{"); ok {
			have = append(have, fmt.Sprintf("%s=%d", strings.TrimSuffix(label, "}"), value))
		}
	}
	require.ElementsMatch(p.t, words[1:], have, step.place)
}

func (p *runningMerger) requireWarning(step scenarioStep) {
	warnings := p.Logs.FilterLevelExact(zap.WarnLevel)
	if step.text == "never" {
		require.Empty(p.t, warnings.All(), step.place)
	} else {
		require.Equal(p.t, 1, warnings.FilterMessageSnippet(step.text).Len(), "%s: %v", step.place, warnings.All())
	}
}

func (p *runningMerger) acceptedPoints() (points int64) {
	for key, value := range p.Own() {
		if strings.HasPrefix(key, "input_points{") {
			points += value
		}
	}
	return points
}

// requireRefusal checks that the cause was logged, and that the request failed only if none of it was accepted.
func (p *runningMerger) requireRefusal(step scenarioStep, err error, partlyAccepted bool) {
	require.NotEmpty(p.t, p.Logs.FilterMessageSnippet(step.text).All(), step.place)
	if partlyAccepted {
		require.NoError(p.t, err, step.place)
		return
	}
	require.ErrorContains(p.t, err, step.text, step.place)
	require.True(p.t, consumererror.IsPermanent(err), step.place)
}
