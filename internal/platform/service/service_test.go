package service

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/pipeline"
)

// host lists a graph as the collector does. The tests in e2e check that against the real one.
type host struct {
	component.Host
	InstanceID *componentstatus.InstanceID
	graph      graph
}

func (h host) RegisterZPages(mux *http.ServeMux, _ string) {
	mux.HandleFunc("/pipelinez", func(w http.ResponseWriter, _ *http.Request) {
		for _, n := range h.graph {
			fmt.Fprintf(w, `<a href="?zpipelinename=%s&zcomponentname=%s&zcomponentkind=%s">`, url.QueryEscape(n.pipeline), url.QueryEscape(n.name), n.kind)
		}
	})
}

func placeIn(t *testing.T, g graph, kind component.Kind, id component.ID, in string) Place {
	var own pipeline.ID
	require.NoError(t, own.UnmarshalText([]byte(in)))
	return PlaceOf(&host{InstanceID: componentstatus.NewInstanceID(id, kind, own), graph: g})
}

func TestExportersAreCountedForEachPipeline(t *testing.T) {
	g := graph{
		{"metrics/one", "exporter", "otlp"},
		{"metrics/two", "exporter", "otlp"},
		{"metrics/two", "exporter", "routing (connector)"},
		{"metrics/forwards", "exporter", "forward/all (connector)"},
		{"metrics/one", "receiver", "forward/all (connector)"},
		{"metrics/two", "receiver", "forward/all (connector)"},
		{"metrics/two", "receiver", "sketch (connector)"},
		{"metrics/balances", "exporter", "load_balancing"},
		{"metrics/both", "exporter", "load_balancing/gateways"},
		{"metrics/both", "exporter", "file"},
	}
	id := component.MustNewID("sketch")
	for name, want := range map[string]int{"one": 1, "two": 2, "forwards": 3, "balances": 1, "both": uncounted} {
		assert.Equal(t, want, placeIn(t, g, component.KindProcessor, id, "metrics/"+name).Exporters, name)
	}
	assert.Equal(t, 2, placeIn(t, g, component.KindConnector, id, "traces").Exporters)
}

func TestAHostThatIsNoServiceHasOneExporterAndNoSuccessor(t *testing.T) {
	assert.Equal(t, Place{Exporters: 1}, PlaceOf(componenttest.NewNopHost()))
}

func TestAKeyFollowsItsProcessorAcrossReloads(t *testing.T) {
	id := component.MustNewIDWithName("sketch", rand.Text())
	load := func(pipelines ...string) (keys []string) {
		var g graph
		for _, in := range pipelines {
			g = append(g, node{in, "processor", id.String()})
		}
		for _, in := range pipelines {
			keys = append(keys, placeIn(t, g, component.KindProcessor, id, in).Key)
		}
		return keys
	}
	first := load("metrics", "traces")
	assert.NotEqual(t, first[0], first[1])
	assert.Equal(t, first, load("metrics", "traces"))
	assert.Equal(t, first, load("metrics/renamed", "traces/renamed"))

	added := load("metrics", "metrics/renamed")
	assert.NotContains(t, first, added[0])
	assert.Equal(t, first[0], added[1])
}

func TestStateWaitsForOneSuccessorAndNotForever(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var h Handover[int]
		abandoned := make(chan string, 2)
		h.Leave("taken", new(1), func() { abandoned <- "taken" })
		h.Leave("removed", new(2), func() { abandoned <- "removed" })

		time.Sleep(handoverTime - time.Second)
		assert.Equal(t, new(1), h.Take("taken"))
		assert.Nil(t, h.Take("taken"))
		time.Sleep(time.Hour)
		assert.Nil(t, h.Take("removed"))
		require.Len(t, abandoned, 1)
		assert.Equal(t, "removed", <-abandoned)
	})
}
