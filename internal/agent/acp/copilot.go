package acp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/permission"
	"magi/internal/proc"
)

// NewCopilot returns the driver of GitHub Copilot CLI.
func NewCopilot(spec agent.Spec) agent.Driver {
	return newDriver(spec, func(p plain) dialect { return &copilot{plain: p, requests: map[string]copilotRequest{}} })
}

// copilot puts its errors and its status into the answer's text. It also sends
// its own events on request, each just before that text, and those say what it is.
type copilot struct {
	plain
	// echo is the text that the latest event is about to become.
	echo string
	// requests are those that it has announced and not yet made, by call.
	requests  map[string]copilotRequest
	hook      *hook
	subagents int
	// released is the turn that was cancelled although it was complete.
	released *turn
}

const (
	copilotEvents = `{"github.com/copilot":{"events":["user.message","permission.requested","model.call_failure",` +
		`"session.error","session.warning","session.info","session.idle","assistant.idle",` +
		`"subagent.started","subagent.completed","subagent.failed"]}}`
	copilotModes = "https://agentclientprotocol.com/protocol/session-modes#"
)

type copilotEvent struct {
	Type    string `json:"type"`
	AgentID string `json:"agentId"` // of a subagent
	Data    struct {
		Message      string         `json:"message"`
		ErrorType    string         `json:"errorType"`
		ErrorMessage string         `json:"errorMessage"`
		StatusCode   int            `json:"statusCode"`
		RetryAttempt int            `json:"retryAttempt"`
		Source       string         `json:"source"`
		Aborted      bool           `json:"aborted"`
		Request      copilotRequest `json:"permissionRequest"`
	} `json:"data"`
}

type copilotRequest struct {
	Kind          string `json:"kind"`
	CallID        string `json:"toolCallId"`
	Tool          string `json:"toolName"`
	LeavesSandbox bool   `json:"requestSandboxBypass"`
	Managed       bool   `json:"managedApprovalRequired"`
}

var (
	copilotStillRunning = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`<command (?:started in background with shellId: ([^\s>]+)|with shellId: (\S+) is still running[^>]*)>$`)
	})
	copilotTrailer = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<shellId: \S+ completed with exit code -?\d+>$`) })
)

func (c *copilot) about() about {
	return about{
		name: "Copilot CLI", testedVersion: "1.0.102", install: "npm install -g @github/copilot", login: "copilot login",
		traits:       agentproto.Traits{LiveOutput: true, ExitCodes: true, TasksWake: true},
		capabilities: clientCapabilities{Meta: json.RawMessage(copilotEvents)},
		anyModel:     true, unlistedModel: c.spec.Getenv("COPILOT_MODEL"),
		projectFiles: []string{
			".mcp.json", ".github/mcp.json", ".github/lsp.json", ".github/copilot", ".github/hooks", ".github/extensions", ".github/agents",
			".github/skills", ".agents/skills", ".claude/settings.json", ".claude/settings.local.json", ".claude/agents", ".claude/skills",
		},
		toolsAtLaunch: true, announcesIdle: true, totalsUsage: true,
	}
}

// prepare passes on no added folder, whose agents and skills Copilot would load. It asks about those, and the host answers.
func (c *copilot) prepare(_ context.Context, opts agent.Options, gate gate) (proc.Command, error) {
	command := c.spec.Run(opts.Cwd, acpArgs(c.spec))
	if tools := opts.Tools.Command; len(tools) > 0 { // it ignores a server that comes with the session
		server := object{}.with("command", tools[0]).with("args", tools[1:]).with("tools", []string{"*"}).with("timeout", hookSeconds*1000)
		path := filepath.Join(opts.Dir, "tools.json")
		if err := writeJSON(path, object{}.merged(server, "mcpServers", agent.ToolServerName)); err != nil {
			return command, err
		}
		command.Args = append(command.Args, "--additional-mcp-config", "@"+path)
	}
	if opts.Dir == "" || !c.mayRunUnasked() {
		return command, nil
	}
	var err error
	c.hook, err = startHook(func(ctx context.Context, call []byte) error { return c.judge(ctx, gate, call) })
	if err != nil {
		return command, err
	}
	plugin := filepath.Join(opts.Dir, "plugin")
	command.Args, command.Env = append(command.Args, "--plugin-dir", plugin), append(command.Env, c.hook.env())
	hook := object{}.with("type", "command").with("bash", hookCommand).with("timeoutSec", hookSeconds)
	return command, errors.Join(
		writeJSON(filepath.Join(plugin, "plugin.json"), object{}.with("name", "magi").with("hooks", "hooks.json")),
		writeJSON(filepath.Join(plugin, "hooks.json"), object{}.with("version", 1).merged(object{}.with("preToolUse", []object{hook}), "hooks")),
	)
}

// judge takes a call before Copilot's own checks do. Even in plan mode, those let a rule run a command that they cannot classify.
func (c *copilot) judge(ctx context.Context, gate gate, input []byte) error {
	in := agent.Decode[struct {
		ToolName string
		ToolArgs json.RawMessage
	}](input)
	arguments := agent.Decode[toolInput](in.ToolArgs)
	check := agent.Check{Guard: permission.OwnChecks}
	switch in.ToolName {
	case "bash":
		check.Call = agentproto.Approval{Kind: agentproto.AskCommand, Subject: string(arguments.Command), Description: arguments.Description}
	case "create", "edit", "apply_patch", "str_replace_editor":
		edit, ok := editIn(in.ToolArgs)
		if !ok || permission.Inside(filepath.Join(c.home(), "session-state"), filepath.Clean(edit.Subject)) && len(edit.Changes) == 1 { // its own plan
			return nil
		}
		check.Call = edit
	default:
		if !strings.Contains(in.ToolName, "-") || strings.HasPrefix(in.ToolName, agent.ToolServerName+"-") { // only an MCP tool has its server's name
			return nil
		}
		check.Call = agentproto.Approval{Kind: agentproto.AskTool, Subject: in.ToolName, Detail: string(in.ToolArgs)}
	}
	return gate(ctx, func(_ string, c *call) bool { return bytes.Equal(c.rawInput, in.ToolArgs) }, check)
}

func (c *copilot) close() { c.hook.close() }

func (c *copilot) home() string { return agentHome(c.spec, "COPILOT_HOME", ".copilot") }

// mayRunUnasked reports whether the person has allowed Copilot anything.
func (c *copilot) mayRunUnasked() bool {
	_, err := os.Stat(filepath.Join(c.home(), "permissions-config.json"))
	return err == nil || c.spec.Getenv("COPILOT_ALLOW_ALL") != "" ||
		slices.ContainsFunc(c.spec.Args, func(arg string) bool { return strings.HasPrefix(arg, "--allow-") || arg == "--yolo" })
}

func (*copilot) modes(mode agentproto.Mode) []string {
	if mode == agentproto.ModePlan {
		return []string{copilotModes + "plan"}
	}
	return []string{copilotModes + "agent"}
}

func (*copilot) withheld(settings) map[agentproto.Mode]string { return nil }

func (c *copilot) notified(t *translator, method string, params json.RawMessage) {
	if method != "github.com/copilot/sessionEvent" || !t.prompted {
		return
	}
	e := agent.Decode[copilotEvent](params)
	d, own := e.Data, t.turn != nil && e.AgentID == ""
	switch e.Type {
	case "user.message":
		if own {
			t.progress()
		}
	case "permission.requested":
		c.requests[d.Request.CallID] = d.Request
		if call := t.calls[d.Request.CallID]; call != nil && call != finishedCall && d.Request.Kind == "mcp" {
			call.name = d.Request.Tool // the request's title lacks the server
		}
	case "model.call_failure": // it says neither whether it will try again, nor when
		if own && d.Source == "top_level" {
			failure := agent.Classify(d.ErrorMessage, d.StatusCode)
			failure.Message = cmp.Or(agent.Decode[struct{ Message string }]([]byte(d.ErrorMessage)).Message, d.ErrorMessage)
			t.retrying(agentproto.Retry{Attempt: d.RetryAttempt + 1}, failure)
		}
	case "session.error":
		c.echo = "Error: " + d.Message
		if own && !t.turn.isInterrupted() {
			t.turn.failure = c.failureOf(e)
		}
	case "session.warning":
		c.echo = "Warning: " + d.Message
		t.emit(agentproto.Notice{Text: d.Message, Warning: true})
	case "session.info":
		c.echo = "Info: " + d.Message
	case "subagent.started":
		c.subagents++
	case "subagent.completed", "subagent.failed":
		c.subagents--
	case "assistant.idle":
		if own && !d.Aborted && len(t.tasks) > 0 && c.subagents == 0 {
			c.release(t)
		}
	case "session.idle":
		if e.AgentID == "" {
			onCopilotIdle(t, d.Aborted)
		}
	}
}

// release ends a turn that is only waiting for background commands, which may be
// servers that never end. A cancellation at that point leaves them running.
func (c *copilot) release(t *translator) {
	if t.turn.unprompted {
		t.rest()
	} else if !t.turn.isInterrupted() {
		c.released = t.interrupt()
	}
}

// onCopilotIdle follows the end of all its work. A cancellation in the midst of a turn ends its background commands too.
func onCopilotIdle(t *translator, cancelled bool) {
	state := agentproto.WorkCompleted
	if cancelled {
		state = agentproto.WorkStopped
	}
	for _, task := range t.tasks {
		t.endTask(task, state, nil)
	}
	if !cancelled {
		t.rest()
	}
}

func (c *copilot) ended(turn *turn, end *agent.TurnEnded) bool {
	if turn == c.released {
		end.Outcome = agentproto.Completed
	}
	return c.plain.ended(turn, end)
}

func (c *copilot) failureOf(e copilotEvent) *agentproto.Failure {
	failure := agent.Classify(e.Data.Message, e.Data.StatusCode)
	classes := map[string]agentproto.FailureClass{
		"rate_limit": agentproto.FailureUsageLimit, "quota": agentproto.FailureBilling,
		"authentication": agentproto.FailureAuth, "context_limit": agentproto.FailureContext,
	}
	if failure.Class == agentproto.FailureOther {
		failure.Class = cmp.Or(classes[e.Data.ErrorType], failure.Class)
	}
	if failure.Class == agentproto.FailureAuth && c.spec.Getenv("COPILOT_PROVIDER_BASE_URL") == "" {
		failure.Advice = c.about().adviceToLogIn()
	}
	return failure
}

func (c *copilot) intercept(t *translator, u update) bool {
	if u.Kind != answerChunk {
		return false
	}
	text := u.chunk()
	if text == c.echo || text == "Info: Operation cancelled by user" {
		c.echo = ""
		return true
	}
	if t.turn != nil && !t.turn.isInterrupted() {
		t.turn.failure = nil // it has got over that
	}
	return false
}

func (c *copilot) asking(_ *translator, q *question) {
	a := &q.Call
	announced, known := c.requests[q.request.Call.ID]
	delete(c.requests, q.request.Call.ID)
	a.LeavesSandbox = announced.LeavesSandbox
	switch {
	case !known: // it drops its events if they back up
		a.Reserved = agentproto.ReservedUnknown
	case announced.Managed, announced.Kind == "hook":
		a.Reserved = agentproto.ReservedByRule
	case a.Kind == agentproto.AskCommand && !a.LeavesSandbox: // over ACP it asks even about those that it otherwise runs as harmless
		q.Guard = permission.NoGuard
	}
	if a.Kind == agentproto.AskEdit && len(a.Changes) == 1 && q.asked.input.Diff != "" { // the call has only the replaced words
		a.Changes[0] = agent.ChangeFromPatch(a.Changes[0].Path, a.Changes[0].Kind, q.asked.input.Diff)
	}
}

// finished reads what Copilot appends to a command's output.
func (*copilot) finished(t *translator, c *call) *background {
	for _, content := range c.output.Contents {
		if content.Type != "shell_exit" {
			continue
		}
		c.Output = copilotTrailer().ReplaceAllString(c.Output, "")
		if task := t.taskCalled(content.ShellID); task != nil {
			t.emit(agent.TaskOutput{TaskID: task.TaskID, Text: c.Output})
			t.endTask(task, agentproto.WorkCompleted, content.ExitCode)
		} else if c.Kind == agentproto.ToolCommand {
			c.ExitCode = content.ExitCode
		}
		return nil
	}
	if match := copilotStillRunning().FindStringSubmatch(c.Output); match != nil && c.Kind == agentproto.ToolCommand {
		return &background{agentID: match[1] + match[2], leadsSession: true}
	}
	return nil
}
