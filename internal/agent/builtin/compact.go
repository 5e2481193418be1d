package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/agent/builtin/chat"
	"magi/internal/clip"
)

const (
	// assumedWindow stands in for a context window that the config does not give.
	// A model with a smaller one says so with an error, which compacts too.
	assumedWindow = 128_000
	// fullPercent of the window leaves room for a tool's output and the next reply.
	fullPercent = 80
	// summaryTries is how often the transcript is offered, half as long each time.
	summaryTries = 4
	// resultBytesInSummary is enough of a tool's output to tell how it went.
	resultBytesInSummary = 2 << 10
	// oversizeBytes is what is kept of a message that the model cannot take whole.
	oversizeBytes = 4 << 10

	summaryInstructions = `Summarise this conversation between a person and a coding agent, for the agent to carry on from with nothing else.
Keep what the person asked for and ruled out, decisions and their reasons, files read and changed, commands and their outcomes,
background tasks, and what is left to do. Keep names and paths exact. Reply with the summary alone.`
	summaryFrame = "[magi] The conversation so far was replaced by this summary. It includes any work already done on the messages that follow.\n\n<summary>\n%s\n</summary>"
)

// askWithinContext is ask, with the history compacted if it is nearly full or
// the server finds it too long.
func (l *loop) askWithinContext(ctx context.Context, settings agent.Settings) (chat.Reply, error) {
	window := cmp.Or(l.spec.ContextWindow, assumedWindow)
	if l.history.tokens() >= window*fullPercent/100 {
		// If the open request fills the window by itself, compacting gains nothing, at every step.
		if past, open := splitOpen(l.history.messages); len(past) > 0 && estimate(open) < window/2 {
			if err := l.compact(ctx, settings); err != nil && !tooLong(err) {
				return chat.Reply{}, err
			}
		}
	}
	reply, err := l.ask(ctx, settings)
	if past, _ := splitOpen(l.history.messages); tooLong(err) && len(past) > 0 {
		if err = l.compact(ctx, settings); err == nil {
			reply, err = l.ask(ctx, settings)
		}
	}
	if !tooLong(err) {
		return reply, err
	}
	// Left as it is, the history would fail every later request too.
	return reply, errors.Join(
		fail(agentproto.FailureContext, agent.FailureOf(err).Message,
			"Pick a model with a larger context and send the message again, or send less. This model now has only the start and end of each long message."),
		l.history.rewrite(func(m *chat.Message) { m.Text, m.Images = clip.Middle(m.Text, oversizeBytes), nil }))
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

// compact replaces the history with a summary, and the open request word for word.
func (l *loop) compact(ctx context.Context, settings agent.Settings) error {
	l.emit(agentproto.Notice{Text: "The context is full, so the conversation so far is being summarised."})
	past, open := splitOpen(l.history.messages)
	summary, err := l.summarise(ctx, settings, transcript(past))
	if err != nil {
		return err
	}
	return l.history.replace(slices.Concat([]chat.Message{userMessage(fmt.Sprintf(summaryFrame, summary))}, open))
}

func (l *loop) summarise(ctx context.Context, settings agent.Settings, text string) (string, error) {
	for try := 1; ; try++ {
		reply, err := l.model.Complete(ctx, chat.Request{
			Model:    settings.Model,
			Messages: []chat.Message{{Role: chat.System, Text: summaryInstructions}, userMessage(text)},
		}, func(chat.Delta) {})
		l.reportUsage(reply.Usage, 0)
		switch {
		case tooLong(err) && try < summaryTries:
			text = clip.Middle(text, len(text)/2)
		case err == nil && strings.TrimSpace(reply.Text) == "":
			return "", fail(agentproto.FailureOther, "the model wrote an empty summary of the conversation", "Try again, or pick another model.")
		default:
			return reply.Text, err
		}
	}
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
			fmt.Fprintf(&b, "(calls %s %s)\n", call.Function.Name, clip.Middle(call.Function.Arguments, resultBytesInSummary))
		}
	}
	return b.String()
}
