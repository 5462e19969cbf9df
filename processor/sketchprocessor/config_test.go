package sketchprocessor

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/testkit"
)

func TestABadConfigNamesTheFieldAndTheFix(t *testing.T) {
	const rules = "merge: [{metrics: [m]}]\n"
	merge := func(options string) string { return "merge: [{metrics: [m]}, {metrics: [m], " + options + "}]" }
	topK := func(options string) string {
		return "top_k: [{name: top, metrics: [m], attributes: [a], " + options + "}]"
	}
	for yaml, want := range map[string]string{
		"interval: 60s":                                               "add a merge, top_k or sampling section",
		"merge:\ntop_k:":                                              "add a merge, top_k or sampling section",
		"sampling:":                                                   "sampling",
		"sampling: {percentage: 150}":                                 "sampling::percentage is 150",
		rules + "intervall: 60s":                                      "intervall is not an option: the options here are bin_limit, failover, first_point, instance_id, interval,",
		rules + "limits: {max_serie: 1}":                              "limits::max_serie is not an option: the options here are max_held_mib, max_series,",
		rules + "interval: 60":                                        "interval is 60ns: set it to 100ms or more, with a unit",
		rules + "temporality: deltas":                                 `temporality is "deltas": set it to one of cumulative, delta`,
		rules + "relative_accuracy: 1":                                "relative_accuracy is 1: set it between 0.0005 and 0.25",
		rules + "relative_accuracy: 1%":                               `"1%" is not a number`,
		rules + "relative_accuracy: .nan":                             "relative_accuracy is NaN",
		rules + "bin_limit: 2":                                        "bin_limit is 2: set it between 16 and 65536",
		rules + "first_point: drop":                                   "one of auto, baseline, count",
		rules + "unmergeable: drop":                                   "one of refuse, pass",
		rules + "limits: {max_series: 0}":                             "limits::max_series is 0",
		rules + "limits: {max_streams: '1,000'}":                      `"1,000" is not a whole number`,
		rules + "limits: {series_ttl: 15}":                            "limits::series_ttl is 15ns",
		rules + "metadata_cardinality_limit: 0":                       "metadata_cardinality_limit is 0",
		"merge: [{group_by: [a]}]":                                    "merge::0::metrics is missing",
		"merge:\n  -\n":                                               "merge::0::metrics is missing",
		merge("groupby: [a]"):                                         "groupby is not an option: the options here are bounds, collapse, drop,",
		merge(`drop: ['k8s\..*']`):                                    "only * is special",
		`merge: [{metrics: ["^http.*$"]}]`:                            `metrics has "^http.*$", which looks like a regular expression`,
		merge("quantiles: [99]"):                                      "merge::1::quantiles has 99: write each as a fraction between 0 and 1",
		merge("quantiles: [p99]"):                                     `"p99" is not a number`,
		merge("quantiles: []"):                                        "merge::1::quantiles is empty",
		merge("group_by: [a], drop: [b]"):                             "merge::1::group_by and drop are both set: keep one",
		merge("group_by: "):                                           "group_by has no value",
		merge("group_by: ['a, b']"):                                   "write each name as an entry of its own",
		merge("unit: sec"):                                            `merge::1::unit is "sec": set it to one of`,
		merge("outputs: [histogram]"):                                 `merge::1::outputs is "histogram": set it to one of`,
		merge("outputs: []"):                                          "merge::1::outputs is empty",
		merge("collapse: lowest"):                                     "set it to uniform, or take the histogram out of outputs",
		merge("bounds: [1]"):                                          "add explicit_histogram to outputs",
		merge("max_buckets: 3"):                                       "merge::1::max_buckets is 3",
		merge("gauges: avg"):                                          "one of sum, min, max, mean",
		merge("keep_input: maybe"):                                    "write true or false",
		merge("keep_top: {k: 5}"):                                     "merge::1::keep_top::attribute is missing",
		merge("keep_top: {attribute: a, k: 0}"):                       "merge::1::keep_top::k is 0",
		merge("keep_top: {attribute: a}, drop: [a]"):                  "take it out of drop",
		merge("outputs: [explicit_histogram], bounds: [2, 1]"):        "list finite numbers in rising order",
		merge("outputs: [explicit_histogram, exponential_histogram]"): "keep one of them",
		"top_k: [{metrics: [m], attributes: [a]}]":                    "top_k::0::name is missing",
		"top_k: [{name: top, metrics: [m]}]":                          "top_k::0::attributes is missing",
		"top_k: [{name: top, metrics: [m], attributes: ['a.*']}]":     "without a wildcard",
		topK("weight: bytes"):                                         "one of count, sum",
		topK("group_by: [a]"):                                         "take it out of group_by",
		topK("count_min: {error: 0.01, width: 5}"):                    "keep one pair",
		topK("count_min: {error: 0.01}"):                              "top_k::0::count_min::probability is 0",
		topK("count_min: {width: 100000000, depth: 4}"):               "top_k::0::count_min::width is 100000000",
		topK("k: 1}, {name: top, metrics: [n], attributes: [b]"):      `top_k::1::name "top" is taken`,
	} {
		_, err := testkit.Config(NewFactory(), yaml)
		assert.ErrorContains(t, err, want, yaml)
	}
}

func TestAConfigAsPeopleTypeItMeansTheSame(t *testing.T) {
	const clean = `
temporality: delta
relative_accuracy: 0.02
merge:
  - metrics: [a, b]
    group_by: [c]
    outputs: [quantiles]
    quantiles: [0.5]
    keep_input: true
    keep_top: {attribute: d, k: 1000, weight: sum}
`
	want, err := testkit.Config(NewFactory(), clean)
	require.NoError(t, err)
	for name, typed := range map[string]string{
		"Windows line ends": strings.ReplaceAll(clean, "\n", "\r\n"),
		"letter case":       strings.NewReplacer("delta", "Delta", "[quantiles]", "[QUANTILES]", "sum", "Sum", "true", "True").Replace(clean),
		"quotes":            strings.NewReplacer("0.02", `"0.02"`, "0.5", "'0.5'", "1000", `"1000"`, "true", `"true"`).Replace(clean),
		"yes":               strings.ReplaceAll(clean, "true", "yes"),
		"exponent":          strings.ReplaceAll(clean, "1000", "1e3"),
		"no brackets":       strings.NewReplacer("[a, b]", "a, b", "[c]", "c", "[quantiles]", "quantiles").Replace(clean),
		"empty sections":    clean + "top_k:\nlimits:\nstorage:\ninstance_id:\ninterval:\nmetadata_keys:\n",
	} {
		got, err := testkit.Config(NewFactory(), typed)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}
