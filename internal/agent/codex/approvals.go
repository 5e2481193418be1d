package codex

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/permission"
)

// implementPlan is the prompt that follows an approved plan.
const implementPlan = "Implement the plan."

// approval is a question to the host that is still open.
type approval struct {
	id string
	// request is the id of Codex's request, and nil for a plan, about which
	// Codex leaves it to its client to ask.
	request json.RawMessage
	settle  func(agentproto.Answer)
}

// resultFor gives the result that Codex expects for an answer.
type resultFor func(allowed bool, answer agentproto.Answer) any

func (c *conversation) requested(request incoming) {
	params := agent.Decode[approvalParams](request.Params)
	t := c.thread(params.ThreadID)
	k := t.call(params.ItemID)
	event, result := c.approvalOf(request.Method, params, k)
	switch {
	case result == nil:
		c.rpc.write(outgoing{ID: request.ID, Error: &refusal{methodNotFound, "magi does not support " + request.Method}})
		return
	case event.Kind == "":
		c.warn("magi cannot show the form that " + params.ServerName + " asked for, and declined it: " + params.Message)
		c.rpc.write(outgoing{ID: request.ID, Result: result(false, agentproto.Answer{})})
		return
	}
	event.ApprovalID, event.TaskID = c.newID(), t.task.TaskID
	if k != nil {
		event.ToolID, k.asking = k.tool.ToolID, !k.isTask()
		if t.running == "" {
			event.TaskID = k.tool.ToolID
		}
	}
	c.approvals = append(c.approvals, &approval{id: event.ApprovalID, request: request.ID, settle: func(answer agentproto.Answer) {
		// No result has room for a reason.
		c.tell(t, answer.Reason, func() {
			allowed := answer.Decision == agentproto.Allow
			if k != nil && allowed {
				k.asking = false
			}
			c.rpc.write(outgoing{ID: request.ID, Result: result(allowed, answer)})
		})
	}})
	c.emit(event)
}

// approvalOf returns no function for an unknown request, and no kind for one
// that cannot be shown.
func (c *conversation) approvalOf(method string, params approvalParams, k *call) (agentproto.Approval, resultFor) {
	switch method {
	case "item/commandExecution/requestApproval":
		return c.commandApproval(params), decision
	case "item/fileChange/requestApproval":
		event := agentproto.Approval{Kind: agentproto.AskEdit, Detail: params.Reason}
		if k != nil { // only the item has the diff
			event.Subject, event.Changes = k.tool.Subject, k.tool.Changes
		}
		return event, decision
	case "item/tool/requestUserInput":
		return questionsOf(params)
	case "item/permissions/requestApproval":
		event := agentproto.Approval{Kind: agentproto.AskTool, Subject: "permissions " + objectText(params.Permissions), Detail: params.Reason}
		return event, func(allowed bool, _ agentproto.Answer) any {
			if !allowed {
				params.Permissions = json.RawMessage("{}")
			}
			return permissionsResult{Permissions: params.Permissions, Scope: "turn"}
		}
	case "mcpServer/elicitation/request":
		event := agentproto.Approval{Subject: params.Message, Detail: objectText(params.Meta.ToolParams)}
		if params.Meta.Kind == "mcp_tool_call" {
			event.Kind = agentproto.AskTool
		}
		if params.Meta.ToolName != "" {
			event.Subject = toolName(params.ServerName, params.Meta.ToolName)
		}
		return event, func(allowed bool, _ agentproto.Answer) any { return elicitationResult{Action: verdict(allowed)} }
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

// commandApproval describes as a read a command that provably is one, unless
// Codex has a particular reason to ask: it asks even for ls.
func (c *conversation) commandApproval(params approvalParams) agentproto.Approval {
	script, inShell := c.script(params.Command, params.Cwd)
	var details []string
	if params.Reason != "" {
		details = append(details, params.Reason)
	}
	if network := params.NetworkApprovalContext; network != nil {
		details = append(details, "It needs the network, to reach "+network.Host+".")
		script = cmp.Or(script, "connect to "+network.Host)
	}
	if more := objectText(params.AdditionalPermissions); more != "" {
		details = append(details, "It needs more permissions: "+more)
	}
	event := agentproto.Approval{Kind: agentproto.AskCommand, Subject: script, Detail: strings.Join(details, "\n")}
	if inShell && len(details) == 0 && params.Kind == "command" && permission.OnlyReads(script) {
		event.Kind = agentproto.AskRead
	}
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
			c.settings.Plan = false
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
