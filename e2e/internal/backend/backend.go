// Package backend is an OTLP/HTTP server on loopback that keeps what a collector exports.
package backend

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// TenantHeader names the tenant of a request.
const TenantHeader = "X-Scope-OrgID"

// Backend is safe for concurrent use.
type Backend struct {
	server *httptest.Server

	mu     sync.Mutex
	points Points
	items  []Item
	down   bool
	// downFor has the tenants with an outage of their own.
	downFor  []string
	refusals int
}

// Start listens on a free port.
func Start() *Backend {
	b := &Backend{}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/metrics", receive(b, (*[]Point)(&b.points), decodePoints))
	mux.Handle("POST /v1/traces", receive(b, &b.items, decodeSpans))
	mux.Handle("POST /v1/logs", receive(b, &b.items, decodeLogs))
	b.server = httptest.NewServer(mux)
	return b
}

// URL is the endpoint for an otlp_http exporter.
func (b *Backend) URL() string { return b.server.URL }

// Close stops the server. What it received can still be read.
func (b *Backend) Close() { b.server.Close() }

// SetDown starts or ends an outage, during which every request gets a retryable error.
func (b *Backend) SetDown(down bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.down = down
}

// SetDownFor has the outage of SetDown affect these tenants, and no longer those of an earlier call.
func (b *Backend) SetDownFor(tenants ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.downFor = tenants
}

// Refusals counts the requests that met an outage.
func (b *Backend) Refusals() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.refusals
}

// Points returns the metric points received so far, in order of arrival.
func (b *Backend) Points() Points {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clip(b.points)
}

// Items returns the spans and log records received so far.
func (b *Backend) Items() []Item {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clip(b.items)
}

// Forget frees everything received so far.
func (b *Backend) Forget() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.points, b.items = nil, nil
}

func receive[T any](b *Backend, into *[]T, decode func(body []byte, tenant string) ([]T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var decoded []T
		body, err := gunzip(r.Body)
		if err == nil {
			decoded, err = decode(body, r.Header.Get(TenantHeader))
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.down || slices.Contains(b.downFor, r.Header.Get(TenantHeader)) {
			b.refusals++
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		*into = append(*into, decoded...)
	}
}

func gunzip(body io.Reader) ([]byte, error) {
	plain, err := gzip.NewReader(body)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(plain)
}

// Labels are attributes as text.
type Labels map[string]string

func labels(attributes pcommon.Map) Labels {
	text := make(Labels, attributes.Len())
	for key, value := range attributes.All() {
		text[key] = value.AsString()
	}
	return text
}
