package opencode

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"magi/agentproto"
)

// approval is a permission request or a form that the server waits on.
type approval struct {
	sessionID string
	form      *form
	// refusal is set once the person has declined, until the server is told.
	refusal string
}

// The options of a form's boolean field.
const (
	yes = "Yes"
	no  = "No"
)

// askForm takes any session's form: one from an MCP server may belong to none.
func (t *translator) askForm(f form) {
	if t.approvals[f.ID] != nil {
		return
	}
	f.Fields = slices.DeleteFunc(f.Fields, func(field formField) bool { return field.Hidden })
	t.approvals[f.ID] = &approval{sessionID: f.SessionID, form: &f}
	request := agentproto.Approval{ApprovalID: f.ID, Kind: agentproto.AskQuestion, Subject: f.Title, TaskID: t.taskOf(t.threads[f.SessionID])}
	for _, field := range f.Fields {
		request.Questions = append(request.Questions, field.question())
	}
	if len(request.Questions) == 1 {
		request.Subject = request.Questions[0].Text
	}
	t.emit(request)
}

func (f formField) question() agentproto.Question {
	text := strings.TrimSpace(cmp.Or(f.Description, f.Title, f.Key) + " " + f.URL)
	question := agentproto.Question{Header: f.Title, Text: text, Multiple: f.Type == "multiselect"}
	for _, option := range f.Options {
		question.Options = append(question.Options, agentproto.Option{Label: option.Label, Description: option.Description})
	}
	if f.Type == "boolean" || f.Type == "external" {
		question.Options = []agentproto.Option{{Label: yes}, {Label: no}}
	}
	return question
}

// value returns the person's answer, which is not empty, in the field's own type.
func (f formField) value(answer []string) any {
	values := slices.Clone(answer)
	for _, option := range f.Options {
		if i := slices.Index(answer, option.Label); i >= 0 {
			values[i] = option.Value
		}
	}
	switch f.Type {
	case "multiselect":
		return values
	case "boolean", "external":
		return strings.EqualFold(values[0], yes)
	case "number", "integer":
		if number, err := strconv.ParseFloat(values[0], 64); err == nil {
			return number
		}
	}
	return strings.Join(values, ", ")
}

// withdraw closes an approval that the server no longer waits on.
func (t *translator) withdraw(id string) {
	a := t.approvals[id]
	delete(t.approvals, id)
	if a != nil && a.refusal == "" {
		t.emit(agentproto.ApprovalResolved{ApprovalID: id, Answer: agentproto.Answer{Decision: agentproto.Withdrawn}})
	}
}

func (s *session) Answer(ctx context.Context, approvalID string, answer agentproto.Answer) error {
	return s.do(ctx, func() error {
		a := s.approvals[approvalID]
		if a == nil || a.refusal != "" {
			return nil
		}
		var err error
		switch {
		case a.form != nil:
			err = s.answerForm(ctx, a.form, answer)
		case answer.Decision == agentproto.Decline:
			a.refusal = refusalText(answer.Reason)
			return s.sendRefusals(ctx, a.sessionID)
		default:
			// Never "always", which would hold for the whole project and outlast the session.
			err = s.reply(ctx, a.sessionID, approvalID, permissionReply{Decision: "once"})
		}
		if err != nil {
			return err
		}
		delete(s.approvals, approvalID)
		return s.sendRefusals(ctx, a.sessionID)
	})
}

// refusalText is never empty: a bare refusal ends the execution, and leaves it marked as unfinished.
func refusalText(reason string) string {
	return strings.TrimSpace("The user declined this. " + reason)
}

type permissionReply struct {
	Decision string `json:"decision"`
	Message  string `json:"message,omitempty"`
}

func (s *session) reply(ctx context.Context, sessionID, id string, reply permissionReply) error {
	return ignoreLate(s.server.post(ctx, sessionPath(sessionID, "permission", id, "reply"), reply))
}

// sendRefusals waits until none of a session's requests is undecided, because
// the server takes one refusal for a refusal of them all.
func (s *session) sendRefusals(ctx context.Context, sessionID string) error {
	var ids, reasons []string
	for _, id := range sortedKeys(s.approvals) {
		if a := s.approvals[id]; a.sessionID == sessionID && a.form == nil {
			if a.refusal == "" {
				return nil
			}
			ids, reasons = append(ids, id), append(reasons, a.refusal)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	for _, id := range ids {
		delete(s.approvals, id)
	}
	return s.reply(ctx, sessionID, ids[0], permissionReply{Decision: "reject", Message: strings.Join(slices.Compact(reasons), "\n")})
}

func (s *session) answerForm(ctx context.Context, f *form, answer agentproto.Answer) error {
	path := sessionPath(f.SessionID, "form", f.ID)
	cancel := func(message string) error {
		return ignoreLate(s.server.remove(ctx, path+"?"+url.Values{"message": {message}}.Encode()))
	}
	if answer.Decision == agentproto.Decline {
		return cancel(refusalText(answer.Reason))
	}
	reply := struct {
		Answer map[string]any `json:"answer"`
	}{map[string]any{}}
	var said []string
	for i, field := range f.Fields {
		if i < len(answer.Answers) && len(answer.Answers[i]) > 0 {
			reply.Answer[field.Key] = field.value(answer.Answers[i])
			said = append(said, answer.Answers[i]...)
		}
	}
	err := s.server.post(ctx, path+"/reply", reply)
	if refusedWith(err, http.StatusBadRequest) { // free text, where the form takes none
		return cancel("The user answered: " + strings.Join(said, "; "))
	}
	return ignoreLate(err)
}

// ignoreLate forgives an answer to what is no longer asked.
func ignoreLate(err error) error {
	if refusedWith(err, http.StatusNotFound) || refusedWith(err, http.StatusConflict) {
		return nil
	}
	return err
}
