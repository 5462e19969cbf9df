package inspect

import (
	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// SamplingStatus is a sampler's counts since it started.
type SamplingStatus struct {
	// Percentage is the one that a session which begins now gets.
	Percentage float64 `json:"percentage"`
	// Keys and KeepErrors are the options.
	Keys       []string          `json:"keys"`
	KeepErrors bool              `json:"keep_errors"`
	Spans      SignalStatus      `json:"spans"`
	Logs       SignalStatus      `json:"logs"`
	Limits     []telemetry.Limit `json:"limits"`
	Memory     []Memory          `json:"memory"`
	Conflicts  Conflicts         `json:"key_conflicts"`
	// Sessions is nil if no option needs them remembered, and Rescue without that section.
	Sessions *SessionsStatus `json:"sessions,omitempty"`
	Rescue   *RescueStatus   `json:"rescue,omitempty"`
}

// Conflicts counts the times that an item showed another session than an earlier one of its trace.
type Conflicts struct {
	// SameKey is under the same attribute, and LowerKey under another of keys.
	SameKey  int64 `json:"same_key"`
	LowerKey int64 `json:"lower_key"`
}

// SessionsStatus describes the remembered sessions, and the budget.
type SessionsStatus struct {
	Remembered int64 `json:"remembered"`
	// Forgotten counts those given up for lack of memory, and Cut those that the budget stopped midway.
	Forgotten int64 `json:"forgotten"`
	Cut       int64 `json:"cut"`
	// Budget is 0 if there is none.
	Budget        float64 `json:"budget"`
	KeptPerSecond float64 `json:"kept_per_second"`
	// Heaviest is in falling order.
	Heaviest []HeavySession `json:"heaviest"`
}

// HeavySession is one of the sessions with the most items.
type HeavySession struct {
	// Key is empty if only marks have shown the session.
	Key string `json:"key"`
	// Tenant is for the viewer to fill in, with as much of TenantID as it may show.
	Tenant   string    `json:"tenant"`
	TenantID tenant.ID `json:"-"`
	// Items is exact. Thinned is the part of it that max_session_items took out.
	Items   int64 `json:"items"`
	Thinned int64 `json:"thinned"`
	Kept    bool  `json:"kept"`
}

// RescueStatus describes rescue and its look-back.
type RescueStatus struct {
	Sessions []Rescues `json:"sessions"`
	// WholeSessions is false if only the trace that fails is kept.
	WholeSessions bool `json:"whole_sessions"`
	// LookBackSeconds is the option, and LengthSeconds how far back nothing is missing now.
	LookBackSeconds float64 `json:"look_back_seconds"`
	LengthSeconds   float64 `json:"length_seconds"`
	Bytes           int64   `json:"bytes"`
	// CutItems counts those that left the look-back before their time.
	CutItems int64 `json:"cut_items"`
}

// Rescues counts the sessions, and the traces outside any, that failed for one reason.
type Rescues struct {
	Reason  string `json:"reason"`
	Rescued int64  `json:"rescued"`
	// CutShort is the part of Rescued whose history reached back past a cut of the look-back.
	CutShort   int64 `json:"cut_short"`
	OverBudget int64 `json:"over_budget"`
}

// SignalStatus counts the spans, or the log records, of a sampler.
type SignalStatus struct {
	Decisions         []Decisions `json:"decisions"`
	Waiting           int64       `json:"waiting"`
	Undelivered       int64       `json:"undelivered"`
	Lost              int64       `json:"lost"`
	ForeignRandomness int64       `json:"foreign_randomness"`
	// History counts the items that came back from the look-back. They were counted as dropped too.
	History          int64 `json:"history"`
	FailedConditions int64 `json:"failed_conditions"`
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
	// Ignored says that it is listed in ignore_keys, and so names no session.
	Ignored bool `json:"ignored"`
	// RescuedBy is empty unless the session is remembered as rescued.
	RescuedBy string `json:"rescued_by"`
	// KeptFrom is the lowest percentage at which the key's hash keeps the session.
	KeptFrom float64 `json:"kept_from"`
	// Percentage is the session's own if it is remembered, and otherwise the one in force now.
	Percentage float64 `json:"percentage"`
}
