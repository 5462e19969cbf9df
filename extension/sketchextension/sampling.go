package sketchextension

import (
	"cmp"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

func (a *api) sampling(r *request) (inspect.SamplingStatus, error) {
	sampler, err := a.sampler(r)
	if err != nil {
		return inspect.SamplingStatus{}, err
	}
	status := sampler.Status()
	for i := range status.Memory {
		status.Memory[i].TenantLabel = a.tenants.label(status.Memory[i].Tenant)
	}
	if status.Sessions != nil {
		for i := range status.Sessions.Heaviest {
			session := &status.Sessions.Heaviest[i]
			session.Tenant = a.tenants.label(session.TenantID)
		}
	}
	return status, nil
}

func (a *api) session(r *request) (inspect.SessionAnswer, error) {
	key := r.values.Get("key")
	if key == "" {
		r.reject("key", key, "give the value of the session's key")
	}
	sampler, err := a.sampler(r)
	if err = cmp.Or(r.err, err); err != nil {
		return inspect.SessionAnswer{}, err
	}
	return sampler.Ask(key), nil
}
