package acp

import (
	"cmp"
	"context"
	"errors"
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
	"magi/internal/proc"
)

// NewGemini returns the driver of Gemini CLI.
func NewGemini(spec agent.Spec) agent.Driver { return geminiDriver{driver{spec, gemini{spec}}} }

type geminiDriver struct{ driver }

// Start copes with a person who has a key and has never chosen how to log in.
// Gemini then begins a session with the key, but loads none unless told to use it.
func (d geminiDriver) Start(ctx context.Context, opts agent.Options) (agent.Agent, error) {
	started, err := d.driver.Start(ctx, opts)
	if lost, ok := errors.AsType[lostError](err); ok && lost.reason.Class == agentproto.FailureAuth {
		spec := d.spec
		spec.Env = append(slices.Clone(spec.Env), "GEMINI_CLI_AUTH_OVERRIDE=gemini-api-key")
		return driver{spec, gemini{spec}}.Start(ctx, opts)
	}
	return started, err
}

type gemini struct{ spec agent.Spec }

// geminiLongestWait is above Gemini's first wait of about five seconds, and no
// more than the host's own for a limit.
const geminiLongestWait = 10 * time.Second

var (
	geminiRetry = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)^\[Retry (\d+)/(\d+)\] (.*)\. Retrying in (\d+)s\.\.\.$`)
	})
	geminiBackground = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:Command moved to background \(PID:|Background process started with PID) (\d+)`)
	})
)

func (gemini) about() about {
	return about{
		name: "Gemini CLI", testedVersion: "0.72.0", anyModel: true,
		install:     "npm install -g @google/gemini-cli",
		login:       "gemini", // it has no command for it, and asks when it starts
		loginPrompt: "Please visit the following URL to authorize",
		projectFiles: []string{
			".gemini/settings.json", ".gemini/.env", ".gemini/policies", ".gemini/agents", ".gemini/extensions",
			".gemini/sandbox.Dockerfile", ".gemini/sandbox.bashrc", ".env",
		},
	}
}

// command leaves it to the person whether Gemini trusts the folder.
func (g gemini) command(opts agent.Options) proc.Command {
	return g.spec.Run(opts.Cwd, []string{"--acp"},
		"GEMINI_CLI_NO_RELAUNCH=true", // a relaunch doubles the processes and the time to start
		"NO_BROWSER=true",             // or a login that has run out would open one, even from a probe
	)
}

func (gemini) prose(t *translator, u update) bool {
	switch {
	case u.Kind == answerChunk:
		mode, ok := strings.CutPrefix(u.chunk(), "[MODE_UPDATE] ")
		if ok = ok && t.settings.mode.firstOf(mode) != ""; ok {
			t.settings.mode.Current = mode
		}
		return ok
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

// onGeminiRetry shows one short wait of Gemini's, and leaves the rest of a limit
// to the host. That takes a cancellation, at which Gemini forgets the whole turn,
// so once the turn has done some work it is left to go on retrying.
func onGeminiRetry(t *translator, match []string) {
	number := func(i int) int { n, _ := strconv.Atoi(match[i]); return n }
	attempt, wait := number(1), time.Duration(number(4))*time.Second
	cause := agent.Decode[struct {
		Error struct {
			Code    int
			Message string
		}
	}]([]byte(match[3])).Error
	failure := agent.Classify(match[3], cause.Code)
	failure.Message = cmp.Or(cause.Message, failure.Message)

	passing := failure.Class == agentproto.FailureUsageLimit || failure.Class == agentproto.FailureOverloaded
	if passing && (attempt > 1 || wait > geminiLongestWait) && !t.turn.progressed && !t.turn.isInterrupted() {
		t.turn.limit = failure
		t.interrupt()
		return
	}
	t.emit(agentproto.Retry{Attempt: attempt, MaxAttempts: number(2), Reason: failure.Message, RetryAt: time.Now().Add(wait)})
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

func (gemini) asking(a *agentproto.Approval) {
	path, ok := strings.CutPrefix(a.Subject, "Requesting plan approval for: ")
	if !ok || a.Kind != agentproto.AskTool {
		return
	}
	a.Kind, a.Subject, a.Detail = agentproto.AskPlan, "Leave plan mode", "The plan is in "+path
	if plan, err := os.ReadFile(path); err == nil {
		a.Detail = string(plan)
	}
}

// finished reads the pid that Gemini gives in place of a background command's output.
func (g gemini) finished(c *call) *background {
	if c.Kind != agentproto.ToolCommand {
		return nil
	}
	if match := geminiBackground().FindStringSubmatch(c.text); match != nil && strings.HasSuffix(c.intro, "[background]") {
		pid, _ := strconv.Atoi(match[1])
		home := cmp.Or(g.spec.Getenv("GEMINI_CLI_HOME"), g.spec.Getenv("HOME"))
		return &background{pid: pid, log: filepath.Join(home, ".gemini/tmp/background-processes", fmt.Sprintf("background-%d.log", pid))}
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
func (gemini) ended(turn *turn, end *agent.TurnEnded) bool {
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
