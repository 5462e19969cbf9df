package suite

import (
	"cmp"
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/bench/internal/measure"
	"github.com/otelsketch/otelsketch/bench/internal/pipeline"
	"github.com/otelsketch/otelsketch/bench/internal/remote"
	"github.com/otelsketch/otelsketch/bench/internal/truth"
	"github.com/otelsketch/otelsketch/bench/internal/workload"
)

const vmagentCounters, vmagentHistograms = "Whole process, cumulative counters", "Whole process, cumulative explicit histograms"

// vmagentInterval is the shortest that vmagent takes.
const vmagentInterval = time.Second

// vmagentRules sum increases by endpoint. A stream stays known for the whole run, and its first point counts.
const vmagentRules = `[{interval: %v, staleness_interval: 1m, ignore_first_sample_interval: 0s, keep_metric_names: true,
  by: [service.name, http.route, http.response.status_code, le], outputs: [total]}]`

// vmagentRows compares us with the stream aggregation of VictoriaMetrics. Without a vmagent there are none.
func (s Suite) vmagentRows() []measure.Row {
	if _, err := exec.LookPath(s.VMAgent); err != nil {
		return nil
	}
	counters, explicits := s.fastFleet(counter), s.fastFleet(explicit)
	counters.Period, counters.Exports = counters.Period/2, 2*counters.Exports
	// vmagent drops its buffers after a request that expands to over 4 MiB, so it does best with one pod in a request.
	explicits.Batch, explicits.Period, explicits.Exports = explicits.Points, vmagentInterval/4, max(4, 12/s.Shrink)
	return []measure.Row{
		{Name: vmagentCounters, Contenders: func() []measure.Contender {
			job := recorded(liveJob(counters))
			return append(s.againstVMAgent(job, job.Judge),
				s.vmagent("vmagent with its default labels", job, job.Judge), s.collector(decodingOnly, entry{}, plainHTTP, job))
		}},
		{Name: vmagentHistograms, Contenders: func() []measure.Contender {
			return s.againstVMAgent(recorded(liveJob(explicits)), classicTallies(explicits))
		}},
	}
}

// againstVMAgent returns us and vmagent at its best. It copies each label for each sample,
// so it is fastest with only the labels that tell streams apart.
func (s Suite) againstVMAgent(job pipeline.Job, judge func() pipeline.Judge) []measure.Contender {
	best := s.vmagent("vmagent", job, judge, "-opentelemetry.promoteScopeMetadata=false", "-opentelemetry.promoteAllResourceAttributes=false",
		"-opentelemetry.promoteResourceAttributes=service.name,service.instance.id")
	best.Target.Time = 2
	return []measure.Contender{s.collector(ourName, entry{stages: liveMerge(vmagentInterval)}, plainHTTP, job), best}
}

func (s Suite) vmagent(name string, job pipeline.Job, judge func() pipeline.Judge, flags ...string) measure.Contender {
	return measure.Contender{Name: name, Run: func(t *testing.T) measure.Sample {
		v, err := remote.StartVMAgent(s.VMAgent, t.TempDir(), fmt.Sprintf(vmagentRules, vmagentInterval), judge(), flags...)
		require.NoError(t, err)
		defer v.Close()
		sample, sent := drive(t, v, job)
		sample.Wrong = cmp.Or(v.Await(sent.Increase), v.Finish(sent.Increase))
		return sample
	}}
}

// classicTallies judges a histogram in Prometheus's classic form: its counts, and the buckets that hold everything.
func classicTallies(fleet workload.Fleet) func() pipeline.Judge {
	return func() pipeline.Judge {
		counts := truth.NewTally(truth.Metrics{Name: workload.Metric + "_count", Series: fleet.Series(), Derived: []string{workload.Metric + "_sum"}})
		buckets := truth.NewTally(truth.Metrics{Name: workload.Metric + "_bucket", Series: fleet.Series(), Bound: "+Inf"})
		return pipeline.Judge{
			Metrics: func(md pmetric.Metrics) { counts.Add(md); buckets.Add(md) },
			Check:   func(total int64) error { return cmp.Or(counts.Check(total), buckets.Check(total)) },
		}
	}
}
