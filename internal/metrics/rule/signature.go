package rule

import (
	"slices"
	"strconv"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// signature lists the options that give stored state its meaning, each as a name and its
// values. An option that is not set is left out, so adding one changes no stored signature.
type signature struct{ wire.Writer }

func (s *signature) add(name string, isSet bool, values ...string) {
	if isSet {
		s.Text(name)
		s.Len(len(values))
		for _, value := range values {
			s.Text(value)
		}
	}
}

// Signature is equal for rules under which a stored series, of a histogram or of
// any other metric, means the same. It is part of the stored format.
func (m *Merge) Signature(ofHistogram bool) string {
	var s signature
	c := m.config
	s.add("drop", len(c.Drop) > 0, sortedNames(c.Drop)...)
	if c.GroupBy != nil {
		s.add("group_by", true, sortedNames(*c.GroupBy)...)
	}
	if top := c.KeepTop.Get(); top != nil {
		s.add("keep_top", true, string(top.Attribute), top.Other)
		s.add("per", len(m.Per) > 0, m.Per...)
	}
	s.add("unit", c.Unit != "", c.Unit)
	s.add("keep_input", m.KeepInput)
	s.add("across_pods", bool(c.AcrossPods))
	s.add("dry_run", m.dryRun)
	c.addIdentity(&s)
	if ofHistogram {
		s.add("histogram", m.Outputs.AsSource)
		s.add("exponential", m.Outputs.Exponential)
		s.add("explicit", m.Outputs.Explicit, formatBounds(m.Bounds)...)
	}
	return string(s.Writer)
}

// addIdentity adds what tells apart the rules of one metric.
func (c *MergeConfig) addIdentity(s *signature) {
	s.add("name", c.Name != "", string(c.Name))
	for _, key := range c.whereKeys() {
		s.add("where::"+key, true, slices.Sorted(slices.Values(c.Where[key]))...)
	}
}

func (c *MergeConfig) id() attr.ID {
	var s signature
	if c.addIdentity(&s); len(s.Writer) == 0 {
		return attr.ID{}
	}
	return attr.Seed(0).Bytes(attr.RuleName, s.Writer)
}

// Signature is equal for rules under which a stored ranking means the same. It is part of the stored format.
func (t *TopK) Signature() string {
	var s signature
	s.add("name", true, t.Name)
	s.add("attributes", true, t.Ranked...)
	s.add("group_by", len(t.config.GroupBy) > 0, sortedNames(t.config.GroupBy)...)
	return string(s.Writer)
}

func formatBounds(bounds []float64) []string {
	texts := make([]string, len(bounds))
	for i, bound := range bounds {
		texts[i] = strconv.FormatFloat(bound, 'g', -1, 64)
	}
	return texts
}
