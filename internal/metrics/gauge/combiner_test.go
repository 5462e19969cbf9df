package gauge

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	epoch = int64(1_800_000_000 * time.Second)
	years = 1e8
)

func at(seconds float64) int64 { return epoch + int64(seconds*1e3)*1e6 }

// report is made and arrives at the same second.
func report(id uint64, second, value float64) Report {
	return Report{Stream: StreamID{id}, Time: at(second), Arrival: at(second), Value: value}
}

func hole(id uint64, second float64) Report {
	r := report(id, second, 0)
	r.Hole = true
	return r
}

func (r Report) arriving(second float64) Report {
	r.Arrival = at(second)
	return r
}

func (r Report) dated(second float64) Report {
	r.Time = at(second)
	return r
}

// every returns the reports of a steady stream, from one second up to another.
func every(period float64, id uint64, from, to, value float64) []Report {
	var reports []Report
	for second := from; second <= to; second += period {
		reports = append(reports, report(id, second, value))
	}
	return reports
}

// windowOf holds the reports that arrive from start up to end.
func windowOf(reports []Report, start, end int64) *Window {
	w := new(Window)
	for _, r := range reports {
		if start <= r.Arrival && r.Arrival < end {
			w.Add(r)
		}
	}
	return w
}

// play returns the readings of n windows of a length in seconds.
func play(f *Combiner, how Combine, length float64, n int, reports ...Report) []Reading {
	readings := make([]Reading, n)
	for i := range readings {
		start, end := at(float64(i)*length), at(float64(i+1)*length)
		readings[i] = f.Advance(windowOf(reports, start, end), start, end, how, true)
	}
	return readings
}

func sums(length float64, n int, reports ...Report) []Reading {
	return play(new(Combiner), Sum, length, n, reports...)
}

func present(last, low, high float64) Reading {
	return Reading{Last: last, Min: low, Max: high, Present: true, Seen: true}
}

func steady(value float64) Reading { return present(value, value, value) }

func ended(low, high float64) Reading { return Reading{Min: low, Max: high, Seen: true} }

func TestWaysToCombine(t *testing.T) {
	reports := []Report{
		report(1, 0, 10), report(1, 20, 100), report(1, 40, 10),
		report(2, 10, 20), report(2, 30, -6), report(2, 50, 80),
	}
	for how, want := range map[Combine]Reading{
		Sum:  present(90, 4, 120),
		Min:  present(10, -6, 20),
		Max:  present(80, 10, 100),
		Mean: present(45, 2, 60),
	} {
		assert.Equal(t, []Reading{want}, play(new(Combiner), how, 60, 1, reports...))
		assert.Equal(t, present(want.Last, 0, 0), new(Combiner).Advance(windowOf(reports, at(0), at(60)), at(0), at(60), how, false))
	}
}

func TestSourcesThatReportAtOneInstantChangeTogether(t *testing.T) {
	for _, skew := range []float64{0, 20, 300, -300, years} {
		reports := []Report{
			report(1, 1, 10).dated(skew), report(2, 1, 0).dated(skew),
			report(2, 31, 10).dated(30 + skew), report(1, 38, 0).dated(30 + skew),
		}
		assert.Equal(t, []Reading{steady(10)}, sums(60, 1, reports...), "skew %v", skew)
	}
}

func TestLateAndRepeatedReports(t *testing.T) {
	assert.Equal(t, []Reading{present(2, 1, 50), present(3, 2, 3), steady(4)}, sums(60, 3,
		report(1, 0, 1), report(1, 40, 2), report(1, 20, 50).arriving(45),
		report(1, 30, 99).arriving(61), report(1, 40, 2).arriving(62), report(1, 80, 3),
		report(1, 119, 4).arriving(125), report(1, 20, 50).arriving(130),
	))
}

func TestHoleEndsASourceAtOnce(t *testing.T) {
	for _, end := range []Report{hole(1, 70), report(1, 70, math.NaN()), report(1, 70, math.Inf(-1))} {
		assert.Equal(t, []Reading{steady(5), ended(5, 5), {}, steady(7)}, sums(60, 4,
			report(1, 10, 5), end, report(1, 40, 6).arriving(130), report(1, 190, 7),
		))
	}
}

func TestSilentSourceStopsCountingAndIsForgotten(t *testing.T) {
	reports := append(every(10, 1, 0, 30, 5), every(10, 2, 0, 60, 1)...)
	reports = append(reports, report(1, 30, 5).arriving(75))
	f := new(Combiner)
	assert.Equal(t, []Reading{steady(6), steady(6), steady(6), steady(6), steady(6), present(1, 1, 6), steady(1), steady(1), ended(1, 1), {}},
		play(f, Sum, 10, 10, reports...))
	assert.Len(t, f.streams, 2)
	assert.Zero(t, f.Advance(new(Window), at(100), at(85+15*60), Sum, true))
	assert.Empty(t, f.streams)
}

func TestOutageWithinAWindowShowsAndTeachesNoLongerPeriod(t *testing.T) {
	reports := slices.Concat(every(10, 1, 0, 50, 5), every(10, 1, 200, 250, 5), every(10, 2, 0, 300, 1))
	assert.Equal(t, []Reading{present(6, 1, 6)}, sums(260, 1, reports...))
	assert.Equal(t, []Reading{present(1, 1, 6)}, sums(280, 1, reports...))
}

func TestSourceThatReportsOnceCountsFor150Seconds(t *testing.T) {
	assert.Equal(t, []Reading{steady(5), steady(5), ended(5, 5), {}}, sums(60, 4, report(1, 1, 5)))
}

func TestSlowSourcesCountWithoutABreakOnceOneHasShownItsPeriod(t *testing.T) {
	readings := sums(60, 60, append(every(600, 1, 0, 3600, 5), every(600, 2, 1200, 3600, 1)...)...)
	assert.Equal(t, slices.Repeat([]Reading{steady(5)}, 10), readings[10:20])
	assert.Equal(t, slices.Repeat([]Reading{steady(6)}, 40), readings[20:])
}

func TestSourceMaySlowDown(t *testing.T) {
	readings := sums(10, 60, append(every(10, 1, 0, 100, 5), every(60, 1, 160, 600, 5)...)...)
	assert.Equal(t, slices.Repeat([]Reading{steady(5)}, 44), readings[16:])
}

func TestDeliveryInBatchesLeavesNoHoles(t *testing.T) {
	reports := every(5, 1, 0, 600, 5)
	for i := range reports {
		reports[i] = reports[i].arriving(float64(i/9*45 + 41))
	}
	assert.Equal(t, slices.Repeat([]Reading{steady(5)}, 50), sums(10, 60, reports...)[10:])
}

func TestWrongClocksNeitherHideNorFreezeASource(t *testing.T) {
	const setAt = 95
	for name, clock := range map[string]func(second float64) int64{
		"none":             func(float64) int64 { return 0 },
		"negative":         func(float64) int64 { return math.MinInt64 },
		"stuck":            func(float64) int64 { return at(0) },
		"stuck at a limit": func(float64) int64 { return math.MaxInt64 },
		"seconds ahead":    func(s float64) int64 { return at(s + 45) },
		"seconds behind":   func(s float64) int64 { return at(s - 45) },
		"minutes ahead":    func(s float64) int64 { return at(s + 300) },
		"minutes behind":   func(s float64) int64 { return at(s - 300) },
		"years ahead":      func(s float64) int64 { return at(s + years) },
		"set back":         shifted(setAt, math.Inf(1), 0, -300),
		"set back a bit":   shifted(65, math.Inf(1), 0, -40),
		"set right":        shifted(setAt, math.Inf(1), 300, 0),
		"set forward":      shifted(setAt, math.Inf(1), -300, 0),
		"set from 1970":    shifted(setAt, math.Inf(1), -1.8e9+1, 0),
		"one wild":         shifted(105, 115, 0, years),
		"ahead, one wild":  shifted(75, 85, 300, years),
	} {
		t.Run(name, func(t *testing.T) {
			var reports []Report
			for second := 0.0; second < 240; second += 10 {
				r := report(1, second, second)
				r.Time = clock(second)
				reports = append(reports, r)
			}
			readings := sums(60, 8, reports...)
			for i, got := range readings[:4] {
				assert.True(t, got.Present)
				assert.Equal(t, float64(60*i+50), got.Last)
				assert.Equal(t, got.Last, got.Max)
			}
			assert.Zero(t, readings[7], "it still counts long after its last report")
		})
	}
}

// shifted is a clock that is off by `inside` seconds from one second to another, and
// by `outside` at other times.
func shifted(from, to, outside, inside float64) func(float64) int64 {
	return func(second float64) int64 {
		if from <= second && second < to {
			return at(second + inside)
		}
		return at(second + outside)
	}
}

func TestClockSetBackOpensNoHole(t *testing.T) {
	for _, by := range []float64{5, 40, 59, 65, 300, years} {
		reports := every(10, 1, 0, 600, 5)
		for i := 10; i < len(reports); i++ {
			reports[i] = reports[i].dated(float64(10*i) - by)
		}
		assert.Equal(t, slices.Repeat([]Reading{steady(5)}, 120), sums(5, 120, reports...), "by %v", by)
	}
}

func TestRetriedBacklogIsNotTakenForAClockSetBack(t *testing.T) {
	reports := every(10, 1, 300, 590, 5)
	for i, old := range every(10, 1, 0, 290, 99) {
		reports = append(reports, old.arriving(float64(361+8*i)))
	}
	assert.Equal(t, slices.Repeat([]Reading{steady(5)}, 5), sums(60, 10, reports...)[5:])
}

func TestSkewedSourceKeepsItsPeakInPlace(t *testing.T) {
	for _, skew := range []float64{300, -300, years} {
		reports := []Report{report(1, 0, 0), report(1, 20, 7), report(1, 40, 0)}
		for second, value := range map[float64]float64{0: 1, 15: 50, 19: 1, 25: 45, 35: 1, 50: 1} {
			reports = append(reports, report(2, second, value).dated(second+skew))
		}
		assert.Equal(t, []Reading{present(1, 1, 52)}, sums(60, 1, reports...))
	}
}

// randomFleet returns the reports of pods that each have a period and a phase, and
// that start and end at random. Within its minute, a report may be late or repeated.
func randomFleet(rng *rand.Rand, seconds int, value func() float64) []Report {
	var reports []Report
	for pod := range uint64(1 + rng.IntN(8)) {
		period, stop := 5+rng.IntN(50), rng.IntN(3*seconds)
		for second := rng.IntN(90); second < seconds; second += period {
			r := report(pod, float64(second), value())
			r.Hole = second >= stop
			for range 1 + rng.IntN(2) {
				reports = append(reports, r.arriving(float64(second+rng.IntN(2)*rng.IntN(60-second%60))))
			}
			if r.Hole {
				break
			}
		}
	}
	rng.Shuffle(len(reports), func(i, j int) { reports[i], reports[j] = reports[j], reports[i] })
	return reports
}

// trueLevel works the combined value out from what the pods reported up to an instant.
func trueLevel(reports []Report, how Combine, now int64) (level float64, ok bool) {
	newest := map[StreamID]Report{}
	for _, r := range reports {
		if r.Time <= now && r.Time > newest[r.Stream].Time {
			newest[r.Stream] = r
		}
	}
	var values []float64
	var sum float64
	for _, r := range newest {
		if !r.Hole {
			values, sum = append(values, r.Value), sum+r.Value
		}
	}
	if len(values) == 0 {
		return 0, false
	}
	return [...]float64{Sum: sum, Min: slices.Min(values), Max: slices.Max(values), Mean: sum / float64(len(values))}[how], true
}

func TestReadingsAreTheTrueOnes(t *testing.T) {
	const windows = 4
	for seed := range uint64(200) {
		rng, how := rand.New(rand.NewPCG(seed, 0)), Combine(seed%4)
		reports := randomFleet(rng, 60*windows, func() float64 { return float64(rng.IntN(200) - 50) })
		for i, got := range play(new(Combiner), how, 60, windows, reports...) {
			var want Reading
			var levels []float64
			for second := range 60 {
				if want.Last, want.Present = trueLevel(reports, how, at(float64(60*i+second))); want.Present {
					levels = append(levels, want.Last)
				}
			}
			if len(levels) > 0 {
				want.Min, want.Max, want.Seen = slices.Min(levels), slices.Max(levels), true
			}
			require.Equal(t, want, got, "seed %d, window %d", seed, i)
		}
	}
}

func TestFloatSumsDoNotDependOnTheOrderOfArrival(t *testing.T) {
	for seed := range uint64(50) {
		rng := rand.New(rand.NewPCG(seed, 1))
		reports := randomFleet(rng, 180, func() float64 { return math.Exp(10 * rng.NormFloat64()) })
		want := sums(60, 3, reports...)
		for _, r := range want {
			require.True(t, !r.Present || r.Min <= r.Last && r.Last <= r.Max)
		}
		slices.Reverse(reports)
		require.Equal(t, want, sums(60, 3, reports...))
	}
}

func TestSumsNeitherDriftNorOverflow(t *testing.T) {
	const huge = math.MaxFloat64
	assert.Equal(t, []Reading{present(0.1, 0.1, huge)}, sums(60, 1,
		report(1, 0, 0.1), report(2, 10, huge), report(3, 10, huge), report(2, 40, 0), report(3, 40, 0),
	))
}

func BenchmarkAdvance(b *testing.B) {
	for _, sources := range []int{1, 1000, 100_000} {
		for _, extremes := range []bool{false, true} {
			b.Run(fmt.Sprintf("sources=%d/extremes=%t", sources, extremes), func(b *testing.B) {
				var f Combiner
				var w Window
				for start := epoch; b.Loop(); start += 60e9 {
					w.Reset()
					for i := range int64(sources) {
						now := start + i*7919%100_003*500_000
						w.Add(Report{Stream: StreamID{uint64(i)}, Time: now, Arrival: now, Value: float64(now % 1009)})
					}
					f.Advance(&w, start, start+60e9, Sum, extremes)
				}
			})
		}
	}
}
