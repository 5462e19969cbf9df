package sketchprocessor_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// A later tier sees only the keys of kept sessions, so it must not join them with what an earlier one kept by trace id.
func TestSamplingCountsStayRightWhenAKeyIsLateForTheFirstTierOnly(t *testing.T) {
	const traces = 8000
	var children, roots []probe
	for i := 1; i <= traces; i++ {
		children = append(children, probe{name: "child", trace: i})
		roots = append(roots, probe{name: "root", trace: i, key: fmt.Sprint("s", i)})
	}
	for _, percentage := range []float64{50, 25} {
		for _, rootsFirst := range []bool{false, true} {
			samplingSignals(t, "sampling: {percentage: 50, wait: 1s}", func(t *testing.T, agent *samplingRig) {
				gateway := newSamplingRig(t, agent.signal, fmt.Sprintf("sampling: {percentage: %v}", percentage))
				agent.send(children...)
				time.Sleep(2 * time.Second)
				first := agent.take()
				agent.send(roots...)
				second := agent.take()
				if rootsFirst {
					first, second = second, first
				}
				gateway.send(first...)
				gateway.send(second...)
				time.Sleep(time.Minute)

				counts := map[string]float64{}
				for _, p := range gateway.take() {
					counts[p.name] += probeWeight(t, p)
				}
				deviation := math.Sqrt(traces * (100/percentage - 1))
				assert.InDelta(t, traces, counts["root"], 4*deviation)
				assert.InDelta(t, traces, counts["child"], 4*deviation)
				assert.Positive(t, gateway.decidedBy("late_key"))
			})
		}
	}
}

func TestSamplingASecondTierKeepsATraceAcrossAnOverridesEndWholeOrNotAtAll(t *testing.T) {
	end := time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC)
	const yaml = "sampling: {percentage: 10, overrides: [{from: 2030-01-01, until: 2030-01-02, percentage: 50}]}"
	samplingSignals(t, yaml, func(t *testing.T, agent *samplingRig) {
		gateway := newSamplingRig(t, agent.signal, yaml)
		for trace, key := range map[int]string{1: probeKey(0, 10), 2: probeKey(10, 50)} {
			agent.send(probe{name: fmt.Sprint(trace, " child"), trace: trace}, probe{name: fmt.Sprint(trace, " root"), trace: trace, key: key, start: end.Add(-1)})
		}
		passed := agent.take()
		assert.Len(t, passed, 4)
		for _, p := range passed {
			if p.start = end; strings.HasSuffix(p.name, "root") {
				p.start = end.Add(-1)
			}
			gateway.send(p)
		}
		record := probeRecord(probeKey(0, 10))
		assert.Equal(t, map[string]string{"1 child": record, "1 root": record}, gateway.takeStates())
	})
}
