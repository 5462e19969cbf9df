package doubt

// Reason says why a figure may not be exact.
type Reason uint8

// The reasons. The zero value, None, is no doubt.
const (
	None Reason = iota
	FirstPoint
	LastExport
	Renamed
	Fall
	NewStart
	SeveralWriters
	MissingExports
	Failover
	Reshaped
	SharedGauge
	SDKOverflow
	NameCollision
	EqualPoints
	// Reasons is the number of values above.
	Reasons
)

var descriptions = [Reasons]struct{ label, cause, remedy string }{
	FirstPoint: {
		"first_point", "A stream's first total may be from before this collector saw it, so only later increases count",
		"Send start times and service.instance.id, keep each sender on one collector, and keep limits::stream_ttl above the export interval",
	},
	LastExport: {
		"last_export", "A large new stream came in its sender's last export, and has counted in full though no later point could confirm it",
		"If its total was old, change what a running sender exports only in a restart of it",
	},
	Renamed: {
		"renamed", "Small new streams came as others vanished. If those were only renamed, their totals have counted twice",
		"Change a running sender's attributes only in a restart of it",
	},
	Fall: {
		"fall", "A total fell with no clear sign of a restart, so what was observed since the last point may be missing",
		"Never lower a counter, send a new start time after a restart, and give each process its own service.instance.id",
	},
	NewStart: {
		"new_start", "A stream got a new start time while its total seemed to carry on. That is a restart only if the total could be new",
		"Keep the start time while the process runs; have a scraper take it from the target, or send none",
	},
	SeveralWriters: {
		"several_writers", "Several processes write one stream, so only the increases of the highest count",
		"Give each process or worker its own service.instance.id, after any fork",
	},
	MissingExports: {
		"missing_exports", "A stream's exports go missing again and again. If they reach another collector, both count the same increases",
		"Route each sender to one collector, or set failover: true",
	},
	Failover: {
		"failover", "A stream missed exports that another collector may have counted, so the increase across them is left out",
		"Keep each sender on one collector for as long as that is healthy",
	},
	Reshaped: {
		"reshaped", "A histogram changed its buckets with no new start time, so one increase is left out",
		"Keep a histogram's bounds the same while its sender runs",
	},
	SharedGauge: {
		"shared_gauge", "Several senders seem to report one gauge under the same attributes, so only the latest of them counts",
		"Give each sender its own service.instance.id",
	},
	SDKOverflow: {
		"sdk_overflow", "An SDK has reached its cardinality limit, so some weight belongs to no known value",
		"Raise the SDK's cardinality limit, or have it send deltas",
	},
	NameCollision: {
		"name_collision", "Two different things would go out under one name and set of attributes, so one is renamed or gets the attribute otelsketch.variant",
		"Set the rule's unit, or rename the metric or attribute before sketch",
	},
	EqualPoints: {
		"equal_points", "One request has the same single delta twice, which may be a retry or two points that lost an attribute. Both count",
		"Put sketch before any batching, and leave it to sketch to drop attributes",
	},
}

// String returns the reason's label in the component's internal metrics.
func (r Reason) String() string { return descriptions[r].label }

// Cause says what was seen, and what follows from it.
func (r Reason) Cause() string { return descriptions[r].cause }

// Remedy says what the user can do.
func (r Reason) Remedy() string { return descriptions[r].remedy }
