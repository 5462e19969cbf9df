package query

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// object is a JSON or YAML mapping. Grafana has had many layouts, so files are searched, not decoded into types.
type object map[string]any

func asObject(value any) object {
	o, _ := value.(map[string]any)
	return o
}

func (o object) child(key string) object { return asObject(o[key]) }

func (o object) list(key string) []any {
	list, _ := o[key].([]any)
	return list
}

// text also spells a number, as in `expr: 1`.
func (o object) text(key string) string {
	switch value := o[key].(type) {
	case nil, map[string]any, []any:
		return ""
	default:
		return fmt.Sprint(value)
	}
}

// finder gathers the queries of one file.
type finder struct {
	file    string
	queries []Query
	// understood says that the file has a dashboard or rules, with PromQL or without.
	understood bool
	// elsewhere names the parts whose queries are kept outside the file.
	elsewhere []string
	err       error
}

// scope is what a part of a file inherits.
type scope struct {
	place     string
	variables variables
	// sources gives the type of each data source that a dashboard names by a variable.
	sources map[string]string
	// library has the ids of the library panels that were exported with the dashboard.
	library map[string]bool
	// foreign says that the data source does not speak PromQL.
	foreign bool
}

func (f *finder) read(r io.Reader) error {
	documents, err := readDocuments(r)
	for _, document := range documents {
		f.search(document, scope{})
	}
	return cmp.Or(err, f.err)
}

func (f *finder) search(value any, c scope) {
	if list, isList := value.([]any); isList {
		for _, item := range list {
			f.search(item, c)
		}
		return
	}
	o := asObject(value)
	if o == nil {
		return
	}
	f.searchEmbedded(o)
	c = f.enter(o, c)
	if library := o.child("libraryPanel"); library != nil && o["targets"] == nil && !c.library[library.text("uid")] {
		f.elsewhere = append(f.elsewhere, fmt.Sprintf("the library panel %q", cmp.Or(library.text("name"), library.text("uid"))))
	}
	if expr := cmp.Or(o.text("expr"), o.text("promQL")); strings.TrimSpace(expr) != "" {
		f.understood = true
		if !c.foreign {
			place := cmp.Or(c.place, "query")
			if id := o.text("refId"); id != "" {
				place += fmt.Sprintf(" (%s)", id)
			}
			f.queries = append(f.queries, Query{File: f.file, Place: place, Text: expr, variables: c.variables})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(o)) {
		f.search(o[key], c)
	}
}

// searchEmbedded reads the files that a Kubernetes resource holds as text.
func (f *finder) searchEmbedded(o object) {
	files, packed := object{}, object{}
	switch spec := o.child("spec"); o.text("kind") {
	case "ConfigMap":
		files, packed = o.child("data"), o.child("binaryData")
	case "GrafanaDashboard":
		files["dashboard.json"], packed["dashboard.json"] = spec["json"], spec["gzipJson"]
		if spec["json"] == nil && spec["gzipJson"] == nil {
			f.elsewhere = append(f.elsewhere, fmt.Sprintf("the GrafanaDashboard %q", o.child("metadata").text("name")))
		}
	}
	read := func(name string, r io.Reader) {
		if err := f.read(r); err != nil && holdsQueries(name) && f.err == nil {
			f.err = fmt.Errorf("%s: %w", name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		read(name, strings.NewReader(files.text(name)))
	}
	for _, name := range slices.Sorted(maps.Keys(packed)) {
		read(name, base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed.text(name))))
	}
}

// enter returns the scope of what lies within o.
func (f *finder) enter(o object, c scope) scope {
	if definitions := slices.Concat(o.child("templating").list("list"), o.list("variables")); len(definitions) > 0 || o["__inputs"] != nil {
		c = f.enterDashboard(o, definitions, c)
	}
	f.understood = f.understood || o.list("panels") != nil || o.child("elements") != nil && o["layout"] != nil
	switch title := o.text("title"); {
	case o.text("alert") != "":
		c.place = fmt.Sprintf("alert %q", o.text("alert"))
	case o.text("record") != "":
		c.place = fmt.Sprintf("recording rule %q", o.text("record"))
	case o.list("data") != nil && title != "":
		f.understood, c.place = true, fmt.Sprintf("alert %q", title)
	case o["targets"] != nil || o.child("data").text("kind") == "QueryGroup":
		c.place = fmt.Sprintf("panel %q", cmp.Or(title, o.text("id")))
	case o["iconColor"] != nil:
		c.place = fmt.Sprintf("annotation %q", o.text("name"))
	}
	c.variables.minStep = cmp.Or(o.text("interval"), o.child("queryOptions").text("interval"), c.variables.minStep)
	if o.list("rules") != nil {
		c.variables.minStep = "" // A group's interval says how often it runs.
	}
	// An old export has a list of them, and a newer one a map.
	if elements := slices.AppendSeq(o.list("__elements"), maps.Values(o.child("__elements"))); len(elements) > 0 {
		c.library = map[string]bool{}
		for _, element := range elements {
			c.library[asObject(element).text("uid")] = true
		}
	}
	if source := c.sourceOf(o); source != "" {
		c.foreign = isForeign(source)
	}
	return c
}

// sourceOf returns the type of o's data source or else its name, or "" if it has none of its own.
func (c *scope) sourceOf(o object) string {
	if o.text("kind") == "DataQuery" {
		return o.text("group")
	}
	if kind := o.child("datasource").text("type"); kind != "" {
		return kind
	}
	name := cmp.Or(o.child("datasource").text("uid"), o.text("datasource"), o.text("datasourceUid"))
	if kind := c.sources[strings.Trim(name, "${}[]")]; kind != "" {
		return kind
	}
	// A name proves nothing, and to take a query for PromQL is the safe mistake.
	if name != "" && !strings.EqualFold(name, "loki") {
		return "prometheus"
	}
	return name
}

// isForeign knows the data sources that have a field `expr`, or variables, in another language.
func isForeign(kind string) bool {
	others := []string{
		"loki", "logs", "tempo", "jaeger", "zipkin", "search", "influx", "graphite", "sql", "postgres", "clickhouse", "cloudwatch", "pyroscope", "testdata",
		"infinity", "splunk", "datadog", "azure-monitor",
	}
	return slices.ContainsFunc(others, func(other string) bool { return strings.Contains(strings.ToLower(kind), other) })
}

func (f *finder) enterDashboard(o object, definitions []any, c scope) scope {
	c.variables, c.sources = variables{choices: map[string][]string{}, current: map[string]string{}}, map[string]string{}
	for _, item := range o.list("__inputs") {
		in := asObject(item)
		c.sources[in.text("name")] = in.text("pluginId")
	}
	var lists []object
	for _, item := range definitions {
		v := asObject(item)
		kind := v.text("type")
		if spec := v.child("spec"); spec != nil {
			kind, v = strings.ToLower(strings.TrimSuffix(v.text("kind"), "Variable")), spec
		}
		switch c.variables.define(kind, v); kind {
		case "datasource":
			c.sources[v.text("name")] = cmp.Or(v.text("query"), v.text("pluginId"))
		case "query":
			lists = append(lists, v)
		}
	}
	for _, v := range lists {
		query := v.child("query")
		text := cmp.Or(v.text("query"), query.text("query"), query.child("spec").text("query"), v.text("definition"))
		if text != "" && !isForeign(cmp.Or(c.sourceOf(v), c.sourceOf(query))) {
			f.queries = append(f.queries, Query{File: f.file, Place: fmt.Sprintf("variable %q", v.text("name")), Text: text, variables: c.variables, listsLabels: true})
		}
	}
	return c
}
