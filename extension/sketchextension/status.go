package sketchextension

import (
	"errors"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

type status struct {
	inspect.Status
	// Flushing says that the window could not be read, so that its end and the rules' output are missing.
	Flushing  bool      `json:"flushing"`
	WindowEnd time.Time `json:"window_end,omitzero"`
	// Now is the collector's time, by which ages are told.
	Now       time.Time          `json:"now"`
	Overflows []inspect.Overflow `json:"overflows"`
	Holders   []inspect.Holder   `json:"most_series"`
}

func (a *api) status(r *request) (status, error) {
	engine, err := a.engine(r)
	if err != nil {
		return status{}, err
	}
	summary, err := engine.Summary(r.ctx)
	s := status{Status: engine.Status(), Flushing: errors.Is(err, inspect.ErrFlushing), WindowEnd: summary.WindowEnd}
	s.Now, s.Overflows, s.Holders = time.Now().UTC(), summary.Overflows(), summary.Holders()
	for i := range s.Overflows {
		s.Overflows[i].TenantLabel = a.tenants.label(s.Overflows[i].Tenant)
	}
	for i := range s.Holders {
		s.Holders[i].TenantLabel = a.tenants.label(s.Holders[i].Tenant)
	}
	for i := range s.Doubts {
		s.Doubts[i].TenantLabel = a.tenants.label(s.Doubts[i].Tenant)
	}
	for i := range s.Memory {
		s.Memory[i].TenantLabel = a.tenants.label(s.Memory[i].Tenant)
	}
	if s.Flushing {
		return s, nil
	}
	for i := range s.Rules {
		s.Rules[i].Out = &summary.ByRule[i]
	}
	return s, err
}
