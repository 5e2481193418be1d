package catalog_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"magi/agentproto"
	"magi/catalog"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var ready = agentproto.Provider{
	Availability: agentproto.Available, DefaultModel: "large",
	Models: []agentproto.Model{{ID: "small"}, {ID: "large", Efforts: []string{"low", "high"}}},
}

func fixed(id string, provider agentproto.Provider) catalog.Source {
	return catalog.Source{ID: id, Probe: func(context.Context) agentproto.Provider { return provider }}
}

func open(t *testing.T, dir string, sources ...catalog.Source) *catalog.Catalog {
	t.Helper()
	c := catalog.Open(dir, sources)
	t.Cleanup(c.Close)
	return c
}

func TestTheCacheAnswersUntilItIsOldOrItsStampChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		var probes atomic.Int32
		source := catalog.Source{ID: "a", Stamp: "1", Probe: func(context.Context) agentproto.Provider {
			probes.Add(1)
			time.Sleep(time.Second)
			return ready
		}}
		step := func(what string, want agentproto.Availability, wantProbes int32) {
			c := open(t, dir, source)
			got := c.Cached()[0].Availability
			time.Sleep(2 * time.Second)
			if got != want || probes.Load() != wantProbes {
				t.Errorf("%s: %s after %d probes, want %s after %d", what, got, probes.Load(), want, wantProbes)
			}
		}
		step("at first", agentproto.Checking, 1)
		step("cached", agentproto.Available, 1)
		time.Sleep(24 * time.Hour)
		step("old", agentproto.Available, 2)
		source.Stamp = "2"
		step("upgraded", agentproto.Checking, 3)
		if err := os.WriteFile(filepath.Join(dir, "a.json"), []byte("{"), 0o600); err != nil {
			t.Fatal(err)
		}
		step("damaged", agentproto.Checking, 4)
	})
}

func TestAServerThatWasStillLoadingIsAskedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var probes atomic.Int32
		c := open(t, t.TempDir(), catalog.Source{ID: "a", Probe: func(context.Context) agentproto.Provider {
			if probes.Add(1) == 1 {
				return agentproto.Provider{Availability: agentproto.Available, AnyModel: true, Problem: "HTTP 503: Loading model"}
			}
			return ready
		}})
		c.Refresh(t.Context())
		time.Sleep(5 * time.Second)
		if chosen, err := c.Select(t.Context(), catalog.Wish{Provider: "a"}); err != nil || chosen.Model != "large" {
			t.Errorf("chose %+v (%v)", chosen, err)
		}
	})
}

func TestSelect(t *testing.T) {
	open := func() *catalog.Catalog {
		lenient := ready
		lenient.AnyModel = true
		return open(t, t.TempDir(), fixed("strict", ready), fixed("lenient", lenient),
			fixed("out", agentproto.Provider{Availability: agentproto.LoggedOut, Problem: "not logged in", Fix: "out login"}))
	}
	for wish, want := range map[catalog.Wish]string{
		{Provider: "strict"}:                                   "large default supported",
		{Provider: "strict", Model: "small"}:                   "small default unsupported",
		{Provider: "strict", Effort: "high"}:                   "large high supported",
		{Provider: "lenient", Model: "org/new", Effort: "low"}: "org/new low unknown",
		{Provider: "strict", Model: "new"}:                     "unknown_model",
		{Provider: "nobody"}:                                   "unknown_model",
		{Provider: "strict", Model: "small", Effort: "high"}:   "unknown_effort",
		{Provider: "Strict", Model: "LARGE", Effort: "High"}:   "large high supported",
		{Provider: "out"}:                                      "provider_unavailable",
	} {
		selection, err := open().Select(t.Context(), wish)
		got := string(agentproto.CodeOf(err))
		if err == nil {
			got = strings.Join([]string{selection.Model, selection.RequestedEffort, string(selection.EffortSupport)}, " ")
		}
		if got != want || wish.Provider == "out" && !strings.Contains(err.Error(), "out login") {
			t.Errorf("%+v: %s (%v), want %s", wish, got, err, want)
		}
	}
}

func TestALoginIsSeenAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		provider := agentproto.Provider{Availability: agentproto.LoggedOut}
		c := open(t, t.TempDir(), catalog.Source{ID: "a", Probe: func(context.Context) agentproto.Provider { return provider }})
		c.Refresh(t.Context())
		time.Sleep(5 * time.Second)
		provider = ready
		if _, err := c.Select(t.Context(), catalog.Wish{Provider: "a"}); err != nil {
			t.Error(err)
		}
	})
}

func TestDefault(t *testing.T) {
	demo := fixed("demo", ready)
	demo.LastResort = true
	c := open(t, t.TempDir(), fixed("missing", agentproto.Provider{Availability: agentproto.NotInstalled}), fixed("a", ready), fixed("b", ready), demo)
	check := func(configured catalog.Wish, want string) {
		t.Helper()
		if got, _ := c.Default(t.Context(), configured, false); got.Provider+"/"+got.Model+" "+got.RequestedEffort != want {
			t.Errorf("the default is %+v, want %s", got, want)
		}
	}
	check(catalog.Wish{}, "a/large default")
	check(catalog.Wish{Effort: "high"}, "a/large high")
	c.Remember(agentproto.Selection{Provider: "b", Model: "small", RequestedEffort: "default"})
	c.Remember(agentproto.Selection{Provider: "demo"})
	check(catalog.Wish{Effort: "high"}, "b/small default")
	// Work must not go to another vendor because the configured one is not ready.
	check(catalog.Parse("missing/x/y"), "missing/x/y default")
	c.Remember(agentproto.Selection{Provider: "missing"})
	if got, err := c.Default(t.Context(), catalog.Wish{}, true); got.Provider != "missing" || agentproto.CodeOf(err) != agentproto.CodeProviderUnavailable {
		t.Errorf("with the last one down, the default is %s (%v)", got.Provider, err)
	}
	c.Remember(agentproto.Selection{Provider: "b", Model: "retired"})
	check(catalog.Wish{Effort: "HIGH"}, "b/large high")
	if _, err := c.Default(t.Context(), catalog.Wish{Effort: "hgih"}, false); err == nil || !strings.Contains(err.Error(), "hgih") {
		t.Errorf("a mistyped effort gives %v", err)
	}
}

func TestOnlyTheInterfaceFallsBackToTheDemo(t *testing.T) {
	demo := fixed("demo", ready)
	demo.LastResort = true
	c := open(t, t.TempDir(), fixed("a", agentproto.Provider{Availability: agentproto.LoggedOut, Fix: "a login"}), demo)
	if got, err := c.Default(t.Context(), catalog.Wish{}, true); got.Provider != "demo" || err != nil {
		t.Errorf("the interface gets %s (%v)", got.Provider, err)
	}
	if _, err := c.Default(t.Context(), catalog.Wish{}, false); err == nil || !strings.Contains(err.Error(), "a login") || !strings.Contains(err.Error(), "-m demo") {
		t.Errorf("a script gets %v", err)
	}
}

func TestChoicesAreSortedAndTheirRevisionFollowsTheirContent(t *testing.T) {
	provider := ready
	provider.ID = "a"
	choices, revision := catalog.Choices([]agentproto.Provider{provider})
	provider.Version = "2"
	_, same := catalog.Choices([]agentproto.Provider{provider})
	provider.Models = provider.Models[:1]
	_, other := catalog.Choices([]agentproto.Provider{provider})
	if choices[0].Model != "large" || revision != same || revision == other {
		t.Errorf("%+v; revisions %s, %s, %s", choices, revision, same, other)
	}
}
