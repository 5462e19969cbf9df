package e2e

import (
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// Without these, the gate that turns batching on would mix tenants, and make requests too large for gRPC.
func TestEveryExampleSizesItsQueuesAndBatchesInBytes(t *testing.T) {
	t.Parallel()
	type exporter struct {
		Auth  *struct{ Authenticator string }
		Queue struct {
			Sizer string
			Size  int `yaml:"queue_size"`
			Batch struct {
				Sizer     string
				Timeout   time.Duration `yaml:"flush_timeout"`
				Min       *int          `yaml:"min_size"`
				Max       int           `yaml:"max_size"`
				Partition struct {
					Keys []string `yaml:"metadata_keys"`
				}
			}
		} `yaml:"sending_queue"`
		Protocol struct{ OTLP *exporter }
	}
	for name, text := range files(t, func(name string) bool { return strings.HasPrefix(name, "examples/") && path.Ext(name) == ".yaml" }) {
		var config struct{ Exporters map[string]exporter }
		require.NoError(t, yaml.Unmarshal([]byte(text), &config), name)
		for id, e := range config.Exporters {
			if e.Protocol.OTLP != nil {
				e = *e.Protocol.OTLP
			} else if !strings.HasPrefix(id, "otlp") {
				continue
			}
			where, queue := name+": "+id, e.Queue
			assert.True(t, queue.Sizer == "bytes" && queue.Size > 0, where+" needs a queue_size in bytes")
			assert.True(t, queue.Batch.Timeout > 0 && queue.Batch.Min != nil && queue.Batch.Max > 0, where+" needs batches of a limited size")
			// Some backends limit the points in a request instead.
			assert.Less(t, queue.Batch.Max, map[string]int{"": 4 << 20, "bytes": 4 << 20, "items": 8192}[queue.Batch.Sizer], where)
			if e.Auth != nil && e.Auth.Authenticator == "headers_setter" {
				assert.NotEmpty(t, queue.Batch.Partition.Keys, where+" needs a batch for each tenant")
			}
		}
	}
}
