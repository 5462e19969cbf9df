package rule

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/confmap"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/option"
)

// The outputs of a merge rule.
const (
	Histogram            option.Word = "histogram"
	ExponentialHistogram option.Word = "exponential_histogram"
	ExplicitHistogram    option.Word = "explicit_histogram"
	Quantiles            option.Word = "quantiles"
	QuantileBounds       option.Word = "quantile_bounds"
	Summary              option.Word = "summary"
)

// The range of bin_limit and max_buckets.
const (
	MinBins = 16
	MaxBins = 1 << 16
)

const (
	maxK            = 10_000
	maxCountMinSize = 1 << 24
	// maxOtherBytes keeps `other` below the length at which ranked values are shortened.
	maxOtherBytes = 128

	weightCount option.Word = "count"
	weightSum   option.Word = "sum"
)

// MergeConfig is one entry of `merge`.
type MergeConfig struct {
	Metrics option.Names             `mapstructure:"metrics"`
	Exclude option.Names             `mapstructure:"exclude"`
	Types   option.Words             `mapstructure:"types"`
	Where   map[string]option.Values `mapstructure:"where"`
	// Name, if set, is that of the output. The input then goes on to later rules.
	Name       option.Name `mapstructure:"name"`
	AcrossPods option.Bool `mapstructure:"across_pods"`
	// GroupBy keeps only these attributes; an empty list keeps none, no list keeps all.
	GroupBy    *option.Names                          `mapstructure:"group_by"`
	Drop       option.Names                           `mapstructure:"drop"`
	Unit       string                                 `mapstructure:"unit"`
	Outputs    option.Words                           `mapstructure:"outputs"`
	Quantiles  []option.Float                         `mapstructure:"quantiles"`
	Bounds     []option.Float                         `mapstructure:"bounds"`
	MaxBuckets option.Int                             `mapstructure:"max_buckets"`
	Collapse   option.Word                            `mapstructure:"collapse"`
	KeepTop    configoptional.Optional[KeepTopConfig] `mapstructure:"keep_top"`
	Gauges     option.Word                            `mapstructure:"gauges"`
	Extremes   option.Bool                            `mapstructure:"extremes"`
	KeepInput  option.Bool                            `mapstructure:"keep_input"`
}

// Unmarshal implements confmap.Unmarshaler, to apply the defaults.
func (c *MergeConfig) Unmarshal(conf *confmap.Conf) error {
	*c = MergeConfig{
		Quantiles: []option.Float{0.5, 0.9, 0.95, 0.99},
		Collapse:  "uniform",
	}
	if where := conf.Get("where"); where != nil {
		if _, isMap := where.(map[string]any); !isMap {
			return errors.New("where is not a map: give each attribute its values, such as {service.name: [checkout]}")
		}
	}
	if err := option.SpellValues(conf, "where"); err != nil {
		return err
	}
	if err := option.Decode(conf, c, "group_by", "keep_top", "where", "types"); err != nil {
		return err
	}
	switch {
	case conf.Get("outputs") != nil:
	case bool(c.AcrossPods):
		c.Outputs = option.Words{Histogram}
	default:
		c.Outputs = option.Words{ExponentialHistogram, Quantiles}
	}
	return nil
}

// Check reports the first fault in c.
func (c *MergeConfig) Check(binLimit option.Int) error {
	return cmp.Or(
		checkMetrics(c.Metrics),
		checkPatterns("exclude", c.Exclude),
		c.checkTypes(),
		c.checkWhere(),
		c.checkName(),
		c.checkAttributes(),
		checkUnit(c.Unit),
		c.checkOutputs(),
		c.checkQuantiles(),
		c.checkBounds(),
		c.checkOwnLabels(),
		option.Between("max_buckets", cmp.Or(c.MaxBuckets, binLimit), MinBins, MaxBins),
		option.OneOf("gauges", cmp.Or(c.Gauges, "sum"), "sum", "min", "max", "mean"),
	)
}

func (c *MergeConfig) has(output option.Word) bool { return slices.Contains(c.Outputs, output) }

func (c *MergeConfig) checkAttributes() error {
	if c.GroupBy != nil && len(c.Drop) > 0 {
		return errors.New("group_by and drop are both set: keep one of them")
	}
	if c.GroupBy != nil {
		if err := checkPatterns("group_by", *c.GroupBy); err != nil {
			return err
		}
	}
	if top := c.KeepTop.Get(); top != nil {
		if err := top.check(c.Drop); err != nil {
			return option.Within("keep_top", err)
		}
	}
	return checkPatterns("drop", c.Drop)
}

func (c *MergeConfig) checkOutputs() error {
	if len(c.Outputs) == 0 {
		return errors.New("outputs is empty: list at least one, or remove it for the default")
	}
	for _, output := range c.Outputs {
		if err := option.OneOf("outputs", output, Histogram, ExponentialHistogram, ExplicitHistogram, Quantiles, QuantileBounds, Summary); err != nil {
			return err
		}
	}
	histograms := slices.DeleteFunc(option.Words{Histogram, ExponentialHistogram, ExplicitHistogram}, func(w option.Word) bool { return !c.has(w) })
	if len(histograms) > 1 {
		return fmt.Errorf("outputs has both %s and %s, which would share a name: keep one of them", histograms[0], histograms[1])
	}
	if err := option.OneOf("collapse", c.Collapse, "uniform", "lowest", "highest"); err != nil {
		return err
	}
	if c.Collapse != "uniform" && len(histograms) > 0 {
		return fmt.Errorf("collapse is %s, which would put observations in the wrong buckets of a histogram output: set it to uniform, or take the histogram out of outputs", c.Collapse)
	}
	return nil
}

// checkOwnLabels reports a kept attribute that has the name of a label which an output adds.
// A rule that takes gauges may never see a histogram.
func (c *MergeConfig) checkOwnLabels() error {
	labels := map[option.Word]option.Name{Quantiles: QuantileKey, QuantileBounds: QuantileKey, Summary: QuantileKey, ExplicitHistogram: "le", Histogram: "le"}
	for _, output := range c.Outputs {
		label, field := labels[output], ""
		if top := c.KeepTop.Get(); top != nil && top.Attribute == label {
			field = "keep_top::attribute"
		} else if c.GroupBy != nil && slices.Contains(*c.GroupBy, label) {
			field = "group_by"
		}
		if field != "" && c.Gauges == "" {
			return fmt.Errorf("%s has %q, a label that the output %s sets itself: rename the attribute before sketch, or take %[3]s out of outputs", field, label, output)
		}
	}
	return nil
}

func (c *MergeConfig) checkQuantiles() error {
	if len(c.Quantiles) == 0 && (c.has(Quantiles) || c.has(QuantileBounds)) {
		return errors.New("quantiles is empty: list at least one, or take quantiles and quantile_bounds out of outputs")
	}
	for _, q := range c.Quantiles {
		if !(q >= 0 && q <= 1) {
			return fmt.Errorf("quantiles has %v: write each as a fraction between 0 and 1, such as 0.99 for p99", q)
		}
	}
	return nil
}

func (c *MergeConfig) checkBounds() error {
	if len(c.Bounds) > 0 && !c.has(ExplicitHistogram) {
		return errors.New("bounds is set but has no effect: add explicit_histogram to outputs, or remove it")
	}
	for i, bound := range c.Bounds {
		if math.IsNaN(float64(bound)) || math.IsInf(float64(bound), 0) || i > 0 && bound <= c.Bounds[i-1] {
			return fmt.Errorf("bounds has %v out of place: list finite numbers in rising order", bound)
		}
	}
	if c.MaxBuckets > 0 && len(c.Bounds) >= int(c.MaxBuckets) {
		return fmt.Errorf("bounds makes %d buckets, more than max_buckets: list fewer, or raise max_buckets", len(c.Bounds)+1)
	}
	return nil
}

// KeepTopConfig is a merge rule's `keep_top`.
type KeepTopConfig struct {
	Attribute option.Name `mapstructure:"attribute"`
	K         option.Int  `mapstructure:"k"`
	Weight    option.Word `mapstructure:"weight"`
	Other     string      `mapstructure:"other"`
	// Always lists values that have series of their own, beside the k.
	Always option.Values `mapstructure:"always"`
	// Per lists attributes for each of whose values k are kept.
	Per option.Names `mapstructure:"per"`
}

// Unmarshal implements confmap.Unmarshaler, to apply the defaults.
func (c *KeepTopConfig) Unmarshal(conf *confmap.Conf) error {
	*c = KeepTopConfig{K: 100, Weight: weightCount, Other: "_other"}
	if err := option.SpellValues(conf, "always"); err != nil {
		return err
	}
	return option.Decode(conf, c)
}

func (c *KeepTopConfig) check(drop option.Names) error {
	switch {
	case c.Attribute == "":
		return errors.New("attribute is missing: name the attribute whose values are ranked")
	case slices.Contains(drop, c.Attribute):
		return fmt.Errorf("attribute %q is also in drop: take it out of drop", c.Attribute)
	case c.Other == "" || len(c.Other) > maxOtherBytes:
		return fmt.Errorf("other is empty or too long: set it to 1 to %d bytes, such as _other", maxOtherBytes)
	case slices.Contains(c.Per, c.Attribute):
		return fmt.Errorf("per has %q, which is also ranked: take it out of per", c.Attribute)
	}
	for _, value := range c.Always {
		if value == "" || value == c.Other || strings.Contains(value, "*") || len(value) > attr.MaxRankedBytes {
			return fmt.Errorf("always has %q: list each value in full, without a wildcard, in 1 to %d bytes and different from other", value, attr.MaxRankedBytes)
		}
	}
	for _, name := range c.Per {
		if slices.Contains(drop, name) {
			return fmt.Errorf("per has %q, which is also in drop: take it out of drop", name)
		}
	}
	return cmp.Or(checkRanked("attribute", option.Names{c.Attribute}), checkRanked("per", c.Per), checkRanking(c.K, c.Weight))
}

// TopKConfig is one entry of `top_k`.
type TopKConfig struct {
	Name       option.Name    `mapstructure:"name"`
	Metrics    option.Names   `mapstructure:"metrics"`
	Attributes option.Names   `mapstructure:"attributes"`
	K          option.Int     `mapstructure:"k"`
	Weight     option.Word    `mapstructure:"weight"`
	GroupBy    option.Names   `mapstructure:"group_by"`
	CountMin   CountMinConfig `mapstructure:"count_min"`
}

// Unmarshal implements confmap.Unmarshaler, to apply the defaults.
func (c *TopKConfig) Unmarshal(conf *confmap.Conf) error {
	*c = TopKConfig{K: 10, Weight: weightCount}
	return option.Decode(conf, c)
}

// Check reports the first fault in c.
func (c *TopKConfig) Check() error {
	if c.Name == "" {
		return errors.New("name is missing: name the metric that the ranking goes out as, such as top.customers")
	}
	if strings.ContainsAny(string(c.Name), "*!,") {
		return fmt.Errorf("name is %q: give one plain metric name, such as top.customers", c.Name)
	}
	if len(c.Attributes) == 0 {
		return errors.New("attributes is missing: list the attributes whose values are ranked")
	}
	for _, name := range c.Attributes {
		if slices.Contains(c.GroupBy, name) {
			return fmt.Errorf("group_by has %q, which is also ranked: take it out of group_by", name)
		}
	}
	return cmp.Or(
		checkMetrics(c.Metrics),
		checkRanked("attributes", c.Attributes),
		checkPatterns("group_by", c.GroupBy),
		checkRanking(c.K, c.Weight),
		option.Within("count_min", c.CountMin.check()),
	)
}

// CountMinConfig sizes a ranking's Count-Min sketch in one of two ways. Empty, it is sized from k.
type CountMinConfig struct {
	Error       option.Float `mapstructure:"error"`
	Probability option.Float `mapstructure:"probability"`
	Width       option.Int   `mapstructure:"width"`
	Depth       option.Int   `mapstructure:"depth"`
}

func (c CountMinConfig) check() error {
	byError, bySize := c.Error != 0 || c.Probability != 0, c.Width != 0 || c.Depth != 0
	switch {
	case byError && bySize:
		return errors.New("error and probability are set beside width and depth: keep one pair")
	case byError:
		return cmp.Or(option.Between("error", c.Error, 0.00001, 0.5), option.Between("probability", c.Probability, 0.000001, 0.5))
	case bySize:
		return cmp.Or(option.Between("depth", c.Depth, 1, 16), option.Between("width", c.Width, 1, maxCountMinSize/max(c.Depth, 1)))
	}
	return nil
}

func checkMetrics(metrics option.Names) error {
	if len(metrics) == 0 {
		return errors.New(`metrics is missing: list the metric names that the rule takes, or "*" for all`)
	}
	return checkPatterns("metrics", metrics)
}

func checkRanked(field string, names option.Names) error {
	for i, name := range names {
		if strings.Contains(string(name), "*") || slices.Contains(names[:i], name) {
			return fmt.Errorf("%s has %q: name each attribute once, without a wildcard", field, name)
		}
	}
	return names.Check(field)
}

func checkRanking(k option.Int, weight option.Word) error {
	return cmp.Or(option.Between("k", k, 1, maxK), option.OneOf("weight", weight, weightCount, weightSum))
}
