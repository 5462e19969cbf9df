package sketchextension

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/topk"
)

const (
	// maxSpellings caps the levels and types under which one typed value is looked up.
	maxSpellings = 32
	// maxMatches caps the values that a partial look-up lists.
	maxMatches = 5
)

type ranking struct {
	inspect.Weights
	Size   size                 `json:"sketch"`
	Values inspect.Page[weight] `json:"values"`
	// Found holds the value that was asked for, once for each level and type that it may have had.
	Found []found `json:"found,omitempty"`
	// Matching takes its place when only some of the ranked attributes are given.
	Matching *matching `json:"matching,omitempty"`
}

type size struct {
	Entries      int            `json:"entries"`
	Tracked      int            `json:"tracked"`
	TrackedMax   inspect.Number `json:"tracked_max"`
	UntrackedMax inspect.Number `json:"untracked_max"`
	Width        int            `json:"count_min_width"`
	Depth        int            `json:"count_min_depth"`
	Fill         inspect.Number `json:"count_min_fill"`
	Bytes        int            `json:"count_min_bytes"`
}

// weight is what a value weighed. One that is not tracked has no place and no percentile.
type weight struct {
	Value      []attr.Attribute `json:"value"`
	Lower      inspect.Number   `json:"lower"`
	Upper      inspect.Number   `json:"upper"`
	Place      int              `json:"place,omitempty"`
	Percentile inspect.Number   `json:"percentile,omitempty"`
}

type found struct {
	weight
	CountMin inspect.Number `json:"count_min"`
}

// matching is what all the values weighed that agree in some of the ranked attributes.
type matching struct {
	Lower    inspect.Number `json:"lower"`
	Upper    inspect.Number `json:"upper"`
	Tracked  int            `json:"tracked"`
	Heaviest []weight       `json:"heaviest"`
}

func (a *api) rankings(r *request) (inspect.Page[inspect.Ranking], error) {
	engine, q, err := a.query(r)
	if err != nil {
		return inspect.Page[inspect.Ranking]{}, err
	}
	return engine.Rankings(r.ctx, q)
}

func (a *api) ranking(r *request) (ranking, error) {
	var (
		merged, partial = r.flag("merged"), r.flag("partial")
		paging, filter  = r.paging(), r.filter()
		from, to        = r.percentile("from", 0), r.percentile("to", 100)
		descending      = r.word("order", "descending", "ascending") == "descending"
		keep            = r.whole("keep", math.MaxInt32, 1, math.MaxInt32)
	)
	engine, ref, err := a.ref(r)
	if err != nil {
		return ranking{}, err
	}
	weights, err := engine.Weights(r.ctx, ref, merged)
	if err != nil {
		return ranking{}, err
	}
	weights.Sketch.Shrink(keep)
	t := newTable(weights)

	items := slices.DeleteFunc(weights.Sketch.Range(min(from, to), max(from, to), descending), func(item topk.Item) bool {
		return len(filter) > 0 && !filter.Matches(t.text(item.Key))
	})
	answer := ranking{Weights: weights, Size: t.size(), Values: inspect.PageOf(items, paging, t.weigh)}
	switch texts := r.values["value"]; {
	case len(texts) == len(weights.Ranked) && partial && slices.Contains(texts, ""):
		answer.Matching = t.match(texts)
	case len(texts) == len(weights.Ranked):
		answer.Found = t.find(texts)
	case len(texts) > 0:
		r.reject("value", texts[0], fmt.Sprintf("give one value for each of %q, in that order", weights.Ranked))
	}
	return answer, r.err
}

// table reads a sketch.
type table struct {
	inspect.Weights
	// tracked is in falling order, and places holds each key's, from 1.
	tracked []topk.Item
	places  map[string]int
}

func newTable(weights inspect.Weights) *table {
	t := &table{Weights: weights, tracked: weights.Sketch.Range(0, 100, true), places: map[string]int{}}
	for i, item := range t.tracked {
		t.places[item.Key] = i + 1
	}
	return t
}

func (t *table) heaviest() topk.Item {
	if len(t.tracked) == 0 {
		return topk.Item{}
	}
	return t.tracked[0]
}

func (t *table) size() size {
	d := t.Sketch.Describe()
	return size{
		Entries: d.Entries, Tracked: d.Tracked, TrackedMax: inspect.Number(t.heaviest().Upper), UntrackedMax: inspect.Number(d.UntrackedMax),
		Width: d.CountMin.Width, Depth: d.CountMin.Depth, Fill: inspect.Number(d.CountMin.Fill), Bytes: d.CountMin.Bytes,
	}
}

func (t *table) text(key string) (text []byte) {
	for _, attribute := range attr.DescribeKey(t.Ranked, key) {
		text = append(append(text, attribute.Value...), ' ')
	}
	return text
}

func (t *table) weigh(item topk.Item) weight {
	percentile, _ := t.Sketch.PercentileRank([]byte(item.Key))
	return weight{
		Value: attr.DescribeKey(t.Ranked, item.Key), Lower: inspect.Number(item.Lower), Upper: inspect.Number(item.Upper),
		Place: t.places[item.Key], Percentile: inspect.Number(percentile),
	}
}

// find looks up typed text. Of its spellings, those that weighed nothing are left out, unless all did.
func (t *table) find(texts []string) []found {
	var all []found
	for _, key := range t.spellings(texts) {
		all = append(all, found{t.weigh(t.Sketch.Estimate([]byte(key))), inspect.Number(t.Sketch.CountMinEstimate([]byte(key)))})
	}
	slices.SortStableFunc(all, func(a, b found) int { return cmp.Compare(b.Upper, a.Upper) })
	if empty := slices.IndexFunc(all, func(f found) bool { return f.Upper == 0 }); empty >= 0 {
		return all[:max(empty, 1)]
	}
	return all
}

// match adds up the values that have each text that is not empty.
func (t *table) match(texts []string) *matching {
	var (
		m                    = &matching{Heaviest: []weight{}}
		lower, upper, others float64
	)
	for _, item := range t.tracked {
		if !slices.EqualFunc(attr.DescribeKey(t.Ranked, item.Key), texts, func(a attr.Attribute, text string) bool {
			return text == "" || text == a.Value || strings.TrimSpace(text) == a.Value
		}) {
			others += item.Lower
			continue
		}
		lower, upper = lower+item.Lower, upper+item.Upper
		if m.Tracked++; m.Tracked <= maxMatches {
			m.Heaviest = append(m.Heaviest, t.weigh(item))
		}
	}
	// Any number of untracked values may match, so only the total bounds them.
	if t.Sketch.Describe().UntrackedMax > 0 {
		upper = max(lower, t.Sketch.Total()-others)
	}
	m.Lower, m.Upper = inspect.Number(lower), inspect.Number(upper)
	return m
}

// spellings returns the keys that typed text can stand for: with or without the
// spaces around it, and at the levels and in the types that tracked values have.
func (t *table) spellings(texts []string) (keys []string) {
	trimmed := make([]string, len(texts))
	for i, text := range texts {
		trimmed[i] = strings.TrimSpace(text)
	}
	for _, example := range t.tracked {
		if key, _ := attr.KeyLike(example.Key, texts); key == example.Key {
			keys = append(keys, key)
		}
	}
	for _, example := range t.tracked {
		key, fits := attr.KeyLike(example.Key, trimmed)
		if fits && (len(keys) < maxSpellings || key == example.Key) && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		key, _ := attr.KeyLike(t.heaviest().Key, trimmed)
		return []string{key}
	}
	return keys
}
