package rule

import (
	"strconv"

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
	s.add("drop", len(c.Drop) > 0, names(c.Drop, true)...)
	if c.GroupBy != nil {
		s.add("group_by", true, names(*c.GroupBy, true)...)
	}
	if top := c.KeepTop.Get(); top != nil {
		s.add("keep_top", true, string(top.Attribute), top.Other)
	}
	s.add("unit", c.Unit != "", c.Unit)
	s.add("keep_input", m.KeepInput)
	if ofHistogram {
		s.add("exponential", m.Outputs.Exponential)
		s.add("explicit", m.Outputs.Explicit, formatBounds(m.Bounds)...)
	}
	return string(s.Writer)
}

// Signature is equal for rules under which a stored ranking means the same. It is part of the stored format.
func (t *TopK) Signature() string {
	var s signature
	s.add("name", true, t.Name)
	s.add("attributes", true, t.Ranked...)
	s.add("group_by", len(t.config.GroupBy) > 0, names(t.config.GroupBy, true)...)
	return string(s.Writer)
}

func formatBounds(bounds []float64) []string {
	texts := make([]string, len(bounds))
	for i, bound := range bounds {
		texts[i] = strconv.FormatFloat(bound, 'g', -1, 64)
	}
	return texts
}
