package rule

import (
	"strconv"
	"strings"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// SignatureV1 is Signature as version 1 of stored state has it.
func (m *Merge) SignatureV1(ofHistogram bool) string {
	c := m.config
	if bool(c.AcrossPods) || m.ID != (attr.ID{}) || len(m.Per) > 0 || m.dryRun {
		return "" // That version had no such rule.
	}
	text := "drop " + quoteAll(sortedNames(c.Drop))
	if c.GroupBy != nil {
		text = "group_by " + quoteAll(sortedNames(*c.GroupBy))
	}
	if top := c.KeepTop.Get(); top != nil {
		text += " keep_top " + strconv.Quote(string(top.Attribute)) + " " + strconv.Quote(top.Other)
	}
	text += " unit " + strconv.Quote(c.Unit) + " keep_input " + strconv.FormatBool(m.KeepInput)
	if ofHistogram {
		text += " exponential " + strconv.FormatBool(m.Outputs.Exponential) + " explicit " + strconv.FormatBool(m.Outputs.Explicit) +
			" [" + strings.Join(formatBounds(m.Bounds), " ") + "]"
	}
	return text
}

// SignatureV1 is Signature as version 1 of stored state has it.
func (t *TopK) SignatureV1() string {
	return strconv.Quote(t.Name) + " ranks " + quoteAll(t.Ranked) + " group_by " + quoteAll(sortedNames(t.config.GroupBy))
}

func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = strconv.Quote(text)
	}
	return "[" + strings.Join(quoted, " ") + "]"
}
