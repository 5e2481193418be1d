package opencode

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"magi/internal/agent"
	"magi/internal/opencoderules"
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
	dt.Equal(t, "the files", New(agent.Spec{Env: []string{"HOME=" + home}}, nil).ProjectConfig(filepath.Join(home, "src/repo/sub")),
		[]string{filepath.Join(home, "src/repo/.opencode"), filepath.Join(home, "src/opencode.jsonc")})
}

func TestBuiltInRulesAreNotThePersons(t *testing.T) {
	allowShell := opencoderules.Rule{Action: actionShell, Resource: "*", Effect: opencoderules.Allow}
	allowAll := opencoderules.Rule{Action: "*", Resource: "*", Effect: opencoderules.Allow}
	for name, test := range map[string]struct {
		persona string
		rules   opencoderules.Rules
		allowed bool
	}{
		"as installed":              {"build", opencoderules.Rules{allowAll}, false},
		"the person allows all":     {"build", opencoderules.Rules{allowAll, allowAll}, true},
		"the person allows shell":   {"build", opencoderules.Rules{allowAll, allowShell}, true},
		"the explorer as installed": {explorePersona, opencoderules.Rules{allowAll, allowShell}, false},
		"the explorer, allowed":     {explorePersona, opencoderules.Rules{allowAll, allowShell, allowShell}, true},
	} {
		persona{ID: test.persona, Permissions: test.rules}.markBuiltIn()
		_, allowed := test.rules.Judge(actionShell, []string{"make"})
		dt.Equal(t, name, allowed, test.allowed)
	}
}

func TestThePersonsConfigVariableIsKept(t *testing.T) {
	const own = `{"model": "a/b", "plugins": ["theirs",], /* a comment */} // and another`
	opts := agent.Options{Dir: t.TempDir()}
	env, err := installPlugins(agent.Spec{Env: []string{configVariable + "=" + own}}, opts)
	dt.Equal(t, "the error", err, nil)
	config := agent.Decode[struct {
		Model   string
		Plugins []json.RawMessage
	}]([]byte(agent.Spec{Env: env}.Getenv(configVariable)))
	if config.Model != "a/b" || len(config.Plugins) != 3 || string(config.Plugins[0]) != `"theirs"` {
		t.Errorf("the variables are %q", env)
	}
	for _, bad := range []string{`{"key": "secret"`, `null`, `{"key": "secret", "plugins": 7}`} {
		if _, err := installPlugins(agent.Spec{Env: []string{configVariable + "=" + bad}}, opts); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v", bad, err)
		}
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
