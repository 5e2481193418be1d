package backend

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"magi/agentproto"
	"magi/internal/permission"
	"magi/session"
)

// pageMargin leaves room in a page for what surrounds its entries.
const pageMargin = 1 << 10

// plainView turns the log into what version 1 has.
type plainView struct {
	// runID is the run that the client started, until it is sent its end.
	runID string
	// parts counts the deltas sent of each open message.
	parts map[string]int
}

func (v *plainView) translate(events []agentproto.Event) []agentproto.Event {
	var plain []agentproto.Event
	for _, event := range events {
		for _, data := range v.payloads(event) {
			plain = append(plain, agentproto.Event{SessionID: event.SessionID, RunID: event.RunID, Data: data})
		}
	}
	return plain
}

func (v *plainView) payloads(event agentproto.Event) []agentproto.Payload {
	switch data := event.Data.(type) {
	case agentproto.InputPersisted:
		return one(agentproto.InputPersisted{Message: agentproto.Message{MessageID: data.MessageID}, Revision: data.Revision, Durable: data.Durable})
	case agentproto.MessageDelta:
		return v.deltas(data)
	case agentproto.MessageReconcile:
		delete(v.parts, data.MessageID)
		return reconciles(data)
	case agentproto.Approval:
		return one(clipApproval(data))
	case agentproto.ApprovalResolved:
		data.Answer, data.Needed, data.Plan, data.Questions = agentproto.Answer{Decision: data.Decision}, nil, "", nil
		return one(data)
	case agentproto.RunFinished:
		if event.RunID == v.runID {
			v.runID = ""
		}
		data.Failure = nil
		return one(data)
	}
	return nil
}

func one(data agentproto.Payload) []agentproto.Payload { return []agentproto.Payload{data} }

func (v *plainView) deltas(delta agentproto.MessageDelta) (payloads []agentproto.Payload) {
	if delta.Kind != agentproto.KindAnswer {
		return nil
	}
	if v.parts == nil {
		v.parts = map[string]int{}
	}
	for _, text := range split(delta.Text) {
		payloads = append(payloads, agentproto.MessageDelta{MessageID: delta.MessageID, Part: v.parts[delta.MessageID], Text: text})
		v.parts[delta.MessageID]++
	}
	return payloads
}

// reconciles gives a message as upstream does: as partial, then, if it is
// final, once more.
func reconciles(whole agentproto.MessageReconcile) (payloads []agentproto.Payload) {
	if whole.Kind != agentproto.KindAnswer {
		return nil
	}
	parts := split(whole.Text)
	for _, partial := range []bool{true, false} {
		for i, text := range parts {
			payloads = append(payloads, agentproto.MessageReconcile{
				MessageID: whole.MessageID, Part: i, LastPart: i == len(parts)-1, Partial: partial, Text: text,
			})
		}
		if whole.Partial {
			break
		}
	}
	return payloads
}

// clipApproval fits an approval into a frame, and says so if that cut anything.
func clipApproval(approval agentproto.Approval) agentproto.Approval {
	clip := func(text string) string {
		if parts := split(text); len(parts) > 1 {
			return parts[0] + "\n[… the rest is too long to show]"
		}
		return text
	}
	// A plain client knows none of the fields that say why this is asked.
	approval.Detail = strings.Join(append(permission.Warnings(approval), permission.Details(approval)...), "\n")
	approval.Subject, approval.Detail, approval.Grant = clip(approval.Subject), clip(approval.Detail), ""
	approval.Description, approval.Paths, approval.Offer = "", nil, nil
	room := agentproto.PlainLimits().ContentChunkBytes
	if encodedSize(approval.Changes) > room {
		for i := range approval.Changes {
			approval.Changes[i].Diff = ""
		}
		approval.Changes = fit(approval.Changes, len(approval.Changes), room)
	}
	if encodedSize(approval.Questions) > room/2 {
		for i, question := range approval.Questions {
			approval.Questions[i] = agentproto.Question{Text: fmt.Sprintf("%.200s", question.Text)}
		}
	}
	return approval
}

// split cuts text, between characters, into parts that each take at most
// content_chunk_bytes as JSON. There is always at least one.
func split(text string) []string {
	most := agentproto.PlainLimits().ContentChunkBytes - len(`""`)
	var parts []string
	start, size := 0, 0
	for i, r := range text {
		if size += encodedRuneSize(r); size > most {
			parts, start, size = append(parts, text[start:i]), i, encodedRuneSize(r)
		}
	}
	return append(parts, text[start:])
}

// encodedRuneSize is the most that encoding/json makes of a character.
func encodedRuneSize(r rune) int {
	switch {
	case r == '"', r == '\\', r == '\n', r == '\r', r == '\t':
		return len(`\n`)
	case r < ' ', r == '<', r == '>', r == '&', r == '\u2028', r == '\u2029', r == utf8.RuneError:
		return len(`\u0000`)
	}
	return utf8.RuneLen(r)
}

func encodedSize(value any) int {
	text, _ := json.Marshal(value) // the wire's types always encode
	return len(text)
}

// fit returns as many of the first entries as a page holds, and at least one.
func fit[T any](entries []T, most, pageBytes int) []T {
	size := pageMargin
	for i, entry := range entries {
		if size += encodedSize(entry) + len(","); i == most || i > 0 && size > pageBytes {
			return entries[:i]
		}
	}
	return entries
}

// plainPage returns prompts and answers, oldest first. A cursor is the position
// of a message and the number of one of its parts.
func (b *backend) plainPage(ctx context.Context, id string, q session.HistoryQuery, cursor string) ([]agentproto.HistoryEntry, string, error) {
	var fromPos int64
	var fromPart int
	if cursor != "" {
		if _, err := fmt.Sscanf(cursor, "%d.%d", &fromPos, &fromPart); err != nil || fromPos < 1 {
			return nil, "", badCursor(cursor)
		}
		q.After = fromPos - 1
	}
	entries, cursors := []agentproto.HistoryEntry{}, []string{}
	for more := true; more; {
		var events []agentproto.Event
		var err error
		if events, more, err = b.store.History(ctx, id, q); err != nil {
			return nil, "", err
		}
		for _, event := range events {
			q.After = event.Pos
			for _, entry := range entriesOf(event) {
				if event.Pos != fromPos || entry.Part >= fromPart {
					entries, cursors = append(entries, entry), append(cursors, fmt.Sprintf("%d.%d", event.Pos, entry.Part))
				}
			}
		}
		if page := fit(entries, q.Limit, agentproto.PlainLimits().HistoryPageBytes); len(page) < len(entries) {
			return page, cursors[len(page)], nil
		}
	}
	return entries, "", nil
}

func entriesOf(event agentproto.Event) (entries []agentproto.HistoryEntry) {
	entry := agentproto.HistoryEntry{RunID: event.RunID, Role: "assistant"}
	kind := agentproto.KindAnswer
	switch data := event.Data.(type) {
	case agentproto.InputPersisted:
		entry.Role, entry.MessageID, entry.Text = "user", data.MessageID, data.Text
	case agentproto.MessageReconcile:
		kind, entry.MessageID, entry.Text = data.Kind, data.MessageID, data.Text
	case agentproto.MessageDelta:
		kind, entry.MessageID, entry.Text = data.Kind, data.MessageID, data.Text
	}
	if entry.Text == "" || kind != agentproto.KindAnswer {
		return nil
	}
	parts := split(entry.Text)
	for i, text := range parts {
		entry.Part, entry.LastPart, entry.Text = i, i == len(parts)-1, text
		entries = append(entries, entry)
	}
	return entries
}
