package acp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"magi/agentproto"
	"magi/internal/agent"
)

// question is a request for leave that the agent waits on.
type question struct {
	id      string
	call    *call
	allowed chan bool
}

// serve answers the agent's requests. magi offers it no files and no terminal.
func (s *session) serve(ctx context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	if method != sdk.ClientMethodSessionRequestPermission {
		return nil, sdk.NewMethodNotFound(method)
	}
	return sdk.RequestPermissionResponse{Outcome: s.ask(ctx, agent.Decode[permissionRequest](params))}, nil
}

func (s *session) ask(ctx context.Context, r permissionRequest) sdk.RequestPermissionOutcome {
	s.mu.Lock()
	turn, q := s.t.turn, s.t.ask(r)
	s.mu.Unlock()
	if q == nil {
		return sdk.NewRequestPermissionOutcomeCancelled()
	}
	select {
	case allowed := <-q.allowed:
		return r.choose(allowed)
	case <-turn.cancelled: // no sooner, or the agent would take it for a refusal and go on
	case <-turn.over:
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.t.withdraw(q.id)
	return sdk.NewRequestPermissionOutcomeCancelled()
}

// choose goes by kind, as ids differ. It never picks an answer that lasts, which the agent may save.
func (r permissionRequest) choose(allowed bool) sdk.RequestPermissionOutcome {
	want := sdk.PermissionOptionKindRejectOnce
	if allowed {
		want = sdk.PermissionOptionKindAllowOnce
	}
	for _, option := range r.Options {
		if option.Kind == want {
			return sdk.NewRequestPermissionOutcomeSelected(option.ID)
		}
	}
	return sdk.NewRequestPermissionOutcomeCancelled()
}

func (s *session) Answer(_ context.Context, approvalID string, answer agentproto.Answer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.t.answer(approvalID, answer)
	return nil
}

// ask returns nil for a request outside a turn, which nobody would see the work of.
func (t *translator) ask(r permissionRequest) *question {
	if t.turn == nil {
		return nil
	}
	t.progress()
	t.turn.inTool = true
	c, isNew := t.merge(r.Call)
	if isNew {
		t.emit(c.shown())
	}
	q := &question{id: t.newID("approval-"), call: c, allowed: make(chan bool, 1)}
	switch {
	case t.turn.isInterrupted():
	case t.isOwnTool(c, r.Call.Meta):
		q.allowed <- true
	default:
		t.approvals[q.id] = q
		t.emit(t.approval(q))
	}
	return q
}

func (t *translator) approval(q *question) agentproto.Approval {
	c := q.call
	a := agentproto.Approval{ApprovalID: q.id, ToolID: c.ToolID, Subject: c.Subject, Detail: cmp.Or(c.text, c.intro)}
	switch {
	case c.Kind == agentproto.ToolCommand:
		a.Kind = agentproto.AskCommand
	case c.Kind == agentproto.ToolEdit && len(c.Changes)+len(c.paths) > 0:
		c.Changes = c.intended()
		c.asked = c.Changes[0].Diff != ""
		a.Kind, a.Changes = agentproto.AskEdit, c.Changes
	case c.Kind == agentproto.ToolRead:
		a.Kind = agentproto.AskRead
	case c.kind == sdk.ToolKindSwitchMode && t.settings.mode.Current == modePlan:
		a.Kind, a.Detail = agentproto.AskPlan, cmp.Or(c.input.Plan, a.Detail)
	default:
		var arguments bytes.Buffer
		_ = json.Indent(&arguments, c.rawInput, "", "  ") // fails only if there are none
		a.Kind, a.Detail = agentproto.AskTool, cmp.Or(arguments.String(), a.Detail)
	}
	t.dialect.asking(&a)
	return a
}

// isOwnTool recognises magi's own tools, for which the protocol cannot waive the asking.
func (t *translator) isOwnTool(c *call, m meta) bool {
	if len(t.opts.Tools.Command) == 0 || c.Kind != agentproto.ToolOther {
		return false
	}
	return m.Gemini.MCP.Server == agent.ToolServerName ||
		slices.ContainsFunc(t.opts.Tools.Native, func(tool agent.Tool) bool { return c.titledAsOwn(tool.Name) })
}

func (t *translator) answer(id string, answer agentproto.Answer) {
	q := t.approvals[id]
	if q == nil || t.turn == nil || t.turn.isInterrupted() {
		return
	}
	delete(t.approvals, id)
	q.call.declined = answer.Decision != agentproto.Allow
	if q.call.declined && answer.Reason != "" {
		t.memory.Untold += fmt.Sprintf("[The user declined %q earlier, saying: %s]\n\n", q.call.Subject, answer.Reason)
		t.memory.save()
	}
	q.allowed <- !q.call.declined
}

func (t *translator) withdraw(id string) {
	if t.approvals[id] != nil {
		delete(t.approvals, id)
		t.emit(agentproto.ApprovalResolved{ApprovalID: id, Answer: agentproto.Answer{Decision: agentproto.Withdrawn}})
	}
}
