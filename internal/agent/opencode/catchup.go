package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
)

// idleMarker is the type of the message that ends an execution.
const idleMarker = "idle"

// message is an entry of a session's history.
type message struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	Time span   `json:"time"`

	Content []part     `json:"content"`
	Tokens  tokens     `json:"tokens"`
	Cost    float64    `json:"cost"`
	Outcome string     `json:"outcome"`
	Error   *wireError `json:"error"`
}

type part struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	ID    string `json:"id"`
	Name  string `json:"name"`
	Time  span   `json:"time"`
	State struct {
		Status   string          `json:"status"`
		Input    json.RawMessage `json:"input"`
		Content  []toolContent   `json:"content"`
		Metadata metadata        `json:"metadata"`
		Error    *wireError      `json:"error"`
	} `json:"state"`
}

type span struct {
	Created   int64 `json:"created"`
	Ran       int64 `json:"ran"`
	Completed int64 `json:"completed"`
}

// catchUp follows a lost connection. The server repeats no events, so those
// that were missed are made up from the history and from what is pending now.
func (s *session) catchUp(ctx context.Context, until int64) error {
	if s.main == "" {
		return nil
	}
	running, err := get[[]shellInfo](ctx, s.server, s.server.here("/api/shell"))
	if err != nil {
		return err
	}
	for _, info := range running {
		s.shell(info.ID).file = info.File
	}
	missed, err := s.missedEvents(ctx, s.main)
	if err != nil {
		return err
	}
	if s.turn != nil {
		s.turn.admitted = true
		s.mark()
	}
	slices.SortStableFunc(missed, func(a, b event) int { return cmp.Compare(a.Created, b.Created) })
	for _, e := range missed {
		if e.Created <= until && s.isNews(e) { // later ones come on the new connection
			s.apply(e)
		}
	}
	return errors.Join(s.catchUpInbox(ctx), s.catchUpShells(ctx), s.catchUpApprovals(ctx))
}

// isNews reports whether to apply a made-up event. Within the millisecond of the
// last real one, it takes those that a turn waits for, which do no harm twice.
func (s *session) isNews(e event) bool {
	if e.Created != s.lastEvent {
		return e.Created > s.lastEvent
	}
	return s.turn != nil && e.Type != stepEnded
}

// missedEvents retells the recent history of a session and its subagents.
func (s *session) missedEvents(ctx context.Context, sessionID string) ([]event, error) {
	messages, _, err := s.messagesAfter(ctx, sessionID, func(m message) bool {
		return m.Type == "assistant" && m.Time.Completed != 0 && m.Time.Completed < s.lastEvent
	})
	if err != nil {
		return nil, err
	}
	var events []event
	for _, m := range slices.Backward(messages) {
		events = append(events, m.events(sessionID)...)
	}
	children, err := s.children(ctx, sessionID)
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		if child.Time.Idle >= child.Time.Busy && child.Time.Idle < s.lastEvent {
			continue
		}
		more, err := s.missedEvents(ctx, child.ID)
		if err != nil {
			return nil, err
		}
		created := eventData{SessionID: child.ID, ParentID: sessionID, Title: child.Title}
		events = slices.Concat(events, []event{{sessionCreated, child.Time.Created, created}}, more)
	}
	return events, nil
}

// messagesAfter returns, newest first, what follows the newest message that matches.
func (s *session) messagesAfter(ctx context.Context, sessionID string, matches func(message) bool) (messages []message, found bool, err error) {
	err = readPages(ctx, s.server, sessionPath(sessionID, "message"), url.Values{"order": {"desc"}}, func(m message) bool {
		found = matches(m)
		if !found {
			messages = append(messages, m)
		}
		return !found
	})
	return messages, found, err
}

// events returns the events that made a message. One that is yet to come has no time.
func (m message) events(sessionID string) []event {
	d := eventData{SessionID: sessionID, InboxID: m.ID, StepID: m.ID, Tokens: m.Tokens, Cost: m.Cost, Error: m.Error}
	switch m.Type {
	case itemPrompt, itemSynthetic, "compaction":
		return []event{{inboxDelivered, m.Time.Created, d}}
	case idleMarker:
		return []event{{eventType("session.execution." + m.Outcome), m.Time.Created, d}}
	case "assistant":
		events := []event{{executionStarted, m.Time.Created, d}, {stepStarted, m.Time.Created, d}}
		ordinals := map[string]int{}
		for _, p := range m.Content {
			d.Ordinal = ordinals[p.Type]
			ordinals[p.Type]++
			events = append(events, p.events(d, m.Time)...)
		}
		return append(events, event{stepEnded, m.Time.Completed, d})
	}
	return nil
}

func (p part) events(d eventData, step span) []event {
	d.Text, d.ID, d.Name = p.Text, p.ID, p.Name
	d.Input, d.Content, d.Metadata, d.Error = p.State.Input, p.State.Content, p.State.Metadata, p.State.Error
	switch p.Type {
	case "text":
		return []event{{textEnded, step.Completed, d}}
	case "reasoning":
		return []event{{reasoningEnded, p.Time.Completed, d}}
	case "tool":
		ended := toolSucceeded
		if p.State.Status == "error" {
			ended = toolFailed
		}
		return []event{{toolNamed, p.Time.Created, d}, {toolCalled, p.Time.Ran, d}, {toolProgress, p.Time.Ran, d}, {ended, p.Time.Completed, d}}
	}
	return nil
}

// catchUpInbox finds the messages that are neither waiting nor in the history.
func (s *session) catchUpInbox(ctx context.Context) error {
	if s.turn == nil || len(s.turn.pending) == 0 {
		return nil
	}
	waiting, err := get[[]inboxItem](ctx, s.server, sessionPath(s.main, "inbox"))
	if err != nil {
		return err
	}
	for _, id := range sortedKeys(s.turn.pending) {
		if slices.ContainsFunc(waiting, func(item inboxItem) bool { return item.ID == id }) {
			continue
		}
		if _, err := get[struct{}](ctx, s.server, sessionPath(s.main, "message", id)); refusedWith(err, http.StatusNotFound) {
			s.apply(event{Type: inboxCancelled, Data: eventData{SessionID: s.main, InboxID: id}})
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) catchUpShells(ctx context.Context) error {
	for _, id := range sortedKeys(s.shells) {
		info, err := get[shellInfo](ctx, s.server, s.shellPath(id))
		if refusedWith(err, http.StatusNotFound) {
			info.Status = "killed"
		} else if err != nil {
			return err
		}
		if info.Status != statusRunning {
			delete(s.awaited, id)
			s.endShell(id, shellState(info.Status, info.Exit), info.Exit)
		}
	}
	return nil
}

func (s *session) catchUpApprovals(ctx context.Context) error {
	requests, err := get[[]json.RawMessage](ctx, s.server, s.server.here("/api/permission/request"))
	if err != nil {
		return err
	}
	for _, request := range requests {
		e := event{Type: permissionAsked}
		_ = decodeLoosely(request, &e.Data) // it is known to be JSON
		s.apply(e)
	}
	forms, err := get[[]form](ctx, s.server, s.server.here("/api/form"))
	for _, f := range forms {
		s.askForm(f)
	}
	return err
}
