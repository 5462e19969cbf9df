// Package service is what a component knows of the collector service around it: how many
// exporters follow it, and which component it replaces after a reload.
package service

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"sync"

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
	reloading func() bool
}

// zPagesHost is the one interface through which a service tells which exporters each pipeline has.
// Its GetExporters lists those of all pipelines together, and no connectors.
type zPagesHost interface {
	RegisterZPages(mux *http.ServeMux, pathPrefix string)
}

// PlaceOf returns the place of the component that was started with host.
func PlaceOf(host component.Host) Place {
	place := locate(host)
	if own, knows := host.(reloadingHost); knows {
		place.reloading = own.Reloading
	} else if place.Key != "" {
		place.reloading = isCalledByReload
	}
	return place
}

func locate(host component.Host) Place {
	pages, isService := host.(zPagesHost)
	instance := instanceOf(host)
	if !isService || instance == nil {
		return Place{Exporters: 1}
	}
	g, id := readGraph(pages), instance.ComponentID().String()
	if instance.Kind() == component.KindConnector {
		// A connector has one instance for each signal, however many pipelines feed it.
		return Place{Key: "connector " + id, Exporters: countExporters(g.exportersAfter(id + connectorSuffix))}
	}
	var own pipeline.ID
	instance.AllPipelineIDs(func(only pipeline.ID) bool {
		own = only
		return false
	})
	return Place{Key: processorKeys.of(id, own, g.pipelinesWith(id)), Exporters: countExporters(g.exportersOf(own.String()))}
}

// processorKeys is global because nothing else outlasts a reload.
var processorKeys = keys{given: map[processorIn]string{}}

// keys tells the instances of a processor apart by their pipelines, and follows one whose pipeline is renamed.
type keys struct {
	mu    sync.Mutex
	given map[processorIn]string
}

type processorIn struct {
	id       string
	pipeline pipeline.ID
}

func (k *keys) of(id string, own pipeline.ID, present []string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	instance := processorIn{id, own}
	if key, known := k.given[instance]; known {
		return key
	}
	key := fmt.Sprint("processor ", id, " ", len(k.given))
	for other := range k.given {
		if other.id == id && other.pipeline.Signal() == own.Signal() && !slices.Contains(present, other.pipeline.String()) {
			key = k.given[other]
			delete(k.given, other)
			break
		}
	}
	k.given[instance] = key
	return key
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
