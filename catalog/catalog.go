// Package catalog knows which providers can be used and what models and
// efforts they offer, and turns a person's choice into a selection.
//
// Asking an agent takes up to seconds, so answers are cached on disk and
// renewed in the background. Each probe is a goroutine, at most one for a
// provider; Close ends them.
package catalog

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"magi/agentproto"
)

const (
	// Lists of models change with an agent's version, which the stamp catches,
	// and otherwise rarely. A login may be mended at any moment.
	availableFor   = 6 * time.Hour
	unavailableFor = time.Minute
	// probeTimeout allows for a cold start of a large program on a busy machine.
	probeTimeout = 45 * time.Second
)

// Source is a provider that can be asked about itself.
type Source struct {
	// ID must be usable as a file name.
	ID string
	// Stamp changes when a cached answer can no longer be right, as when the
	// program or its settings change. It is stored, so it must hold no secret.
	Stamp string
	Probe func(context.Context) agentproto.Provider
	// LastResort keeps the provider from being remembered as the default.
	LastResort bool
}

// Catalog is a list of providers. It is safe for concurrent use.
type Catalog struct {
	dir     string
	sources []Source
	changed chan struct{}

	ctx    context.Context //nolint:containedctx // probes outlive the calls that start them
	cancel context.CancelFunc
	probes sync.WaitGroup

	mu      sync.Mutex
	entries map[string]entry
	probing map[string]chan struct{} // closed when the probe ends
}

// entry is a cached answer.
type entry struct {
	Stamp     string              `json:"stamp"`
	CheckedAt time.Time           `json:"checked_at"`
	Provider  agentproto.Provider `json:"provider"`
}

func (e entry) stale() bool {
	if e.Provider.Availability == agentproto.Available && !listFailed(e.Provider) {
		return time.Since(e.CheckedAt) > availableFor
	}
	return time.Since(e.CheckedAt) > unavailableFor
}

// listFailed reports whether a provider could not name its models, as a server that is still loading cannot.
func listFailed(provider agentproto.Provider) bool {
	return len(provider.Models) == 0 && provider.Problem != ""
}

// Open reads the cache in dir, and probes nothing. The sources are in order of
// preference.
func Open(dir string, sources []Source) *Catalog {
	c := &Catalog{
		dir:     dir,
		sources: sources,
		changed: make(chan struct{}, 1),
		entries: map[string]entry{},
		probing: map[string]chan struct{}{},
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	for _, source := range sources {
		var cached entry
		if !c.load(source.ID+".json", &cached) || cached.Stamp != source.Stamp {
			cached = entry{Provider: agentproto.Provider{ID: source.ID, Name: source.ID, Availability: agentproto.Checking}}
		}
		c.entries[source.ID] = cached
	}
	return c
}

// Close ends the probes that are running.
func (c *Catalog) Close() {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.probes.Wait()
}

// Changed receives, once for any number of them, after a probe has ended.
func (c *Catalog) Changed() <-chan struct{} { return c.changed }

// Cached returns what is known now, and renews in the background what is old.
func (c *Catalog) Cached() []agentproto.Provider {
	for _, source := range c.sources {
		if c.entry(source.ID).stale() {
			c.probe(source)
		}
	}
	return c.known()
}

// Complete is like Cached, but waits for the providers never yet heard from.
func (c *Catalog) Complete(ctx context.Context) []agentproto.Provider {
	for _, provider := range c.Cached() {
		c.Provider(ctx, provider.ID)
	}
	return c.known()
}

// Refresh asks every provider again, and waits for the answers.
func (c *Catalog) Refresh(ctx context.Context) []agentproto.Provider {
	var probes []<-chan struct{}
	for _, source := range c.sources {
		probes = append(probes, c.probe(source))
	}
	for _, done := range probes {
		await(ctx, done)
	}
	return c.known()
}

// Provider returns one provider, waiting for it if nothing is known yet. If
// ctx ends first, or has ended, its availability is [agentproto.Checking].
func (c *Catalog) Provider(ctx context.Context, id string) (agentproto.Provider, bool) {
	source, ok := c.source(id)
	if ok && ctx.Err() == nil && c.entry(id).Provider.Availability == agentproto.Checking {
		await(ctx, c.probe(source))
	}
	return c.entry(id).Provider, ok
}

func await(ctx context.Context, done <-chan struct{}) {
	select {
	case <-done:
	case <-ctx.Done():
	}
}

func (c *Catalog) source(id string) (Source, bool) {
	i := slices.IndexFunc(c.sources, func(s Source) bool { return s.ID == id })
	if i < 0 {
		return Source{}, false
	}
	return c.sources[i], true
}

func (c *Catalog) entry(id string) entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[id]
}

func (c *Catalog) known() []agentproto.Provider {
	providers := make([]agentproto.Provider, len(c.sources))
	for i, source := range c.sources {
		providers[i] = c.entry(source.ID).Provider
	}
	return providers
}

// probe starts asking a source, unless that is under way.
func (c *Catalog) probe(source Source) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return c.ctx.Done()
	}
	done, running := c.probing[source.ID]
	if !running {
		done = make(chan struct{})
		c.probing[source.ID] = done
		c.probes.Go(func() {
			defer close(done)
			c.ask(source)
		})
	}
	return done
}

func (c *Catalog) ask(source Source) {
	ctx, cancel := context.WithTimeout(c.ctx, probeTimeout)
	defer cancel()
	fresh := entry{Stamp: source.Stamp, Provider: source.Probe(ctx), CheckedAt: time.Now()}
	if c.ctx.Err() != nil {
		return // an answer cut short is no news
	}
	fresh.Provider.ID = source.ID
	c.save(source.ID+".json", fresh)

	c.mu.Lock()
	c.entries[source.ID] = fresh
	delete(c.probing, source.ID)
	c.mu.Unlock()
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

// load reads a file of the cache. One that is missing or damaged is just a miss.
func (c *Catalog) load(name string, into any) bool {
	data, err := os.ReadFile(filepath.Join(c.dir, name))
	return err == nil && json.Unmarshal(data, into) == nil
}

// save writes a file of the cache. Without it magi is only slower to start.
func (c *Catalog) save(name string, value any) {
	data, err := json.Marshal(value)
	if err == nil {
		err = os.MkdirAll(c.dir, 0o700)
	}
	if err == nil {
		err = renameio.WriteFile(filepath.Join(c.dir, name), data, 0o600, renameio.WithTempDir(c.dir))
	}
	if err != nil {
		slog.Debug("the catalog cannot be cached", "error", err)
	}
}
