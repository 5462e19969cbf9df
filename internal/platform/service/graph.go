package service

import (
	"bytes"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	connectorSuffix = " (connector)"
	// uncounted stands for more exporters than can ever refuse together.
	uncounted = 1 << 20
)

// graph lists the components of all pipelines.
type graph []node

type node struct{ pipeline, kind, name string }

func (n node) hasType(componentType string) bool {
	own, _, _ := strings.Cut(strings.TrimSuffix(n.name, connectorSuffix), "/")
	return own == componentType
}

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

// pipelinesWith lists the pipelines that have a processor.
func (g graph) pipelinesWith(processor string) (pipelines []string) {
	for _, n := range g {
		if n.kind == "processor" && n.name == processor {
			pipelines = append(pipelines, n.pipeline)
		}
	}
	return pipelines
}

// exportersOf lists a pipeline's exporters. A forward connector hands everything to all that
// follow it, and passes their errors back. Any other connector counts as one.
func (g graph) exportersOf(pipeline string) (exporters []node) {
	for _, n := range g {
		switch {
		case n.pipeline != pipeline || n.kind != "exporter":
		case n.hasType("forward"):
			exporters = append(exporters, g.exportersAfter(n.name)...)
		default:
			exporters = append(exporters, n)
		}
	}
	return exporters
}

func (g graph) exportersAfter(connector string) (exporters []node) {
	for _, n := range g {
		if n.kind == "receiver" && n.name == connector {
			exporters = append(exporters, g.exportersOf(n.pipeline)...)
		}
	}
	return exporters
}

// countExporters returns how many errors it takes to show that all the exporters have refused.
// A load balancer gives one for each of its backends, so beside another exporter no number shows that.
func countExporters(exporters []node) int {
	balances := func(n node) bool { return n.hasType("load_balancing") || n.hasType("loadbalancing") }
	if len(exporters) > 1 && slices.ContainsFunc(exporters, balances) {
		return uncounted
	}
	return max(1, len(exporters))
}

type pageRecorder struct{ bytes.Buffer }

func (*pageRecorder) Header() http.Header { return http.Header{} }
func (*pageRecorder) WriteHeader(int)     {}
