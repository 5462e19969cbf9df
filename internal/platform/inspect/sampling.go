package inspect

import "github.com/otelsketch/otelsketch/internal/platform/telemetry"

// SamplingStatus is a sampler's counts since it started.
type SamplingStatus struct {
	// Percentage is the one in force now.
	Percentage float64           `json:"percentage"`
	Spans      SignalStatus      `json:"spans"`
	Logs       SignalStatus      `json:"logs"`
	Limits     []telemetry.Limit `json:"limits"`
}

// SignalStatus counts the spans, or the log records, of a sampler.
type SignalStatus struct {
	Decisions         []Decisions `json:"decisions"`
	Waiting           int64       `json:"waiting"`
	Undelivered       int64       `json:"undelivered"`
	Lost              int64       `json:"lost"`
	ForeignRandomness int64       `json:"foreign_randomness"`
}

// Decisions counts the items that were decided for one reason.
type Decisions struct {
	Reason  string `json:"reason"`
	Kept    int64  `json:"kept"`
	Dropped int64  `json:"dropped"`
}

// SessionAnswer says how a session fares.
type SessionAnswer struct {
	Key string `json:"key"`
	// Kept says whether a trace of the session that starts now is kept.
	Kept bool `json:"kept"`
	// Always says that the key is listed in always_keep.
	Always bool `json:"always_keep"`
	// KeptFrom is the lowest percentage at which the key's hash keeps the session.
	KeptFrom float64 `json:"kept_from"`
	// Percentage is the one in force now.
	Percentage float64 `json:"percentage"`
}
