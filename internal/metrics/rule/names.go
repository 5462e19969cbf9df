package rule

import (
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
	n.isOwnName = compilePatterns(named)
	for i := range topKs {
		for _, name := range rankingNames(string(topKs[i].Name)) {
			n.rankings = append(n.rankings, PlainName(name))
		}
	}
	return n
}

// Contested returns the plain form of an input's name if a rule could make that name too, or else "".
func (n *Names) Contested(name string) string {
	plain := PlainName(name)
	if slices.Contains(n.rankings, plain) || n.isOwnName(plain) || strings.Contains(plain, "_"+RenamedSuffix[1:]) ||
		slices.ContainsFunc(n.endings, func(ending string) bool { return strings.HasSuffix(plain, ending) }) {
		return plain
	}
	return ""
}

// Take notes that a tenant's input has a name that Contested returned.
func (n *Names) Take(of tenant.ID, plain string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.taken.Add(n.id(of, plain), time.Now())
}

// ForMerge returns the name under which a merge rule's further output can go out.
func (n *Names) ForMerge(of tenant.ID, name string) string {
	for plain := PlainName(name); n.isTaken(of, plain) || slices.Contains(n.rankings, plain); plain = PlainName(name) {
		name += RenamedSuffix
	}
	return name
}

// ForRanking returns the name under which all of a ranking's gauges can go out.
func (n *Names) ForRanking(of tenant.ID, name string) string {
	for slices.ContainsFunc(rankingNames(name), func(gauge string) bool { return n.isTaken(of, PlainName(gauge)) }) {
		name += RenamedSuffix
	}
	return name
}

func (n *Names) isTaken(of tenant.ID, plain string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.taken.Has(n.id(of, plain))
}

func (n *Names) id(of tenant.ID, plain string) attr.ID {
	return n.seed.Text(attr.MetricName, plain).Plus(n.seed.Text(attr.Tenant, string(of)))
}
