package sketchprocessor_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSamplingConfigFaultsNameTheFieldAndTheMend(t *testing.T) {
	const day = "from: 2030-01-01, until: 2030-01-02"
	for section, want := range map[string]string{
		"{}":                          "sampling::percentage is missing: set it",
		"{percentage: 150}":           "sampling::percentage is 150: set it between 0 and 100",
		"{percentage: .nan}":          "sampling::percentage is NaN: set it between",
		"{percentage: 10%}":           `"10%" is not a number: write it with no unit or sign after it, such as 10 or 0.5`,
		"{percentage: 1, percent: 1}": "percent is not an option: the options here are add_key, always_keep,",
		"{percentage: 1, overrides: [{to: 2030-01-01}]}": "overrides::0::to is not an option: the options here are from, percentage, until, version",
		"{percentage: 1, keys: []}":                      "sampling::keys is empty: name",
		`{percentage: 1, keys: [""]}`:                    "sampling::keys has an empty entry: remove it",
		"{percentage: 1, wait: 30}":                      "sampling::wait is 30ns: set it to 0s, or between 1ms and 24h, with a unit",
		"{percentage: 1, wait: -1s}":                     "sampling::wait is -1s",
		"{percentage: 1, hash_seed: -1}":                 "sampling::hash_seed is -1: set it between",
		"{percentage: 1, missing_key: pass}":             "set it to one of trace_id, keep, drop",
		"{percentage: 1, always_keep: [42]}":             "write always_keep as a list of keys in quotes",
		`{percentage: 1, always_keep: [""]}`:             "sampling::always_keep has an empty entry",
		"{percentage: 1, overrides: [{}]}":               "sampling::overrides::0::from is missing",
		"{percentage: 1}\nlimits: {max_traces: 0}":       "limits::max_traces is 0: set it between",
		"{percentage: 1}\nlimits: {max_held_mib: 0}":     "limits::max_held_mib is 0: set it between",

		"{percentage: 1, budget: 0}":                          "sampling::budget is 0: set it between 1",
		"{percentage: 1, budget: 5000/s}":                     "write it with no unit",
		"{percentage: 1, max_session_items: 0}":               "sampling::max_session_items is 0: set it between 1",
		"{percentage: 1, session_timeout: 30}":                "sampling::session_timeout is 30ns: set it to 1s or more, with a unit",
		"{percentage: 1, always_keep: [None]}":                `always_keep has "None", which ignore_keys counts as no key`,
		"{percentage: 1, rescue: {whole: user}}":              "sampling::rescue::whole is \"user\": set it to one of session, trace",
		"{percentage: 1, rescue: {lookback: 1m}}":             "lookback is not an option: the options here are errors, logs, look_back,",
		"{percentage: 1, rescue: {look_back: 120}}":           "sampling::rescue::look_back is 120ns: set it",
		"{percentage: 1, rescue: {slower_than: 5}}":           "sampling::rescue::slower_than is 5ns: set it",
		"{percentage: 1, rescue: {errors: false}}":            "nothing else can trigger a rescue",
		"{percentage: 1, rescue: }":                           "rescue has no value",
		"{percentage: 1, rescue: {spans: [span.name ==]}}":    `sampling::rescue::spans::0 is "span.name ==", which is not an OTTL condition for spans`,
		"{percentage: 1, rescue: {logs: [span.name == nil]}}": "which is not an OTTL condition for logs",

		"{percentage: 1, overrides: [{from: 2030-01-01}]}":                    "overrides::0::until is missing",
		"{percentage: 1, overrides: [{from: tomorrow}]}":                      "write times with their zone",
		"{percentage: 1, overrides: [{from: 2030-01-02, until: 2030-01-01}]}": "set it later than from",
		"{percentage: 1, overrides: [{" + day + "}]}":                         "overrides::0::percentage is missing",
		"{percentage: 1, overrides: [{" + day + ", percentage: 101}]}":        "overrides::0::percentage is 101",
	} {
		_, err := samplingConfig("sampling: " + section)
		assert.ErrorContains(t, err, want, section)
	}
}

func TestSamplingConfigAsPeopleTypeIt(t *testing.T) {
	clean, err := samplingConfig("sampling: {percentage: 10, keys: [session.id], wait: 30s, missing_key: trace_id, keep_errors: true}")
	require.NoError(t, err)
	typed, err := samplingConfig("sampling:\r\n  percentage: \"10\"\r\n  keys:\r\n  wait:\r\n  missing_key: Trace_ID\r\n  keep_errors: \"True\"\r\n  overrides:\r\n")
	require.NoError(t, err)
	assert.Equal(t, clean, typed)
}

func TestSamplingRescueAsPeopleTypeIt(t *testing.T) {
	for clean, spellings := range map[string][]string{
		"rescue: {errors: true, whole: session, look_back: 2m}": {"rescue: {}", "rescue: true", "rescue: {errors: \"yes\", whole: Session}", "rescue: {look_back: }"},
		"":                                 {"rescue: false", "rescue: {enabled: false}"},
		`ignore_keys: ["null", "0", "-1"]`: {"ignore_keys: ['null', 0, -1]"},
		`rescue: {spans: ['IsMatch(span.name, "a")']}`: {`rescue: {spans: 'IsMatch(span.name, "a")'}`},
	} {
		want, err := samplingConfig("sampling: {percentage: 10, " + clean + "}")
		require.NoError(t, err)
		for _, typed := range spellings {
			got, err := samplingConfig("sampling: {percentage: 10, " + typed + "}")
			require.NoError(t, err, typed)
			assert.Equal(t, want, got, typed)
		}
	}
}
