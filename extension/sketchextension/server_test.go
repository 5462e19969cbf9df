package sketchextension

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"

	"github.com/otelsketch/otelsketch/internal/testkit"
)

func TestDefaultIsLoopback(t *testing.T) {
	for _, yaml := range []string{"", "endpoint:", "allowed_hosts: [a.example]"} {
		assert.Equal(t, "localhost:55690", newViewer(t, yaml).config.Server.NetAddr.Endpoint, yaml)
	}
}

func TestServerSettingsReachTheServer(t *testing.T) {
	server := newViewer(t, "keepalive: {idle_timeout: 7s}\nread_timeout: 3s\nauth: {authenticator: basicauth}").config.Server
	assert.Equal(t, 3*time.Second, server.ReadTimeout)
	assert.Equal(t, 7*time.Second, server.Keepalive.Get().IdleTimeout)
	assert.Equal(t, "basicauth", server.Auth.Get().Config.AuthenticatorID.String())
}

func TestConfigFaultsNameTheField(t *testing.T) {
	for yaml, want := range map[string]string{
		`endpoint: "55690"`:                      "endpoint is \"55690\": write a host and a port",
		`endpoint: ""`:                           "endpoint is \"\": write a host and a port",
		"endpoint: http://localhost:1":           "write a host and a port",
		"allowed_hosts: ['https://a.example']":   "allowed_hosts has",
		"allowed_hosts: ['*']":                   "allowed_hosts has",
		"allowed_hosts: ['a.example,b.example']": "allowed_hosts",
		"shown_metadata_keys: ['']":              "shown_metadata_keys",
		"auth:":                                  "auth has no value",
		"endpont: localhost:1":                   "endpont",
	} {
		_, err := testkit.Config(NewFactory(), yaml)
		assert.ErrorContains(t, err, want, yaml)
	}
}

func TestServesUntilShutdown(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := taken.Addr().String()
	v := newViewer(t, "endpoint: "+address+"\nresponse_headers: {X-Test: set}")
	assert.ErrorContains(t, v.Start(t.Context(), componenttest.NewNopHost()), "endpoint "+address+" cannot be served")
	require.NoError(t, taken.Close())

	require.NoError(t, v.Start(t.Context(), componenttest.NewNopHost()))
	response, err := http.Get("http://" + address)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(body), "<title>otelsketch</title>")
	assert.Contains(t, response.Header.Get("Content-Security-Policy"), "default-src 'none'")
	assert.Equal(t, "set", response.Header.Get("X-Test"))

	require.NoError(t, v.Shutdown(t.Context()))
	freed, err := net.Listen("tcp", address)
	require.NoError(t, err)
	require.NoError(t, freed.Close())
}

func TestAnswersOnlyToItsOwnNames(t *testing.T) {
	codeOf := func(yaml, host string) int {
		request, response := httptest.NewRequest(http.MethodGet, "/api/components", nil), httptest.NewRecorder()
		request.Host = host
		newViewer(t, yaml).handler().ServeHTTP(response, request)
		return response.Code
	}
	for _, host := range []string{"localhost", "LOCALHOST.:8080", "127.0.0.1:55690", "[::1]:55690", "proxy.example", "own.example:1"} {
		assert.Equal(t, http.StatusOK, codeOf("endpoint: own.example:1\nallowed_hosts: [Proxy.example:443]", host), host)
	}
	for _, host := range []string{"other.example:55690", "localhost.other.example", "127.0.0.1.other.example"} {
		assert.Equal(t, http.StatusForbidden, codeOf("", host), host)
		assert.Equal(t, http.StatusForbidden, codeOf("endpoint: :55690", host), host)
		assert.Equal(t, http.StatusOK, codeOf("tls: {cert_file: c, key_file: k}", host), host)
	}
}

func TestIsReadOnly(t *testing.T) {
	response := httptest.NewRecorder()
	newViewer(t, "").handler().ServeHTTP(response, httptest.NewRequest(http.MethodPost, "http://localhost/api/components", nil))
	assert.Equal(t, http.StatusMethodNotAllowed, response.Code)
}

func TestBadParametersNameTheMend(t *testing.T) {
	r := newRig(t, "")
	r.startProcessor(mergeAll)
	for path, want := range map[string]string{
		"series?limit=201":               "from 1 to 200",
		"series?offset=-1":               "offset is",
		"series?sort=up":                 "write largest or attributes",
		"series?filter=%zz":              "percent-encoded",
		"distribution":                   "take one from api/series",
		"distribution?id=1&quantile=101": "such as 0.999",
		"distribution?id=1&quantile=NaN": "such as 0.999",
		"distribution?id=1&quantile=inf": "such as 0.999",
		"distribution?id=1&under=soon":   "in the unit of the series",
		"distribution?id=1&under=1,5":    "a plain number",
		"ranking?id=1&keep=0":            "keep is",
		"ranking?id=1&to=101":            "from 0 to 100",
	} {
		response := r.ask(path)
		assert.Equal(t, http.StatusBadRequest, response.Code, path)
		assert.Contains(t, response.Body.String(), want, path)
	}
}
