package sketchconnector_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/connector/sketchconnector"
	"github.com/otelsketch/otelsketch/internal/testkit"
)

func TestConfigErrorsNameTheFieldAndTheMend(t *testing.T) {
	const rule = "merge: [{metrics: [span.duration]}]\n"
	for config, want := range map[string]string{
		"{}":                                   "add a merge or top_k section",
		"merge: [{metrics: [span.durations]}]": `merge::0::metrics has "span.durations".*"span.duration"`,
		"merge: [{metrics: [tokens]}]":         `merge::0::metrics has "tokens".*list the attribute in values`,
		rule + "values: [span.duration]":       `values has "span.duration".*remove it`,
		rule + "values: [tokens, tokens]":      `values has "tokens".*remove it`,
		rule + `values: ["gen_ai.usage.*"]`:    `values has "gen_ai.usage.\*".*wildcard`,
		rule + "first_point: count":            "first_point",
		rule + "sampling: {percentage: 10}":    "sampling",
		rule + "limits: {max_series: 0}":       "limits::max_series",
		rule + "temporality: both":             "temporality.*cumulative.*delta",
		`top_k: [{name: top, metrics: ["http.*"], attributes: [customer]}]`: `top_k::0::metrics has "http.\*"`,
	} {
		t.Run(config, func(t *testing.T) {
			_, err := testkit.Config(sketchconnector.NewFactory(), config)
			require.Error(t, err)
			require.Regexp(t, want, err.Error())
		})
	}
}
