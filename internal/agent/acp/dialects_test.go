package acp

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
	dt "magi/internal/testkit/drivertest"
)

func TestCommandsIn(t *testing.T) {
	for script, want := range map[string][]string{
		"a 1 && b | c > f; ! d &":     {"a 1", "b", "c > f", "d"},
		"X=1 echo $(git push) 'a; b'": {"X=1 echo $(git push) 'a; b'", "git push"},
		"if a; then b; fi":            {"a", "b"},
		"{ a; } > f":                  {"{ a; } > f", "a"},
		"echo 'open":                  nil,
	} {
		dt.Equal(t, script, commandsIn(script), want)
	}
}

func TestWhatAGeminiRuleMayHaveCaused(t *testing.T) {
	command := func(text string) *question {
		return &question{asked: &call{Tool: agentproto.Tool{Kind: agentproto.ToolCommand}}, Check: agent.Check{Call: agentproto.Approval{Kind: agentproto.AskCommand, Subject: text}}}
	}
	edit := func(path string) *question {
		change := agentproto.Approval{Kind: agentproto.AskEdit, Changes: []agentproto.FileChange{{Path: path}}}
		return &question{asked: &call{Tool: agentproto.Tool{Kind: agentproto.ToolEdit}}, Check: agent.Check{Call: change}}
	}
	prefix := geminiRule{Tools: geminiShell, Prefixes: []any{"rm", "git push"}}
	for name, test := range map[string]struct {
		rule geminiRule
		q    *question
		want agentproto.Reservation
	}{
		"a prefix":             {prefix, command("git push origin"), agentproto.ReservedByRule},
		"inside a wrapper":     {prefix, command(`make && bash -c "git push"`), agentproto.ReservedByRule},
		"part of a word":       {prefix, command("npm run format"), ""},
		"another tool":         {prefix, edit("/p/rm"), ""},
		"a regex":              {geminiRule{Tools: geminiShell, Regex: `git (commit|push)`}, command("a; git commit"), agentproto.ReservedByRule},
		"a pattern for a part": {geminiRule{Tools: "*", ArgsPattern: `\x00"command":"npm`}, command("a && npm i"), agentproto.ReservedByRule},
		"a relative path":      {geminiRule{Tools: "replace", ArgsPattern: `"file_path":"prod\.yml"`}, edit("/p/prod.yml"), agentproto.ReservedByRule},
		"another path":         {geminiRule{Tools: "replace", ArgsPattern: `"file_path":"prod\.yml"`}, edit("/p/dev.yml"), ""},
		"an unseen argument":   {geminiRule{Tools: "write_file", ArgsPattern: `password`}, edit("/p/a"), agentproto.ReservedByRule},
		"only MCP tools":       {geminiRule{Tools: "*", Server: "*"}, command("make"), ""},
		"a build file":         {prefix, edit("/p/Dockerfile.dev"), agentproto.ReservedBySafety},
	} {
		dt.Equal(t, name, geminiPolicies{askRules: []geminiRule{test.rule}}.reservation("/p", test.q), test.want)
	}
}

func TestOpenCode1RulesKeepTheirOrder(t *testing.T) {
	o := &openCode1{plain: plain{agent.Spec{Env: []string{openCodeConfigVariable + `={"model": "a/b", "experimental": {"x": 1}} // theirs`}}}}
	env, err := o.askingEnv(`A plugin's banner {
{"permission": {"bash": {"rm *": "deny", "ls *": "allow"}, "read": "allow"}, "mcp": {"my.tools": {}}, "agent": {"plain": {}, "free": {"permission": {"*": "allow"}}}}`)
	dt.Equal(t, "the error", err, nil)
	const (
		first = `{"?ash":"ask","?dit":"ask","?ebfetch":"ask","?ebsearch":"ask","?y_tools_*":"ask","bas?":{"rm *":"deny","ls *":"ask"},"rea?":{"*":"allow"},`
		last  = `"magi_*":"allow","?ask":"deny"}`
	)
	dt.Equal(t, "the variables", env, []string{
		"OPENCODE_PERMISSION=" + first + last,
		openCodeConfigVariable + `={"model":"a/b","experimental":{"x":1,"continue_loop_on_deny":true},"agent":{"free":{"permission":` + first + `"**":{"*":"ask"},` + last + "}}}",
	})

	if _, err := o.askingEnv(`{"apiKey": "secret", "permission": 7}`); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("unreadable settings gave %v", err)
	}
}

func TestTheHookRefusesUnlessMagiAllows(t *testing.T) {
	h, err := startHook(func(_ context.Context, call []byte) error {
		if string(call) == "good" {
			return nil
		}
		return errors.New("not\nthat")
	})
	if err != nil {
		t.Fatal(err)
	}
	run := func(call string) (code int, stderr string) {
		cmd := exec.Command("/bin/sh", "-c", hookCommand)
		cmd.Env, cmd.Stdin = []string{"PATH=/usr/bin:/bin", h.env()}, strings.NewReader(call)
		output, _ := cmd.CombinedOutput()
		return cmd.ProcessState.ExitCode(), string(output)
	}
	if code, stderr := run("good"); code != 0 {
		t.Errorf("an allowed call gave %d: %s", code, stderr)
	}
	if code, stderr := run("bad"); code != 2 || stderr != "not that\n" {
		t.Errorf("a refused call gave %d: %q", code, stderr)
	}
	h.close()
	if code, _ := run("good"); code != 2 {
		t.Errorf("with magi gone, a call gave %d", code)
	}
}

func TestQwenWritesItsMemoriesUnchecked(t *testing.T) {
	q := &qwen{home: "/home/.qwen", runtimeDir: "/run/qwen"}
	refuse := func(context.Context, func(string, *call) bool, agent.Check) error { return errors.New("checked") }
	for path, checked := range map[string]bool{
		"/run/qwen/projects/p/memory/a.md": false, "/home/.qwen/memories/a.md": false,
		"/home/.qwen/settings.json": true, "/home/.qwen/plans/../settings.json": true, "/project/a.md": true,
	} {
		err := q.judge(t.Context(), refuse, []byte(`{"tool_name":"write_file","agent_id":"a","tool_input":{"file_path":"`+path+`"}}`))
		dt.Equal(t, "whether it checks "+path, err != nil, checked)
	}
}

func TestModelsHaveShortNamesUnlessTheyShareOne(t *testing.T) {
	about := new(qwen).about()
	s := settings{model: configOption{Current: "$runtime|openai|a(openai)", Values: []optionValue{
		{Value: "$runtime|openai|a(openai)"}, {Value: "b(openai)"}, {Value: "b(anthropic)"},
	}}}
	models, current := s.catalog(about)
	dt.Equal(t, "the models", models, []agentproto.Model{{ID: "a"}, {ID: "b(openai)"}, {ID: "b(anthropic)"}})
	dt.Equal(t, "the default's id", s.modelID(about, current), s.model.Current)
	dt.Equal(t, "a whole id", s.modelID(about, s.model.Current), s.model.Current)
}
