package builtin

import (
	"context"
	"errors"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/agent/builtin/chat"
)

func (l *loop) runTurn(t turn) {
	if t.reason != "" {
		l.emit(agent.Woke{TurnID: t.id, Reason: t.reason})
	}
	for first := true; ; first = false {
		answered, err := l.step(t.ctx, first)
		if err == nil && !answered {
			continue
		}
		end := agent.TurnEnded{Outcome: agentproto.Completed}
		switch {
		case t.ctx.Err() != nil:
			end.Outcome = agentproto.Cancelled
		case err != nil:
			end.Outcome, end.Failure = agentproto.Failed, agent.FailureOf(err)
		default:
			end.Mark = l.history.file.mark()
		}
		if id, ended := l.inbox.end(end.Outcome == agentproto.Completed); ended {
			end.TurnID = id
			l.emit(end)
			return
		}
	}
}

// step makes one request and runs the tools that the reply calls.
func (l *loop) step(ctx context.Context, first bool) (answered bool, err error) {
	if !first && ctx.Err() != nil {
		return false, ctx.Err() // before a steered message is taken that would get no answer
	}
	l.history.answerOpenCalls()
	inputs, settings := l.inbox.take()
	onlyCompacted, err := l.takeInputs(ctx, inputs, settings, !first && l.history.awaitsReply())
	switch {
	case err != nil, onlyCompacted:
		return err == nil, err
	case l.history.awaitsReply():
	case !first:
		return true, nil // the message that kept the turn going was withdrawn
	default:
		l.history.add(userMessage(agent.Continue))
	}

	reply, err := l.askWithinContext(ctx, settings)
	if errors.Is(err, errImagesRefused) { // they would fail every later request too
		l.history.rewrite(func(m *chat.Message) {
			m.Text += strings.Repeat("\n[An image was left out.]", len(m.Images))
			m.Images = nil
		})
	}
	if err != nil || len(reply.Calls) == 0 {
		return err == nil, err
	}
	l.resultBytes = l.resultLimit(ctx, settings.Model)
	for _, call := range reply.Calls {
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		l.history.add(chat.Message{Role: chat.Tool, CallID: call.ID, Text: l.runTool(ctx, call)})
	}
	return false, nil
}

// ask streams the model's next message, and adds it to the history.
func (l *loop) ask(ctx context.Context, settings agent.Settings) (chat.Reply, error) {
	if ctx.Err() != nil {
		return chat.Reply{}, ctx.Err()
	}
	request := chat.Request{
		Model: settings.Model, Effort: settings.Effort,
		Messages: slices.Concat([]chat.Message{{Role: chat.System, Text: l.instructions(settings)}}, l.history.messages),
	}
	for _, t := range l.tools {
		request.Tools = append(request.Tools, t.ToolSpec)
	}
	reasoning := streamed{loop: l, kind: agentproto.KindReasoning}
	answer := streamed{loop: l, kind: agentproto.KindAnswer}
	reply, err := l.model.Complete(ctx, request, func(d chat.Delta) {
		reasoning.add(d.Reasoning)
		if d.Text != "" {
			reasoning.finish(false)
			answer.add(d.Text)
		}
	})
	shown := answer.text.String()
	unfinished := unfinishedBy(reply.Finish)
	reasoning.finish(err != nil)
	answer.finish(err != nil || unfinished != nil)

	if err != nil && ctx.Err() == nil {
		l.reportUsage(ctx, settings, reply.Usage, 0)
		return reply, err // the next try begins the answer afresh
	}
	if err != nil || unfinished != nil { // the person saw this much, and may refer to it
		reply.Message = chat.Message{Role: chat.Assistant, Text: shown}
	}
	tokens := reply.Usage.Input + reply.Usage.Output
	switch {
	case reply.Text != "" || len(reply.Calls) > 0:
		l.history.write(record{Messages: []chat.Message{reply.Message}, Tokens: tokens})
	case err == nil && unfinished == nil:
		l.emit(agentproto.Notice{Warning: true, Text: "The model ended its turn with an empty answer."})
	}
	l.reportUsage(ctx, settings, reply.Usage, tokens)
	return reply, errors.Join(err, unfinished)
}

// unfinishedBy returns the error for an end that does not mean "done".
func unfinishedBy(finish chat.Finish) error {
	switch finish {
	case chat.Done:
		return nil
	case chat.Length:
		return fail(agentproto.FailureOther, "the model reached its output limit before it finished", "Tell it to continue, or to work in smaller steps.")
	case chat.Filtered:
		return fail(agentproto.FailureOther, "the provider's content filter ended the answer", "Reword the request, or pick another model.")
	default:
		return fail(agentproto.FailureOther, "the server ended the answer early, with the reason: "+string(finish), "Try again, or pick another model.")
	}
}

func (l *loop) reportUsage(ctx context.Context, settings agent.Settings, u chat.Usage, contextTokens int64) {
	if u == (chat.Usage{}) {
		return
	}
	l.emit(agentproto.Usage{
		InputTokens: u.Input, CachedTokens: u.Cached, OutputTokens: u.Output, CostUSD: u.CostUSD,
		ContextTokens: contextTokens, ContextWindow: l.model.Window(ctx, settings.Model),
	})
}

// streamed is a message on its way to the host.
type streamed struct {
	loop *loop
	kind agentproto.MessageKind
	id   string
	text strings.Builder
}

func (s *streamed) add(text string) {
	if text == "" {
		return
	}
	if s.id == "" {
		s.id = s.loop.newID("message")
	}
	s.text.WriteString(text)
	s.loop.emit(agentproto.MessageDelta{MessageID: s.id, Kind: s.kind, Text: text})
}

func (s *streamed) finish(partial bool) {
	if s.id == "" {
		return
	}
	s.loop.emit(agentproto.MessageReconcile{MessageID: s.id, Kind: s.kind, Text: s.text.String(), Partial: partial})
	s.id = ""
	s.text.Reset()
}
