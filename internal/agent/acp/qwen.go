package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/permission"
	"magi/internal/proc"
)

// NewQwen returns the driver of Qwen Code.
func NewQwen(spec agent.Spec) agent.Driver {
	return newDriver(spec, func(p plain) dialect { return &qwen{plain: p} })
}

type qwen struct {
	plain
	hook *hook
	// hooksOff is set if the person's settings keep magi's hook from running.
	hooksOff bool
	// home holds its settings, and runtimeDir its logs. They are usually one folder.
	home, runtimeDir string
}

// qwenMeta has its extensions to an update.
type qwenMeta struct {
	ToolName   string       `json:"toolName"`
	ParentCall string       `json:"parentToolCallId"`
	Source     string       `json:"source"`
	Usage      *tokenCounts `json:"usage"`
	Questions  []struct {
		Header   string              `json:"header"`
		Text     string              `json:"question"`
		Options  []agentproto.Option `json:"options"`
		Multiple bool                `json:"multiSelect"`
	} `json:"qwenQuestions"`
}

// qwenOwnTool begins the names of magi's own tools.
const qwenOwnTool = "mcp__" + agent.ToolServerName + "__"

// qwenAsksToWake comes before it tells the model of a task's end, which Stop causes too.
const qwenAsksToWake = "_qwencode/start_turn"

type qwenWakeReply struct {
	Accepted bool `json:"accepted"`
}

type qwenSettings struct {
	DisableAllHooks bool
	Context         struct{ IncludeDirectories []string }
	Advanced        struct{ RuntimeOutputDir string }
}

var (
	qwenModel      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\$runtime\|[^|]*\||\([\w-]+\)$`) })
	qwenBackground = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^Background shell started\.\nid: \S+\npid: (\d+)\noutput file: (.+)\n`)
	})
	qwenRetry = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^(\S+) \[\w+\] \[RETRY\] (?:\[\w+\] )?Attempt (\d+) failed(?: with status (\d+))?\. Retrying \D*(\d+)(m?s)\.\.\. \{\n(?: .*\n)*\} (?:\w*Error: )?(.*)`)
	})
)

func (*qwen) about() about {
	return about{
		name: "Qwen Code", testedVersion: "0.24.4", install: "npm install -g @qwen-code/qwen-code",
		login:  "qwen", // it has no command for it, and asks when it starts
		traits: agentproto.Traits{Questions: true, ExitCodes: true, TasksWake: true},
		projectFiles: []string{
			".qwen/settings.json", ".qwen/.env", ".qwen/agents", ".qwen/skills", ".qwen/extensions",
			".qwen/sandbox.Dockerfile", ".qwen/sandbox.bashrc", ".mcp.json", ".lsp.json", ".env",
		},
		shortModel:   func(id string) string { return qwenModel().ReplaceAllString(id, "") },
		rawFileLinks: true, announcesIdle: true,
	}
}

func (q *qwen) prepare(_ context.Context, opts agent.Options, gate gate) (proc.Command, error) {
	system := "/etc/qwen-code"
	if runtime.GOOS == "darwin" {
		system = "/Library/Application Support/QwenCode"
	}
	q.home = resolvePaths(q.spec, opts.Cwd, []string{agentHome(q.spec, "QWEN_HOME", ".qwen")})[0]
	defaults := cmp.Or(q.spec.Getenv("QWEN_CODE_SYSTEM_DEFAULTS_PATH"), filepath.Join(system, "system-defaults.json"))
	var folders []string
	runtimeDir := q.home
	for _, s := range readSettings[qwenSettings](defaults, filepath.Join(q.home, "settings.json"), filepath.Join(opts.Cwd, ".qwen/settings.json"),
		cmp.Or(q.spec.Getenv("QWEN_CODE_SYSTEM_SETTINGS_PATH"), filepath.Join(system, "settings.json"))) {
		q.hooksOff = q.hooksOff || s.DisableAllHooks
		folders = append(folders, s.Context.IncludeDirectories...)
		runtimeDir = cmp.Or(s.Advanced.RuntimeOutputDir, runtimeDir)
	}
	q.runtimeDir = resolvePaths(q.spec, opts.Cwd, []string{cmp.Or(q.spec.Getenv("QWEN_RUNTIME_DIR"), runtimeDir)})[0]
	opts.Emit(agent.Folders{Paths: resolvePaths(q.spec, opts.Cwd, folders)})

	command := q.spec.Run(opts.Cwd, acpArgs(q.spec, repeated("--include-directories", opts.Settings.Folders)...),
		"QWEN_CODE_NO_RELAUNCH=true", // a relaunch doubles the time to start
		"QWEN_CODE_DISABLE_CRON=1",   // its jobs would come back after Stop
		"NO_BROWSER=true",
	)
	if opts.Dir == "" {
		return command, nil
	}
	var err error
	q.hook, err = startHook(func(ctx context.Context, call []byte) error { return q.judge(ctx, gate, call) })
	if err != nil {
		return command, err
	}
	ours := filepath.Join(opts.Dir, "system-defaults.json")
	command.Env = append(command.Env, q.hook.env(), "QWEN_CODE_SYSTEM_DEFAULTS_PATH="+ours, "QWEN_DEBUG_LOG_FILE=1")
	return command, writeJSON(ours, qwenDefaults(defaults, opts.Tools.Native))
}

// qwenDefaults adds magi's hook to the system's defaults, and its tools to those that the model need not
// search for. It also turns off the retries of the vendor's library, which are in no log; Qwen Code's own remain.
func qwenDefaults(path string, tools []agent.Tool) object {
	var defaults object
	for _, own := range readSettings[object](path) {
		defaults = own
	}
	ours := object{}.with("matcher", "^(edit|write_file|notebook_edit|enter_worktree|exit_worktree|mcp__.*)$").
		with("hooks", []object{object{}.with("type", "command").with("command", hookCommand).with("timeout", hookSeconds*1000)})
	have := agent.Decode[struct {
		Hooks struct{ PreToolUse []object }
		Tools struct{ Visible []string }
	}]([]byte(encode(defaults)))
	visible := append([]string{}, have.Tools.Visible...)
	for _, tool := range tools {
		visible = append(visible, qwenOwnTool+tool.Name)
	}
	return defaults.merged(object{}.with("PreToolUse", append(have.Hooks.PreToolUse, ours)), "hooks").
		merged(object{}.with("visible", visible), "tools").
		merged(object{}.with("maxRetries", 0), "model", "generationConfig")
}

// judge takes a call that has passed Qwen Code's own checks. If nobody was asked, a rule
// let it through, even in plan mode, or else the mode that subagents get, which accepts edits.
func (q *qwen) judge(ctx context.Context, gate gate, input []byte) error {
	in := agent.Decode[struct {
		Tool   string          `json:"tool_name"`
		Input  json.RawMessage `json:"tool_input"`
		CallID string          `json:"tool_call_id"`
		Agent  string          `json:"agent_id"`
	}](input)
	if strings.HasPrefix(in.Tool, qwenOwnTool) {
		return nil
	}
	check := agent.Check{Call: agentproto.Approval{Kind: agentproto.AskTool, Subject: in.Tool, Detail: string(in.Input)}, Guard: permission.OwnRule}
	if !strings.HasPrefix(in.Tool, "mcp__") {
		check.Call.Effect = agentproto.EffectChanges
	}
	if edit, ok := editIn(in.Input); ok && check.Call.Effect != "" {
		if q.isOwnFile(edit.Subject) {
			return nil
		}
		check.Call = edit
		if in.Agent != "" {
			check.Guard = permission.NoGuard
		}
	}
	return gate(ctx, func(id string, _ *call) bool { return id == in.CallID }, check)
}

// isOwnFile knows its plans, and the memories that it writes after a turn.
func (q *qwen) isOwnFile(path string) bool {
	return slices.ContainsFunc([]string{"projects", "memories", "plans", "tmp"}, func(name string) bool {
		return permission.Inside(filepath.Join(q.home, name), filepath.Clean(path)) || permission.Inside(filepath.Join(q.runtimeDir, name), filepath.Clean(path))
	})
}

func (q *qwen) close() { q.hook.close() }

// modes has none that bypasses questions, in which Qwen Code would pass over the person's ask rules.
func (*qwen) modes(mode agentproto.Mode) []string {
	if mode == agentproto.ModePlan {
		return planModes
	}
	return nil
}

func (q *qwen) withheld(offered settings) map[agentproto.Mode]string {
	if q.hooksOff {
		return map[agentproto.Mode]string{agentproto.ModePlan: "with disableAllHooks in Qwen Code's settings, a rule could let it change things"}
	}
	return q.plain.withheld(offered)
}

func (*qwen) intercept(t *translator, u update) bool {
	if u.Kind != answerChunk && u.Kind != thoughtChunk {
		return false
	}
	if u.Meta.Usage != nil && t.prompted {
		t.spend(*u.Meta.Usage)
	}
	if u.Meta.Source == "background_notification" {
		t.wake(u.chunk())
		return true
	}
	return u.Meta.Source == "background_task_completed" || u.Meta.ParentCall != "" // a subagent's answer is its call's output
}

func (*qwen) notified(t *translator, method string, _ json.RawMessage) {
	if method == "_qwencode/end_turn" {
		t.rest()
	}
}

// observe reads the debug log, the only place where it tells of a request that it will try again.
func (q *qwen) observe(ctx context.Context, s *session) {
	s.mu.Lock()
	turn, log := s.t.turn, filepath.Join(q.runtimeDir, "debug", filepath.Base(string(s.t.sessionID))+".txt")
	s.mu.Unlock()
	if turn == nil {
		return
	}
	agent.FollowFile(ctx, log, func(text string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, match := range qwenRetry().FindAllStringSubmatch(text, -1) {
			at, _ := time.Parse(time.RFC3339, match[1])
			wait, _ := time.ParseDuration(match[4] + match[5])
			attempt, _ := strconv.Atoi(match[2])
			status, _ := strconv.Atoi(match[3])
			if s.t.turn == turn && !at.Before(turn.began.Truncate(time.Millisecond)) {
				turn.requested = true
				s.t.retrying(agentproto.Retry{Attempt: attempt, RetryAt: at.Add(wait)}, agent.Classify(match[6], status))
			}
		}
	})
}

func (*qwen) asking(_ *translator, q *question) {
	a := &q.Call
	if questions := q.request.Call.Meta.Questions; len(questions) > 0 {
		*a = agentproto.Approval{Kind: agentproto.AskQuestion, Subject: questions[0].Text}
		for _, asked := range questions {
			a.Questions = append(a.Questions, agentproto.Question{Header: asked.Header, Text: asked.Text, Options: asked.Options, Multiple: asked.Multiple})
		}
		return
	}
	if q.asked.name == "agent" { // what a subagent does is asked about in its turn
		a.Effect = agentproto.EffectReads
	}
	if a.Kind != agentproto.AskPlan && !q.request.offersAlways() { // which it hides for an ask rule, and for its own warnings
		a.Reserved = agentproto.ReservedUnknown
	}
}

// qwenAnswers are by the question's place. No other agent asks questions.
func qwenAnswers(answer agentproto.Answer) map[int]string {
	answers := map[int]string{}
	for i, chosen := range answer.Answers {
		answers[i] = strings.Join(chosen, ", ")
	}
	return answers
}

func (*qwen) finished(_ *translator, c *call) *background {
	if c.Kind != agentproto.ToolCommand {
		return nil
	}
	if c.output.Output != nil && c.State != agentproto.WorkDeclined { // the text wraps it in a report
		c.Output = *c.output.Output
		return nil
	}
	match := qwenBackground().FindStringSubmatch(c.text)
	if match == nil {
		return nil
	}
	pid, _ := strconv.Atoi(match[1])
	return &background{pid: pid, log: match[2]}
}

// ended knows that a prompt stays in the history from the first request to the model.
func (*qwen) ended(turn *turn, end *agent.TurnEnded) bool {
	return turn.progressed || turn.requested || end.Outcome != agentproto.Cancelled
}
