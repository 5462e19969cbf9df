package sketchextension

import (
	"cmp"
	"errors"
	"math"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

type status struct {
	inspect.Status
	// Flushing says that the window could not be read, so that its end and the rules' output are missing.
	Flushing  bool      `json:"flushing"`
	WindowEnd time.Time `json:"window_end,omitzero"`
}

func (a *api) status(r *request) (status, error) {
	engine, err := a.engine(r)
	if err != nil {
		return status{}, err
	}
	census, err := engine.Summary(r.ctx)
	s := status{Status: engine.Status(), Flushing: errors.Is(err, inspect.ErrFlushing), WindowEnd: census.WindowEnd}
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
		s.Rules[i].Out = &census.ByRule[i]
	}
	return s, err
}

// query reads the parameters of a list of series or rankings.
func (a *api) query(r *request) (inspect.Engine, inspect.Query, error) {
	q := inspect.Query{
		Paging: r.paging(), Filter: r.filter(), Rule: r.whole("rule", inspect.AnyRule, 0, math.MaxInt32),
		Largest: r.word("sort", "largest", "attributes") == "largest",
	}
	engine, err := a.engine(r)
	if err = cmp.Or(r.err, err); err == nil {
		q.Tenant, err = a.tenant(r, engine)
	}
	return engine, q, err
}

func (a *api) series(r *request) (inspect.Page[inspect.Series], error) {
	engine, q, err := a.query(r)
	if err != nil {
		return inspect.Page[inspect.Series]{}, err
	}
	return engine.Series(r.ctx, q)
}

func (a *api) distribution(r *request) (inspect.Distribution, error) {
	id, question := r.id(), inspect.Question{
		Quantiles: r.numbers("quantile", parseQuantile, "write a fraction such as 0.999, or a percentile such as p99.9"),
		Under:     r.numbers("under", parseNumber, "write a plain number in the unit of the series, such as 0.25"),
	}
	engine, err := a.engine(r)
	if err = cmp.Or(r.err, err); err != nil {
		return inspect.Distribution{}, err
	}
	return engine.Distribution(r.ctx, id, question)
}
