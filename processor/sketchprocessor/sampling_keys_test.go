package sketchprocessor_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

const twoKeys = "sampling: {percentage: 10, keys: [session.id, user.id]}"

func user(key string) map[string]any { return map[string]any{"user.id": key} }

func TestSamplingTheFirstOfTwoSessionsDecidesTheTrace(t *testing.T) {
	samplingSignals(t, samplingTenth, func(t *testing.T, r *samplingRig) {
		r.send(probe{name: "1 waited", trace: 1}, probe{name: "2 waited", trace: 2})
		r.send(probe{name: "1 in", trace: 1, key: probeIn}, probe{name: "1 out", trace: 1, key: probeOut}, probe{name: "1 keyless", trace: 1})
		r.send(probe{name: "2 out", trace: 2, key: probeOut}, probe{name: "2 in", trace: 2, key: probeIn}, probe{name: "2 keyless", trace: 2})
		record := probeRecord(probeIn)
		assert.Equal(t, map[string]string{"1 in": record, "1 keyless": record, "1 out": record, "1 waited": record}, r.takeStates())
		assert.Equal(t, 2, r.metric("sampling_key_conflicts", "conflict=same_key"))
	})
}

func TestSamplingALowerKeyWaitsForAHigherOne(t *testing.T) {
	for order, requests := range map[string][][]int{"lower first": {{0}, {1}, {2}}, "higher first": {{2}, {0}, {1}}, "together": {{0, 1, 2}}} {
		t.Run(order, func(t *testing.T) {
			samplingSignals(t, twoKeys, func(t *testing.T, r *samplingRig) {
				for trace, keys := range map[int][2]string{1: {probeIn, probeOut}, 2: {probeOut, probeIn}} {
					items := []probe{{name: "lower", attributes: user(keys[1])}, {name: "keyless"}, {name: "root", key: keys[0]}}
					for _, request := range requests {
						var probes []probe
						for _, i := range request {
							items[i].trace, items[i].name = trace, fmt.Sprint(trace, items[i].name)
							probes = append(probes, items[i])
						}
						r.send(probes...)
					}
				}
				record := probeRecord(probeIn)
				assert.Equal(t, map[string]string{"1lower": record, "1keyless": record, "1root": record}, r.takeStates())
				assert.Equal(t, 2, r.metric("sampling_key_conflicts", "conflict=lower_key"))
				assert.Zero(t, r.metric("sampling_held_items"))
			})
		})
	}
}

func TestSamplingALowerKeyDecidesOnceTheWaitIsOver(t *testing.T) {
	samplingSignals(t, twoKeys, func(t *testing.T, r *samplingRig) {
		lucky := probeTrace(true)
		r.send(probe{name: "keyless", trace: 1}, probe{trace: lucky})
		time.Sleep(20 * time.Second)
		r.send(probe{name: "lower", trace: 1, attributes: user(probeIn)}, probe{trace: lucky, attributes: user(probeOut)})
		assert.Empty(t, r.take())
		time.Sleep(11 * time.Second)
		r.send(probe{name: "after", trace: 1})
		record := probeRecord(probeIn)
		assert.Equal(t, map[string]string{"keyless": record, "lower": record, "after": record}, r.takeStates())

		r.send(probe{name: "late root", trace: lucky, key: probeIn})
		assert.Equal(t, []string{"late root"}, r.takeNames())
		assert.Equal(t, 1, r.decidedBy("late_key"))
		assert.Zero(t, r.decidedBy("missing_key"))
	})
}

func TestSamplingASecondTierKeepsWhatAHigherKeyDecided(t *testing.T) {
	samplingSignals(t, twoKeys, func(t *testing.T, agent *samplingRig) {
		gateway := newSamplingRig(t, agent.signal, twoKeys)
		gateway.send(probe{name: "lower", trace: 1, attributes: user(probeOut), state: probeRecord(probeIn)}, probe{name: "unmarked", trace: 1})
		assert.Equal(t, map[string]string{"lower": probeRecord(probeIn), "unmarked": probeRecord(probeIn)}, gateway.takeStates())
	})
}

func TestSamplingATraceWithNoKeyFollowsItsLink(t *testing.T) {
	samplingInterruptions(t, "sampling: {percentage: 10, missing_key: drop}", func(t *testing.T, r *samplingRig, interrupt func()) {
		r.sendAs("traces", probe{name: "job", trace: 11, link: 1}, probe{name: "next job", trace: 21, link: 11}, probe{trace: 12, link: 2},
			probe{trace: 13, link: 1}, probe{trace: 14, link: 99}, probe{trace: 15, link: 16}, probe{trace: 16, link: 15})
		r.send(probe{name: "the job's child", trace: 11})
		interrupt()
		r.send(probe{name: "root", trace: 1, key: probeIn}, probe{trace: 2, key: probeOut}, probe{trace: 13, key: probeOut})
		time.Sleep(time.Minute)
		r.send(probe{name: "late child", trace: 21})
		record := probeRecord(probeIn)
		assert.Equal(t, map[string]string{"root": record, "job": record, "next job": record, "the job's child": record, "late child": record}, r.takeStates())
	})
}

func TestSamplingALinkStaysWithinItsTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSamplingRig(t, "traces", "sampling: {percentage: 10, missing_key: drop}")
		r.send(probe{name: "root", trace: 1, key: probeIn, tenant: "a"})
		r.send(probe{name: "stranger", trace: 2, link: 1, tenant: "b"})
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"root"}, r.takeNames())
	})
}

func TestSamplingAPlaceholderIsNoKey(t *testing.T) {
	for option, keys := range map[string]map[any]bool{
		"":                                  {"00000000-0000-0000-0000-000000000000": false, "NULL": false, "Undefined": false, "unknown": false, "None": false, "nonesuch": true, 0: true},
		"ignore_keys: [0, Anonymous, AB00]": {0: false, "0": false, "anonymous": false, "bytes": false, "null": true},
		"ignore_keys: []":                   {"null": true},
	} {
		samplingSignals(t, "sampling: {percentage: 10, wait: 0s, "+option+"}", func(t *testing.T, r *samplingRig) {
			for key, isKey := range keys {
				if key == "bytes" {
					key = []byte{0xab, 0}
				}
				before := r.decidedBy("own_key")
				r.send(probe{trace: 1, key: key})
				assert.Equal(t, isKey, r.decidedBy("own_key") > before, key)
			}
		})
	}
	samplingSignals(t, twoKeys, func(t *testing.T, r *samplingRig) {
		r.send(probe{name: "placeholder", trace: 1, key: "null"}, probe{name: "resource", key: "null", resource: map[string]any{"session.id": probeIn}})
		r.send(probe{name: "root", trace: 1, key: probeIn})
		assert.Equal(t, []string{"placeholder", "resource", "root"}, r.takeNames())
	})
}

func (r *samplingRig) takeKeys() map[string]any {
	keys := map[string]any{}
	for _, p := range r.take() {
		keys[p.name] = p.key
	}
	return keys
}

func TestSamplingAddsTheKey(t *testing.T) {
	samplingInterruptions(t, "sampling: {percentage: 10, add_key: true, keep_errors: true, always_keep: ['7', ab]}", func(t *testing.T, r *samplingRig, interrupt func()) {
		unlucky := probeTrace(false)
		r.send(probe{name: "waited", trace: unlucky}, probe{name: "number", trace: 2, key: 7}, probe{name: "bytes", trace: 3, key: []byte{0xab}})
		interrupt()
		r.send(probe{name: "error", trace: 4, failed: true}, probe{name: "marked", trace: 5, state: probeRecord(probeIn)})
		r.send(probe{name: "root", trace: unlucky, key: probeIn}, probe{name: "of a number", trace: 2}, probe{name: "of bytes", trace: 3},
			probe{trace: 4, key: probeOut}, probe{name: "its root", trace: 5, key: probeIn, state: probeRecord(probeIn)})
		r.send(probe{name: "placeholder", trace: unlucky, key: "null"}, probe{name: "conflict", trace: unlucky, key: probeOut})
		assert.Equal(t, map[string]any{
			"waited": probeIn, "root": probeIn, "placeholder": probeIn, "conflict": probeOut, "error": probeOut, "marked": probeIn, "its root": probeIn,
			"number": int64(7), "of a number": int64(7), "bytes": []byte{0xab}, "of bytes": []byte{0xab},
		}, r.takeKeys())

		r.send(probe{name: "error with no key", trace: 6, failed: true}, probe{name: "mark with no key", trace: 7, state: probeRecord(probeKey(5, 10))})
		time.Sleep(time.Minute)
		assert.Equal(t, map[string]string{"error with no key": "", "mark with no key": probeRecord(probeKey(5, 10))}, r.takeStates())
	})
}

func TestSamplingAStepThatOnlyAddsKeysWaitsForThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSamplingService(t, "logs", "sampling: {percentage: 100, add_key: true}"+withStorage, 1)
		r.send(probe{name: "waited", trace: 1}, probe{name: "keyless", trace: 2})
		r.reload(r.yaml)
		r.restart()
		assert.Empty(t, r.take())
		r.sendAs("traces", probe{name: "root", trace: 1, key: probeOut})
		time.Sleep(time.Minute)
		assert.Equal(t, []probe{{name: "keyless", trace: 2}, {name: "root", trace: 1, key: probeOut}, {name: "waited", trace: 1, key: probeOut}}, r.take())
	})
}
