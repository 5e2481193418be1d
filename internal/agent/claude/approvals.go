package claude

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
)

// question is a request for leave that the CLI waits on.
type question struct {
	agentproto.Approval
	input json.RawMessage
}

// permission is the answer. It never updates the CLI's rules, which could write into the project.
type permission struct {
	Behavior string          `json:"behavior"`
	Input    json.RawMessage `json:"updatedInput,omitempty"`
	Message  string          `json:"message,omitempty"`
}

func (t *translator) onApproval(f controlFrame) {
	r := f.Request
	in := agent.Decode[toolInput](r.Input)
	kind, subject := describe(r.ToolName, in)
	a := agentproto.Approval{ApprovalID: f.RequestID, ToolID: r.ToolUseID, Subject: subject, Detail: r.DecisionReason}
	switch {
	case r.ToolName == "AskUserQuestion":
		a.Kind, a.Detail = agentproto.AskQuestion, ""
		for _, q := range in.Questions {
			a.Questions = append(a.Questions, agentproto.Question{Header: q.Header, Text: q.Question, Options: q.Options, Multiple: q.MultiSelect})
			a.Subject = in.Questions[0].Question
		}
	case r.ToolName == "ExitPlanMode":
		a.Kind, a.Subject, a.Detail = agentproto.AskPlan, "Leave plan mode", in.Plan
	case kind == agentproto.ToolCommand && in.Command != "":
		a.Kind = agentproto.AskCommand
	case kind == agentproto.ToolEdit:
		change := t.preview(r.ToolName, in)
		a.Kind, a.Subject, a.Changes = agentproto.AskEdit, change.Path, []agentproto.FileChange{change}
	case kind == agentproto.ToolRead || r.ToolName == "Grep" || r.ToolName == "Glob":
		a.Kind, a.Subject = agentproto.AskRead, t.absolute(cmp.Or(in.FilePath, in.Path, in.Pattern))
	default:
		var arguments bytes.Buffer
		_ = json.Indent(&arguments, r.Input, "", "  ") // fails only if there are none
		a.Kind, a.Subject, a.Detail = agentproto.AskTool, r.ToolName, arguments.String()
	}
	if c := t.calls[r.ToolUseID]; c != nil {
		c.Changes = a.Changes
		if task := t.owner(c); task != nil {
			a.TaskID = task.TaskID
		}
	}
	t.approvals[a.ApprovalID] = question{Approval: a, input: r.Input}
	t.emit(a)
}

func (t *translator) onWithdrawn(id string) {
	if _, open := t.approvals[id]; open {
		delete(t.approvals, id)
		t.emit(agentproto.ApprovalResolved{ApprovalID: id, Answer: agentproto.Answer{Decision: agentproto.Withdrawn}})
	}
}

func (t *translator) answer(id string, answer agentproto.Answer) {
	q, open := t.approvals[id]
	if !open {
		return
	}
	delete(t.approvals, id)
	if answer.Decision == agentproto.Allow {
		t.respond(id, permission{Behavior: "allow", Input: q.inputWith(answer.Answers)})
		return
	}
	if c := t.calls[q.ToolID]; c != nil {
		c.declined, c.Changes = true, nil
	}
	t.respond(id, permission{Behavior: "deny", Message: strings.TrimSpace("The user declined this. " + answer.Reason)})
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
