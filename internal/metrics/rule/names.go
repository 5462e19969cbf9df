package rule

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/output"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// What a merge rule adds to a metric's name for each of its further outputs.
const (
	CopySuffix     = ".sketch"
	QuantileSuffix = ".quantile"
	LowerSuffix    = ".quantile.lower_bound"
	UpperSuffix    = ".quantile.upper_bound"
	SummarySuffix  = ".summary"
	MinSuffix      = ".min"
	MaxSuffix      = ".max"
	// RenamedSuffix is added to a name of ours that the input has too.
	RenamedSuffix = ".derived"
)

const (
	// QuantileKey is the attribute that tells a series' quantiles apart.
	QuantileKey = "quantile"
	// VariantKey is the attribute that tells apart two metrics which came under one name.
	VariantKey = "otelsketch.variant"
)

// maxNameBytes bounds the work on one name. SDKs allow 255 bytes.
const maxNameBytes = 1024

// How many of the input's names are remembered, and for how long.
const (
	maxTakenNames = 10_000
	takenFor      = time.Hour
)

// suffixes returns those of the names that the rule can make.
func (c *MergeConfig) suffixes() (suffixes []string) {
	add := func(isMade bool, some ...string) {
		if isMade {
			suffixes = append(suffixes, some...)
		}
	}
	add(bool(c.KeepInput), CopySuffix)
	add(c.has(Quantiles), QuantileSuffix)
	add(c.has(QuantileBounds), LowerSuffix, UpperSuffix)
	add(c.has(Summary), SummarySuffix)
	add(bool(c.Extremes), MinSuffix, MaxSuffix)
	return suffixes
}

func rankingNames(name string) (all []string) {
	for _, part := range output.RankingParts() {
		suffix, _ := part.Suffix()
		all = append(all, name+suffix)
	}
	return all
}

// Names keeps the names that rules make apart from those of the input, whether
// that is merged or passes through. It is safe for concurrent use.
type Names struct {
	// endings are the plain suffixes of merge rules, and rankings the plain names of top_k rules.
	endings, rankings []string
	// isOwnName matches at least the plain names that merge rules with a name can make.
	isOwnName func(string) bool
	hasNamed  bool
	seed      attr.Seed

	mu    sync.Mutex
	taken *attr.RecentSet
}

func newNames(merges []MergeConfig, topKs []TopKConfig) *Names {
	n := &Names{seed: attr.Seed(rand.Uint64()), taken: attr.NewRecentSet(maxTakenNames, takenFor)}
	var named []string
	for i := range merges {
		if name := string(merges[i].Name); name != "" {
			parts := strings.Split(name, metricPlaceholder)
			for j := range parts {
				parts[j] = PlainName(parts[j])
			}
			named = append(named, strings.Join(parts, "*"))
		}
		for _, suffix := range merges[i].suffixes() {
			n.endings = append(n.endings, "_"+PlainName(suffix))
		}
	}
	n.isOwnName, n.hasNamed = compilePatterns(named), len(named) > 0
	for i := range topKs {
		for _, name := range rankingNames(string(topKs[i].Name)) {
			n.rankings = append(n.rankings, PlainName(name))
		}
	}
	return n
}

// MayContest is a quick test by the name alone. Where it is false, Contested returns nothing for any type or unit.
func (n *Names) MayContest(name string) bool {
	plain := PlainName(name)
	return n.hasNamed || n.mayMake(plain) || slices.ContainsFunc(n.rankings, func(ranking string) bool { return strings.HasPrefix(ranking, plain) })
}

// mayMake reports whether a rule could make a name, with or without an exporter's suffixes after it.
func (n *Names) mayMake(name string) bool {
	for end := len(name); end > 0; end = strings.LastIndexByte(name, '_') {
		name = name[:end]
		if slices.Contains(n.rankings, name) || n.isOwnName(name) || strings.HasSuffix(name, "_"+RenamedSuffix[1:]) ||
			slices.ContainsFunc(n.endings, func(ending string) bool { return strings.HasSuffix(name, ending) }) {
			return true
		}
	}
	return false
}

// Contested returns those of an input's names that a rule could make too.
func (n *Names) Contested(m Metric) []StoredName {
	m.Name, m.Unit = strings.Clone(m.Name[:min(len(m.Name), maxNameBytes)]), m.Unit[:min(len(m.Unit), maxNameBytes)]
	return slices.DeleteFunc(m.StoredNames(), func(name StoredName) bool { return !n.mayMake(name.Text) })
}

// Take notes that a tenant's input has names that Contested returned.
func (n *Names) Take(of tenant.ID, names []StoredName) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, name := range names {
		n.taken.Add(n.id(of, name), time.Now())
	}
}

// ForMerge returns the name under which a merge rule's further output can go out.
func (n *Names) ForMerge(of tenant.ID, m Metric) string {
	for n.isTaken(of, m) || slices.Contains(n.rankings, PlainName(m.Name)) {
		m.Name += RenamedSuffix
	}
	return m.Name
}

// ForRanking returns the name under which all of a ranking's gauges can go out.
func (n *Names) ForRanking(of tenant.ID, name, unit string) string {
	for slices.ContainsFunc(rankingNames(name), func(gauge string) bool { return n.isTaken(of, Metric{Name: gauge, Unit: unit, Type: Gauges}) }) {
		name += RenamedSuffix
	}
	return name
}

func (n *Names) isTaken(of tenant.ID, m Metric) bool {
	names := m.StoredNames()
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.ContainsFunc(names, func(name StoredName) bool { return n.taken.Has(n.id(of, name)) })
}

func (n *Names) id(of tenant.ID, name StoredName) attr.ID {
	id := n.seed.Text(attr.MetricName, name.Text).Plus(n.seed.Text(attr.Tenant, string(of)))
	if name.Suffixed {
		return id.Bind(0, 0)
	}
	return id
}

// metricPlaceholder stands for the input's name in `name`.
const metricPlaceholder = "{metric}"

func (c *MergeConfig) outputName(metric string) string {
	return strings.ReplaceAll(cmp.Or(string(c.Name), metricPlaceholder), metricPlaceholder, metric)
}

func (c *MergeConfig) checkName() error {
	switch rest := c.outputName(""); {
	case c.Name == "":
	case PlainName(rest) == "" || strings.ContainsAny(rest, "*!,{}"):
		return fmt.Errorf(`name is %q: give a new metric name, in which {metric} stands for the input's, such as "{metric}.by_customer"`, c.Name)
	case rest == string(c.Name) && (len(c.Metrics) > 1 || slices.ContainsFunc(c.Metrics, isPattern)):
		return fmt.Errorf(`name is %q, which several metrics would share: put {metric} in it, such as "{metric}.merged"`, c.Name)
	case bool(c.KeepInput):
		return fmt.Errorf("keep_input is set beside name %q, which leaves the input already: remove keep_input", c.Name)
	}
	return nil
}
