package deploy

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

// resolvers is how many a replica has: one for metrics, and two each for spans and logs.
const resolvers = 5

// cluster is replicas behind a balancer, and the little of an API server that they need: the list of owners.
type cluster struct {
	t          *testing.T
	out        *backend.Backend
	kubeconfig string

	mu       sync.Mutex
	replicas []*replica
	// lists has each version of the owners' EndpointSlice, and changed is closed when one is added.
	lists   []string
	changed chan struct{}
}

func startCluster(t *testing.T, size int) *cluster {
	t.Helper()
	c := newCluster(t, built, size)
	for _, r := range c.replicas {
		r.start()
	}
	return c
}

func newCluster(t *testing.T, binary string, size int) *cluster {
	t.Helper()
	c := &cluster{t: t, out: harness.Backend(t), changed: make(chan struct{})}
	api := httptest.NewServer(http.HandlerFunc(c.watchOwners))
	t.Cleanup(api.Close)
	c.kubeconfig = kubeconfig(t, api.URL, "", "")
	for range size {
		c.replicas = append(c.replicas, newReplica(t, binary, c.kubeconfig, c.out))
	}
	c.publishOwners(size)
	return c
}

func kubeconfig(t *testing.T, server, authority, token string) string {
	return harness.WriteFile(t, "kubeconfig", fmt.Sprintf(`
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test, namespace: %s}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]`, namespace, server, authority, token))
}

func (c *cluster) publishOwners(count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var endpoints []string
	for _, r := range c.replicas[:count] {
		endpoints = append(endpoints, fmt.Sprintf(`{"addresses": [%q]}`, r.ip))
	}
	c.lists = append(c.lists, fmt.Sprintf(`"metadata": {"name": "owners", "resourceVersion": "%d"}, "addressType": "FQDN", "endpoints": [%s]`,
		len(c.lists)+1, strings.Join(endpoints, ",")))
	close(c.changed)
	c.changed = make(chan struct{})
}

// watchOwners answers a watch that begins with the current state, which is all that the resolver asks for.
func (c *cluster) watchOwners(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	send := func(event, fields string) {
		fmt.Fprintf(w, `{"type": %q, "object": {"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", %s}}`+"\n", event, fields)
		_ = http.NewResponseController(w).Flush()
	}
	for event := "ADDED"; ; event = "MODIFIED" {
		c.mu.Lock()
		version, list, changed := len(c.lists), c.lists[len(c.lists)-1], c.changed
		c.mu.Unlock()
		if send(event, list); event == "ADDED" {
			send("BOOKMARK", fmt.Sprintf(`"metadata": {"resourceVersion": "%d", "annotations": {"k8s.io/initial-events-end": "true"}}`, version))
		}
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}

// add starts a replica that takes traffic, but owns nothing yet.
func (c *cluster) add() {
	r := newReplica(c.t, built, c.kubeconfig, c.out)
	r.start()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replicas = append(c.replicas, r)
}

// setOwners lists the first replicas, and waits until all have seen that.
func (c *cluster) setOwners(count int) {
	const updates = "otelcol_loadbalancer_num_backend_updates"
	before := map[*replica]float64{}
	for _, r := range c.replicas {
		before[r] = r.metric(updates)
	}
	c.publishOwners(count)
	for _, r := range c.replicas {
		harness.Await(c.t, "the new owners", before[r]+resolvers, func() float64 { return r.metric(updates) })
	}
}

// shrink stops all but the first replicas.
func (c *cluster) shrink(size int) {
	c.mu.Lock()
	leaving := c.replicas[size:]
	c.replicas = c.replicas[:size]
	c.mu.Unlock()
	for _, r := range leaving {
		r.stop()
	}
}

// balancer returns an address that hands each request to a replica picked at random, running or not, as one of a tenant.
// It stands for an agent too, in that it sends a refused request again.
func (c *cluster) balancer(tenant string) string {
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if tenant != "" {
			r.Header.Set(backend.TenantHeader, tenant)
		}
		for ; err == nil && r.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			c.mu.Lock()
			ip := c.replicas[rand.IntN(len(c.replicas))].ip
			c.mu.Unlock()
			request, _ := http.NewRequestWithContext(r.Context(), r.Method, "http://"+ip+":4318"+r.URL.Path, bytes.NewReader(body))
			request.Header = r.Header
			if response, failure := client.Do(request); failure == nil {
				if response.Body.Close(); response.StatusCode != http.StatusServiceUnavailable {
					w.WriteHeader(response.StatusCode)
					return
				}
			}
		}
		w.WriteHeader(http.StatusBadGateway)
	}))
	c.t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}
