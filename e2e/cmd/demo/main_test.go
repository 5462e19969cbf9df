package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReportShowsThePromisesKept(t *testing.T) {
	var output strings.Builder
	require.NoError(t, measure(t.Context(), &output, "../../../bin/otelcol-sketch"))
	report := output.String()
	t.Log(report)

	assert.NotContains(t, report, "NaN")
	assert.Regexp(t, `histogram series +\d{5} +14,`, report)
	assert.Regexp(t, `observations +160000 +160000\n`, report)
	fine, _, _ := strings.Cut(report, "  search")
	assert.Len(t, regexp.MustCompile(` 0\.\d\d% `).FindAllString(fine, -1), 6, "quantiles within 1%")
	assert.Len(t, regexp.MustCompile(`customer-\d+ +(\d|10) +\d+ +\d+ to`).FindAllString(report, -1), 10, "the true top ten")
	whole := regexp.MustCompile(`whole, spans and logs +([1-9]\d+) of (\d+)`).FindStringSubmatch(report)
	require.NotNil(t, whole)
	assert.Equal(t, whole[2], whole[1])
	assert.Regexp(t, `across_pods: true\n +keep_top: \{attribute: customer.id, k: 100\}`, report)
	assert.Regexp(t, `failed, and kept whole +20 of 20;`, report)
	assert.Regexp(t, `1 +5 +3 +app, checkout, payments +brought back.*\n +2 +5 +3 .*brought back.*\n +3 +5 +3 .*ERROR in payments`, report)
}
