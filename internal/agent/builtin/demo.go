package builtin

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/agent/builtin/chat"
	"magi/internal/proc"
)

const (
	// demoLimit is long enough to read the countdown, and short enough to sit out.
	demoLimit = 10 * time.Second
	// demoPace is the time between words: quick, but plainly a stream.
	demoPace = 8 * time.Millisecond
)

// demo drives the built-in agent with a script in place of a model.
type demo struct{ spec agent.Spec }

func (demo) ProjectConfig(string) []string { return nil }

func (demo) Probe(context.Context, *proc.Group, string) agentproto.Provider {
	p := agentproto.Provider{
		Name: "Demo", Availability: agentproto.Available, Traits: traits,
		Models:       []agentproto.Model{{ID: "scripted", Name: "Scripted (no model)", Description: "Fixed replies, with real tools and processes"}},
		DefaultModel: "scripted",
		Caveat:       "Demo: scripted replies, no model. Run `magi doctor` to connect a real agent.",
	}
	p.Traits.Images = false
	for _, s := range scenes {
		p.Suggestions = append(p.Suggestions, s.prompt)
	}
	return p
}

func (d demo) Start(_ context.Context, opts agent.Options) (agent.Agent, error) {
	return start(script{dir: opts.Dir}, d.spec, opts)
}

// A scene is one of the things that the demo offers.
type scene struct {
	prompt string
	// open replies to the prompt, which is the last of the messages.
	open func(s script, messages []chat.Message) (chat.Message, error)
	// closing follows the scene's tool call, if that went well.
	closing string
}

var scenes = []scene{
	{prompt: "Show me a Markdown answer", open: func(script, []chat.Message) (chat.Message, error) { return say(demoTour), nil }},
	{
		prompt: "Run a command",
		open: func(script, []chat.Message) (chat.Message, error) {
			return use("This command only prints, but magi cannot prove that, so it needs approval.", shellSpec,
				shellArgs{Command: `for step in 1 2 3; do echo "step $step of 3"; sleep 0.4; done`})
		},
		closing: "That was a real process. Had you pressed **Esc** while it ran, it would have been killed.",
	},
	{
		prompt:  "Edit a scratch file",
		open:    script.editScratch,
		closing: "The file really changed. It lives with this session's data, so your own folder is untouched.",
	},
	{
		prompt: "Start a background task",
		open: func(script, []chat.Message) (chat.Message, error) {
			return use("Here is a job that takes fifteen seconds.", shellSpec,
				shellArgs{Command: `for tick in $(seq 15); do echo "tick $tick of 15"; sleep 1; done`, Background: true})
		},
		closing: "The turn is over and the task runs on. **Ctrl+T** shows it, and **Ctrl+C** stops it. Left alone, it wakes me when it ends.",
	},
	{prompt: "Hit a rate limit", open: script.hitLimit},
}

// script stands in for a model. It goes by the conversation and by files in
// dir, so it carries on correctly in a new process.
type script struct{ dir string }

func (script) Window(context.Context, string) int64 { return 0 }

func (script) Close() {}

func (s script) Complete(ctx context.Context, request chat.Request, onDelta func(chat.Delta)) (chat.Reply, error) {
	if len(request.Tools) == 0 {
		return chat.Reply{Message: say("The person has been trying the demo.")}, nil // a summary
	}
	message, err := s.next(request.Messages)
	if err != nil {
		return chat.Reply{}, err
	}
	for word := range strings.SplitAfterSeq(message.Text, " ") {
		onDelta(chat.Delta{Text: word})
		select {
		case <-time.After(demoPace):
		case <-ctx.Done():
			return chat.Reply{}, ctx.Err()
		}
	}
	return chat.Reply{Message: message}, nil
}

func (s script) next(messages []chat.Message) (chat.Message, error) {
	last := messages[len(messages)-1]
	for i, m := range slices.Backward(messages) {
		isNews := m.Role == chat.User && strings.HasPrefix(m.Text, taskNews)
		if m.Role == chat.Assistant && len(m.Calls) == 0 {
			break
		}
		if m.Role != chat.User || isNews {
			continue
		}
		scene, ok := sceneFor(m.Text)
		result := slices.IndexFunc(messages[i:], func(m chat.Message) bool { return m.Role == chat.Tool })
		switch {
		case !ok:
			return say(demoHelp()), nil
		case result < 0:
			return scene.open(s, messages[:i+1])
		case strings.HasPrefix(messages[i+result].Text, "Error: "), messages[i+result].Text == unfinishedCall:
			return say("That did not go ahead, so nothing was changed. A real agent would be told why."), nil
		default:
			return say(scene.closing), nil
		}
	}
	headline, _, _ := strings.Cut(last.Text, " Its output")
	_, outcome, _ := strings.Cut(headline, "has ended: ")
	return say("The background task has ended, and that woke me: " + outcome), nil
}

// sceneFor takes a suggestion, or its number.
func sceneFor(prompt string) (scene, bool) {
	prompt = strings.Trim(prompt, " \t\r\n.!")
	for i, s := range scenes {
		if strings.EqualFold(prompt, s.prompt) || prompt == strconv.Itoa(i+1) {
			return s, true
		}
	}
	return scene{}, false
}

func (s script) editScratch([]chat.Message) (chat.Message, error) {
	path := filepath.Join(s.dir, "scratch", "greet.py")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return chat.Message{}, err
	}
	if err := os.WriteFile(path, []byte("def greet(name):\n    print(\"Helo, \" + name)\n\n\ngreet(\"world\")\n"), 0o600); err != nil {
		return chat.Message{}, err
	}
	return use("I made a scratch file with a typo in it. Here is the fix.", editSpec,
		editArgs{Path: path, Old: `print("Helo, " + name)`, New: new(`print(f"Hello, {name}!")`)})
}

// hitLimit refuses a prompt until the limit has passed since it was first seen.
func (s script) hitLimit(messages []chat.Message) (chat.Message, error) {
	marker := filepath.Join(s.dir, "limit-"+strconv.Itoa(len(messages)))
	reset := time.Now().Add(demoLimit)
	saved, err := os.ReadFile(marker)
	if err != nil || reset.UnmarshalText(saved) != nil {
		if err := os.WriteFile(marker, []byte(reset.Format(time.RFC3339Nano)), 0o600); err != nil {
			return chat.Message{}, err
		}
	}
	if time.Now().Before(reset) {
		return chat.Message{}, &agent.FailureError{Failure: agentproto.Failure{
			Class: agentproto.FailureUsageLimit, Message: "a pretend rate limit, for the demo", ResetAt: reset,
		}}
	}
	return say("The limit has reset, and magi resumed by itself, without sending your prompt twice. " +
		"It would have done so with the terminal closed."), os.Remove(marker)
}

func say(text string) chat.Message { return chat.Message{Role: chat.Assistant, Text: text} }

func use[Args any](text string, tool chat.ToolSpec, args Args) (chat.Message, error) {
	arguments, err := json.Marshal(args)
	message := say(text)
	message.Calls = []chat.Call{{ID: chat.NewCallID(), Name: tool.Name, Arguments: string(arguments)}}
	return message, err
}

func demoHelp() string {
	var b strings.Builder
	b.WriteString("This is the demo: a script, with **no model** behind it. Send one of these, or its number:\n\n")
	for i, s := range scenes {
		fmt.Fprintf(&b, "%d. %s\n", i+1, s.prompt)
	}
	b.WriteString("\nFor real answers, install and log in to `claude`, `codex`, `opencode` or `gemini`, " +
		"set `OPENAI_API_KEY`, or start Ollama. `magi doctor` shows what it finds.")
	return b.String()
}

const demoTour = "# One terminal for every coding agent\n\n" +
	"This answer is *scripted*, but it streams the way a model's does. magi makes **four promises**:\n\n" +
	"1. Stop stops: every process is seen gone.\n" +
	"2. A limit is a countdown, not a failure.\n" +
	"3. Close the terminal, keep the answer.\n" +
	"4. Nothing runs unseen, and nothing typed is lost.\n\n" +
	"## Keys to know\n\n" +
	"| Key | Does |\n|---|---|\n" +
	"| Esc | Interrupts the turn |\n| Ctrl+C | Stops everything |\n| Alt+P | Picks the agent and model |\n| Ctrl+D | Leaves; the work goes on |\n\n" +
	"## From a script\n\n" +
	"```sh\nid=$(magi run --detach \"fix the flaky test\")\nmagi result \"$id\" --wait   # even from another terminal\n```\n\n" +
	"> Press `?` for every key."
