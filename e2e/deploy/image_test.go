package deploy

import (
	"crypto/x509"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type descriptor struct{ Digest string }

// document is any of the JSON files of an OCI layout.
type document struct {
	Manifests, Layers []descriptor
	Config            struct {
		Digest     string
		Entrypoint []string `yaml:"Entrypoint"`
	}
}

func TestTheImagesBinaryRunsTheShippedConfig(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	layout, root := t.TempDir(), t.TempDir()
	run(t, "../../bin/mkimage", "-layout", layout, built)
	blob := func(digest string) string {
		return filepath.Join(layout, "blobs", strings.Replace(digest, ":", "/", 1))
	}
	index := decode[document](t, blob(decode[document](t, filepath.Join(layout, "index.json")).Manifests[0].Digest))
	manifest := decode[document](t, blob(index.Manifests[0].Digest))
	for _, layer := range manifest.Layers {
		run(t, "tar", "-xzf", blob(layer.Digest), "-C", root)
	}
	roots, err := os.ReadFile(filepath.Join(root, "etc/ssl/certs/ca-certificates.crt"))
	require.NoError(t, err)
	assert.True(t, x509.NewCertPool().AppendCertsFromPEM(roots))

	c := newCluster(t, filepath.Join(root, decode[document](t, blob(manifest.Config.Digest)).Config.Entrypoint[0]), 1)
	c.replicas[0].start()
	get(t, "http://"+c.replicas[0].ip+":13133/")
	pods := newMetricFleet(c)
	pods.exportTimes(3)
	c.shrink(0)
	assert.Equal(t, float64(3*len(pods.streams)*perExport), c.out.Points().Named(duration).Total())
}
