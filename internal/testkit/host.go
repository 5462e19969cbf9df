package testkit

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"path"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/pipeline"
)

// Service stands for one collector process. A processor that is started in it takes over from
// the one that was shut down in it, as after a reload. Services share nothing with each other.
type Service struct {
	// Exporters is the number in each pipeline. Join their errors with multierr, as the collector does.
	Exporters int
	// Reloading says that the next shutdown is known to be for a reload.
	Reloading bool
	name      string
}

// NewService returns a Service with one exporter in each pipeline.
func NewService() *Service { return &Service{Exporters: 1, name: rand.Text()} }

// Host is what a collector service gives to a processor's Start.
type Host struct {
	component.Host
	InstanceID *componentstatus.InstanceID

	service   *Service
	pipeline  pipeline.ID
	exporters int
}

// Host returns the host of a processor in the service's pipeline for a signal, with the extensions of another host.
func (s *Service) Host(extensions component.Host, id component.ID, signal pipeline.Signal) *Host {
	// Both names are the service's own, because tests run many services in one process.
	id, in := component.NewIDWithName(id.Type(), id.Name()+s.name), pipeline.NewIDWithName(signal, s.name)
	return &Host{Host: extensions, InstanceID: componentstatus.NewInstanceID(id, component.KindProcessor, in), service: s, pipeline: in, exporters: s.Exporters}
}

// Reloading stands in for the collector's call stack.
func (h *Host) Reloading() bool { return h.service.Reloading }

// RegisterZPages serves the links by which a service lists a pipeline's exporters.
func (h *Host) RegisterZPages(mux *http.ServeMux, pathPrefix string) {
	mux.HandleFunc(path.Join(pathPrefix, "pipelinez"), func(w http.ResponseWriter, _ *http.Request) {
		for i := range h.exporters {
			fmt.Fprintf(w, `<a href="?zpipelinename=%s&zcomponentname=otlp%%2f%d&zcomponentkind=exporter">`, url.QueryEscape(h.pipeline.String()), i)
		}
	})
}
