package query

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

const (
	// ampleRange stands for a range that is not known, or that Grafana fits to the data source's scrape interval.
	ampleRange = 24 * time.Hour
	// oneStep stands for a range of one step, where the panel does not say how short that may be.
	oneStep = time.Millisecond
	// stepsPerRate is the least number of steps in $__rate_interval.
	stepsPerRate = 4
)

// timeOf reads a time as Grafana takes it, such as 1m, >10s or 60. It returns 0 for any other text.
func timeOf(text string) time.Duration {
	text = strings.Trim(text, "<> ")
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	d, _ := model.ParseDuration(text)
	return time.Duration(d)
}

// saved returns the value that a variable has when its dashboard opens.
func (vs variables) saved(name string) string {
	if choices := vs.choices[name]; len(choices) == 1 || len(choices) > 0 && vs.current[name] == "" {
		return choices[0]
	}
	return vs.current[name]
}

// rangeOf returns the shortest time that a variable stands for, until someone picks another value.
func (vs variables) rangeOf(name string) time.Duration {
	step := timeOf(vs.minStep)
	if variable, _ := referenceAt(vs.minStep); variable != "" {
		step = timeOf(vs.saved(variable))
	}
	switch name {
	case "__interval", "__interval_ms":
		return cmp.Or(step, oneStep)
	case "__rate_interval", "__rate_interval_ms":
		return cmp.Or(stepsPerRate*step, ampleRange)
	}
	return cmp.Or(timeOf(vs.saved(name)), ampleRange)
}

// amountOf returns the number that a variable stands for before a unit of time.
func (vs variables) amountOf(name string) string {
	if _, err := strconv.Atoi(vs.saved(name)); err == nil {
		return vs.saved(name)
	}
	if strings.HasSuffix(name, "_ms") {
		return strconv.FormatInt(vs.rangeOf(name).Milliseconds(), 10)
	}
	return strconv.Itoa(int(ampleRange.Seconds()))
}
