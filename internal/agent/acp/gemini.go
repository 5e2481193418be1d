package acp

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/permission"
	"magi/internal/proc"
)

// NewGemini returns the driver of Gemini CLI.
func NewGemini(spec agent.Spec) agent.Driver {
	return newDriver(spec, func(p plain) dialect { return &gemini{plain: p} })
}

type gemini struct {
	plain
	policies geminiPolicies
}

var (
	geminiRetry = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)^\[Retry (\d+)/(\d+)\] (.*)\. Retrying in (\d+)s\.\.\.$`)
	})
	geminiBackground = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:Command moved to background \(PID:|Background process started with PID) (\d+)`)
	})
)

func (*gemini) about() about {
	a := about{
		name: "Gemini CLI", testedVersion: "0.72.0", anyModel: true,
		install:     "npm install -g @google/gemini-cli",
		login:       "export GEMINI_API_KEY=…",
		loginAdvice: "Set GEMINI_API_KEY, or run `gemini` to choose Vertex AI or an organisation's account. It no longer takes personal Google logins.",
		loginPrompt: "Please visit the following URL to authorize",
		resumeLogin: "GEMINI_CLI_AUTH_OVERRIDE=gemini-api-key", // for a person who has a key and has never chosen how to log in
		projectFiles: []string{
			".gemini/settings.json", ".gemini/.env", ".gemini/policies", ".gemini/agents", ".gemini/extensions",
			".gemini/sandbox.Dockerfile", ".gemini/sandbox.bashrc", ".env",
		},
		foldersAtLaunch: true, rawFileLinks: true, forgetsCancelledTurns: true,
	}
	a.capabilities.Files.Write = true
	return a
}

func (g *gemini) home() string {
	return filepath.Join(cmp.Or(g.spec.Getenv("GEMINI_CLI_HOME"), g.spec.Getenv("HOME")), ".gemini")
}

// prepare leaves it to the person whether Gemini trusts the folder.
func (g *gemini) prepare(_ context.Context, opts agent.Options, _ gate) (proc.Command, error) {
	g.policies = readGeminiPolicies(g.spec, g.home(), opts.Cwd, opts.Settings.Folders)
	args := repeated("--include-directories", opts.Settings.Folders)
	if i := slices.IndexFunc(opts.Settings.Folders, func(path string) bool { return strings.Contains(path, ",") }); i >= 0 {
		return proc.Command{}, fmt.Errorf("add %s: Gemini CLI takes the comma for the end of the name", opts.Settings.Folders[i])
	}
	if opts.Dir != "" {
		paths, err := g.policies.install(opts.Dir)
		if err != nil {
			return proc.Command{}, err
		}
		args = append(args, repeated("--admin-policy", paths)...)
	}
	opts.Emit(agent.Folders{Paths: g.policies.folders})
	if len(g.policies.hooked) > 0 {
		opts.Emit(agentproto.Notice{Warning: true, Text: "Gemini CLI runs no BeforeTool hook for other programs, so magi asks you about each call that yours would check."})
	}
	return g.spec.Run(opts.Cwd, acpArgs(g.spec, args...),
		"GEMINI_CLI_NO_RELAUNCH=true", // a relaunch doubles the processes and the time to start
		"NO_BROWSER=true",             // or a login that has run out would open one, even from a probe
	), nil
}

func (g *gemini) withheld(offered settings) map[agentproto.Mode]string {
	if g.policies.hasSystemPolicy {
		return map[agentproto.Mode]string{agentproto.ModePlan: "Gemini CLI ignores magi's policy where the system has its own, so a rule could let it change things"}
	}
	return g.plain.withheld(offered)
}

func (*gemini) intercept(t *translator, u update) bool {
	switch {
	case u.Kind == answerChunk:
		mode, ok := strings.CutPrefix(u.chunk(), "[MODE_UPDATE] ")
		if !ok || t.settings.mode.firstOf(mode) == "" {
			return false
		}
		t.settings.mode.Current = mode
	case u.Kind != thoughtChunk || t.turn == nil:
		return false
	case u.Meta.Retry: // the stream broke, and the answer begins again
		t.turn.retrying = true
		t.eraseText()
	default:
		if match := geminiRetry().FindStringSubmatch(u.chunk()); match != nil {
			onGeminiRetry(t, match)
		} else {
			addGeminiThought(t, u.chunk())
		}
	}
	return true
}

func onGeminiRetry(t *translator, match []string) {
	number := func(i int) int { n, _ := strconv.Atoi(match[i]); return n }
	cause := agent.Decode[struct {
		Error struct {
			Code    int
			Message string
		}
	}]([]byte(match[3])).Error
	failure := agent.Classify(match[3], cause.Code)
	failure.Message = cmp.Or(cause.Message, failure.Message)
	t.retrying(agentproto.Retry{Attempt: number(1), MaxAttempts: number(2), RetryAt: time.Now().Add(time.Duration(number(4)) * time.Second)}, failure)
}

// addGeminiThought puts back the space around a thought, which comes trimmed
// and under a bold heading. One whose heading is empty goes on from the last.
func addGeminiThought(t *translator, text string) {
	text, goesOn := strings.CutPrefix(text, "****\n")
	switch {
	case !t.continues(agentproto.KindReasoning, ""):
	case goesOn:
		text = " " + text
	default:
		text = "\n\n" + text
	}
	t.addText(agentproto.KindReasoning, "", text)
}

func (g *gemini) asking(t *translator, q *question) {
	a := &q.Call
	if path, ok := strings.CutPrefix(a.Subject, "Requesting plan approval for: "); ok && a.Kind == agentproto.AskTool && q.asked.name == "" {
		a.Kind, a.Subject, a.Detail = agentproto.AskPlan, leavePlan, "The plan is in "+path
		if plan, err := os.ReadFile(path); err == nil {
			a.Detail = string(plan)
		}
		return
	}
	if t.settings.mode.Current == geminiAskingMode && g.policies.allowsEdit(t.opts.Cwd, q) {
		q.Guard = permission.OwnRule
		return
	}
	if a.Kind == agentproto.AskCommand {
		a.Dir, a.Description = geminiPlace(t, a.Detail)
		a.Detail = ""
		// Only a request to widen the sandbox has no "always", unless the settings take that from all.
		a.LeavesSandbox = !q.request.offersAlways() && !g.policies.hidesAlways
	}
	if q.request.Call.Meta.Gemini.MCP.Server != "" { // in yolo, magi's policy has it ask about all of these
		a.Reserved = ""
	}
	a.Reserved = cmp.Or(g.policies.reservation(t.opts.Cwd, q), a.Reserved)
}

// geminiPlace reads "[in DIR] (DESCRIPTION) [background]", whose later parts may be missing.
func geminiPlace(t *translator, text string) (dir, description string) {
	place, description, _ := strings.Cut(strings.TrimSuffix(text, " [background]"), "] (")
	if other, ok := strings.CutPrefix(place, "[in "); ok {
		dir = t.absolute(strings.TrimSuffix(other, "]"))
	}
	return dir, strings.TrimSuffix(description, ")")
}

// finished reads the pid that Gemini gives in place of a background command's output.
func (g *gemini) finished(_ *translator, c *call) *background {
	if c.Kind != agentproto.ToolCommand {
		return nil
	}
	if match := geminiBackground().FindStringSubmatch(c.text); match != nil && strings.HasSuffix(c.intro, "[background]") {
		pid, _ := strconv.Atoi(match[1])
		return &background{pid: pid, log: filepath.Join(g.home(), "tmp/background-processes", fmt.Sprintf("background-%d.log", pid))}
	}
	var output strings.Builder
	for line := range strings.Lines(c.Output) { // each is padded to the width of a terminal
		output.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	c.Output = output.String()
	return nil
}

// ended knows that Gemini rolls its history back: to before the prompt when the
// first request fails, and also when any request of the turn is cancelled.
func (*gemini) ended(turn *turn, end *agent.TurnEnded) bool {
	if end.Outcome == agentproto.Completed && turn.retrying {
		end.Outcome = agentproto.Failed
		end.Failure = &agentproto.Failure{Class: agentproto.FailureConnection, Message: "The model's answer broke off, also when asked again."}
	}
	if end.Outcome == agentproto.Completed && turn.stopReason == sdk.StopReasonMaxTokens {
		end.Outcome = agentproto.Failed
		end.Failure = &agentproto.Failure{Class: agentproto.FailureContext, Message: "The conversation no longer fits the model's context."}
	}
	switch end.Outcome {
	case agentproto.Failed:
		return turn.responses > 0
	case agentproto.Cancelled:
		return turn.inTool || turn.stopReason == sdk.StopReasonEndTurn
	default:
		return true
	}
}
