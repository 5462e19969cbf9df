package sketchextension

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

// maxReaders bounds the processor time and memory that readers take from the pipelines.
const maxReaders = 2

// api answers the requests under /api.
type api struct {
	registry *registry
	tenants  tenantNames
	readers  chan struct{}
}

func newAPI(r *registry, cfg *Config) *api {
	return &api{registry: r, tenants: newTenantNames(cfg.ShownMetadataKeys), readers: make(chan struct{}, maxReaders)}
}

func (a *api) route(mux *http.ServeMux) {
	mux.Handle("GET /api/components", serve(a, a.components))
	mux.Handle("GET /api/status", serve(a, a.status))
	mux.Handle("GET /api/tenants", serve(a, a.listTenants))
	mux.Handle("GET /api/series", serve(a, a.series))
	mux.Handle("GET /api/distribution", serve(a, a.distribution))
	mux.Handle("GET /api/rankings", serve(a, a.rankings))
	mux.Handle("GET /api/ranking", serve(a, a.ranking))
	mux.Handle("GET /api/advice", serve(a, a.advice))
	mux.Handle("GET /api/sampling", serve(a, a.sampling))
	mux.Handle("GET /api/session", serve(a, a.session))
}

func serve[T any](a *api, answer func(*request) (T, error)) http.HandlerFunc {
	// A client that is slow to take its answer holds no reader's place.
	read := func(r *http.Request) (none T, _ error) {
		values, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			return none, &requestError{http.StatusBadRequest, "the query must be percent-encoded: " + err.Error(), ""}
		}
		select {
		case a.readers <- struct{}{}:
			defer func() { <-a.readers }()
			return answer(&request{ctx: r.Context(), values: values})
		case <-r.Context().Done():
			return none, r.Context().Err()
		}
	}
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := read(r)
		w.Header().Set("Content-Type", "application/json")
		// Encoding fails only when the client has gone.
		if err == nil {
			_ = json.NewEncoder(w).Encode(body)
			return
		}
		w.WriteHeader(statusOf(err))
		failure := map[string]string{"error": err.Error()}
		if fault, ok := errors.AsType[*requestError](err); ok && fault.parameter != "" {
			failure["parameter"] = fault.parameter
		}
		_ = json.NewEncoder(w).Encode(failure)
	}
}

func statusOf(err error) int {
	if fault, ok := errors.AsType[*requestError](err); ok {
		return fault.status
	}
	switch {
	case errors.Is(err, inspect.ErrGone):
		return http.StatusNotFound
	case errors.Is(err, inspect.ErrFlushing):
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

type componentInfo struct {
	Key  string `json:"key"`
	Kind string `json:"kind"`
	ID   string `json:"id"`
	Role string `json:"role"`
}

func (a *api) components(*request) ([]componentInfo, error) {
	infos := []componentInfo{}
	for _, e := range a.registry.list() {
		infos = append(infos, componentInfo{Key: e.key, Kind: strings.ToLower(e.Kind.String()), ID: e.ID.String(), Role: e.Role})
	}
	return infos, nil
}

// partOf returns the part of the component that a request names, or of the first that has such a part.
func partOf[Part comparable](a *api, r *request, what string, part func(*entry) Part) (none Part, _ error) {
	key := r.text("component")
	for _, e := range a.registry.list() {
		if part(e) != none && (key == "" || key == e.key) {
			return part(e), nil
		}
	}
	if key == "" {
		return none, notFound("no running component has %s", what)
	}
	return none, notFound("component is %.64q, which is not running or has no %s: take a key from api/components", key, what)
}

func (a *api) engine(r *request) (inspect.Engine, error) {
	return partOf(a, r, "merge or top_k rules", func(e *entry) inspect.Engine { return e.Engine })
}

func (a *api) sampler(r *request) (inspect.Sampler, error) {
	return partOf(a, r, "sampling", func(e *entry) inspect.Sampler { return e.Sampler })
}
