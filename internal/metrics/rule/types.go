package rule

import (
	"errors"
	"slices"

	"github.com/otelsketch/otelsketch/internal/platform/option"
)

// Types is a set of types of metric.
type Types uint8

// The types, as the option `types` names them.
const (
	Histograms Types = 1 << iota
	Counters
	UpDownCounters
	Gauges

	allTypes = Histograms | Counters | UpDownCounters | Gauges
)

func typeNames() option.Words {
	return option.Words{"histogram", "counter", "up_down_counter", "gauge"}
}

// Names returns the names of the types.
func (t Types) Names() (names []string) {
	for i, name := range typeNames() {
		if t&(1<<i) != 0 {
			names = append(names, string(name))
		}
	}
	return names
}

// types returns the types that the rule applies to. Without `gauges` it passes a gauge on as it is.
func (c *MergeConfig) types() (types Types) {
	for i, name := range typeNames() {
		if slices.Contains(c.Types, name) {
			types |= 1 << i
		}
	}
	switch {
	case types != 0:
		return types
	case bool(c.AcrossPods) && c.Gauges == "":
		return Histograms | Counters
	default:
		return allTypes
	}
}

func (c *MergeConfig) checkTypes() error {
	for _, name := range c.Types {
		if err := option.OneOf("types", name, typeNames()...); err != nil {
			return err
		}
	}
	switch hasGauge := slices.Contains(c.Types, "gauge"); {
	case c.Types != nil && len(c.Types) == 0:
		return errors.New("types is empty: list at least one, or remove it for the default")
	case hasGauge && c.Gauges == "":
		return errors.New("types has gauge, but gauges is not set: say how to combine them, with sum, min, max or mean")
	case !hasGauge && c.Gauges != "" && len(c.Types) > 0:
		return errors.New("gauges is set but has no effect: add gauge to types, or remove it")
	}
	return nil
}
