package rule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/confmap"

	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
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
	if i := histogram.InvalidBound(c.Bounds); i >= 0 {
		return fmt.Errorf("bounds has %v out of place: list finite numbers in rising order", c.Bounds[i])
	}
	if c.MaxBuckets > 0 && len(c.Bounds) >= int(c.MaxBuckets) {
		return fmt.Errorf("bounds makes %d buckets, more than max_buckets: list fewer, or raise max_buckets", len(c.Bounds)+1)
	}
	return nil
}
