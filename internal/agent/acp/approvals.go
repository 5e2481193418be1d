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
	"magi/internal/permission"
)

// question is a call that waits for the host's answer.
type question struct {
	// Check's Guard is AgentAsks for a question of the agent's own.
	agent.Check
	request permissionRequest
	call    *call
	// asked is what the request is about: the call, or a step on the way to it, such as leaving the project.
	asked  *call
	answer chan agentproto.Answer
}

// serve answers the agent's requests. magi offers it no terminal, and reads no files for it.
func (s *session) serve(ctx context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	switch {
	case method == sdk.ClientMethodSessionRequestPermission:
		return s.ask(ctx, agent.Decode[permissionRequest](params)), nil
	case method == sdk.ClientMethodFsWriteTextFile && s.about.capabilities.Files.Write:
		return s.writeFile(ctx, agent.Decode[sdk.WriteTextFileRequest](params))
	case method == qwenAsksToWake:
		s.mu.Lock()
		defer s.mu.Unlock()
		return qwenWakeReply{Accepted: !s.closing}, nil
	default:
		return nil, sdk.NewMethodNotFound(method)
	}
}

func (s *session) ask(ctx context.Context, r permissionRequest) permissionReply {
	answer, ok := s.awaitAnswer(ctx, func(t *translator) *question { return t.ask(r) })
	if !ok {
		return permissionReply{Outcome: sdk.NewRequestPermissionOutcomeCancelled()}
	}
	return r.replyWith(answer)
}

// awaitAnswer poses a question within a turn. It reports false if no answer can come.
func (s *session) awaitAnswer(ctx context.Context, pose func(*translator) *question) (agentproto.Answer, bool) {
	s.mu.Lock()
	if !s.t.wake("") {
		s.mu.Unlock()
		return agentproto.Answer{}, false
	}
	turn, q := s.t.turn, pose(s.t)
	s.mu.Unlock()
	select {
	case answer := <-q.answer:
		return answer, true
	case <-turn.cancelled: // no sooner, or the agent would take it for a refusal and go on
	case <-turn.over:
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.t.withdraw(q.Call.ApprovalID)
	return agentproto.Answer{}, false
}

// allows counts Defer, which comes only where the person's own rule lets the call run.
func allows(answer agentproto.Answer) bool {
	return answer.Decision == agentproto.Allow || answer.Decision == agent.Defer
}

// replyWith goes by kind, as ids differ. It never picks an answer that lasts, which the agent may save.
// Of several, the last is the strictest: after a plan, the first may be a mode that asks less.
func (r permissionRequest) replyWith(answer agentproto.Answer) permissionReply {
	want := sdk.PermissionOptionKindRejectOnce
	if allows(answer) {
		want = sdk.PermissionOptionKindAllowOnce
	}
	for _, option := range slices.Backward(r.Options) {
		if option.Kind == want {
			return permissionReply{Outcome: sdk.NewRequestPermissionOutcomeSelected(option.ID), Answers: qwenAnswers(answer)}
		}
	}
	return permissionReply{Outcome: sdk.NewRequestPermissionOutcomeCancelled()}
}

// offersAlways reports whether the agent would let a rule answer such requests from now on.
func (r permissionRequest) offersAlways() bool {
	return slices.ContainsFunc(r.Options, func(o permissionOption) bool { return o.Kind == sdk.PermissionOptionKindAllowAlways })
}

func (s *session) Answer(_ context.Context, approvalID string, answer agentproto.Answer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.t.answer(approvalID, answer)
	return nil
}

func (t *translator) ask(r permissionRequest) *question {
	t.progress()
	t.turn.inTool = true
	q := &question{request: r, call: t.calls[r.Call.ID], answer: make(chan agentproto.Answer, 1)}
	if known := q.call; known != nil && known.kind != "" && r.Call.ToolKind != "" && known.kind != r.Call.ToolKind {
		q.asked = new(call)
		t.fill(q.asked, r.Call)
	} else {
		q.call = t.merge(r.Call)
		q.asked = q.call
		t.show(q.call)
	}
	if t.isOwnTool(q.asked) {
		q.answer <- agentproto.Answer{Decision: agentproto.Allow}
		return q
	}
	q.Call, q.Guard = t.describe(q.asked), permission.AgentAsks
	if slices.Contains(bypassModes, t.settings.mode.Current) {
		q.Call.Reserved = agentproto.ReservedUnknown
	}
	t.dialect.asking(t, q)
	if q.Call.Kind == agentproto.AskEdit {
		q.call.Changes, q.call.diffKnown = q.Call.Changes, q.Call.Changes[0].Diff != ""
	}
	t.pose(q)
	return q
}

// pose puts a question to the host, unless the turn is being cancelled.
func (t *translator) pose(q *question) {
	q.Call.ApprovalID = t.newID("approval-")
	if q.Guard != permission.OwnChecks { // the agent will ask as usual, which the host would then take for a reserved question
		q.Call.ToolID = q.call.ToolID
	}
	q.call.waiting = true
	if t.turn.isInterrupted() {
		return
	}
	t.approvals[q.Call.ApprovalID] = q
	if q.Guard == permission.AgentAsks {
		t.emit(q.Call)
	} else {
		t.emit(q.Check)
	}
}

func (t *translator) describe(c *call) agentproto.Approval {
	a := agentproto.Approval{Subject: c.Subject, Detail: cmp.Or(c.text, c.intro)}
	switch {
	case c.Kind == agentproto.ToolCommand:
		a.Kind, a.Description = agentproto.AskCommand, c.input.Description
		if dir := cmp.Or(c.input.Workdir, c.input.Directory, c.input.Cwd); dir != "" {
			a.Dir = t.absolute(dir)
		}
	case c.Kind == agentproto.ToolEdit && len(c.Changes)+len(c.paths) > 0:
		a.Kind, a.Changes = agentproto.AskEdit, c.intended()
	case c.Kind == agentproto.ToolRead, c.Kind == agentproto.ToolSearch && len(c.paths) > 0:
		a.Kind, a.Paths = agentproto.AskRead, c.paths
	case c.kind == sdk.ToolKindSwitchMode && t.inOwnPlanMode():
		a.Kind, a.Subject, a.Detail = agentproto.AskPlan, leavePlan, cmp.Or(c.input.Plan, a.Detail)
	default:
		var arguments bytes.Buffer
		_ = json.Indent(&arguments, c.rawInput, "", "  ") // fails only if there are none
		a.Kind, a.Subject, a.Detail = agentproto.AskTool, cmp.Or(c.name, c.Subject), cmp.Or(arguments.String(), a.Detail, c.title)
		switch c.Kind {
		case agentproto.ToolFetch, agentproto.ToolSearch:
			a.Subject, a.Effect = cmp.Or(c.name, string(c.kind)), agentproto.EffectReads // its title names one address
		case agentproto.ToolEdit:
			a.Effect = agentproto.EffectChanges
		default:
		}
	}
	return a
}

// leavePlan is the subject of a plan's approval.
const leavePlan = "Leave plan mode"

// isOwnTool recognises magi's own tools, for which the protocol cannot waive the asking.
func (t *translator) isOwnTool(c *call) bool {
	return len(t.opts.Tools.Command) > 0 && c.Kind == agentproto.ToolOther &&
		slices.ContainsFunc(t.opts.Tools.Native, func(tool agent.Tool) bool { return c.isOwn(tool.Name) })
}

func (t *translator) answer(id string, answer agentproto.Answer) {
	q := t.approvals[id]
	if q == nil || t.turn == nil || t.turn.isInterrupted() {
		return
	}
	delete(t.approvals, id)
	q.call.waiting = false
	switch {
	case !allows(answer):
		q.call.declined, t.turn.justDeclined = true, true
		if answer.Reason != "" {
			t.memory.Untold += fmt.Sprintf("[The user declined %q earlier, saying: %s]\n\n", q.call.Subject, answer.Reason)
			t.memory.save()
		}
	case q.Call.Kind == agentproto.AskPlan:
		t.turn.leavingPlan = q.call
	default:
		q.call.approved = q.asked == q.call
	}
	q.answer <- answer
}

func (t *translator) withdraw(id string) {
	if t.approvals[id] != nil {
		delete(t.approvals, id)
		t.emit(agentproto.ApprovalResolved{ApprovalID: id, Answer: agentproto.Answer{Decision: agentproto.Withdrawn}})
	}
}
