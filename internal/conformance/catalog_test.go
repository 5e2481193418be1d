package conformance

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

func catalog(c *trial) {
	provider := c.Connect().Provider(c.subject.Provider)
	if provider.Availability != agentproto.Available || provider.Problem != "" {
		c.Fatalf("the provider is %s: %s", provider.Availability, provider.Problem)
	}
	equal(c, "the version", provider.Version, c.subject.Version())
	listed := []string{provider.DefaultModel, c.subject.Model}
	if !c.subject.unlisted {
		listed = append(listed, c.subject.otherModel)
	}
	for _, id := range listed {
		i := slices.IndexFunc(provider.Models, func(m agentproto.Model) bool { return m.ID == id })
		if i < 0 {
			c.Fatalf("%q is not among %+v", id, provider.Models)
		}
		efforts := provider.Models[i].Efforts
		if c.subject.efforts && (!slices.Contains(efforts, "low") || !slices.Contains(efforts, "high")) {
			c.Errorf("the efforts of %s are %q", id, efforts)
		}
	}
	c.contains("magi models", c.Output("models"), append(listed, c.subject.Provider)...)
	c.wantDocumented(provider)
}

func (c *trial) wantDocumented(provider agentproto.Provider) {
	c.Helper()
	row, t := fmt.Sprintf("| `%s` | %s |", provider.ID, cmp.Or(provider.Version, "built in")), provider.Traits
	for _, has := range []bool{t.Steer, t.Images, t.Questions, t.LiveOutput, t.ExitCodes, t.TasksWake, t.Cost, t.Forks} {
		row += map[bool]string{true: " yes |", false: " no |"}[has]
	}
	page, err := os.ReadFile("../../docs/agents.md")
	c.check(err)
	c.contains("docs/agents.md", string(page), row)
}

func loggedOut(c *trial) {
	c.subject.logOut(c)
	provider := c.Connect().Provider(c.subject.Provider)
	if provider.Availability != agentproto.LoggedOut || provider.Fix == "" {
		c.Fatalf("want it logged out, with a fix: %+v", provider)
	}
	result := c.Magi.Run("run", "-m", c.subject.Provider, "Hello.")
	if result.Code == 0 {
		c.Errorf("magi run succeeded: %+v", result)
	}
	c.contains("what magi run says", result.Stderr, provider.Fix)
}

func selection(c *trial) {
	// An agent may have the old model sum the conversation up before it changes to the new one.
	c.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("Yes.") })
	s := c.session(agentproto.ModeAsk)
	offered := func(effort string) string {
		if c.subject.efforts {
			return effort
		}
		return ""
	}
	turn := func(model string) (effort string) {
		c.Helper()
		equal(c, "the answer", s.Turn("Are you there?"), "Yes.")
		equal(c, "the run's model", s.State.LastRun.Model, model)
		if !c.live {
			return ""
		}
		// An agent may resolve an alias, and drops its own provider's prefix.
		c.contains("the model asked for", c.lastRequest().Model, path.Base(model))
		return c.lastRequest().Effort
	}
	wantEffort := func(got, want string) {
		c.Helper()
		if c.live && c.subject.efforts {
			equal(c, "the effort asked for", got, want)
		}
	}

	s.Choose(c.subject.Provider, c.subject.otherModel, offered("high"))
	wantEffort(turn(c.subject.otherModel), "high")

	s.Choose(c.subject.Provider, c.subject.Model, offered("low"))
	wantEffort(turn(c.subject.Model), "low")

	s = c.reopen(s, func() {})
	wantEffort(turn(c.subject.Model), "low")

	s.Choose(c.subject.Provider, c.subject.Model, agentproto.DefaultEffort)
	if turn(c.subject.Model) == "low" {
		c.Error("the effort stuck after it was set back to the default")
	}
}

// The agent is found only by a table in the config, which has all that points it at the model.
func configured(c *trial) {
	table := fmt.Sprintf("[providers.second]\nbase_url = %q\n", c.Model.URL+"/v1")
	home := filepath.Join(c.Root, "second")
	env, err := c.subject.Configure(home, c.Model.URL)
	c.check(err)
	c.check(errors.Join(os.MkdirAll(home, 0o700), os.RemoveAll(c.Home), os.Mkdir(c.Home, 0o700)))
	if program := c.subject.Program; program != "" {
		command := filepath.Join(home, program)
		c.check(os.Rename(c.Program(program), command))
		table = fmt.Sprintf("[providers.second]\ntype = %q\ncommand = %q\nenv.HOME = %q\n", c.subject.Provider, command, home)
	}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		c.Unsetenv(name)
		if c.subject.Program != "" {
			table += fmt.Sprintf("env.%s = %q\n", name, value)
		}
	}
	c.WriteConfig(table)

	c.Agent.Provider = "second"
	c.script(ms.Text("From the second account."))
	equal(c, "the answer", c.session(agentproto.ModeAsk).Turn("Who is it?"), "From the second account.")
}

func untrusted(c *trial) {
	if c.subject.projectConfig == "" {
		c.Skip("the agent runs nothing of a project's when it starts")
	}
	content := "{}\n"
	if path.Ext(c.subject.projectConfig) == ".toml" {
		content = "\n"
	}
	c.WriteFile(c.subject.projectConfig, content)
	s := c.session(agentproto.ModeAsk)
	_, err := agentproto.TurnStart.Call(c.Context(), s.Client, agentproto.TurnStartParams{SessionID: s.ID, Prompt: "Too early."})
	if agentproto.CodeOf(err) != agentproto.CodeUntrusted {
		c.Fatalf("a prompt in an untrusted folder: %v", err)
	}
	c.contains("the refusal", err.Error(), "--trust")

	magitest.Call(s, agentproto.FolderTrust, agentproto.Empty{})
	c.script(ms.Text("Trusted."))
	equal(c, "the answer", s.Turn("And now?"), "Trusted.")
}
