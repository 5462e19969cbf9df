// Package service is what a component knows of the collector service around it: how many
// exporters follow it, and which component it replaces after a reload.
package service

import (
	"bytes"
	"html"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/pipeline"
)

// Place is where one instance of a component sits in its service.
type Place struct {
	// Key is the same for the instance that replaces it after a reload.
	// It is empty in a host that is no collector service, and so cannot reload.
	Key string
	// Exporters is the number of exporters and connectors that get its output, at least 1.
	Exporters int
}

// zPagesHost is the one interface through which a service tells which exporters each pipeline has.
// Its GetExporters lists those of all pipelines together, and no connectors.
type zPagesHost interface {
	RegisterZPages(mux *http.ServeMux, pathPrefix string)
}

// PlaceOf returns the place of the component that was started with host.
func PlaceOf(host component.Host) Place {
	pages, isService := host.(zPagesHost)
	instance := instanceOf(host)
	if !isService || instance == nil {
		return Place{Exporters: 1}
	}
	var pipelines []string
	instance.AllPipelineIDs(func(id pipeline.ID) bool {
		pipelines = append(pipelines, id.String())
		return true
	})

	g, id := readGraph(pages), instance.ComponentID().String()
	if instance.Kind() == component.KindConnector {
		// A connector has one instance for each signal, however many pipelines feed it.
		return Place{Key: "connector " + id, Exporters: max(1, g.exportersAfter(id+connectorSuffix))}
	}
	own := strings.Join(pipelines, ",")
	return Place{Key: "processor " + id + " in " + own, Exporters: max(1, g.exportersOf(own))}
}

// instanceOf reads an exported field of the host, whose type is internal to the collector.
func instanceOf(host component.Host) *componentstatus.InstanceID {
	value := reflect.Indirect(reflect.ValueOf(host))
	if value.Kind() != reflect.Struct || !value.FieldByName("InstanceID").IsValid() {
		return nil
	}
	instance, _ := reflect.TypeAssert[*componentstatus.InstanceID](value.FieldByName("InstanceID"))
	return instance
}

const connectorSuffix = " (connector)"

// graph lists the components of all pipelines.
type graph []node

type node struct{ pipeline, kind, name string }

func readGraph(host zPagesHost) (g graph) {
	var page pageRecorder
	mux := http.NewServeMux()
	host.RegisterZPages(mux, "/")
	mux.ServeHTTP(&page, &http.Request{Method: http.MethodGet, URL: &url.URL{Path: "/pipelinez"}})
	for _, link := range regexp.MustCompile(`href="\?([^"]*)"`).FindAllStringSubmatch(page.String(), -1) {
		if query, err := url.ParseQuery(html.UnescapeString(link[1])); err == nil {
			g = append(g, node{query.Get("zpipelinename"), query.Get("zcomponentkind"), query.Get("zcomponentname")})
		}
	}
	return g
}

// exportersOf counts a pipeline's exporters. A forward connector hands everything to all that
// follow it, and passes their errors back. Any other connector counts as one.
func (g graph) exportersOf(pipeline string) (count int) {
	for _, n := range g {
		if n.pipeline != pipeline || n.kind != "exporter" {
			continue
		}
		if n.name == "forward"+connectorSuffix || strings.HasPrefix(n.name, "forward/") {
			count += g.exportersAfter(n.name)
		} else {
			count++
		}
	}
	return count
}

func (g graph) exportersAfter(connector string) (count int) {
	for _, n := range g {
		if n.kind == "receiver" && n.name == connector {
			count += g.exportersOf(n.pipeline)
		}
	}
	return count
}

type pageRecorder struct{ bytes.Buffer }

func (*pageRecorder) Header() http.Header { return http.Header{} }
func (*pageRecorder) WriteHeader(int)     {}
