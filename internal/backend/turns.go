package backend

import (
	"cmp"
	"context"
	"strings"

	"github.com/google/uuid"

	"magi/agentproto"
	"magi/internal/attach"
)

func (b *backend) checkPrompt(prompt string) error {
	limit := agentproto.ExtendedLimits().PromptBytes
	if !b.extended {
		limit = agentproto.PlainLimits().PromptBytes
	}
	switch {
	case strings.TrimSpace(prompt) == "":
		return agentproto.Errorf(agentproto.CodeInvalidParams, "the prompt is empty")
	case len(prompt) > limit:
		return agentproto.Errorf(agentproto.CodeLimitExceeded,
			"the prompt has %d bytes, and the limit is %d; put the text in a file and name that", len(prompt), limit)
	}
	return nil
}

func (b *backend) startTurn(ctx context.Context, p agentproto.TurnStartParams) (result agentproto.TurnStartResult, err error) {
	if !b.extended {
		p.Host = &agentproto.TurnOptions{CancelOnDisconnect: true, Queue: true, Policy: agentproto.Policy{NoWait: true}}
	}
	p.Host = cmp.Or(p.Host, &agentproto.TurnOptions{})
	if err := b.checkPrompt(p.Prompt); err != nil {
		return result, err
	}
	if p.Host.MessageID != "" && uuid.Validate(p.Host.MessageID) != nil {
		return result, agentproto.Errorf(agentproto.CodeInvalidParams, "message_id must be a UUID")
	}
	if err := b.refuseIfBusy(ctx); err != nil {
		return result, err
	}
	if b.isDraft(p.SessionID) {
		if _, err := b.defaultSelection(b.wanted, true); err != nil && b.wanted.Err() == nil {
			return result, err
		}
	}
	to, err := b.target(ctx, p.SessionID)
	if err != nil {
		return result, err
	}
	if b.wanted.Err() != nil { // storing a new session can take long
		return result, errOvertaken
	}
	if result, err = callHost(ctx, b, to, agentproto.TurnStart, p); err != nil {
		return result, err
	}
	b.attached.owns = b.attached.owns || p.Host.CancelOnDisconnect && to.link != nil
	if !b.extended {
		b.plain.runID, result.Host = result.RunID, nil
	}
	return result, nil
}

func (b *backend) answerApproval(ctx context.Context, p agentproto.ApprovalAnswerParams) (agentproto.Empty, error) {
	if p.Allow != nil {
		if p.Decision != "" {
			return agentproto.Empty{}, agentproto.Errorf(agentproto.CodeInvalidParams, "give either allow or a decision, not both")
		}
		p.Decision = agentproto.Decline
		if *p.Allow {
			p.Decision = agentproto.Allow
		}
	}
	to, err := b.target(ctx, p.SessionID)
	if err != nil {
		return agentproto.Empty{}, err
	}
	p.Rules, err = b.keepRules(ctx, to.id, p)
	if err != nil {
		return agentproto.Empty{}, err
	}
	return callHost(ctx, b, to, agentproto.ApprovalAnswer, p)
}

func (b *backend) setMode(ctx context.Context, p agentproto.ModeSetParams) (_ any, err error) {
	if p.Mode, err = agentproto.ParseMode(string(p.Mode)); err != nil {
		return nil, err
	}
	if b.isDraft(p.SessionID) {
		b.attached.draft.mode = p.Mode
		return thenEmit{result: agentproto.Empty{}, events: []agentproto.Event{b.draftSnapshot(ctx)}}, nil
	}
	to, err := b.target(ctx, p.SessionID)
	if err != nil {
		return nil, err
	}
	return callHost(ctx, b, to, agentproto.ModeSet, p)
}

func (b *backend) dropImage(_ context.Context, p agentproto.ImageDropParams) (agentproto.Empty, error) {
	return agentproto.Empty{}, attach.Dropped(b.Home.DroppedDir()).Put(p.Path, p.Data)
}
