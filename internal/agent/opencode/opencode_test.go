package opencode

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"magi/internal/agent"
	dt "magi/internal/testkit/drivertest"
)

func TestProjectConfigIsFoundAboveTheRepository(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{".opencode/x", "src/opencode.jsonc", "src/repo/.git/HEAD", "src/repo/.opencode/plugin/x.js", "src/repo/sub/x"} {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	dt.Equal(t, "the files", New(agent.Spec{Env: []string{"HOME=" + home}}).ProjectConfig(filepath.Join(home, "src/repo/sub")),
		[]string{filepath.Join(home, "src/repo/.opencode"), filepath.Join(home, "src/opencode.jsonc")})
}

func TestSessionRules(t *testing.T) {
	own := []rule{
		{"*", "*", allow}, {"read", "*.env", askUser}, {"shell", "git *", allow}, {"shell", "git push*", deny},
		{"edit", "*", deny}, {"edit", "docs/*", allow},
	}
	ours := rule{"magi_*", "*", allow}
	dt.Equal(t, "the rules", sessionRules(own, false), []rule{
		{"shell", "*", askUser}, {"shell", "git *", allow}, {"shell", "git push*", deny}, {"edit", "*", deny}, {"edit", "docs/*", askUser}, ours,
	})
	dt.Equal(t, "the rule for git while planning", sessionRules(own, true)[1], rule{"shell", "git *", askUser})
	dt.Equal(t, "the rules with none of the agent's", sessionRules(nil, false), []rule{{"shell", "*", askUser}, {"edit", "*", askUser}, ours})
}

func TestVersion1RulesKeepTheirOrder(t *testing.T) {
	env, err := askingEnv(agent.Spec{}, `A plugin's banner {
{"permission": {"bash": {"rm *": "deny", "ls *": "allow"}, "edit": "allow"}, "agent": {"plain": {}, "free": {"permission": {"*": "allow"}}}}`)
	dt.Equal(t, "the error", err, nil)
	const rest = `"?dit":{"*":"ask"},"magi_*":"allow","?ask":"deny"}`
	dt.Equal(t, "the variables", env, []string{
		`OPENCODE_PERMISSION={"?ash":{"*":"ask","rm *":"deny","ls *":"allow"},` + rest,
		`OPENCODE_CONFIG_CONTENT={"agent":{"free":{"permission":{"?ash":{"*":"ask"},` + rest + `}},"experimental":{"continue_loop_on_deny":true}}`,
	})

	if _, err := askingEnv(agent.Spec{}, `{"apiKey": "secret", "permission": 7}`); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("unreadable settings gave %v", err)
	}
}

func TestTheStreamReconnectsAndRefusesGarbage(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	var connections atomic.Int32
	fake := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "data: {\"type\":\"server.connected\"}\n\n: heartbeat\n\n")
		if connections.Add(1) == 1 {
			fmt.Fprintf(w, "data: {\"type\":\"session.text.delta\",\"data\":{\"delta\":%q}}\n\ndata: {\"half", long)
		} else {
			fmt.Fprint(w, "data: nonsense\n\n")
		}
	}))
	defer fake.Close()
	life, end := context.WithCancel(t.Context())
	defer end()
	stream, err := subscribe(life, life, &server{client: fake.Client(), url: fake.URL})
	dt.Equal(t, "the error", err, nil)
	var types []eventType
	for e := range stream.events {
		types = append(types, e.Type)
	}
	dt.Equal(t, "the events", types, []eventType{textDelta, serverConnected})
	if !strings.Contains(stream.err.Error(), "nonsense") {
		t.Errorf("the stream ended with %v", stream.err)
	}
}
