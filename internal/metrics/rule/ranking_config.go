package rule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/option"
)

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
