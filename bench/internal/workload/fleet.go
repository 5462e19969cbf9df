package workload

import (
	"math/rand/v2"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// Metric is the name of a fleet's one metric.
const Metric = "http.server.request.duration"

// ByEndpoint is the option of a merge rule that gives a fleet's Series.
const ByEndpoint = "group_by: [service.name, http.route, http.response.status_code]"

// heavyCustomers get a tenth of a fleet's points between them.
const heavyCustomers = 100

// Fleet is a set of pods that export one metric.
type Fleet struct {
	Seed uint64
	// Epoch is the start of the run. Pods start just after it.
	Epoch time.Time
	// Period is the time between a pod's exports.
	Period time.Duration
	// Warmup exports come first, then Exports measured ones.
	Warmup, Exports int

	Type        pmetric.MetricType
	Temporality pmetric.AggregationTemporality
	// Pods each export Points points at a time.
	Pods, Points int
	// Batch is the number of points in a request, and Group the least in a step.
	Batch, Group int

	// ExtraAttributes are added to each point's six.
	ExtraAttributes int
	// Shuffled changes the order of pods and points in each export.
	Shuffled bool
	// Customers, if not 0, adds a customer.id that goes through this many values in turn. It is for deltas.
	Customers int
	// Lifetime, if not 0, is the number of exports after which a pod is replaced. Pods take turns.
	Lifetime int
}

// Streams is the number of streams that are alive at a time.
func (f Fleet) Streams() int { return f.Pods * f.Points }

// Series is the number of combinations of service, route and status.
func (f Fleet) Series() int { return min(f.Pods, Services) * f.Points }

// Steps yields all the fleet's exports.
func (f Fleet) Steps(yield func(Step) bool) {
	for export := range f.Warmup + f.Exports {
		for step := range f.Export(export) {
			if !yield(step) {
				return
			}
		}
	}
}

// Export yields one export of every pod.
func (f Fleet) Export(export int) Steps {
	return func(yield func(Step) bool) {
		empty := Step{At: f.exportTime(export), Untimed: export < f.Warmup}
		step, request, written := empty, pmetric.NewMetrics(), 0
		pods, points := f.order(f.Pods, export), f.order(f.Points, export)
		for _, slot := range pods {
			pod := f.pod(slot, export)
			var metric pmetric.Metric
			for i, endpoint := range points {
				if i == 0 || written%f.Batch == 0 {
					metric = pod.appendMetric(request)
				}
				attributes, increase := pod.appendPoint(metric, endpoint)
				f.describePoint(attributes, endpoint, export*f.Streams()+written)
				step.Items++
				step.Increase += increase
				written++

				last := written == f.Streams()
				if written%f.Batch != 0 && !last {
					continue
				}
				step.Requests = append(step.Requests, must((&pmetric.ProtoMarshaler{}).MarshalMetrics(request)))
				request = pmetric.NewMetrics()
				if step.Items >= f.Group || last {
					if !yield(step) {
						return
					}
					step = empty
				}
			}
		}
	}
}

// exportTime falls between multiples of the period, so that no export coincides with a flush.
func (f Fleet) exportTime(export int) time.Duration {
	return time.Duration(export)*f.Period + f.Period/2
}

func (f Fleet) order(n, export int) []int {
	if f.Shuffled {
		return rand.New(rand.NewPCG(f.Seed, uint64(export))).Perm(n)
	}
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	return order
}

func (f Fleet) describePoint(attributes pcommon.Map, endpoint, serial int) {
	attributes.EnsureCapacity(7 + f.ExtraAttributes)
	describeEndpoint(attributes, endpoint)
	for i := range f.ExtraAttributes {
		attributes.PutStr("app.label."+strconv.Itoa(i), "a value of ordinary length")
	}
	if f.Customers > 0 {
		customer := (serial - serial/10) % f.Customers
		if serial%10 == 0 {
			customer = int(hash(f.Seed, serial) % heavyCustomers)
		}
		attributes.PutStr("customer.id", "customer-"+strconv.Itoa(customer))
	}
}
