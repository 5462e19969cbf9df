package main

import (
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// emptyProgram builds a program that does nothing.
func emptyProgram(t *testing.T, system, arch string) string {
	t.Helper()
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "main.go"), []byte("package main\nfunc main() {}"), 0o600))
	build := exec.CommandContext(t.Context(), "go", "build", "-o", "program", "main.go")
	build.Dir, build.Env = folder, append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return filepath.Join(folder, "program")
}

func TestARegistryServesEachArchitecture(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag, err := name.NewTag(server.Listener.Addr().String() + "/otelcol-sketch:1.2.3")
	require.NoError(t, err)
	binaries, folder := []string{emptyProgram(t, "linux", "amd64"), emptyProgram(t, "linux", "arm64")}, t.TempDir()
	require.NoError(t, run(binaries, "1.2.3", folder, tag.String()))

	for _, arch := range []string{"amd64", "arm64"} {
		image, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		require.NoError(t, err)
		require.NoError(t, validate.Image(image))
		file, err := image.ConfigFile()
		require.NoError(t, err)
		assert.Equal(t, arch, file.Architecture)
		assert.Equal(t, "10001:10001", file.Config.User)
	}
	written, err := layout.ImageIndexFromPath(folder)
	require.NoError(t, err)
	require.NoError(t, validate.Index(written))

	pushed, err := remote.Head(tag)
	require.NoError(t, err)
	again, err := newIndex(binaries, "1.2.3")
	require.NoError(t, err)
	digest, err := again.Digest()
	require.NoError(t, err)
	assert.Equal(t, pushed.Digest, digest, "the same binaries give the same image")
}

func TestBadInputIsNamed(t *testing.T) {
	assert.ErrorContains(t, run(nil, "1", t.TempDir(), ""), "name a Linux binary")
	assert.ErrorContains(t, run([]string{"go.mod"}, "1", t.TempDir(), ""), "go.mod")
	assert.ErrorContains(t, run([]string{emptyProgram(t, "darwin", "arm64")}, "1", t.TempDir(), ""), "GOOS=linux")
	assert.ErrorContains(t, run([]string{emptyProgram(t, "linux", "amd64")}, "1", t.TempDir(), "127.0.0.1:1/no-tag"), "registry/name:tag")
}
