package attr

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pcommon"
)

// hearer waits for the attribute "zone" under rules 0 and 1.
type hearer struct {
	names   []string
	carried []int
}

func (h *hearer) Attribute(name string) []int {
	h.names = append(h.names, name)
	return map[string][]int{"zone": {0, 1}}[name]
}

func (h *hearer) Carried(rule int, _ string) { h.carried = append(h.carried, rule) }

func TestAListenerHearsOfNamesThatNoRuleWants(t *testing.T) {
	h, s := &hearer{}, NewScanner(1, Point, func(string) []Role { return []Role{Dropped, Dropped} })
	s.Listener = h
	scan := func(rule, times int, name string) {
		m := pcommon.NewMap()
		m.PutStr(name, "v")
		for range times {
			s.Use([]*Selection{NewSelection(rule, 0, LengthOf("zone"))}, false)
			s.Begin()
			s.Map(m)
			s.Report()
		}
	}
	scan(0, 1, "early.name")
	scan(1, 1000, "zone")
	scan(0, surveyEvery, "late.name")
	assert.Equal(t, []string{"early.name", "zone", "late.name"}, h.names)
	assert.Equal(t, []int{1}, h.carried)
	scan(0, 2, "zone")
	assert.Equal(t, []int{1, 0}, h.carried)
}
