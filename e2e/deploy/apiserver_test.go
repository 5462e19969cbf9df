package deploy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

// apiServer is a real one on loopback, with RBAC, and with no node or controller.
type apiServer struct {
	t                     *testing.T
	url, authority, admin string
	cache                 string
}

func startAPIServer(t *testing.T) apiServer {
	t.Helper()
	need(t, "etcd", "kube-apiserver", "kubectl")
	etcd, peer := "http://"+harness.FreeAddress(t), "http://"+harness.FreeAddress(t)
	serve(t, "etcd", "--data-dir", t.TempDir(), "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	require.NoError(t, err)
	keyFile := harness.WriteFile(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})))

	address, certificates, token := harness.FreeAddress(t), t.TempDir(), rand.Text()
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	s := apiServer{t: t, url: "https://" + address, authority: filepath.Join(certificates, "apiserver.crt"), cache: t.TempDir()}
	s.admin = kubeconfig(t, s.url, s.authority, token)
	serve(t, "kube-apiserver", "--etcd-servers", etcd, "--bind-address", host, "--advertise-address", host, "--secure-port", port,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24", "--cert-dir", certificates, "--authorization-mode=RBAC",
		"--token-auth-file", harness.WriteFile(t, "tokens.csv", token+",admin,admin,system:masters"),
		"--service-account-issuer", s.url, "--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile)
	harness.Await(t, "the API server", true, func() bool {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil && exec.CommandContext(t.Context(), "kubectl", "--kubeconfig", s.admin, "get", "--raw=/readyz").Run() == nil
	})
	return s
}

func (s apiServer) kubectl(args ...string) string {
	s.t.Helper()
	return run(s.t, "kubectl", append([]string{"--kubeconfig", s.admin, "--cache-dir", s.cache}, args...)...)
}

func TestAnAPIServerAcceptsTheManifestsAndServesTheOwners(t *testing.T) {
	t.Parallel()
	server := startAPIServer(t)
	// A pod that broke the namespace's security level would draw a warning.
	applied := server.kubectl("apply", "--validate=strict", "-k", kubernetes)
	t.Log(applied)
	assert.NotContains(t, applied, "PodSecurity")

	out := harness.Backend(t)
	account := decode[statefulSet](t, kubernetes+"statefulset.yaml").Spec.Template.Spec.Account
	token := strings.TrimSpace(server.kubectl("create", "token", account))
	r := newReplica(t, built, kubeconfig(t, server.url, server.authority, token), out)

	// The pods' names resolve only in a cluster.
	listOwners := func(ips ...string) {
		endpoints := `{"addresses": ["` + strings.Join(ips, `"]}, {"addresses": ["`) + `"]}`
		server.kubectl("patch", "endpointslice", "otelsketch-owners", "--type=merge", "-p", `{"endpoints": [`+endpoints+`]}`)
	}
	other := newReplica(t, built, "", out)
	listOwners(r.ip, other.ip)
	r.start()
	owners := func() float64 { return r.metric("otelcol_loadbalancer_num_backends") }
	harness.Await(t, "the owners, read with the shipped Role", 2, owners)
	listOwners(r.ip)
	harness.Await(t, "a change of owners", 1, owners)
	r.stop()
}
