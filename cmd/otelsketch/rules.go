package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/yamlprovider"
	"go.yaml.in/yaml/v3"

	"github.com/otelsketch/otelsketch/cmd/otelsketch/internal/query"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor"
)

func defaultConfig() *sketchprocessor.Config {
	cfg, _ := sketchprocessor.NewFactory().CreateDefaultConfig().(*sketchprocessor.Config)
	return cfg
}

// compile reads one processor's section, as the collector does.
func compile(section *confmap.Conf) (query.Rules, error) {
	for _, key := range section.AllKeys() {
		reference := otherReference.FindString(fmt.Sprint(section.Get(key)))
		if reference != "" && slices.Contains([]string{"merge", "interval", "temporality"}, key) {
			return query.Rules{}, fmt.Errorf("%s has %s, which check does not fetch: write its value there", key, reference)
		} else if reference != "" {
			section.Delete(key)
		}
	}
	cfg := defaultConfig()
	if err := section.Unmarshal(cfg); err != nil {
		return query.Rules{}, err
	}
	if err := confmap.Validate(cfg); err != nil {
		return query.Rules{}, err
	}
	e := &cfg.Engine
	set := rule.NewSet(e.Merge, e.TopK, float64(e.RelativeAccuracy), int(e.BinLimit), cfg.ReplicaAttributes)
	return query.Rules{Set: set, Interval: e.Interval, Delta: e.Temporality == "delta"}, nil
}

// loadRules returns the rules of each sketch processor in a collector's config. The file may also be one processor's section.
func loadRules(path string) ([]query.Rules, error) {
	conf, err := resolve(path)
	if err != nil {
		return nil, err
	}
	if conf.IsSet("merge") {
		rules, err := compile(conf)
		return []query.Rules{rules}, err
	}
	// The operator's resource and the Helm chart's values wrap a config.
	for _, key := range []string{"spec", "config", "processors"} {
		if !conf.IsSet(key) {
			continue
		}
		if conf, err = conf.Sub(key); err != nil {
			return nil, err
		}
	}
	var all []query.Rules
	for _, id := range slices.Sorted(maps.Keys(conf.ToStringMap())) {
		if id != "sketch" && !strings.HasPrefix(id, "sketch/") {
			continue
		}
		section, err := conf.Sub(id)
		if err != nil {
			return nil, err
		}
		rules, err := compile(section)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", id, err)
		}
		for _, m := range rules.Set.Merges {
			m.Path = id + "::" + m.Path
		}
		all = append(all, rules)
	}
	if len(all) == 0 {
		return nil, errors.New("it has no sketch processor and no merge section")
	}
	return all, nil
}

// resolve reads a config with its environment variables. Other references, such as secrets, are left as text and never fetched.
func resolve(path string) (*confmap.Conf, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var rules []any
	if yaml.Unmarshal(text, &rules) == nil && len(rules) > 0 {
		return nil, errors.New("it is a list: put the rules under `merge:`")
	}
	text = otherReference.ReplaceAllFunc(text, func(reference []byte) []byte {
		if bytes.HasPrefix(reference, []byte("${env:")) || bytes.HasPrefix(reference, []byte("$$")) {
			return reference
		}
		return append([]byte("$"), reference...)
	})
	resolver, err := confmap.NewResolver(confmap.ResolverSettings{
		URIs: []string{"yaml:" + string(text)}, DefaultScheme: "env",
		ProviderFactories: []confmap.ProviderFactory{yamlprovider.NewFactory(), envprovider.NewFactory()},
	})
	if err != nil {
		return nil, err
	}
	return resolver.Resolve(context.Background())
}

var otherReference = regexp.MustCompile(`\$+\{[A-Za-z][A-Za-z0-9+.-]+:[^-{}][^{}]*\}`)
