package sketchprocessor

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"

	"github.com/otelsketch/otelsketch/internal/testkit"
)

func TestABadConfigNamesTheFieldAndTheFix(t *testing.T) {
	const rules = "merge: [{metrics: [m]}]\n"
	merge := func(options string) string { return "merge: [{metrics: [n]}, {metrics: [m], " + options + "}]" }
	topK := func(options string) string {
		return "top_k: [{name: top, metrics: [m], attributes: [a], " + options + "}]"
	}
	for yaml, want := range map[string]string{
		"interval: 60s":                                               "add a merge, top_k or sampling section",
		"merge:\ntop_k:":                                              "add a merge, top_k or sampling section",
		"sampling:":                                                   "sampling",
		"sampling: {percentage: 150}":                                 "sampling::percentage is 150",
		rules + "intervall: 60s":                                      "intervall is not an option: the options here are advise, bin_limit, dry_run, failover, first_point, instance_id, interval,",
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
		merge("groupby: [a]"):                                         "groupby is not an option: the options here are across_pods, bounds, collapse, drop,",
		merge(`drop: ['k8s\..*']`):                                    "only * is special",
		`merge: [{metrics: ["^http.*$"]}]`:                            `metrics has "^http.*$", which looks like a regular expression`,
		merge("quantiles: [99]"):                                      "merge::1::quantiles has 99: write each as a fraction between 0 and 1",
		merge("quantiles: [p99]"):                                     `"p99" is not a number`,
		merge("quantiles: []"):                                        "merge::1::quantiles is empty",
		merge("group_by: [a], drop: [b]"):                             "merge::1::group_by and drop are both set: keep one",
		merge("group_by: "):                                           "group_by has no value",
		merge("group_by: ['a, b']"):                                   "write each name as an entry of its own",
		merge("unit: sec"):                                            `merge::1::unit is "sec": set it to one of`,
		merge("outputs: [histograms]"):                                `merge::1::outputs is "histograms": set it to one of`,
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

func TestAConfigThatCannotWorkIsRefused(t *testing.T) {
	const rules = "merge: [{metrics: [m]}]\n"
	top := func(name string) string { return "{name: " + name + ", metrics: [m], attributes: [a]}" }
	for _, c := range [][2]string{
		{rules + "sampling: {percentage: }", "sampling::percentage is missing"},
		{rules + "sampling: {percentage: '${text:}'}", "sampling::percentage is missing"},
		{rules + "sampling: {percentage: '${text:}', wait: }", "sampling::percentage is missing"},
		{"merge: [{metrics: [m], keep_top: {attribute: '${text:}'}}]", "merge::0::keep_top::attribute is missing"},
		{"merge: [{metrics: [m], quantiles: [0.5, '${text:}']}]", "merge::0::quantiles has an empty entry"},
		{"merge: [{metrics: [m], keep_top: {attribute: a, k: 2.5}}]", "merge::0::keep_top::k is 2.5: set it to a whole number"},
		{rules + "limits: {max_series: '${text:10.5}'}", "limits::max_series is 10.5: set it to a whole number"},
		{rules + "bin_limit: 1e30", "bin_limit is 1e+30: set it to a whole number"},
		{"sampling: {percentage: 10, rescue: }", "sampling::rescue has no value"},
		{"sampling: {percentage: 10, wait: 0.5}", "sampling::wait is 0.5: write it with a unit, such as 0.5s"},

		{"merge: [{metrics: ['*']}, {metrics: [m]}]", `merge::1::metrics can never match, since a metric goes to the first rule that lists it and merge::0 takes "m"`},
		{"merge: [{metrics: [a]}, {metrics: ['b.*']}, {metrics: ['b.c.*', a]}]", "merge::2::metrics can never match"},
		{"merge: [{metrics: ['*', '!up']}]", `merge::0::metrics has "!up", but ! does not exclude a name`},
		{"merge: [{metrics: [m], drop: ['k8s.*', '!k8s.namespace.name']}]", "merge::0::drop has"},
		{"top_k: [" + top("'top.*'") + "]", "give one plain metric name"},

		{rules + "top_k: [" + top("m") + "]", `top_k::0::name "m" is taken, since its gauge "m" would share a name with the metric "m" of merge::0`},
		{rules + "top_k: [" + top("m.quantile") + "]", `the output "m.quantile" of merge::0`},
		{"top_k: [" + top("top") + ", " + top("top_total") + "]", `the gauge "top.total" of top_k::0`},
		{"merge: [{metrics: [q, q.max], gauges: sum, extremes: true}]", `merge::0::metrics has "q", whose output "q.max" would share a name`},
		{"merge: [{metrics: [m.sketch]}, {metrics: [m], keep_input: true}]", `merge::1::metrics has "m", whose output "m.sketch"`},
		{"merge: [{metrics: [m], group_by: [quantile]}]", `merge::0::group_by has "quantile", a label that the output quantiles sets itself`},
		{"merge: [{metrics: [m], keep_top: {attribute: le}, outputs: [explicit_histogram]}]", `merge::0::keep_top::attribute has "le"`},

		{"merge: [{metrics: [m], exclude: ['*']}]", "merge::0::exclude covers all of metrics"},
		{"merge: [{metrics: ['*'], across_pods: true}, {metrics: [m], types: [counter]}]", "merge::1::metrics can never match"},
		{"merge: [{metrics: [m], types: [sum]}]", "one of histogram, counter, up_down_counter, gauge"},
		{"merge: [{metrics: [m], types: []}]", "merge::0::types is empty"},
		{"merge: [{metrics: [m], types: [gauge]}]", "types has gauge, but gauges is not set"},
		{"merge: [{metrics: [m], types: [counter], gauges: sum}]", "gauges is set but has no effect"},
		{"merge: [{metrics: [m], where: [a]}]", "where is not a map"},
		{"merge: [{metrics: [m], where: {a: }}]", "where has an entry that is no value"},
		{"merge: [{metrics: [m], where: {a: []}}]", "merge::0::where::a is empty"},
		{"merge: [{metrics: [m], where: {a: 'x|y'}}]", "looks like a regular expression"},
		{"merge: [{metrics: [m], where: {a: '!x'}}]", "! does not exclude a value"},
		{"merge: [{metrics: [m], where: {a: x}, group_by: [b]}, {metrics: ['*']}]", `merge::0::where has "a", which the rule removes`},
		{"merge: [{metrics: [m], name: '{metric}'}]", "give a new metric name"},
		{"merge: [{metrics: [m], name: '{name}.x'}]", "give a new metric name"},
		{"merge: [{metrics: ['m*'], name: x}]", "which several metrics would share"},
		{"merge: [{metrics: [m], name: x, keep_input: true}]", "remove keep_input"},
		{"merge: [{metrics: ['a*'], name: '{metric}.x'}, {metrics: ['*b'], name: '{metric}.x'}]", "is also that of merge::0"},
		{"merge: [{metrics: [m], name: n}, {metrics: [n]}]", `merge::0::name is "n", whose output "n" would share a name`},
		{"merge: [{metrics: [m], outputs: [histogram, explicit_histogram]}]", "keep one of them"},
		{"merge: [{metrics: [m], keep_top: {attribute: a, always: ['x*']}}]", "merge::0::keep_top::always has"},
		{"merge: [{metrics: [m], keep_top: {attribute: a, per: [a]}}]", "take it out of per"},
		{"merge: [{metrics: [m], keep_top: {attribute: a, per: [b]}, drop: [b]}]", "take it out of drop"},
	} {
		assert.ErrorContains(t, resolveAndValidate(t, c[0]), c[1], c[0])
	}
}

func TestItsLookalikesStart(t *testing.T) {
	for _, yaml := range []string{
		"merge: [{metrics: [m]}, {metrics: ['*']}]",
		"merge: [{metrics: [a]}, {metrics: [a, b]}]",
		"merge: [{metrics: ['a.*.c']}, {metrics: ['a.*']}]",
		"merge: [{metrics: [q, q.max], gauges: sum}]",
		"merge: [{metrics: [m], group_by: [quantile], outputs: [exponential_histogram]}]",
		"merge: [{metrics: [m], group_by: [quantile], gauges: max}]",
		"merge: [{metrics: [m], keep_top: {attribute: a, k: 2.0, other: '${text:}'}}]\nlimits: {max_series: '${text:}'}",
		"merge: [{metrics: ['*']}]\ntop_k: [{name: top, metrics: [top], attributes: [a]}]",
		"sampling: {percentage: 0.5}",
		"advise: true",
		"advise: true\ndry_run: true",
		"merge: [{metrics: ['*'], exclude: [m]}, {metrics: [m]}]",
		"merge: [{metrics: ['*'], across_pods: true}, {metrics: [m], gauges: max}]",
		"merge: [{metrics: [m], where: {a: '${text:200}', b: [true, 1.5, 'x, y']}}, {metrics: [m], where: {a: 500}}, {metrics: [m]}]",
		"merge: [{metrics: [m], where: {a: x}, group_by: []}, {metrics: [n]}]",
		"merge: [{metrics: ['a.*'], name: '{metric}.x'}, {metrics: ['b.*'], name: '{metric}.x'}, {metrics: ['*']}]",
		"merge: [{metrics: [m], keep_top: {attribute: a, always: '${text:42}'}}]",
	} {
		assert.NoError(t, resolveAndValidate(t, yaml), yaml)
	}
}

// textProvider gives the text of its URI, so ${text:} is like an environment variable that is not set.
type textProvider struct{}

func (textProvider) Retrieve(_ context.Context, uri string, _ confmap.WatcherFunc) (*confmap.Retrieved, error) {
	return confmap.NewRetrievedFromYAML([]byte(strings.TrimPrefix(uri, "text:")))
}
func (textProvider) Scheme() string                 { return "text" }
func (textProvider) Shutdown(context.Context) error { return nil }

func resolveAndValidate(t *testing.T, yaml string) error {
	provider := confmap.NewProviderFactory(func(confmap.ProviderSettings) confmap.Provider { return textProvider{} })
	resolver, err := confmap.NewResolver(confmap.ResolverSettings{URIs: []string{"text:" + yaml}, ProviderFactories: []confmap.ProviderFactory{provider}})
	require.NoError(t, err)
	conf, err := resolver.Resolve(t.Context())
	require.NoError(t, err)
	cfg := NewFactory().CreateDefaultConfig()
	if err := conf.Unmarshal(cfg); err != nil {
		return err
	}
	return confmap.Validate(cfg)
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
