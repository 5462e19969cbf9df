package tracestate

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOtherVendorsKeysSurviveIfW3CAllowsThem(t *testing.T) {
	longest := strings.Repeat("k", 256)
	for key, allowed := range map[string]bool{
		"1vendor": true, "7": true, "a@1": true, "a@": true, "a@b@c": true, "tenant@a-system-with-a-long-name": true, "a_-*/": true, longest: true,
		"": false, "@a": false, "_a": false, "Vendor": false, "a.b": false, "a b": false, "é": false, longest + "k": false,
	} {
		want := record
		if allowed {
			want += "," + key + "=1"
		}
		assert.Equal(t, want, Parse(record).Header(key+"=1"), key)
	}
}
