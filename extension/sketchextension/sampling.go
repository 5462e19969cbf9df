package sketchextension

import (
	"cmp"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/sampling"
)

type samplingStatus struct {
	// Percentage is the one in force now.
	Percentage float64         `json:"percentage"`
	Spans      signal          `json:"spans"`
	Logs       signal          `json:"logs"`
	Limits     []inspect.Limit `json:"limits"`
}

type signal struct {
	Decisions         []decision `json:"decisions"`
	Waiting           int64      `json:"waiting"`
	Undelivered       int64      `json:"undelivered"`
	Lost              int64      `json:"lost"`
	ForeignRandomness int64      `json:"foreign_randomness"`
}

type decision struct {
	Reason  string `json:"reason"`
	Kept    int64  `json:"kept"`
	Dropped int64  `json:"dropped"`
}

func (a *api) sampling(r *request) (samplingStatus, error) {
	sampler, err := a.sampler(r)
	if err != nil {
		return samplingStatus{}, err
	}
	stats := sampler.Stats()
	limit := func(name string, u sampling.Usage) inspect.Limit {
		return inspect.Limit{Name: name, Used: u.Used, Capacity: u.Capacity, Hits: u.Hits}
	}
	return samplingStatus{
		Percentage: sampler.Ask("").Percentage, Spans: signalOf(&stats.Spans), Logs: signalOf(&stats.Logs),
		Limits: []inspect.Limit{limit("max_held_mib", stats.HeldBytes), limit("max_traces", stats.Traces), limit("sampling_tenants", stats.Tenants)},
	}, nil
}

func signalOf(stats *sampling.SignalStats) signal {
	s := signal{Waiting: stats.Waiting, Undelivered: stats.Undelivered, Lost: stats.Lost, ForeignRandomness: stats.ForeignRandomness}
	for reason := range sampling.Reasons {
		s.Decisions = append(s.Decisions, decision{reason.String(), stats.Kept[reason], stats.Dropped[reason]})
	}
	return s
}

type sessionAnswer struct {
	Key        string  `json:"key"`
	Kept       bool    `json:"kept"`
	Always     bool    `json:"always_keep"`
	KeptFrom   float64 `json:"kept_from"`
	Percentage float64 `json:"percentage"`
}

func (a *api) session(r *request) (sessionAnswer, error) {
	key := r.values.Get("key")
	if key == "" {
		r.reject("key", key, "give the value of the session's key")
	}
	sampler, err := a.sampler(r)
	if err = cmp.Or(r.err, err); err != nil {
		return sessionAnswer{}, err
	}
	answer := sampler.Ask(key)
	return sessionAnswer{Key: key, Kept: answer.Kept, Always: answer.Always, KeptFrom: answer.KeptFrom, Percentage: answer.Percentage}, nil
}
