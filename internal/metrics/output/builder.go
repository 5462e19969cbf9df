// Package output assembles a flush into OTLP requests of bounded size.
package output

import (
	"github.com/google/uuid"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

const (
	// A request is cut at about this size, well below gRPC's usual limit of 4 MiB.
	chunkBytes = 1 << 20
	// It is also cut at this many points, so that an exporter which counts points need not split it.
	chunkPoints = 2500
	// pointBytes is a generous size for a point without its attributes and buckets.
	pointBytes = 128
)

// Period is the stretch of time that a flush covers, in Unix nanoseconds.
type Period struct{ Start, End int64 }

// Descriptor describes an output metric.
type Descriptor struct {
	Name, Unit, Description string
	Type                    pmetric.MetricType
	// Delta and Monotonic apply to the types that have them.
	Delta, Monotonic bool
	// Part marks a derived figure.
	Part Part
}

// Builder groups points by resource, scope and metric. It does least work when
// they come in that order.
type Builder struct {
	instance string
	emit     func(tenant.ID, pmetric.Metrics)
	later    *Builder
	heldBack map[tenant.ID]bool

	tenant        tenant.ID
	chunk         pmetric.Metrics
	points, bytes int
	resources     map[attr.Labels]pmetric.ResourceMetrics
	scopes        map[[attr.Point]attr.Labels]*scope

	place [attr.Point]attr.Labels
	scope *scope
}

type scope struct {
	metrics pmetric.MetricSlice
	index   map[*Descriptor]pmetric.Metric
}

// Destination is where the output of one flush goes.
type Destination struct {
	// Send takes each finished request, and SendLater those of Builder.Later.
	Send, SendLater func(tenant.ID, pmetric.Metrics)
	// HeldBack has the tenants whose backlog is full.
	HeldBack map[tenant.ID]bool
}

// NewBuilder returns the Builder of a writer's flush.
func NewBuilder(instance string, to Destination) *Builder {
	b := newBuilder(instance, to.Send)
	b.later, b.heldBack = newBuilder(instance, to.SendLater), to.HeldBack
	return b
}

func newBuilder(instance string, emit func(tenant.ID, pmetric.Metrics)) *Builder {
	return &Builder{
		instance: instance, emit: emit, chunk: pmetric.NewMetrics(),
		resources: map[attr.Labels]pmetric.ResourceMetrics{}, scopes: map[[attr.Point]attr.Labels]*scope{},
	}
}

// Later returns the Builder of the points that go out half an interval after the rest.
func (b *Builder) Later() *Builder { return b.later }

// HoldsBack reports whether a tenant must get no output now. An aggregate then keeps
// what the tenant's window added, and writes it in a later flush.
func (b *Builder) HoldsBack(id tenant.ID) bool { return b.heldBack[id] }

// Writer returns the identity of this collector.
func (b *Builder) Writer() string { return b.instance }

// Begin starts a run of points of one tenant that must stay in one request.
func (b *Builder) Begin(id tenant.ID) {
	if id != b.tenant || b.bytes >= chunkBytes || b.points >= chunkPoints {
		b.emitChunk()
		b.tenant = id
	}
}

// Close emits the requests under way.
func (b *Builder) Close() {
	b.emitChunk()
	b.later.emitChunk()
}

func (b *Builder) emitChunk() {
	if b.points == 0 {
		return
	}
	b.emit(b.tenant, b.chunk)
	b.chunk, b.points, b.bytes, b.scope = pmetric.NewMetrics(), 0, 0, nil
	clear(b.resources)
	clear(b.scopes)
}

// Grow adds the size of a point's buckets or exemplars to that of the request.
func (b *Builder) Grow(bytes int) { b.bytes += bytes }

// Metric returns the metric to which the caller adds one point with the given
// attributes. Descriptors are told apart by their address.
func (b *Builder) Metric(set *attr.Set, d *Descriptor) pmetric.Metric {
	if place := [attr.Point]attr.Labels(set[:attr.Point]); b.scope == nil || place != b.place {
		b.place, b.scope = place, b.scopes[place]
		if b.scope == nil {
			b.addScope()
		}
	}
	b.points++
	b.bytes += pointBytes + 2*len(set[attr.Point])

	m, ok := b.scope.index[d]
	if !ok {
		m = b.scope.metrics.AppendEmpty()
		d.describe(m)
		b.scope.index[d] = m
		b.bytes += pointBytes + len(d.Name) + len(d.Unit) + len(d.Description)
	}
	return m
}

func (b *Builder) addScope() {
	labels := b.place[attr.Resource]
	rm, ok := b.resources[labels]
	if !ok {
		rm = b.chunk.ResourceMetrics().AppendEmpty()
		attributes := rm.Resource().Attributes()
		labels.CopyTo(attributes)
		if _, named := attributes.Get(attr.InstanceKey); !named {
			attributes.PutStr(attr.InstanceKey, b.instanceID(labels))
		}
		b.resources[labels] = rm
	}

	sm := rm.ScopeMetrics().AppendEmpty()
	attributes := sm.Scope().Attributes()
	b.place[attr.Scope].CopyTo(attributes)
	sm.Scope().SetName(takeString(attributes, attr.ScopeName))
	sm.Scope().SetVersion(takeString(attributes, attr.ScopeVersion))

	b.scope = &scope{metrics: sm.Metrics(), index: map[*Descriptor]pmetric.Metric{}}
	b.scopes[b.place] = b.scope
	b.bytes += pointBytes + 2*(len(labels)+len(b.place[attr.Scope]))
}

// instanceID keeps the series of two collectors, and of two resources of one
// job, apart. Users' series depend on how it is derived.
func (b *Builder) instanceID(resource attr.Labels) string {
	var name wire.Writer
	name.Text(b.instance)
	name.Text(string(b.tenant))
	name.Text(string(resource))
	// The namespace that OTel's conventions give for a version 5 service.instance.id.
	return uuid.NewSHA1(uuid.MustParse("4d63009a-8d0f-11ee-aad7-4c796ed8e320"), name).String()
}

func takeString(attributes pcommon.Map, key string) string {
	v, ok := attributes.Get(key)
	if !ok {
		return ""
	}
	text := v.AsString()
	attributes.Remove(key)
	return text
}

func (d *Descriptor) describe(m pmetric.Metric) {
	m.SetName(d.Name)
	m.SetUnit(d.Unit)
	m.SetDescription(d.Description)
	if d.Part != "" {
		setPart(m, d.Part)
	}
	temporality := pmetric.AggregationTemporalityCumulative
	if d.Delta {
		temporality = pmetric.AggregationTemporalityDelta
	}
	switch d.Type {
	case pmetric.MetricTypeExponentialHistogram:
		m.SetEmptyExponentialHistogram().SetAggregationTemporality(temporality)
	case pmetric.MetricTypeHistogram:
		m.SetEmptyHistogram().SetAggregationTemporality(temporality)
	case pmetric.MetricTypeSummary:
		m.SetEmptySummary()
	case pmetric.MetricTypeSum:
		m.SetEmptySum().SetAggregationTemporality(temporality)
		m.Sum().SetIsMonotonic(d.Monotonic)
	default:
		m.SetEmptyGauge()
	}
}
