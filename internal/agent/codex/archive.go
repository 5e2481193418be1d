package codex

import (
	"cmp"
	"context"
	"math"
	"path/filepath"
	"strings"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/failure"
)

type threadListParams struct {
	Cwd string `json:"cwd"`
	// Left out, these two would hide `codex exec` and every other model provider.
	SourceKinds    []string `json:"sourceKinds"`
	ModelProviders []string `json:"modelProviders"`
	Limit          int      `json:"limit"`
	Cursor         string   `json:"cursor,omitempty"`
}

type threadPage struct {
	Data []struct {
		ID, Name, Preview string
		UpdatedAt         int64
	}
	NextCursor string
}

type turnListParams struct {
	ThreadID      string `json:"threadId"`
	ItemsView     string `json:"itemsView"`
	SortDirection string `json:"sortDirection"`
	Cursor        string `json:"cursor,omitempty"`
}

type turnPage struct {
	Data       []storedTurn
	NextCursor string
}

type storedTurn struct {
	turnInfo
	Items                  []item
	StartedAt, CompletedAt int64
	// exchanges come from the transcript.
	exchanges []exchange
}

// StoreFiles implements agent.Archive.
func (d driver) StoreFiles() []string {
	home := cmp.Or(d.spec.Getenv("CODEX_HOME"), filepath.Join(d.spec.Getenv("HOME"), ".codex"))
	files, _ := filepath.Glob(filepath.Join(home, "state*.sqlite*")) // with none, it is asked each time
	return files
}

// TerminalArgs implements agent.Archive.
func (driver) TerminalArgs(id string, copied bool) []string {
	if copied {
		return []string{"fork", id}
	}
	return []string{"resume", id}
}

// reading runs work on a Codex that loads no thread.
func (d driver) reading(ctx context.Context, from agent.Reading, work func(*server) error) error {
	s, err := launch(d.spec, agent.Options{Group: from.Group, Cwd: from.Dir, Emit: func(agentproto.Payload) {}})
	if err != nil {
		return err
	}
	defer s.Close(ctx)
	if _, err := s.initialize(ctx); err != nil {
		return err
	}
	return work(s)
}

// Conversations implements agent.Archive.
func (d driver) Conversations(ctx context.Context, from agent.Reading) (found []agentproto.Native, _ error) {
	if d.spec.Program() == "" {
		return nil, nil
	}
	params := threadListParams{Cwd: from.Folder, SourceKinds: []string{"cli", "vscode", "exec", "appServer"}, ModelProviders: []string{}, Limit: 100}
	err := d.reading(ctx, from, func(s *server) error {
		for {
			page, err := ask[threadPage](ctx, s, "thread/list", params)
			for _, t := range page.Data {
				found = append(found, agentproto.Native{
					NativeRef: agentproto.NativeRef{NativeID: t.ID}, Title: cmp.Or(t.Name, t.Preview), UpdatedAt: time.Unix(t.UpdatedAt, 0),
				})
			}
			if params.Cursor = page.NextCursor; err != nil || params.Cursor == "" {
				return err
			}
		}
	})
	return found, err
}

// Replay implements agent.Archive.
func (d driver) Replay(ctx context.Context, from agent.Reading, id string, tell agent.Tell) error {
	c := &conversation{cwd: from.Folder, shell: d.spec.Getenv("SHELL")}
	params := turnListParams{ThreadID: id, ItemsView: "full", SortDirection: "asc"}
	return d.reading(ctx, from, func(s *server) error {
		thread, _ := ask[struct{ Thread struct{ Path string } }](ctx, s, "thread/read", threadRef{id}) // the next request tells what is wrong
		exchanges := readExchanges(thread.Thread.Path)
		var turns []storedTurn
		for {
			page, err := ask[turnPage](ctx, s, "thread/turns/list", params)
			for i, turn := range page.Data {
				page.Data[i].exchanges = exchanges[turn.ID]
			}
			params.Cursor = page.NextCursor
			// A turn waits for the next, which says what became of its plan.
			for turns = append(turns, page.Data...); len(turns) > 1; turns = turns[1:] {
				c.replay(turns[0], turns[1].takesUpPlan(), tell)
			}
			if err != nil || params.Cursor == "" {
				for _, last := range turns {
					c.replay(last, false, tell)
				}
				return err
			}
		}
	})
}

// takesUpPlan reports whether a turn begins with what Codex's terminal sends for a yes to a plan.
func (t storedTurn) takesUpPlan() bool {
	return len(t.Items) > 0 && t.Items[0].Type == userMessage && strings.HasPrefix(promptOf(t.Items[0]), implementPlan)
}

func (c *conversation) replay(turn storedTurn, planApproved bool, tell agent.Tell) {
	started, prompted := unixTime(turn.StartedAt), false
	tellExchanges := func(until int64) {
		for ; len(turn.exchanges) > 0 && turn.exchanges[0].at.UnixMilli() <= until; turn.exchanges = turn.exchanges[1:] {
			tell(started, turn.exchanges[0].ApprovalResolved)
		}
	}
	for _, it := range turn.Items {
		tellExchanges(it.StartedAtMs)
		switch it.Type {
		case userMessage:
			prompt := agent.Prompted(promptOf(it))
			prompt.Steered, prompted = prompted, true
			tell(started, prompt)
		case agentMessage:
			tell(started, agentproto.MessageReconcile{Kind: agentproto.KindAnswer, Text: it.Text})
		case proposedPlan:
			plan := agentproto.ApprovalResolved{Kind: agentproto.AskPlan, Plan: it.Text, Answer: agentproto.Answer{Decision: agentproto.Withdrawn}}
			if planApproved {
				plan.Decision = agentproto.Allow
			}
			tell(started, agentproto.MessageReconcile{Kind: agentproto.KindAnswer, Text: it.Text})
			tell(started, plan)
		case reasoning:
			tell(started, agentproto.MessageReconcile{Kind: agentproto.KindReasoning, Text: it.thought()})
		default:
			if tool, ok := c.toolOf(it); ok {
				tool.ToolID, tool.State = it.ID, storedState(it.Status)
				tell(started, tool)
			}
		}
	}
	tellExchanges(math.MaxInt64)
	at, ended := cmp.Or(unixTime(turn.CompletedAt), started), agent.TurnEnded{Outcome: agentproto.Cancelled, Mark: turn.ID}
	switch {
	case turn.Status == statusFailed:
		ended.Outcome, ended.Failure = agentproto.Failed, failureOf(turn.Error, time.Time{}, at)
		ended.Failure.ResetAt = failure.Classify(turn.Error.Message, 0, at).ResetAt // "at 6:31 PM" was said then, not now
	case turn.Status == statusCompleted:
		ended.Outcome = agentproto.Completed
	case turn.CompletedAt == 0: // its own terminal is still at it, and only a turn that is over can be copied
		ended.Mark = ""
	}
	tell(at, ended)
}

func unixTime(seconds int64) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0)
}

func promptOf(it item) string {
	var parts []string
	for _, part := range agent.Decode[[]struct{ Type, Text string }](it.Content) {
		if strings.HasSuffix(strings.ToLower(part.Type), "image") {
			part.Text = agent.ImageWord
		}
		if part.Text != "" {
			parts = append(parts, part.Text)
		}
	}
	return strings.Join(parts, "\n")
}

func storedState(s status) agentproto.WorkState {
	switch s {
	case statusDeclined:
		return agentproto.WorkDeclined
	case statusFailed:
		return agentproto.WorkFailed
	case statusCompleted, "":
		return agentproto.WorkCompleted
	default:
		return agentproto.WorkStopped
	}
}
