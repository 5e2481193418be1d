package acp

import (
	"context"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"magi/agentproto"
	"magi/internal/agent"
)

// goOn follows a decline, after which some agents end the turn.
const goOn = "The user declined that. Go on without it, or say what you need."

// turn is a prompt that has no reply yet, or work that the agent does with no prompt.
type turn struct {
	id         string
	unprompted bool
	// messageIDs are in the prompt, after untold and preface. The agent had held already.
	messageIDs, held []string
	untold, preface  string

	interrupted chan struct{} // closed to ask for the cancellation
	cancelled   chan struct{} // closed once the agent has been told
	over        chan struct{}

	progressed bool // the agent has said or done something
	requested  bool // it is known to have asked the model
	responses  int  // of the model's, as far as the agent reports their usage
	inTool     bool // a call is the latest thing that was heard of
	retrying   bool // the latest response broke off
	stopReason sdk.StopReason
	// justDeclined is set from a decline until the model goes on.
	justDeclined bool
	// leavingPlan is the call whose plan was approved.
	leavingPlan *call
	// failure is one that the reply will not tell. The turn may be cancelled for it, so that the host can do the waiting.
	failure *agentproto.Failure

	began, heard time.Time
	toldSilence  bool
	toldStderr   string
}

func newTurn(id string) *turn {
	return &turn{id: id, began: time.Now(), heard: time.Now(), interrupted: make(chan struct{}), cancelled: make(chan struct{}), over: make(chan struct{})}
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
	s.supervise(turn)
	s.running.Go(func() {
		for prompt != nil {
			body, err := s.call(context.Background(), sdk.AgentMethodSessionPrompt, sdk.PromptRequest{SessionId: id, Prompt: prompt})
			if err != nil && !refused(err) { // Exited ends the turn
				return
			}
			s.mu.Lock()
			prompt = s.t.replied(agent.Decode[promptReply](body), err)
			s.mu.Unlock()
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
	var attached []sdk.ContentBlock
	for _, m := range turn.Messages {
		texts = append(texts, m.Text)
		for _, path := range m.Files {
			attached = append(attached, s.linkTo(path))
		}
		if len(m.Images) > 0 && !s.hello.AgentCapabilities.PromptCapabilities.Image {
			s.opts.Emit(agentproto.Notice{Text: s.about.name + " takes no images, so it got only their paths.", Warning: true})
			continue
		}
		for _, path := range m.Images {
			image, err := agent.ReadImage(path)
			if err != nil {
				return nil, err
			}
			attached = append(attached, sdk.ImageBlock(image.Base64, image.MediaType))
		}
	}
	return append([]sdk.ContentBlock{sdk.TextBlock(strings.Join(texts, "\n\n"))}, attached...), nil
}

// linkTo leaves the reading of a file to the agent, with its own limits and list of files to ignore.
func (s *session) linkTo(path string) sdk.ContentBlock {
	link := (&url.URL{Scheme: "file", Path: path}).String()
	if s.about.rawFileLinks {
		link = "file://" + path
	}
	return sdk.ResourceLinkBlock(filepath.Base(path), link)
}

func (s *session) Interrupt(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.t.interrupt()
	return nil
}

func (t *translator) begin(next agent.Turn, held ...string) *turn {
	t.rest()
	t.turn, t.prompted = newTurn(next.ID), true
	t.turn.held, t.turn.untold, t.turn.preface = held, t.memory.Untold, next.Preface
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
	Usage      tokenCounts    `json:"usage"`
}

// replied ends the turn, or returns a prompt with which it goes on.
func (t *translator) replied(reply promptReply, err error) []sdk.ContentBlock {
	t.spend(reply.Usage)
	turn := t.turn
	if err != nil || reply.StopReason != sdk.StopReasonEndTurn || !turn.justDeclined || turn.isInterrupted() || turn.failure != nil {
		t.end(reply, err)
		return nil
	}
	text := t.memory.Untold + goOn
	turn.justDeclined, t.memory.Untold = false, ""
	t.memory.save()
	return []sdk.ContentBlock{sdk.TextBlock(text)}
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
	if turn.failure != nil {
		end.Outcome, end.Failure = agentproto.Failed, turn.failure
	}
	if end.Outcome == agentproto.Completed && (reply.StopReason == sdk.StopReasonMaxTokens || reply.StopReason == sdk.StopReasonMaxTurnRequests) {
		t.emit(agentproto.Notice{Text: "The agent stopped early, at its limit of tokens or steps. Ask it to continue.", Warning: true})
	}
	t.closeTurn()
	t.emit(end)
}

func (t *translator) closeTurn() {
	close(t.turn.over)
	t.turn, t.text = nil, nil
	clear(t.calls)
}
