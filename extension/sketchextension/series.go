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
	census, err := engine.Summary(r.ctx)
	s := status{Status: engine.Status(), Flushing: errors.Is(err, inspect.ErrFlushing), WindowEnd: census.WindowEnd}
	s.Now, s.Overflows, s.Holders = time.Now().UTC(), census.Overflows(), census.Holders()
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
		s.Rules[i].Out = &census.ByRule[i]
	}
	return s, err
}

// query reads the parameters of a list of series or rankings.
func (a *api) query(r *request) (inspect.Engine, inspect.Query, error) {
	q := inspect.Query{
		Paging: r.paging(), Filter: r.filter(), Rule: r.whole("rule", inspect.AnyRule, 0, math.MaxInt32),
		Largest: r.word("sort", "largest", "attributes") == "largest", Idle: r.flag("idle"),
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

// ref reads the parameters that choose one series or ranking.
func (a *api) ref(r *request) (inspect.Engine, inspect.Ref, error) {
	ref := inspect.Ref{Name: r.values.Get("name"), Unit: r.values.Get("unit"), Attributes: r.values.Get("attributes"), Idle: r.flag("idle")}
	var err error
	if id := r.text("id"); id != "" || ref.Name == "" {
		if ref.ID, err = inspect.ParseID(id); err != nil {
			r.reject("id", id, "take one from api/series or api/rankings")
		}
	}
	engine, err := a.engine(r)
	if err = cmp.Or(r.err, err); err == nil && ref.Name != "" {
		ref.Tenant, err = a.tenant(r, engine)
	}
	return engine, ref, err
}

func (a *api) distribution(r *request) (inspect.Distribution, error) {
	question := inspect.Question{
		Quantiles: several(r, "quantile", parseQuantile, "write a fraction such as 0.999, or a percentile such as p99.9"),
		Under:     several(r, "under", parseAmount, "write a plain number in the unit of the series, such as 0.25, or one with a unit, such as 300ms"),
	}
	engine, ref, err := a.ref(r)
	if err != nil {
		return inspect.Distribution{}, err
	}
	d, err := engine.Distribution(r.ctx, ref, question)
	if errors.Is(err, inspect.ErrUnit) {
		r.reject("under", r.text("under"), err.Error())
	}
	return d, cmp.Or(r.err, err)
}
