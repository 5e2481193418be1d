package acp

import (
	"context"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"magi/agentproto"
	"magi/internal/agent"
)

// cancelAgain is how soon a cancellation is repeated. An agent that is still
// preparing the turn has nothing to cancel, and may forget that it was asked.
const cancelAgain = 3 * time.Second

// turn is a prompt that has no reply yet.
type turn struct {
	id string
	// messageIDs are in the prompt, after untold and preface. The agent had held already.
	messageIDs, held []string
	untold, preface  string

	interrupted chan struct{} // closed to ask for the cancellation
	cancelled   chan struct{} // closed once the agent has been told
	over        chan struct{}

	progressed bool // the agent has said or done something
	responses  int  // of the model's, as far as the agent reports their usage
	inTool     bool // a call is the latest thing that was heard of
	retrying   bool // the latest response broke off
	stopReason sdk.StopReason
	// limit is set if the turn is cancelled so that the host can do the waiting.
	limit *agentproto.Failure
}

func (s *session) Send(ctx context.Context, next agent.Turn) error {
	var held []string
	s.mu.Lock()
	held, next.Messages = s.t.memory.sort(next.Messages)
	s.mu.Unlock()
	prompt, err := s.compose(next)
	if err != nil {
		return err
	}
	if err := s.apply(ctx, next.Settings); err != nil {
		return err
	}
	select {
	case <-s.stdin.promptWritten: // the last turn's
	default:
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		return context.Canceled
	}
	turn, id := s.t.begin(next, held...), s.t.sessionID
	if turn.untold != "" {
		prompt = append([]sdk.ContentBlock{sdk.TextBlock(turn.untold)}, prompt...)
	}
	s.running.Go(func() { s.cancelWhenAsked(turn, id) })
	s.running.Go(func() {
		defer close(turn.over)
		body, err := s.call(context.Background(), sdk.AgentMethodSessionPrompt, sdk.PromptRequest{SessionId: id, Prompt: prompt})
		s.mu.Lock()
		defer s.mu.Unlock()
		if err == nil || refused(err) { // or else Exited ends the turn
			s.t.end(agent.Decode[promptReply](body), err)
		}
	})
	return nil
}

// compose makes one block of all the texts, since agents join blocks with nothing between them.
func (s *session) compose(turn agent.Turn) ([]sdk.ContentBlock, error) {
	var texts []string
	if turn.Preface != "" {
		texts = append(texts, turn.Preface)
	}
	if len(turn.Messages) == 0 {
		texts = append(texts, agent.Continue)
	}
	var images []sdk.ContentBlock
	for _, m := range turn.Messages {
		texts = append(texts, m.Text)
		if len(m.Images) > 0 && !s.hello.AgentCapabilities.PromptCapabilities.Image {
			s.opts.Emit(agentproto.Notice{Text: s.about.name + " takes no images, so it got only their paths.", Warning: true})
			continue
		}
		for _, path := range m.Images {
			image, err := agent.ReadImage(path)
			if err != nil {
				return nil, err
			}
			images = append(images, sdk.ImageBlock(image.Base64, image.MediaType))
		}
	}
	return append([]sdk.ContentBlock{sdk.TextBlock(strings.Join(texts, "\n\n"))}, images...), nil
}

func (s *session) Interrupt(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.t.interrupt()
	return nil
}

func (s *session) cancelWhenAsked(turn *turn, id sdk.SessionId) {
	for _, step := range []<-chan struct{}{turn.interrupted, s.stdin.promptWritten} {
		select {
		case <-step:
		case <-turn.over:
			return
		}
	}
	cancel := func() { // if it cannot be written, the reader finds the agent gone
		_ = s.conn.SendNotification(context.Background(), sdk.AgentMethodSessionCancel, sdk.CancelNotification{SessionId: id})
	}
	cancel()
	close(turn.cancelled)
	for {
		select {
		case <-time.After(cancelAgain):
			cancel()
		case <-turn.over:
			return
		}
	}
}

func (t *translator) begin(next agent.Turn, held ...string) *turn {
	t.turn = &turn{
		id: next.ID, held: held, untold: t.memory.Untold, preface: next.Preface,
		interrupted: make(chan struct{}), cancelled: make(chan struct{}), over: make(chan struct{}),
	}
	t.memory.Untold = ""
	for _, id := range held {
		t.emit(agent.Taken{MessageID: id})
	}
	for _, m := range next.Messages {
		t.turn.messageIDs = append(t.turn.messageIDs, m.MessageID)
	}
	return t.turn
}

// interrupt returns the turn that it asks to cancel, if there is one.
func (t *translator) interrupt() *turn {
	if t.turn != nil && !t.turn.isInterrupted() {
		close(t.turn.interrupted)
	}
	return t.turn
}

func (turn *turn) isInterrupted() bool {
	select {
	case <-turn.interrupted:
		return true
	default:
		return false
	}
}

type promptReply struct {
	StopReason sdk.StopReason `json:"stopReason"`
	Usage      struct {
		Input       int64 `json:"inputTokens"`
		Output      int64 `json:"outputTokens"`
		Thought     int64 `json:"thoughtTokens"`
		CachedRead  int64 `json:"cachedReadTokens"`
		CachedWrite int64 `json:"cachedWriteTokens"`
		Total       int64 `json:"totalTokens"`
	} `json:"usage"`
}

func (t *translator) end(reply promptReply, err error) {
	turn := t.turn
	turn.stopReason = reply.StopReason
	end := agent.TurnEnded{TurnID: turn.id, Outcome: agentproto.Completed}
	switch {
	case turn.isInterrupted() || reply.StopReason == sdk.StopReasonCancelled:
		end.Outcome = agentproto.Cancelled
	case err != nil:
		end.Outcome, end.Failure = agentproto.Failed, agent.FailureOf(err)
	case reply.StopReason == sdk.StopReasonRefusal:
		end.Outcome = agentproto.Failed
		end.Failure = &agentproto.Failure{Class: agentproto.FailureOther, Message: "The model refused.", Advice: "Reword the prompt, or pick another model."}
	}
	if t.dialect.ended(turn, &end) {
		t.keepPrompt()
		for _, id := range turn.messageIDs {
			t.emit(agent.Taken{MessageID: id})
		}
	} else {
		t.losePrompt()
	}
	if turn.limit != nil {
		end.Outcome, end.Failure = agentproto.Failed, turn.limit
	}
	if end.Outcome == agentproto.Completed && (reply.StopReason == sdk.StopReasonMaxTokens || reply.StopReason == sdk.StopReasonMaxTurnRequests) {
		t.emit(agentproto.Notice{Text: "The agent stopped early, at its limit of tokens or steps. Ask it to continue.", Warning: true})
	}

	if u := reply.Usage; u.Input+u.Output > 0 {
		spent := agentproto.Usage{InputTokens: u.Input, CachedTokens: u.CachedRead, OutputTokens: u.Output + u.Thought}
		// Agents differ in whether the input includes what was cached. The total tells.
		if cached := u.CachedRead + u.CachedWrite; u.Total >= u.Input+u.Output+cached {
			spent.InputTokens += cached
		}
		t.emit(spent)
	}
	t.turn, t.text = nil, nil
	clear(t.calls)
	t.emit(end)
}
