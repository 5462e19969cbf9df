package sketchextension

import (
	"cmp"
	"errors"
	"math"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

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
