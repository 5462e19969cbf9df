package cumulative

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

const (
	second = int64(time.Second)
	// weStarted is when the tracker began to watch.
	weStarted = 100_000 * second
	undated   = 0
	longAgo   = second
)

// ledger carries out a track's verdicts on plain totals.
type ledger struct {
	track
	evidence
	baseline, before, held, counted float64
	doubts                          []doubt.Reason
}

func newLedger(failover bool) *ledger {
	return &ledger{evidence: evidence{policy: &policy{since: weStarted, ttl: time.Hour, failover: failover}}}
}

func (l *ledger) begin(start, at int64, total float64, a arrival) *ledger {
	o := observation{start: start, time: at, total: total}
	l.track.begin(&o)
	l.apply(l.first(&o, a, &l.evidence), total)
	return l
}

// then gives the track a point every 15 seconds.
func (l *ledger) then(totals ...float64) *ledger {
	for _, total := range totals {
		l.after(15, total)
	}
	return l
}

func (l *ledger) after(seconds int64, total float64) {
	o := observation{start: l.start, time: l.time + seconds*second, total: total, baseline: l.baseline}
	if total < l.baseline {
		o.step = histogram.Fell
	}
	l.apply(l.next(&o, &l.evidence), total)
}

func (l *ledger) silence() *ledger {
	v := l.timeOut(&l.evidence)
	v.also |= keepBaseline
	l.apply(v, 0)
	return l
}

func (l *ledger) apply(v verdict, total float64) {
	if v.earlier == released {
		l.counted += l.held
	}
	if v.earlier != undecided {
		l.held = 0
	}
	if v.does(goBack) {
		l.baseline = l.before
	}
	if v.does(setAside) {
		l.before = l.baseline
	}
	if amount := map[share]float64{increase: total - l.baseline, whole: total}[v.counts]; v.does(wait) {
		l.held += amount
	} else {
		l.counted += amount
	}
	if !v.does(keepBaseline) {
		l.baseline = total
	}
	if v.doubt != doubt.None {
		l.doubts = append(l.doubts, v.doubt)
	}
}

func old(total float64) *ledger {
	return newLedger(false).begin(undated, weStarted+second, total, arrival{startingUp: true})
}

func TestVerdicts(t *testing.T) {
	first := func(start, age int64, total float64, a arrival) *ledger {
		return newLedger(false).begin(start, max(start, weStarted)+age*second, total, a)
	}
	withService := func(period float32, l *ledger) *ledger {
		l.servicePeriod = period
		return l
	}
	known := arrival{knownSender: true}
	for name, test := range map[string]struct {
		*ledger
		counted, held float64
		doubts        []doubt.Reason
	}{
		"a new pod":                      {first(weStarted+1, 60, 500, arrival{}), 500, 0, nil},
		"an old pod at start-up":         {first(longAgo, 5, 500, arrival{startingUp: true}), 0, 0, nil},
		"an old pod later":               {first(longAgo, 999, 500, arrival{}), 0, 0, []doubt.Reason{doubt.FirstPoint}},
		"a stream that expired":          {first(weStarted+1, 60, 500, arrival{forgotten: true}), 0, 0, []doubt.Reason{doubt.FirstPoint}},
		"a job waits":                    {first(weStarted+1, 999, 500, arrival{}), 0, 500, nil},
		"and counts":                     {first(weStarted+1, 999, 500, arrival{}).silence(), 500, 0, nil},
		"unless its service exports":     {withService(15, first(weStarted+1, 999, 500, arrival{})).silence(), 0, 0, []doubt.Reason{doubt.FirstPoint}},
		"or it exports again":            {first(weStarted+1, 999, 500, arrival{}).then(507), 7, 0, []doubt.Reason{doubt.FirstPoint}},
		"a small newcomer":               {first(longAgo, 99, 1, arrival{knownSender: true, small: true}), 1, 0, nil},
		"a burst":                        {first(longAgo, 99, 5000, known).then(5000), 5000, 0, nil},
		"a newcomer that its pace makes": {first(longAgo, 99, 5000, known).then(5001), 1, 0, []doubt.Reason{doubt.FirstPoint}},
		"a dip":                          {old(9000).then(9050, 9049, 9100), 100, 0, []doubt.Reason{doubt.Fall}},
		"a restart":                      {old(9000).then(9050, 30, 80), 130, 0, nil},
		"a restart into a burst waits":   {old(9000).then(9050, 4000, 4050), 100, 4000, nil},
		"and counts when it has stood":   {old(9000).then(9050, 4000, 4001, 4002, 4003, 4004, 4005, 4006, 4007, 4008), 4058, 0, nil},
		"a fall that is undone":          {old(9000).then(9050, 4000, 9150), 150, 0, []doubt.Reason{doubt.SeveralWriters}},
		"a crash loop":                   {old(9000).then(9050, 50, 100, 150, 200, 50, 100, 150, 200, 50), 500, 0, nil},
	} {
		assert.Equal(t, []float64{test.counted, test.held}, []float64{test.ledger.counted, test.ledger.held}, name)
		assert.Equal(t, test.doubts, test.ledger.doubts, name)
	}
}

func TestOneWriterIsTrustedAgainWhenTheOthersHaveGone(t *testing.T) {
	l := old(90000).then(90010, 40000, 90020)
	for total := range 20 {
		l.then(40100 + float64(total))
	}
	require.Nil(t, l.trial)
	before := l.counted
	assert.InDelta(t, 9000, l.then(l.baseline+9000).counted-before, 0)
}

func TestWritersInAnyOrderNeverCountALifetime(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		totals := []float64{4e6, 3e6, 2e6, 1e6}
		l := old(totals[0])
		for range 200 {
			for i := range totals {
				totals[i] += float64(random.IntN(100))
			}
			l.then(totals[random.IntN(len(totals))])
		}
		require.LessOrEqual(t, l.counted, 200*100*4.0, "seed %d", seed)
		require.Contains(t, l.doubts, doubt.SeveralWriters, "seed %d", seed)
	}
}

// Once both collectors know the period, no way of spreading the exports makes any count twice.
func TestFailoverCountsNothingTwice(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		var (
			pair        [2]*ledger
			last        [2]int64
			side, moves = 0, 0.0
		)
		const exports = 80
		for i := int64(1); i <= exports; i++ {
			if random.IntN(6) == 0 {
				side, moves = 1-side, moves+1
			}
			if pair[side] == nil {
				pair[side] = newLedger(true)
				pair[side].servicePeriod = 15
				pair[side].begin(weStarted+1, weStarted+1+15*i*second, float64(100*i), arrival{})
			} else {
				pair[side].after(15*(i-last[side]), float64(100*i))
			}
			last[side] = i
		}
		counted := pair[0].counted + pair[1].counted
		require.LessOrEqual(t, counted, 100.0*exports, "seed %d", seed)
		require.GreaterOrEqual(t, counted, 100*(exports-moves), "seed %d", seed)
	}
}

func TestRhythm(t *testing.T) {
	for name, test := range map[string]struct {
		gaps           []float32
		period         float32
		paired, random bool
	}{
		"steady":            {gaps: []float32{15, 15.1, 14.9}, period: 15},
		"a forced flush":    {gaps: []float32{60, 60, 7, 53, 60}, period: 60},
		"a missed export":   {gaps: []float32{30, 15}, period: 15},
		"a longer period":   {gaps: []float32{15, 15, 60, 60, 60, 60, 60, 60}, period: 60},
		"a random balancer": {gaps: []float32{15, 30, 15, 45, 30, 15, 15, 60}, period: 15, random: true},
		"two scrapers":      {gaps: []float32{3, 12, 3, 12, 3, 12, 3, 12}, period: 12, paired: true},
	} {
		var r rhythm
		for _, gap := range test.gaps {
			r.observe(gap, test.paired)
		}
		assert.InDelta(t, test.period, r.period, 0, name)
		assert.Equal(t, test.random, r.missesAtRandom(), name)
	}
}

func TestATrackIsStoredWhole(t *testing.T) {
	moved := newLedger(true)
	moved.servicePeriod = 15
	moved.begin(weStarted+1, weStarted+15*second, 100, arrival{}).then(200, 300).after(45, 600)
	job := newLedger(true).begin(weStarted+1, weStarted+999*second, 500, arrival{})
	job.after(1, 500)
	burst := newLedger(false).begin(longAgo, weStarted, 5000, arrival{knownSender: true})
	burst.after(0, 5000)
	for open, l := range map[phase]*ledger{
		oneExport: job, newcomer: burst, overtaken: moved,
		fallen: old(9000).then(9050, 4000, 4050), writers: old(9000).then(9050, 4000, 9150, 4010, 4020),
	} {
		require.Equal(t, open, l.trial.phase)
		assertStoredWhole(t, l)
	}
}

func assertStoredWhole(t *testing.T, l *ledger) {
	l.trial.deadline, l.trial.export, l.trial.service = 1100, 7, 99
	var w wire.Writer
	l.encodeEvidence(&w, 1000)
	restored, r := track{start: l.start, time: l.time, dated: l.dated}, wire.NewReader(w)
	restored.decodeEvidence(r, 5000, &histogram.Decoder{})
	require.NoError(t, r.Err())
	assert.Equal(t, seconds(5100), restored.trial.deadline, "time spent down does not count")
	restored.trial.deadline, restored.trial.before = 1100, totals{}
	assert.Equal(t, l.track, restored)
}
