package sketchextension

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/otelsketch/otelsketch/internal/testkit/collector"
)

// tokenCheck is an authenticator, as an extension such as bearertokenauth is.
type tokenCheck struct {
	component.StartFunc
	component.ShutdownFunc
}

func (tokenCheck) Authenticate(ctx context.Context, headers map[string][]string) (context.Context, error) {
	if http.Header(headers).Get("Authorization") != "Bearer right" {
		return ctx, errors.New("wrong token")
	}
	return ctx, nil
}

type extensions map[component.ID]component.Component

func (e extensions) GetExtensions() map[component.ID]component.Component { return e }

func TestTLSAndAuthGuardEveryPath(t *testing.T) {
	// This server lends its certificate for 127.0.0.1, and a client that trusts it.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	address, err := collector.FreeAddress()
	require.NoError(t, err)
	v := newViewer(t, fmt.Sprintf("endpoint: %s\nauth: {authenticator: token}\ntls: {cert_pem: %q, key_pem: %q}", address,
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))

	require.ErrorContains(t, v.Start(t.Context(), extensions{}), "token", "it must not serve without its authenticator")
	require.NoError(t, v.Start(t.Context(), extensions{component.MustNewID("token"): tokenCheck{}}))
	defer func() { assert.NoError(t, v.Shutdown(t.Context())) }()

	ask := func(client *http.Client, url, token string) (int, error) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		require.NoError(t, err)
		request.Header.Set("Authorization", token)
		request.Close = true
		response, err := client.Do(request)
		if err != nil {
			return 0, err
		}
		return response.StatusCode, response.Body.Close()
	}
	for _, path := range []string{"/", "/main.js", "/api/components"} {
		for token, want := range map[string]int{"Bearer right": http.StatusOK, "Bearer wrong": http.StatusUnauthorized, "": http.StatusUnauthorized} {
			code, err := ask(lender.Client(), "https://"+address+path, token)
			require.NoError(t, err)
			assert.Equal(t, want, code, "%s with %q", path, token)
		}
	}

	code, _ := ask(lender.Client(), "http://"+address, "Bearer right")
	assert.NotEqual(t, http.StatusOK, code, "without TLS")
	_, err = ask(http.DefaultClient, "https://"+address, "Bearer right")
	assert.ErrorAs(t, err, new(*tls.CertificateVerificationError))
}
