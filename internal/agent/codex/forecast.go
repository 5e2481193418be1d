package codex

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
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

const (
	// transcriptTailBytes is how much of Codex's transcript is searched for the call that is being made.
	transcriptTailBytes = 256 << 10
	// leaveSandbox is how a model asks for that.
	leaveSandbox = "require_escalated"
)

// forecast is what Codex will do with a command that passes the gate. Its hook is not told.
type forecast struct {
	ruling ruling
	// A wrong guess at the rest costs a question, and allows nothing.
	arguments commandArguments
	dangerous bool // Codex asks about it in any sandbox
}

// commandArguments are those that the model gave with a command.
type commandArguments struct {
	SandboxPermissions string `json:"sandbox_permissions"`
	Justification      string `json:"justification"`
	// NoTerminal is set if the command is known to have none, without which nothing can be typed into it.
	NoTerminal bool `json:"-"`
}

// ruling is what the person's rules say of a command.
type ruling string

// Codex gives the first three.
const (
	allowed   ruling = "allow" // it runs unasked, outside the sandbox
	prompted  ruling = "prompt"
	forbidden ruling = "forbidden"
	unruled   ruling = ""
	unsure    ruling = "unsure"
)

// applyTo words the gate's question as the one that Codex would ask next, so that one answer serves for both.
func (f forecast) applyTo(check agent.Check, reach reach) agent.Check {
	sandboxed := reach != anywhere
	check.Call.Description = f.arguments.Justification
	switch {
	case f.ruling == allowed:
		check.Guard = permission.OwnRule
	case f.ruling == prompted:
		check.Call.Reserved, check.Call.LeavesSandbox = agentproto.ReservedByRule, sandboxed
	case f.dangerous:
		check.Call.Reserved, check.Call.LeavesSandbox = agentproto.ReservedBySafety, sandboxed
	case f.arguments.SandboxPermissions == leaveSandbox:
		check.Call.LeavesSandbox = sandboxed
	case f.ruling == unsure && reach == nowhere:
		check.Guard = permission.WriteSandbox // a rule may take it out of the read-only one
	}
	return check
}

// forecaster reads the person's rules and Codex's transcript.
type forecaster struct {
	spec  agent.Spec
	group *proc.Group
	// ruleFiles are those that Codex loaded, and ruleText is all that they hold.
	ruleFiles []string
	ruleText  string
}

// readRules reads the rules beside each layer of the config that is in force.
func (f *forecaster) readRules(layers []configLayer) {
	for _, layer := range layers {
		dir := layer.folder()
		if dir == "" || layer.DisabledReason != "" {
			continue
		}
		entries, _ := os.ReadDir(filepath.Join(dir, "rules")) // most have none
		for _, entry := range entries {
			if path := filepath.Join(dir, "rules", entry.Name()); filepath.Ext(path) == ".rules" {
				text, _ := agent.ReadText(path)
				f.ruleFiles, f.ruleText = append(f.ruleFiles, path), f.ruleText+text
			}
		}
	}
}

func (f *forecaster) foresee(ctx context.Context, gated gatedCall) forecast {
	commands, plain := permission.Commands(gated.command())
	return forecast{
		ruling:    f.ruleScript(ctx, gated.command(), commands, plain),
		arguments: findArguments(gated),
		dangerous: slices.ContainsFunc(commands, removesByForce),
	}
}

// ruleScript judges a script as Codex does: whole, or else by the strictest of its commands.
func (f *forecaster) ruleScript(ctx context.Context, script string, commands [][]string, plain bool) ruling {
	if f.ruleText == "" {
		return unruled
	}
	rulings := []ruling{unsure}
	if plain {
		rulings = nil
		for _, words := range commands {
			rulings = append(rulings, f.rule(ctx, words))
		}
	} else if whole := f.rule(ctx, []string{f.spec.Getenv("SHELL"), "-lc", script}); whole != unruled {
		return whole
	}
	slices.Sort(rulings)
	switch rulings = slices.Compact(rulings); {
	case slices.Contains(rulings, forbidden):
		return forbidden
	case slices.Contains(rulings, prompted):
		return prompted
	case len(rulings) == 1:
		return rulings[0]
	default:
		return unsure
	}
}

// rule asks Codex, since rules are programs in Starlark. That takes a tenth of a
// second, and is spared for a command that they never name.
func (f *forecaster) rule(ctx context.Context, words []string) ruling {
	if len(words) == 0 || !strings.Contains(f.ruleText, filepath.Base(words[0])) {
		return unruled
	}
	args := []string{"execpolicy", "check", "--resolve-host-executables"}
	for _, file := range f.ruleFiles {
		args = append(args, "--rules", file)
	}
	output, err := agent.Output(ctx, f.group, f.spec.Run("/", slices.Concat(args, []string{"--"}, words)))
	if err != nil || !json.Valid([]byte(output)) {
		return unsure
	}
	return agent.Decode[struct{ Decision ruling }]([]byte(output)).Decision
}

func removesByForce(words []string) bool {
	return len(words) > 0 && filepath.Base(words[0]) == "rm" && slices.ContainsFunc(words[1:], func(word string) bool {
		return word == "--force" || strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && strings.Contains(word, "f")
	})
}

// findArguments looks for a call in the transcript. A model in code mode made it from its latest script.
func findArguments(gated gatedCall) commandArguments {
	for _, line := range slices.Backward(bytes.Split(readTail(gated.Transcript), []byte("\n"))) {
		switch call := agent.Decode[transcriptLine](line).Payload; {
		case call.Type == "function_call" && call.CallID == gated.ID:
			found := agent.Decode[commandArguments]([]byte(call.Arguments))
			found.NoTerminal = !agent.Decode[struct{ TTY bool }]([]byte(call.Arguments)).TTY
			return found
		case call.Type == "custom_tool_call" && call.Name == "exec" && strings.HasPrefix(gated.ID, "exec-"):
			return argumentsInScript(call.Input, gated.command())
		}
	}
	return commandArguments{}
}

var justificationInScript = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`justification"?\s*:\s*("(?:[^"\\]|\\.)*")`) })

// argumentsInScript finds a command's, as far as the JavaScript spells them out.
func argumentsInScript(script, command string) (found commandArguments) {
	found.NoTerminal = !strings.Contains(script, "tty")
	asJSON, _ := json.Marshal(command) // a string always encodes
	for call := range strings.SplitSeq(script, "exec_command(") {
		if !strings.Contains(call, leaveSandbox) || !containsAny(call, strconv.Quote(command), string(asJSON), "'"+command+"'", "`"+command+"`") {
			continue
		}
		found.SandboxPermissions = leaveSandbox
		if match := justificationInScript().FindStringSubmatch(call); match != nil {
			found.Justification = agent.Decode[string]([]byte(match[1]))
		}
	}
	return found
}

type transcriptLine struct {
	Type      string
	Timestamp time.Time
	Payload   struct {
		Type, Name, Arguments, Input, Output string
		TurnID                               string `json:"turn_id"`
		CallID                               string `json:"call_id"`
	}
}

// readTail returns as much of a file's end as it can.
func readTail(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	_, _ = file.Seek(-transcriptTailBytes, io.SeekEnd) // a shorter file is read from its start
	tail, _ := io.ReadAll(file)
	return tail
}
