package builtin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/agent/builtin/chat"
	"magi/internal/clip"
	"magi/internal/plaintext"
)

const (
	// assumedWindow stands in for a context window that neither the config nor the endpoint gives.
	// A model with a smaller one says so with an error, which compacts too.
	assumedWindow = 128_000
	// fullPercent of the window leaves room for a tool's output and the next reply.
	fullPercent = 80
	// summaryBytesPerToken leaves a part of the transcript room for its summary.
	summaryBytesPerToken = 3
	// summaryHalvings is how often the parts are halved for a model that refuses them as too long.
	summaryHalvings = 6
	// leastResultBytes is enough of a tool's result to work with, however small the window.
	leastResultBytes = 2 << 10
	// resultBytesInSummary is enough of a tool's output to tell how it went.
	resultBytesInSummary = 2 << 10
	// oversizeBytes is what is kept of a message that the model cannot take whole.
	oversizeBytes = 4 << 10

	summaryInstructions = `Summarise this conversation between a person and a coding agent, for the agent to carry on from with nothing else.
Keep what the person asked for and ruled out, decisions and their reasons, files read and changed, commands and their outcomes,
background tasks, and what is left to do. Keep names and paths exact. Reply with the summary alone.`
	summaryFrame = "[magi] The conversation so far was replaced by this summary. It includes any work already done on the messages that follow.\n\n<summary>\n%s\n</summary>"
)

var compactCommand = agentproto.Command{Name: "compact", Description: "Summarise the conversation to free its context; what follows says what to keep"}

func (l *loop) window(ctx context.Context, model string) int64 {
	return cmp.Or(l.model.Window(ctx, model), assumedWindow)
}

// resultLimit is how many bytes one tool's result may have: about a quarter of a small window.
func (l *loop) resultLimit(ctx context.Context, model string) int {
	return int(max(leastResultBytes, min(maxResultBytes, l.window(ctx, model)/4*bytesPerToken)))
}

// askWithinContext is ask, with the history compacted if it is nearly full or
// the server finds it too long.
func (l *loop) askWithinContext(ctx context.Context, settings agent.Settings) (chat.Reply, error) {
	if l.nearlyFull(ctx, settings) {
		if err := l.compactWhenFull(ctx, settings); err != nil && !tooLong(err) {
			return chat.Reply{}, err
		}
	}
	reply, err := l.ask(ctx, settings)
	if past, _ := splitOpen(l.history.messages); tooLong(err) && len(past) > 0 {
		err = l.compactWhenFull(ctx, settings)
		if err == nil {
			reply, err = l.ask(ctx, settings)
		}
	}
	if !tooLong(err) {
		return reply, err
	}
	// Left as it is, the history would fail every later request too.
	l.history.rewrite(func(m *chat.Message) { m.Text, m.Images = clip.Middle(m.Text, oversizeBytes), nil })
	return reply, fail(agentproto.FailureContext, agent.FailureOf(err).Message,
		"Pick a model with a larger context and send the message again, or send less. This model now has only the start and end of each long message.")
}

// nearlyFull reports whether it is time to compact. If the open request fills the
// window by itself, that would gain nothing, at every step.
func (l *loop) nearlyFull(ctx context.Context, settings agent.Settings) bool {
	past, open := splitOpen(l.history.messages)
	if len(past) == 0 {
		return false
	}
	window := l.window(ctx, settings.Model)
	return l.history.tokens() >= window*fullPercent/100 && estimate(open) < window/2
}

func tooLong(err error) bool {
	return err != nil && agent.FailureOf(err).Class == agentproto.FailureContext
}

// splitOpen returns the messages up to the model's last, with its tools' results,
// and the user's messages since its last whole answer. In mid-turn they overlap.
func splitOpen(messages []chat.Message) (past, open []chat.Message) {
	for i, m := range messages {
		switch {
		case m.Role == chat.User:
			if !isSummary(m) {
				open = append(open, m)
			}
			continue
		case m.Role == chat.Assistant && len(m.Calls) == 0:
			open = nil
		}
		past = messages[:i+1]
	}
	return past, open
}

func isSummary(m chat.Message) bool {
	opening, _, _ := strings.Cut(summaryFrame, "%s")
	return strings.HasPrefix(m.Text, opening)
}

func (l *loop) compactWhenFull(ctx context.Context, settings agent.Settings) error {
	l.emit(agentproto.Notice{Text: "The context is full, so the conversation so far is being summarised."})
	past, open := splitOpen(l.history.messages)
	return l.compact(ctx, settings, "", past, open)
}

// compactOnRequest is /compact. While the model is working, its request stays open.
func (l *loop) compactOnRequest(ctx context.Context, settings agent.Settings, focus string, working bool) error {
	past, open := l.history.messages, []chat.Message(nil)
	if working {
		past, open = splitOpen(past)
	}
	if len(past) == 0 {
		l.emit(agentproto.Notice{Text: "There is nothing to compact yet."})
		return nil
	}
	if err := l.compact(ctx, settings, focus, past, open); err != nil {
		return err
	}
	l.emit(agentproto.Notice{Text: "The conversation was compacted."})
	l.emit(agentproto.Usage{ContextTokens: l.history.tokens()})
	return nil
}

// compact replaces the history with a summary of past, and open word for word.
func (l *loop) compact(ctx context.Context, settings agent.Settings, focus string, past, open []chat.Message) error {
	instructions := summaryInstructions
	if focus != "" {
		instructions += "\nThe person adds: " + focus
	}
	summary, err := l.summarise(ctx, settings, instructions, transcript(past))
	if err != nil {
		return err
	}
	l.history.replace(slices.Concat([]chat.Message{userMessage(fmt.Sprintf(summaryFrame, summary))}, open))
	return nil
}

// summarise takes a text that is too long for one request in parts, each after
// the summary so far, so that the model sees all of it.
func (l *loop) summarise(ctx context.Context, settings agent.Settings, instructions, text string) (summary string, err error) {
	size := max(leastResultBytes, int(l.window(ctx, settings.Model))*summaryBytesPerToken)
	for halvings := 0; text != ""; {
		part := plaintext.Head(text, size)
		prompt := part
		if summary != "" {
			prompt = "## summary of the earlier conversation\n" + summary + "\n\n" + part
		}
		reply, err := l.model.Complete(ctx, chat.Request{
			Model: settings.Model, Messages: []chat.Message{{Role: chat.System, Text: instructions}, userMessage(prompt)},
		}, func(chat.Delta) {})
		l.reportUsage(ctx, settings, reply.Usage, 0)
		err = cmp.Or(err, unfinishedBy(reply.Finish))
		switch {
		case tooLong(err) && halvings < summaryHalvings:
			size = len(part)/2 + utf8.UTFMax
			halvings++
		case err != nil:
			return "", err
		case strings.TrimSpace(reply.Text) == "":
			return "", fail(agentproto.FailureOther, "the model wrote an empty summary of the conversation", "Try again, or pick another model.")
		default:
			summary, text = reply.Text, text[len(part):]
		}
	}
	return summary, nil
}

// transcript is the conversation as plain text, which a model summarises rather than continues.
func transcript(messages []chat.Message) string {
	var b strings.Builder
	for _, m := range messages {
		if m.Role == chat.Tool {
			m.Text = clip.Middle(m.Text, resultBytesInSummary)
		}
		fmt.Fprintf(&b, "## %s\n%s\n", m.Role, m.Text)
		for _, call := range m.Calls {
			fmt.Fprintf(&b, "(calls %s %s)\n", call.Name, clip.Middle(call.Arguments, resultBytesInSummary))
		}
	}
	return strings.ToValidUTF8(b.String(), "\uFFFD")
}
