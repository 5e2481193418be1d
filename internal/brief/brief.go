// Package brief tells an agent, from the log and with no model call, what it
// has missed: a conversation held with other agents, or just the commands that
// the person ran and stopped since its last turn.
package brief

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/session"
)

const (
	// budgetBytes is some 12,000 tokens: room for the thread of a long session
	// in the smallest context that agents use.
	budgetBytes = 48 << 10
	// No one entry may crowd out the rest.
	promptBytes, answerBytes, outputBytes, lineBytes = 12 << 10, 6 << 10, 600, 300
	// The output of the person's own command is there to be read.
	ownOutputBytes = 8 << 10
	maxListedFiles = 50
	pageEntries    = 200
)

// Request says whom a brief is for.
type Request struct {
	SessionID string
	// Knows is what the agent has already, and Through is where the brief ends.
	Knows   agentproto.Binding
	Through int64
	// Current is set if the agent was also the last to speak.
	Current bool
	// Sending are the messages that come with the brief, and so are not in it.
	Sending []agentproto.Message
	Todos   []agentproto.Todo

	// returned has the ids of the messages met so far that were handed back.
	returned map[string]bool
}

// Build returns the brief, or "" if the agent has missed nothing. If it all
// does not fit, the first request and the latest work are kept.
func Build(ctx context.Context, store *session.Store, r Request) (string, error) {
	r.returned = map[string]bool{}
	first, firstPos, err := r.firstRequest(ctx, store)
	if err != nil {
		return "", err
	}
	var entries []string // newest first
	var conversation, cut bool
	room := budgetBytes - len(first)
	q := session.HistoryQuery{AsOf: r.Through, After: min(r.Knows.Seen, r.Knows.Told), Newest: true, Limit: pageEntries}
	for more := true; more && !cut; {
		var events []agentproto.Event
		if events, more, err = store.History(ctx, r.SessionID, q); err != nil {
			return "", err
		}
		for _, event := range slices.Backward(events) {
			q.Before = event.Pos
			r.noteReturned(event)
			entry, spoken := r.describe(event)
			if !conversation && r.triesAgain(event) {
				continue
			}
			if event.Pos == firstPos {
				entry, first = first, ""
			} else if room -= len(entry); room < 0 {
				cut = true
				break
			}
			if entry != "" {
				entries, conversation = append(entries, entry), conversation || spoken
			}
		}
	}
	if cut {
		entries, conversation = append(entries, "[Earlier work is left out here.]", first), conversation || first != ""
	}
	slices.Reverse(entries)
	return r.frame(strings.TrimSpace(strings.Join(entries, "\n\n")), conversation), nil
}

func (r Request) noteReturned(event agentproto.Event) {
	if returned, ok := event.Data.(agentproto.InputReturned); ok {
		r.returned[returned.MessageID] = true
	}
}

// triesAgain reports whether an event is a prompt whose text is being sent once more.
func (r Request) triesAgain(event agentproto.Event) bool {
	input, ok := event.Data.(agentproto.InputPersisted)
	return ok && slices.ContainsFunc(r.Sending, func(m agentproto.Message) bool { return m.Text == input.Text })
}

// firstRequest returns the entry for the first prompt that the agent has not seen.
func (r Request) firstRequest(ctx context.Context, store *session.Store) (entry string, pos int64, err error) {
	events, _, err := store.History(ctx, r.SessionID, session.HistoryQuery{AsOf: r.Through, After: r.Knows.Seen, Limit: pageEntries})
	for _, event := range events {
		r.noteReturned(event)
	}
	for _, event := range events {
		if _, ok := event.Data.(agentproto.InputPersisted); ok {
			if entry, _ = r.describe(event); entry != "" {
				return entry, event.Pos, err
			}
		}
	}
	return "", 0, err
}

func (r Request) frame(body string, conversation bool) string {
	intro := "Since your last turn:"
	switch {
	case body == "":
		return ""
	case conversation && r.Knows.Seen == 0:
		intro = "You are taking over a conversation that is under way. This is a record of it, not a new request. The files are as it left them."
	case conversation:
		intro = "The conversation went on without you. This is a record of what you missed, not a new request. The files are as it left them."
	}
	var open []string
	for _, todo := range r.Todos {
		if conversation && todo.State != agentproto.TodoDone {
			open = append(open, "- "+clip(todo.Text, lineBytes))
		}
	}
	if len(open) > 0 {
		body += "\n\nStill to do:\n" + strings.Join(open[:min(len(open), maxListedFiles)], "\n")
	}
	const tag = "magi-brief"
	return fmt.Sprintf("<%s>\n%s\n\n%s\n</%[1]s>", tag, intro, strings.ReplaceAll(body, "</"+tag, "< /"+tag))
}
