package claude

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
)

// question is a call that the CLI holds until it is answered.
type question struct {
	agentproto.Approval
	input json.RawMessage
	// hookEvent is set if it waits in magi's hook, and not for an answer to a question of its own.
	hookEvent string
}

// verdict answers a question of the CLI's. It never updates its rules, which could write into the project.
type verdict struct {
	Behavior string          `json:"behavior"`
	Input    json.RawMessage `json:"updatedInput,omitempty"`
	Message  string          `json:"message,omitempty"`
}

// onApproval passes on what the CLI itself asks.
func (t *translator) onApproval(id string, r permissionRequest) {
	// In auto, the gate stands in for the CLI's own bypass, which skips this one question too.
	// Any rule or other safety check that applies to the command is asked in its place.
	if t.sessionMode == agentproto.ModeAuto && strings.HasPrefix(r.Reason, "This command uses `&`") {
		t.respond(id, verdict{Behavior: "allow", Input: r.Input})
		return
	}
	gated := cmp.Or(t.calls[r.ID], &call{})
	a := t.approvalOf(id, toolUse{ID: r.ID, Name: r.Name, Input: r.Input}, gated.dir)
	if a.Kind != agentproto.AskQuestion && a.Kind != agentproto.AskPlan {
		a.Reserved, a.Effect = r.reservation(), cmp.Or(a.Effect, gated.effect)
		a.LeavesSandbox = gated.leavesSandbox || r.ReasonType == "sandboxOverride" || r.Name == "SandboxNetworkAccess"
		if r.Reason != "This command requires approval" { // which the question says already
			a.Detail = strings.TrimSpace(r.Reason + "\n" + a.Detail)
		}
	}
	t.approvals[id] = question{Approval: a, input: r.Input}
	t.emit(a)
}

func (r permissionRequest) reservation() agentproto.Reservation {
	switch {
	case r.ReasonType == "rule", r.ReasonType == "hook", r.AskRule != nil:
		return agentproto.ReservedByRule
	case r.ReasonType == "safetyCheck", r.Classifiable != nil:
		return agentproto.ReservedBySafety
	case r.ReasonType == "subcommandResults" && len(r.Suggestions) == 0, // all that tells of an ask rule for one part
		!slices.Contains([]string{"", "other", "mode", "workingDir", "subcommandResults", "sandboxOverride"}, r.ReasonType),
		r.NeedsPerson:
		return agentproto.ReservedUnknown
	default:
		return ""
	}
}

// approvalOf describes a call that is made in dir.
func (t *translator) approvalOf(id string, use toolUse, dir string) agentproto.Approval {
	dir = cmp.Or(dir, t.cwd)
	in := agent.Decode[toolInput](use.Input)
	kind, subject := describe(use.Name, in)
	a := agentproto.Approval{ApprovalID: id, ToolID: use.ID, Subject: subject}
	switch {
	case use.Name == "AskUserQuestion":
		a.Kind = agentproto.AskQuestion
		for _, q := range in.Questions {
			a.Questions = append(a.Questions, agentproto.Question{Header: q.Header, Text: q.Question, Options: q.Options, Multiple: q.MultiSelect})
			a.Subject = in.Questions[0].Question
		}
	case use.Name == "ExitPlanMode":
		a.Kind, a.Subject, a.Detail = agentproto.AskPlan, "Leave plan mode", in.Plan
	case kind == agentproto.ToolCommand && in.Command != "":
		a.Kind, a.Description = agentproto.AskCommand, in.Description
		if dir != t.cwd {
			a.Dir = dir
		}
	case kind == agentproto.ToolEdit:
		change := preview(use.Name, t.absolute(dir, in.file()), in)
		a.Kind, a.Subject, a.Changes = agentproto.AskEdit, change.Path, []agentproto.FileChange{change}
	case kind == agentproto.ToolRead, use.Name == "Grep", use.Name == "Glob":
		path := t.absolute(dir, cmp.Or(in.FilePath, in.Path))
		if use.Name == "Glob" { // its pattern can lead anywhere
			path = t.absolute(path, in.Pattern)
		}
		a.Kind, a.Subject, a.Paths = agentproto.AskRead, path, []string{path}
	default:
		var arguments bytes.Buffer
		_ = json.Indent(&arguments, use.Input, "", "  ") // fails only if there are none
		a.Kind, a.Subject, a.Detail, a.Effect = agentproto.AskTool, agent.ToolName(use.Name), arguments.String(), effectOf(use.Name)
	}
	if c := t.calls[use.ID]; c != nil {
		c.Changes = a.Changes
		if task := t.owner(c); task != nil {
			a.TaskID = task.TaskID
		}
	}
	return a
}

func effectOf(tool string) agentproto.ToolEffect {
	switch tool {
	case "WebFetch", "WebSearch", "Skill", "ListMcpResourcesTool", "ReadMcpResourceTool":
		return agentproto.EffectReads
	case "EnterWorktree", "ExitWorktree", "Agent", "Task": // a subagent is checked only if it may get a worktree
		return agentproto.EffectChanges
	default:
		return ""
	}
}

func (t *translator) onWithdrawn(id string) {
	if _, open := t.approvals[id]; open {
		delete(t.approvals, id)
		t.emit(agentproto.ApprovalResolved{ApprovalID: id, Answer: agentproto.Answer{Decision: agentproto.Withdrawn}})
		t.renewHooks()
	}
}

func (t *translator) answer(id string, answer agentproto.Answer) {
	q, open := t.approvals[id]
	if !open {
		return
	}
	delete(t.approvals, id)
	if c := t.calls[q.ToolID]; c != nil && answer.Decision == agentproto.Decline {
		c.declined, c.Changes = true, nil
	}
	switch {
	case q.hookEvent != "":
		t.respond(id, gateOutput(q.hookEvent, answer))
		t.renewHooks()
	case answer.Decision == agentproto.Allow:
		t.respond(id, verdict{Behavior: "allow", Input: q.inputWith(answer.Answers)})
	default:
		t.respond(id, verdict{Behavior: "deny", Message: agent.Refusal(answer.Reason)})
	}
}

// onForm declines what an MCP server asks the person to fill in.
func (t *translator) onForm(id string, form formRequest) {
	t.emit(agent.DeclinedForm(form.Server, form.Message))
	t.respond(id, formReply{Action: "decline"})
}

// inputWith adds the answers to a question's input, each under the text of its question.
func (q question) inputWith(answers [][]string) json.RawMessage {
	fields := agent.Decode[map[string]json.RawMessage](q.input)
	if q.Kind != agentproto.AskQuestion || fields == nil {
		return q.input
	}
	byText := map[string]string{}
	for i := range min(len(answers), len(q.Questions)) {
		byText[q.Questions[i].Text] = strings.Join(answers[i], ", ")
	}
	fields["answers"], _ = json.Marshal(byText) // strings always encode
	input, _ := json.Marshal(fields)
	return input
}
