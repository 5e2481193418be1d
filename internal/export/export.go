// Package export writes a conversation as Markdown or JSON.
package export

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/names"
	"magi/internal/plaintext"
)

// Conversation is a session's transcript. Its JSON keys are a contract.
type Conversation struct {
	SessionID string             `json:"session_id"`
	Title     string             `json:"title"`
	Cwd       string             `json:"cwd"`
	Events    []agentproto.Event `json:"events"`
}

// Read reads a whole conversation, without opening its session.
func Read(ctx context.Context, c *agentproto.Client, id string) (Conversation, error) {
	var pages [][]agentproto.Event
	params := agentproto.HistoryPageParams{SessionID: id, Limit: c.Info().Host.Limits.PageEntries}
	for {
		page, err := agentproto.HistoryPage.Call(ctx, c, params)
		if err != nil {
			return Conversation{}, err
		}
		if pages = append(pages, page.Host.Events); page.NextCursor == nil {
			break
		}
		params.Revision, params.Cursor = page.Revision, *page.NextCursor
	}
	slices.Reverse(pages)
	events := slices.Concat(pages...)

	var state agentproto.State
	for _, event := range events {
		state.Apply(event)
	}
	return Conversation{SessionID: state.SessionID, Title: state.Title, Cwd: state.Origin.Cwd, Events: events}, nil
}

// WriteJSON writes the conversation as one JSON object.
func (c Conversation) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(c)
}

// WriteMarkdown writes the conversation for a person to read.
func (c Conversation) WriteMarkdown(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "# %s\n\nSession %s in %s\n", plaintext.Line(c.Title), code(c.SessionID), code(c.Cwd))
	var agent, speaker string
	for _, event := range c.Events {
		who := agent
		switch data := event.Data.(type) {
		case agentproto.RunStarted:
			agent = strings.Trim(data.Provider+"/"+data.Model, "/")
		case agentproto.Handoff:
			if !strings.HasPrefix(agent+"/", data.To+"/") {
				agent, who = data.To, data.To
			}
		case agentproto.InputPersisted:
			if who = "You"; data.TaskID != "" {
				who = "A delegated task"
			}
		case agentproto.Tool:
			if data.ByPerson {
				who = "You"
			}
		}
		text := strings.TrimSpace(plaintext.Strip(markdown(event.Data)))
		if text == "" {
			continue
		}
		if who != speaker {
			speaker = who
			fmt.Fprintf(out, "\n## %s\n", plaintext.Line(who))
		}
		fmt.Fprintf(out, "\n%s\n", text)
	}
	return out.Flush()
}

func markdown(data agentproto.Payload) string {
	switch data := data.(type) {
	case agentproto.InputPersisted:
		return data.Text
	case agentproto.MessageReconcile:
		return answer(data.Kind, data.Text)
	case agentproto.MessageDelta:
		return answer(data.Kind, data.Text)
	case agentproto.Tool:
		return tool(data)
	case agentproto.ApprovalResolved:
		return data.Exchange()
	case agentproto.RaceStarted:
		return "A race, on this prompt:\n\n" + data.Text
	case agentproto.Task:
		if data.Attempt {
			return fmt.Sprintf("> Attempt %s: %s, in session %s\n\n%s", data.State, code(data.Command), code(data.ChildID), data.Report)
		}
		return fmt.Sprintf("> Background task %s: %s\n\n%s", data.State, code(data.Command), cmp.Or(data.Findings, data.Report))
	case agentproto.Todos:
		var list strings.Builder
		for _, todo := range data.Items {
			mark := " "
			if todo.State == agentproto.TodoDone {
				mark = "x"
			}
			fmt.Fprintf(&list, "- [%s] %s\n", mark, plaintext.Line(todo.Text))
		}
		return list.String()
	}
	if text := remark(data); text != "" {
		return "> " + plaintext.Line(text)
	}
	return ""
}

func answer(kind agentproto.MessageKind, text string) string {
	if kind != agentproto.KindAnswer {
		return ""
	}
	return text
}

func tool(call agentproto.Tool) string {
	outcome := string(call.State)
	if call.ExitCode != nil {
		outcome = fmt.Sprintf("exit %d", *call.ExitCode)
	}
	if call.Kind == agentproto.ToolCommand {
		return fmt.Sprintf("**Command** (%s)\n\n%s", outcome, fence("console", "$ "+call.Subject+"\n"+call.Output))
	}
	blocks := []string{fmt.Sprintf("**%s** %s (%s)\n", names.Tool(cmp.Or(call.Name, string(call.Kind))), code(call.Subject), outcome)}
	for _, change := range call.Changes {
		blocks = append(blocks, fence("diff", "--- "+change.Path+"\n+++ "+change.Path+"\n"+change.Diff))
	}
	if call.Reports() && call.Output != "" {
		blocks = append(blocks, fence("", call.Output))
	}
	return strings.Join(blocks, "\n")
}

func remark(data agentproto.Payload) string {
	switch data := data.(type) {
	case agentproto.Handoff:
		return fmt.Sprintf("Handed over from %s to %s.", data.From, data.To)
	case agentproto.Limit:
		return data.Provider + " was limited: " + data.Message
	case agentproto.RunFinished:
		if data.Failure != nil {
			return "The run failed: " + data.Failure.Message
		}
		if data.Outcome == agentproto.Cancelled {
			return "The run was stopped."
		}
	case agentproto.Notice:
		return data.Text
	}
	return ""
}

// backticks returns a run of them, at least least long, that text does not have.
func backticks(text string, least int) string {
	longest, run := 0, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return strings.Repeat("`", max(least, longest+1))
}

func code(text string) string {
	text = plaintext.Line(text)
	marks := backticks(text, 1)
	if len(marks) > 1 {
		text = " " + text + " "
	}
	return marks + text + marks
}

func fence(language, text string) string {
	text = plaintext.Strip(text)
	marks := backticks(text, 3)
	return marks + language + "\n" + strings.TrimRight(text, "\n") + "\n" + marks + "\n"
}
