package sampling

import (
	"time"

	"github.com/otelsketch/otelsketch/internal/dataseries"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/sampler"
)

// schedule is the threshold over time: the base, with the overrides laid over it.
type schedule struct {
	base      sampler.Threshold
	overrides dataseries.Table[sampler.Threshold]
}

func newSchedule(cfg *Config) schedule {
	var resolved dataseries.Table[dataseries.Versioned[option.Float]]
	for _, o := range cfg.Overrides {
		value := dataseries.Versioned[option.Float]{Version: int64(o.Version), Value: *o.Percentage}
		resolved = dataseries.Collect(dataseries.Resolve(resolved.All(), dataseries.Stretch(nanos(o.From), nanos(o.Until), value)))
	}
	s := schedule{base: thresholdOf(*cfg.Percentage)}
	for _, p := range resolved {
		step := dataseries.Point[sampler.Threshold]{Time: p.Time, Value: s.base}
		if !p.Hole {
			step.Value = thresholdOf(p.Value.Value)
		}
		s.overrides = append(s.overrides, step)
	}
	return s
}

func thresholdOf(percentage option.Float) sampler.Threshold {
	threshold, _ := sampler.NewThreshold(float64(percentage)) // Config.Check has seen to its range.
	return threshold
}

// nanos is UnixNano, but saturates: people write the year 9999 for "no end".
func nanos(t time.Time) int64 { return int64(t.Sub(time.Unix(0, 0))) }

// at returns the threshold for an item that started at a time, in Unix nanoseconds.
func (s *schedule) at(start int64) sampler.Threshold {
	if s.overrides == nil {
		return s.base
	}
	return s.overridden(start)
}

func (s *schedule) now() sampler.Threshold { return s.at(time.Now().UnixNano()) }

func (s *schedule) overridden(start int64) sampler.Threshold {
	if threshold, ok := s.overrides.At(start); ok {
		return threshold
	}
	return s.base
}

// keepsAll reports whether the percentage is 100 at every time from `from` to `to`.
func (s *schedule) keepsAll(from, to int64) bool {
	if s.at(from) != sampler.KeepAll {
		return false
	}
	for _, step := range s.overrides {
		if step.Time > from && step.Time <= to && step.Value != sampler.KeepAll {
			return false
		}
	}
	return true
}
