package rule

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
)

func mergeOf(t *testing.T, yaml string) *Merge {
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(yaml))
	require.NoError(t, err)
	conf, err := retrieved.AsConf()
	require.NoError(t, err)
	var cfg MergeConfig
	require.NoError(t, conf.Unmarshal(&cfg))
	return NewSet([]MergeConfig{cfg}, nil, 0.01, 2048, nil).Merges[0]
}

func TestStoredSignaturesNeverChange(t *testing.T) {
	m := mergeOf(t, `{group_by: [b, 'a"é'], keep_top: {attribute: c}, unit: s, outputs: [explicit_histogram], bounds: [0.00001, 2.5, 1000000, 1e21]}`)
	assert.Equal(t, `group_by ["a\"é" "b"] keep_top "c" "_other" unit "s" keep_input false exponential false explicit true [1e-05 2.5 1e+06 1e+21]`, m.SignatureV1(true))
	assert.Equal(t, "\x08group_by\x02\x04a\"é\x01b\x08keep_top\x02\x01c\x06_other\x04unit\x01\x01s\x08explicit\x04\x051e-05\x032.5\x051e+06\x051e+21", m.Signature(true))
	assert.Equal(t, `drop [] unit "" keep_input false`, mergeOf(t, "{}").SignatureV1(false))
}

func TestASignatureChangesOnlyWithTheMeaningOfASeries(t *testing.T) {
	seen := map[string]string{}
	for _, yaml := range []string{
		"{}", "{group_by: []}", "{group_by: [a]}", "{drop: [a]}", "{drop: [a, b]}", "{drop: [ab]}", "{unit: s}", "{keep_input: true}", "{keep_top: {attribute: a}}",
		"{outputs: [quantiles]}", "{outputs: [explicit_histogram]}", "{outputs: [explicit_histogram], bounds: [1]}",
	} {
		signature := mergeOf(t, yaml).Signature(true)
		assert.NotContains(t, seen, signature, yaml)
		seen[signature] = yaml
	}
	assert.Equal(t, "{drop: [a, b]}", seen[mergeOf(t, "{drop: [b, a], metrics: [m], quantiles: [0.1]}").Signature(true)])
}
