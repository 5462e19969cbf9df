// Package tenant tells tenants apart by the metadata of their requests.
package tenant

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/collector/client"

	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

const (
	maxIDBytes   = 4 << 10
	maxNameBytes = 150
	usualKey     = "x-scope-orgid"
)

// Config holds the options that define tenants.
type Config struct {
	// MetadataKeys lists the request metadata whose values make a tenant.
	MetadataKeys []string `mapstructure:"metadata_keys"`
	// MetadataCardinalityLimit caps the number of active tenants.
	MetadataCardinalityLimit option.Int `mapstructure:"metadata_cardinality_limit"`
}

// DefaultConfig returns the defaults.
func DefaultConfig() Config {
	return Config{MetadataKeys: []string{usualKey}, MetadataCardinalityLimit: 1000}
}

// Check reports the first fault in c.
func (c Config) Check() error {
	if c.MetadataCardinalityLimit < 1 {
		return fmt.Errorf("metadata_cardinality_limit is %d: set it to 1 or more", c.MetadataCardinalityLimit)
	}
	if slices.Contains(c.MetadataKeys, "") {
		return errors.New("metadata_keys has an empty entry: remove it")
	}
	return nil
}

// ID is a tenant's metadata, encoded. It is empty for requests that have none.
type ID string

// Metadata returns the keys and values that make the tenant.
func (id ID) Metadata() map[string][]string {
	metadata := map[string][]string{}
	for r := wire.NewReader([]byte(id)); r.More(); {
		key := r.Text()
		metadata[key] = append(metadata[key], r.Text())
	}
	return metadata
}

// PublicName names the tenant where anyone may read it. Of its metadata only the usual
// header is known to hold no credential, so any other gives a # and a short hash.
func (id ID) PublicName() string {
	metadata := id.Metadata()
	if values := metadata[usualKey]; len(metadata) == 0 || len(metadata) == 1 && len(values) == 1 && len(values[0]) <= maxNameBytes {
		return strings.ToValidUTF8(strings.Join(values, ""), "?")
	}
	sum := sha256.Sum256([]byte(id))
	return fmt.Sprintf("#%x", sum[:4])
}

// Context returns ctx with the tenant's metadata as its client information.
func (id ID) Context(ctx context.Context) context.Context {
	if id == "" {
		return ctx
	}
	return client.NewContext(ctx, client.Info{Metadata: client.NewMetadata(id.Metadata())})
}

// Table admits a bounded number of tenants. It is safe for concurrent use.
type Table struct {
	keys  []string
	limit int
	ttl   time.Duration

	mu       sync.Mutex
	lastSeen map[ID]time.Time
	swept    time.Time
}

// NewTable returns a table in which a tenant gives up its place after ttl without a request.
func NewTable(cfg Config, ttl time.Duration) *Table {
	keys := make([]string, len(cfg.MetadataKeys))
	for i, key := range cfg.MetadataKeys {
		keys[i] = strings.ToLower(key)
	}
	slices.Sort(keys)
	return &Table{keys: slices.Compact(keys), limit: int(cfg.MetadataCardinalityLimit), ttl: ttl, lastSeen: map[ID]time.Time{}}
}

// Admit returns the tenant of a request, and false if there is no room for it.
// A request with none of the keys is always admitted.
func (t *Table) Admit(ctx context.Context) (ID, bool) {
	metadata := client.FromContext(ctx).Metadata
	var encoded wire.Writer
	for _, key := range t.keys {
		for _, value := range metadata.Get(key) {
			encoded.Text(key)
			encoded.Text(value)
		}
	}
	if len(encoded) == 0 || len(encoded) > maxIDBytes {
		return "", len(encoded) == 0
	}

	id, now := ID(encoded), time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sweep(now)
	if _, known := t.lastSeen[id]; !known && len(t.lastSeen) >= t.limit {
		return "", false
	}
	t.lastSeen[id] = now
	return id, true
}

// Len returns the number of active tenants.
func (t *Table) Len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sweep(time.Now())
	return len(t.lastSeen)
}

func (t *Table) sweep(now time.Time) {
	if now.Sub(t.swept) < time.Second {
		return
	}
	t.swept = now
	maps.DeleteFunc(t.lastSeen, func(_ ID, seen time.Time) bool { return now.Sub(seen) > t.ttl })
}
