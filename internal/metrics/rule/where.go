package rule

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/otelsketch/otelsketch/internal/platform/option"
)

// Condition is one entry of a rule's `where`.
type Condition struct {
	Attribute string
	// Accepts tests the attribute's value as a backend prints it.
	Accepts func(value string) bool
}

func (c *MergeConfig) whereKeys() []string { return slices.Sorted(maps.Keys(c.Where)) }

func (c *MergeConfig) checkWhere() error {
	for _, key := range c.whereKeys() {
		values := c.Where[key]
		if len(values) == 0 || slices.Contains(values, "") {
			return fmt.Errorf(`where::%s is empty or has an empty value: list its values, or "*" for any`, key)
		}
		if err := checkRanked("where", option.Names{option.Name(key)}); err != nil {
			return err
		}
		for _, value := range values {
			if strings.HasPrefix(value, "!") {
				return fmt.Errorf("where::%s has %q, but ! does not exclude a value: list only the values that you want", key, value)
			}
			if err := checkNotRegexp("where::"+key, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *MergeConfig) conditions() (conditions []Condition) {
	for _, key := range c.whereKeys() {
		matches := compilePatterns(c.Where[key])
		conditions = append(conditions, Condition{key, func(value string) bool { return value != "" && matches(value) }})
	}
	return conditions
}
