package sketchprocessor_test

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const samplingTenth = "sampling: {percentage: 10}"

var probeIn, probeOut = probeKey(0, 5), probeKey(60, 100)

func TestSamplingKeepsTheSameSessionsEverywhere(t *testing.T) {
	for _, yaml := range []string{samplingTenth, "sampling: {percentage: 10, wait: 0s}"} {
		samplingSignals(t, yaml, func(t *testing.T, r *samplingRig) {
			want := map[string]string{}
			for i := range 500 {
				key := fmt.Sprint("session-", i)
				r.send(probe{name: key + " item", trace: 2*i + 1, key: key}, probe{name: key + " untraced", key: key},
					probe{name: key + " resource", trace: 2*i + 2, resource: map[string]any{"session.id": key}})
				if probeKept(key, 10) {
					for _, place := range []string{" item", " untraced", " resource"} {
						want[key+place] = probeRecord(key)
					}
				}
			}
			assert.Equal(t, want, r.takeStates())
			assert.Equal(t, 1500, r.decidedBy("own_key"))
			assert.Equal(t, len(want), r.metric("sampling_decisions", "outcome=kept"))
		})
	}
}

func TestSamplingFollowsTheRootsKey(t *testing.T) {
	samplingSignals(t, samplingTenth, func(t *testing.T, r *samplingRig) {
		r.send(probe{name: "before", trace: 1}, probe{name: "dropped before", trace: 2})
		time.Sleep(29 * time.Second)
		assert.Empty(t, r.take())
		assert.Equal(t, 2, r.metric("sampling_held_items", "signal="+r.signal, "waiting_for=key"))
		assert.Positive(t, r.metric("sampling_held_size"))

		r.sendAs("traces", probe{name: "root", trace: 1, key: probeIn}, probe{name: "dropped root", trace: 2, key: probeOut})
		record := probeRecord(probeIn)
		assert.Equal(t, map[string]string{"before": record, "root": record}, r.takeStates(), "released with no time passing")

		time.Sleep(time.Hour)
		r.send(probe{name: "after", trace: 1}, probe{name: "dropped after", trace: 2},
			probe{name: "beside", trace: 3}, probe{name: "its root", trace: 3, key: probeIn})
		assert.Equal(t, map[string]string{"after": record, "beside": record, "its root": record}, r.takeStates())
		assert.Equal(t, 5, r.decidedBy("trace_key"))
		assert.Zero(t, r.metric("sampling_held_items"))
		assert.Zero(t, r.metric("sampling_held_size"))
	})
}

func TestSamplingWithoutAKey(t *testing.T) {
	const byTrace = "ot=th:e6666666666666"
	for missing, want := range map[string]map[string]string{
		"trace_id": {"lucky": byTrace, "halved": byTrace, "rarer": "ot=th:f", "lucky rv": byTrace + ";rv:ff000000000000"},
		"keep":     {"lucky": "", "unlucky": "", "halved": "ot=th:8", "rarer": "ot=th:f", "lucky rv": "ot=rv:ff000000000000", "unlucky rv": "ot=rv:01000000000000"},
		"drop":     {},
	} {
		for _, wait := range []time.Duration{0, 30 * time.Second} {
			samplingSignals(t, fmt.Sprintf("sampling: {percentage: 10, missing_key: %s, wait: %s}", missing, wait), func(t *testing.T, r *samplingRig) {
				lucky, unlucky := probeTrace(true), probeTrace(false)
				r.send(probe{name: "lucky", trace: lucky}, probe{name: "unlucky", trace: unlucky},
					probe{name: "halved", trace: lucky, state: "ot=th:8"}, probe{name: "rarer", trace: lucky, state: "ot=th:f"},
					probe{name: "lucky rv", trace: unlucky, state: "ot=rv:ff000000000000"}, probe{name: "unlucky rv", trace: lucky, state: "ot=rv:01000000000000"})
				time.Sleep(wait)
				assert.Equal(t, want, r.takeStates())
				assert.Equal(t, 6, r.decidedBy("missing_key"))

				r.send(probe{name: "no trace"})
				assert.Equal(t, map[string]string{"no trace": ""}, r.takeStates())
				assert.Equal(t, 1, r.decidedBy("no_trace"))
			})
		}
	}
}

func TestSamplingALateKeyDecidesTheRest(t *testing.T) {
	samplingSignals(t, samplingTenth, func(t *testing.T, r *samplingRig) {
		trace := probeTrace(false)
		r.send(probe{name: "first", trace: trace})
		time.Sleep(20 * time.Second)
		r.send(probe{name: "second", trace: trace})
		time.Sleep(20 * time.Second)
		r.send(probe{name: "root", trace: trace, key: probeIn})
		r.send(probe{name: "third", trace: trace})
		assert.Equal(t, []string{"root", "second", "third"}, r.takeNames())
		assert.Equal(t, 1, r.decidedBy("missing_key"))
		assert.Equal(t, 3, r.decidedBy("late_key"))
	})
}

func TestSamplingKeySpellings(t *testing.T) {
	samplingSignals(t, "sampling: {percentage: 10, missing_key: drop, wait: 0s}", func(t *testing.T, r *samplingRig) {
		const n = 5000
		want, numbers := map[string]string{}, 0
		for i := -n / 2; i < n/2; i++ {
			text := strconv.Itoa(i)
			binary := []byte("\xab" + text)
			r.send(probe{name: "int " + text, key: i}, probe{name: "text " + text, key: text}, probe{name: "bytes " + text, key: binary})
			if probeKept(text, 10) {
				want["int "+text], want["text "+text] = probeRecord(text), probeRecord(text)
				numbers++
			}
			if text := hex.EncodeToString(binary); probeKept(text, 10) {
				want["bytes "+string(binary[1:])] = probeRecord(text)
			}
		}
		assert.Equal(t, want, r.takeStates())
		assert.InDelta(t, n*0.1, numbers, 4*math.Sqrt(n*0.1*0.9))

		for _, key := range []any{"", []byte{}, 42.0, true, []any{"a"}, map[string]any{"a": "b"}} {
			r.send(probe{trace: 1, key: key})
		}
		assert.Equal(t, 6, r.decidedBy("missing_key"))
	})
}

func TestSamplingTakesTheFirstKeyPresent(t *testing.T) {
	samplingSignals(t, "sampling: {percentage: 10, keys: [session.id, user.id]}", func(t *testing.T, r *samplingRig) {
		user, session := map[string]any{"user.id": probeOut}, map[string]any{"session.id": probeIn}
		r.send(
			probe{name: "both on the item", key: probeIn, attributes: user},
			probe{name: "first on the resource", attributes: user, resource: session},
			probe{name: "item before resource", key: probeIn, resource: map[string]any{"session.id": probeOut}},
			probe{name: "first is empty", key: "", attributes: map[string]any{"user.id": probeIn}},
			probe{name: "dropped", attributes: user},
		)
		record := probeRecord(probeIn)
		assert.Equal(t, map[string]string{"both on the item": record, "first on the resource": record, "item before resource": record, "first is empty": record}, r.takeStates())
	})
}

func TestSamplingSeedChoosesOtherSessions(t *testing.T) {
	samplingSignals(t, `sampling: {percentage: 50, hash_seed: "1"}`, func(t *testing.T, r *samplingRig) {
		r.send(probe{name: "a", key: "a"}) // XXH64("a", 1) is dec2bc81c3cd46c6.
		assert.Equal(t, map[string]string{"a": "ot=th:8;rv:dec2bc81c3cd46,otelsketch=8"}, r.takeStates())
	})
}

func TestSamplingForcedItems(t *testing.T) {
	yaml := fmt.Sprintf(`sampling: {percentage: 10, keep_errors: true, always_keep: [%s, "7"]}`, probeKey(40, 50))
	samplingSignals(t, yaml, func(t *testing.T, r *samplingRig) {
		priority := func(value any) map[string]any { return map[string]any{"sampling.priority": value} }
		r.send(probe{name: "debugged child", trace: 1}, probe{name: "sibling of a forced drop", trace: 2})
		r.send(
			probe{name: "debugged", trace: 1, key: probeKey(40, 50)},
			probe{name: "debugged, other key", trace: 1, key: probeOut},
			probe{name: "debugged number", key: 7},
			probe{name: "int 0", trace: 2, key: probeIn, attributes: priority(0)},
			probe{name: "text 0", key: probeIn, attributes: priority("0"), failed: true},
			probe{name: "int 1", key: probeOut, attributes: priority(1), state: "ot=th:8"},
			probe{name: "double", trace: 3, attributes: priority(0.5)},
			probe{name: "text 2", key: probeOut, attributes: priority("2")},
			probe{name: "negative", key: probeOut, attributes: priority(-1)},
			probe{name: "word", key: probeIn, attributes: priority("high")},
			probe{name: "error", trace: 4, key: probeOut, failed: true},
			probe{name: "sibling of an error", trace: 4},
		)
		assert.Equal(t, map[string]string{
			"debugged child": "", "debugged": "", "debugged, other key": "", "debugged number": "",
			"int 1": "ot=th:8", "double": "", "text 2": "", "error": "",
			"sibling of a forced drop": probeRecord(probeIn), "word": probeRecord(probeIn),
		}, r.takeStates())
		assert.Equal(t, 10, r.decidedBy("forced"))
	})
	samplingSignals(t, samplingTenth, func(t *testing.T, r *samplingRig) {
		r.send(probe{key: probeOut, failed: true})
		assert.Empty(t, r.take(), "keep_errors is off by default")
	})
}

func TestSamplingAtTheEndsOfTheRange(t *testing.T) {
	probes := []probe{{name: "keyed", trace: 1, key: probeOut, state: "ot=th:8;rv:90000000000000"}, {name: "keyless", trace: probeTrace(true)}, {name: "marked", trace: 2, state: probeRecord(probeIn)}}
	samplingSignals(t, "sampling: {percentage: 100, missing_key: drop}", func(t *testing.T, r *samplingRig) {
		r.send(probes...)
		assert.Equal(t, map[string]string{"keyed": probes[0].state, "keyless": "", "marked": probes[2].state}, r.takeStates())
		assert.Zero(t, r.metric("limit_usage", "limit=max_traces"))
	})
	samplingSignals(t, "sampling: {percentage: 0}", func(t *testing.T, r *samplingRig) {
		r.send(probes...)
		time.Sleep(time.Minute)
		assert.Empty(t, r.take())
	})
	samplingSignals(t, "merge: [{metrics: [a]}]", func(t *testing.T, r *samplingRig) {
		r.send(probes...)
		assert.Len(t, r.take(), len(probes))
		assert.False(t, r.traces.Capabilities().MutatesData)
	})
}

// probeFleet returns the items that reach a collector from sessions of one trace
// each, and the number that there were before a third of the traces were halved by
// their SDK. Only a trace's last item has the key.
func probeFleet(sessions int) (probes []probe, total int) {
	for i := 1; i <= sessions; i++ {
		state := []string{"", "ot=th:0", "ot=th:8"}[i%3]
		if i%3 != 2 || probeTraceKept(i, 50) {
			probes = append(probes, probe{name: fmt.Sprint(i, " child"), trace: i, state: state},
				probe{name: fmt.Sprint(i, " root"), trace: i, state: state, key: fmt.Sprint("s", i)})
		}
	}
	return probes, 2 * sessions
}

// probeWeight returns the number of items that p stands for.
func probeWeight(t *testing.T, p probe) float64 {
	threshold, err := strconv.ParseUint(probeThreshold(p), 16, 64)
	require.NoError(t, err)
	return 1 / (1 - float64(threshold)/(1<<56))
}

func probeThreshold(p probe) string { return (p.field("th:") + strings.Repeat("0", 14))[:14] }

func probeCount(t *testing.T, probes []probe) (count float64) {
	for _, p := range probes {
		require.GreaterOrEqual(t, p.field("rv:"), probeThreshold(p), "inconsistent")
		count += probeWeight(t, p)
	}
	return count
}

func TestSamplingMultipliesAnEarlierProbability(t *testing.T) {
	samplingSignals(t, samplingTenth, func(t *testing.T, r *samplingRig) {
		r.send(probe{name: "none", key: probeIn}, probe{name: "all", key: probeIn, state: "ot=th:0"}, probe{name: "half", key: probeIn, state: "ot=th:8"})
		got := r.take()
		assert.Equal(t, []string{"e6666666666666", "f3333333333333", "e6666666666666"}, []string{got[0].field("th:"), got[1].field("th:"), got[2].field("th:")})

		const sessions = 30_000
		probes, total := probeFleet(sessions)
		r.send(probes...)
		// A session's estimate is 2 items, with a variance of 4 times 9 or, if halved, 19.
		assert.InDelta(t, total, probeCount(t, r.take()), 3*math.Sqrt(sessions*4*(9+9+19)/3))
	})
}

func TestSamplingInTwoTiersIsSamplingInOne(t *testing.T) {
	probes, _ := probeFleet(3000)
	for second, one := range map[int]int{50: 10, 10: 10, 5: 5} {
		samplingSignals(t, samplingTenth, func(t *testing.T, agent *samplingRig) {
			gateway := newSamplingRig(t, agent.signal, fmt.Sprintf("sampling: {percentage: %d}", second))
			alone := newSamplingRig(t, agent.signal, fmt.Sprintf("sampling: {percentage: %d}", one))
			agent.send(probes...)
			passed := agent.take()
			for _, p := range passed { // Children come first, and must not wait again.
				gateway.send(p)
			}
			assert.Equal(t, len(passed), gateway.decidedBy("earlier_tier"))
			alone.send(probes...)
			want := alone.takeStates()
			require.NotEmpty(t, want)
			assert.Equal(t, want, gateway.takeStates())
		})
	}
}

func TestSamplingLearnsATraceFromAMark(t *testing.T) {
	samplingSignals(t, "sampling: {percentage: 5}", func(t *testing.T, r *samplingRig) {
		r.send(probe{name: "kept", trace: 1}, probe{name: "dropped", trace: 2})
		r.sendAs("traces", probe{name: "kept mark", trace: 1, state: probeRecord(probeIn)}, probe{name: "dropped mark", trace: 2, state: probeRecord(probeKey(5, 10))})
		record := strings.ReplaceAll(probeRecord(probeIn), "e6666666666666", "f3333333333333")
		assert.Equal(t, map[string]string{"kept": record, "kept mark": record}, r.takeStates())
		assert.Zero(t, r.metric("sampling_held_items"))
	})
}

func TestSamplingLeavesAnothersRandomness(t *testing.T) {
	samplingSignals(t, samplingTenth, func(t *testing.T, r *samplingRig) {
		r.send(probe{name: "child", trace: 1, state: "ot=th:0;rv:00000000000001"}, probe{name: "dropped child", trace: 2, state: "ot=rv:ffffffffffffff"})
		r.send(probe{name: "root", trace: 1, key: probeIn, state: "ot=th:8;rv:80000000000000"}, probe{name: "dropped", trace: 2, key: probeOut, state: "ot=rv:ffffffffffffff"})
		assert.Equal(t, map[string]string{"child": "ot=rv:00000000000001", "root": "ot=rv:80000000000000"}, r.takeStates())
		assert.Equal(t, 2, r.metric("sampling_foreign_randomness"))
		assert.Equal(t, 1, r.warned("randomness"))
	})
}

func TestSamplingKeepsSpansWithAnyTracestate(t *testing.T) {
	vendors := make([]string, 32)
	for i := range vendors {
		vendors[i] = fmt.Sprintf("v%d=x", i)
	}
	record := probeRecord(probeIn)
	synctest.Test(t, func(t *testing.T) {
		r := newSamplingRig(t, "traces", samplingTenth)
		for state, want := range map[string]string{
			"dd=s:1 , t@acme=a b":      record + ",dd=s:1,t@acme=a b",
			"dd=s:1,ot=p:2;x9:Y":       strings.Replace(record, ",", ";p:2;x9:Y,", 1) + ",dd=s:1",
			"ot=th:zz;rv:123":          record,
			"garbage,=,\x00=\xff,ok=1": record + ",ok=1",
			"otelsketch=f":             record,
			strings.Join(vendors, ","): record + "," + strings.Join(vendors[:30], ","),
		} {
			r.send(probe{key: probeIn, state: state})
			assert.Equal(t, map[string]string{"": want}, r.takeStates(), state)
		}
	})
}

func TestSamplingOverridesSwitchAtOneInstant(t *testing.T) {
	overrides := []string{
		"{from: 2030-01-01T10:00:00Z, until: 2030-01-01T14:00:00Z, percentage: 50}",
		`{from: "2030-01-01T12:00:00+01:00", until: "2030-01-01T12:00:00Z", percentage: "1", version: 2}`,
		"{from: 2030-01-01T13:00:00Z, until: 2030-01-01T15:00:00Z, percentage: 20}",
		"{from: 2031-01-01, until: 9999-12-31T00:00:00Z, percentage: 0}",
	}
	hour := func(h int) time.Time { return time.Date(2030, 1, 1, h, 0, 0, 0, time.UTC) }
	steps := []struct {
		at            time.Time
		before, after float64
	}{{hour(10), 10, 50}, {hour(11), 50, 1}, {hour(12), 1, 50}, {hour(13), 50, 50}, {hour(14), 50, 20}, {hour(15), 20, 10}, {hour(365 * 24), 10, 0}}

	random := rand.New(rand.NewPCG(1, 2))
	for range 3 {
		random.Shuffle(len(overrides), func(i, j int) { overrides[i], overrides[j] = overrides[j], overrides[i] })
		samplingSignals(t, "sampling: {percentage: 10, overrides: ["+strings.Join(overrides, ",")+"]}", func(t *testing.T, r *samplingRig) {
			var want []string
			trace := 0
			for _, step := range steps {
				for i := range 100 {
					// The root starts on one side of the switch, and the rest of its trace on the other.
					root, rest, percentage := step.at.Add(-1), step.at, step.before
					if i%2 == 0 {
						root, rest, percentage = rest, root, step.after
					}
					trace++
					key := fmt.Sprint("s", trace)
					r.send(probe{name: key, trace: trace, start: rest})
					r.send(probe{name: key, trace: trace, start: root, key: key}, probe{name: key, trace: trace, start: rest, key: key})
					if probeKept(key, percentage) {
						want = append(want, key, key, key)
					}
				}
			}
			assert.ElementsMatch(t, want, r.takeNames())
		})
	}
}

func TestSamplingHoldsNothingInsideAFullOverride(t *testing.T) {
	// The fake clock starts at 2000-01-01.
	samplingSignals(t, "sampling: {percentage: 10, overrides: [{from: 1999-12-31, until: 2000-01-02, percentage: 100}]}", func(t *testing.T, r *samplingRig) {
		from := time.Now().Add(-24 * time.Hour)
		r.send(probe{name: "undated", trace: 1}, probe{name: "inside", trace: 2, start: from.Add(time.Minute)}, probe{name: "at the edge", trace: 3, start: from})
		r.send(probe{name: "its root", trace: 3, key: probeOut, start: from.Add(-1)})
		assert.Equal(t, map[string]string{"undated": "", "inside": ""}, r.takeStates())
		assert.Equal(t, 2, r.decidedBy("keep_all"))
	})
}
