package sketchconnector_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAMisspeltValueOrConditionIsNamed(t *testing.T) {
	for config, want := range map[string][]string{
		"{values: [tokns], merge: [{metrics: [tokns]}]}":                                         {"values tokns → tokens"},
		"merge: [{metrics: [span.duration], where: {service_name: shop}}]":                       {"where service_name → service.name"},
		"{values: [tokens], merge: [{metrics: [tokens], where: {span.kind: '*', tokens: '7'}}]}": nil,
	} {
		withTraffic(t, func(t *testing.T, r *traffic) {
			r.span(time.Second, nil)
			r.span(time.Second, attributes{"tokens": 7})
			r.sendSpans(config, 1)
			r.outputAt(60)
			var warned []string
			for _, entry := range r.Logs.FilterMessageSnippet("matches nothing").All() {
				fields := entry.ContextMap()
				warned = append(warned, fmt.Sprint(fields["option"], " ", fields["name"], " → ", fields["nearest"]))
			}
			assert.Equal(t, want, warned, config)
		})
	}
}
