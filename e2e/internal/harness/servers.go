package harness

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Relay returns an address that hands requests to the collector, and tries again while that is reloading.
// The Go SDK's HTTP exporters give up on a refused connection.
func (c *Collector) Relay() string {
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		for ; err == nil && r.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			request, _ := http.NewRequestWithContext(r.Context(), r.Method, "http://"+c.HTTP+r.URL.Path, bytes.NewReader(body))
			request.Header = r.Header
			if response, failure := client.Do(request); failure == nil {
				response.Body.Close()
				w.WriteHeader(response.StatusCode)
				return
			}
		}
		w.WriteHeader(http.StatusBadGateway)
	}))
	c.t.Cleanup(relay.Close)
	return relay.Listener.Addr().String()
}

// Redis starts a server and returns its address. It skips the test where redis-server is not installed.
func Redis(t *testing.T) string {
	t.Helper()
	if _, err := exec.LookPath("redis-server"); err != nil {
		t.Skip("needs redis-server")
	}
	address := FreeAddress(t)
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	server := exec.CommandContext(t.Context(), "redis-server", "--bind", host, "--port", port, "--save", "", "--dir", t.TempDir())
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	Await(t, "redis-server", true, func() bool {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil
	})
	return address
}
