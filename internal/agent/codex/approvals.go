package codex

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
)

const (
	// implementPlan is the prompt that follows an approved plan.
	implementPlan = "Implement the plan."
	// toolApproval marks a form that is Codex's own question about an MCP tool.
	toolApproval = "mcp_tool_call"
)

// approval is a question to the host that is still open.
type approval struct {
	id string
	// request is the id of Codex's request, and nil for a plan, about which
	// Codex leaves it to its client to ask.
	request json.RawMessage
	call    *call // if it is about one
	settle  func(agentproto.Answer)
}

// resultFor gives the result that Codex expects for an answer.
type resultFor func(allowed bool, answer agentproto.Answer) any

func (c *conversation) requested(request incoming) {
	params := agent.Decode[approvalParams](request.Params)
	t := c.thread(params.ThreadID)
	if params.ServerName == relayServer {
		c.gate(t, request.ID, agent.Decode[gatedCall]([]byte(params.Message)))
		return
	}
	k := t.callAskedAbout(params)
	event, result := c.approvalOf(request.Method, params, t, k)
	switch {
	case result == nil:
		c.rpc.write(outgoing{ID: request.ID, Error: &refusal{methodNotFound, "magi does not support " + request.Method}})
	case event.Kind == "":
		c.emit(agent.DeclinedForm(params.ServerName, params.Message))
		c.rpc.write(outgoing{ID: request.ID, Result: result(false, agentproto.Answer{})})
	default:
		c.open(t, k, request.ID, &event, func(answer agentproto.Answer) {
			// No result has room for a reason.
			c.tell(t, answer.Reason, func() {
				allowed := answer.Decision == agentproto.Allow
				if k != nil && allowed {
					k.asking = false
				}
				c.rpc.write(outgoing{ID: request.ID, Result: result(allowed, answer)})
			})
		})
		c.emit(event)
	}
}

// callAskedAbout returns nil for a request that is about no call. One about an MCP tool does not name its item.
func (t *thread) callAskedAbout(params approvalParams) *call {
	if params.Meta.Kind != toolApproval {
		return t.call(params.ItemID)
	}
	for _, k := range t.calls {
		if !k.unstarted && k.tool.Name == toolName(params.ServerName, params.Meta.ToolName) &&
			k.tool.Subject == objectText(params.Meta.ToolParams) {
			return k
		}
	}
	return nil
}

// open gives a question its ids, and keeps it until it is answered or withdrawn. The call may be nil.
func (c *conversation) open(t *thread, k *call, request json.RawMessage, event *agentproto.Approval, settle func(agentproto.Answer)) *approval {
	event.ApprovalID, event.TaskID = c.newID(), t.task.TaskID
	if k != nil {
		event.ToolID, k.asking = k.tool.ToolID, !k.isTask()
		if t.running == "" {
			event.TaskID = k.tool.ToolID
		}
	}
	a := &approval{id: event.ApprovalID, request: request, call: k, settle: settle}
	c.approvals = append(c.approvals, a)
	return a
}

// approvalOf returns no function for an unknown request, and no kind for one
// that cannot be shown.
func (c *conversation) approvalOf(method string, params approvalParams, t *thread, k *call) (agentproto.Approval, resultFor) {
	switch method {
	case "item/commandExecution/requestApproval":
		return c.commandApproval(params, t.reach), decision
	case "item/fileChange/requestApproval":
		event := agentproto.Approval{
			Kind: agentproto.AskEdit, Reserved: agentproto.ReservedBySafety,
			Detail: cmp.Or(params.Reason, "Codex's sandbox does not let it write there."),
		}
		if k != nil { // only the item has the diff
			event.Subject, event.Changes = k.tool.Subject, k.tool.Changes
		}
		return event, decision
	case "item/tool/requestUserInput":
		return questionsOf(params)
	case "item/permissions/requestApproval":
		event := agentproto.Approval{
			Kind: agentproto.AskTool, Subject: "permissions " + objectText(params.Permissions), Detail: params.Reason,
			Reserved: agentproto.ReservedBySafety, LeavesSandbox: true,
		}
		return event, func(allowed bool, _ agentproto.Answer) any {
			if !allowed {
				params.Permissions = json.RawMessage("{}")
			}
			return permissionsResult{Permissions: params.Permissions, Scope: "turn"}
		}
	case "mcpServer/elicitation/request":
		event := agentproto.Approval{Subject: params.Message, Detail: objectText(params.Meta.ToolParams)}
		if params.Meta.Kind == toolApproval {
			event.Kind = agentproto.AskTool
		}
		// The tool runs outside the sandbox. In plan mode, the person has just allowed that at the gate.
		event.LeavesSandbox = c.settings.Mode != agentproto.ModePlan && t.reach != anywhere
		if params.Meta.Persist == nil { // it offers to remember a yes, unless the person has it ask each time
			event.Reserved = agentproto.ReservedByRule
		}
		if params.Meta.ToolName != "" {
			event.Subject = toolName(params.ServerName, params.Meta.ToolName)
		}
		return event, func(allowed bool, _ agentproto.Answer) any {
			return elicitationResult{Action: verdict(allowed), Content: struct{}{}}
		}
	default:
		return agentproto.Approval{}, nil
	}
}

func verdict(allowed bool) string {
	if allowed {
		return "accept"
	}
	return "decline"
}

func decision(allowed bool, _ agentproto.Answer) any { return decisionResult{verdict(allowed)} }

// commandApproval describes a question of Codex's. No field says whether a yes takes the
// command out of the sandbox, and only the model's reason shows that this is all it is about.
func (c *conversation) commandApproval(params approvalParams, reach reach) agentproto.Approval {
	script := c.script(params.Command)
	event := agentproto.Approval{Kind: agentproto.AskCommand, Dir: c.otherDir(params.Cwd), LeavesSandbox: reach != anywhere}
	var details []string
	switch {
	case strings.HasPrefix(params.Reason, "`") && strings.Contains(params.Reason, "` requires approval"):
		event.Reserved, details = agentproto.ReservedByRule, []string{params.Reason}
	case params.Kind == "writeStdin":
		event.Reserved, event.LeavesSandbox, details = agentproto.ReservedBySafety, true, []string{params.Reason}
	case params.Reason == "" || reach == anywhere:
		event.Reserved = agentproto.ReservedUnknown
	default:
		event.Description = params.Reason
	}
	if network := params.NetworkApprovalContext; network != nil {
		details = append(details, "It needs the network, to reach "+network.Host+".")
		script = cmp.Or(script, "connect to "+network.Host)
	}
	if more := objectText(params.AdditionalPermissions); more != "" {
		details = append(details, "It needs more permissions: "+more)
	}
	event.Subject, event.Detail = script, strings.Join(details, "\n")
	return event
}

func questionsOf(params approvalParams) (agentproto.Approval, resultFor) {
	event := agentproto.Approval{Kind: agentproto.AskQuestion}
	for _, q := range params.Questions {
		question := agentproto.Question{Header: q.Header, Text: q.Question}
		for _, option := range q.Options {
			question.Options = append(question.Options, agentproto.Option(option))
		}
		event.Subject = cmp.Or(event.Subject, q.Question)
		event.Questions = append(event.Questions, question)
	}
	return event, func(allowed bool, answer agentproto.Answer) any {
		result := answersResult{Answers: map[string]answers{}}
		for i, q := range params.Questions {
			if allowed && i < len(answer.Answers) && len(answer.Answers[i]) > 0 {
				result.Answers[q.ID] = answers{answer.Answers[i]}
			}
		}
		return result
	}
}

// proposePlan keeps the host's turn open until the plan is approved or declined.
func (c *conversation) proposePlan() {
	t, id := c.turn, c.newID()
	c.approvals = append(c.approvals, &approval{id: id, settle: func(answer agentproto.Answer) {
		switch {
		case c.turn != t:
		case answer.Decision == agentproto.Allow:
			c.begin([]input{text(implementPlan)}, "")
		case answer.Reason != "" && answer.Reason != t.objection: // a standing refusal must not loop
			t.objection = answer.Reason
			c.begin([]input{text(answer.Reason)}, "")
		default:
			c.end(agentproto.Completed, nil)
		}
	}})
	c.emit(agentproto.Approval{ApprovalID: id, Kind: agentproto.AskPlan, Subject: implementPlan, Detail: t.plan})
}

// withdrawPlan reports whether a plan was waiting for its answer.
func (c *conversation) withdrawPlan() bool { return c.resolved(nil) }

// resolved withdraws a request, and reports whether it was still unanswered.
func (c *conversation) resolved(request json.RawMessage) bool {
	a := c.takeApproval(func(a *approval) bool { return bytes.Equal(a.request, request) })
	if a != nil {
		c.emit(agentproto.ApprovalResolved{ApprovalID: a.id, Answer: agentproto.Answer{Decision: agentproto.Withdrawn}})
	}
	return a != nil
}

func (c *conversation) answer(approvalID string, answer agentproto.Answer) {
	if a := c.takeApproval(func(a *approval) bool { return a.id == approvalID }); a != nil {
		a.settle(answer)
	}
}

func (c *conversation) takeApproval(match func(*approval) bool) *approval {
	i := slices.IndexFunc(c.approvals, match)
	if i < 0 {
		return nil
	}
	a := c.approvals[i]
	c.approvals = slices.Delete(c.approvals, i, i+1)
	return a
}
