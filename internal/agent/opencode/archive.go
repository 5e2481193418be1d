package opencode

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
)

var errNoArchive = errors.New("conversations can be brought in only from version 2 of " + displayName)

// StoreFiles implements agent.Archive.
func (d driver) StoreFiles() []string {
	data := cmp.Or(d.spec.Getenv("XDG_DATA_HOME"), filepath.Join(d.spec.Getenv("HOME"), ".local", "share"))
	files, _ := filepath.Glob(cmp.Or(d.spec.Getenv("OPENCODE_DB"), filepath.Join(data, "opencode", "*.db")) + "*") // with none, it is asked each time
	return files
}

// TerminalArgs implements agent.Archive.
func (driver) TerminalArgs(id string, copied bool) []string {
	if copied {
		return nil
	}
	return []string{"--session", id}
}

// reading runs work on a server that opens no project.
func (d driver) reading(ctx context.Context, from agent.Reading, work func(*server) error) error {
	d.spec.Env = slices.Concat(d.spec.Env, []string{noProjectConfig})
	version, err := d.version(ctx, from.Group, from.Dir)
	if err != nil {
		return err
	}
	if isVersion1(version) {
		return errNoArchive
	}
	server, err := startServer(ctx, d.spec, from.Group, from.Dir)
	if err != nil {
		return err
	}
	defer server.close(ctx)
	return work(server)
}

type storedSession struct {
	ID, Title string
	Time      struct{ Updated, Busy, Idle int64 }
}

// Conversations implements agent.Archive.
func (d driver) Conversations(ctx context.Context, from agent.Reading) (found []agentproto.Native, _ error) {
	if d.spec.Program() == "" {
		return nil, nil
	}
	err := d.reading(ctx, from, func(s *server) error {
		return readPages(ctx, s, "/api/session", url.Values{"directory": {from.Folder}, "parentID": {"null"}}, func(info storedSession) bool {
			if at := max(info.Time.Busy, info.Time.Idle); at > 0 || !strings.HasPrefix(info.Title, "magi: ") { // an earlier release made empty ones
				found = append(found, agentproto.Native{
					NativeRef: agentproto.NativeRef{NativeID: info.ID}, Title: info.Title, UpdatedAt: time.UnixMilli(cmp.Or(at, info.Time.Updated)),
				})
			}
			return true
		})
	})
	if errors.Is(err, errNoArchive) {
		return nil, nil
	}
	return found, err
}

type storedMessage struct {
	message
	Text string
}

// Replay implements agent.Archive.
func (d driver) Replay(ctx context.Context, from agent.Reading, id string, tell agent.Tell) error {
	var at time.Time
	var ended *agent.TurnEnded // the open turn, as it would end now
	t := newTranslator(from.Folder, func(data agentproto.Payload) { tell(at, data) }, func(string, func(string)) func() { return func() {} })
	t.bind(id)
	endTurn := func() {
		if ended != nil {
			tell(at, *ended)
		}
		ended = nil
	}
	defer endTurn()
	play := func(m storedMessage) bool {
		at = time.UnixMilli(m.Time.Created)
		switch {
		case m.Type == itemPrompt:
			endTurn()
			ended = &agent.TurnEnded{Outcome: agentproto.Cancelled, Mark: m.ID}
			tell(at, agent.Prompted(m.Text))
		case m.Type == "assistant" && ended != nil:
			t.replay(m.message, ended)
		case m.Type == idleMarker && ended != nil && m.Outcome == "interrupted":
			ended.Outcome, ended.Failure = agentproto.Cancelled, nil
		case m.Type == idleMarker && ended != nil && m.Error != nil:
			ended.Outcome, ended.Failure = agentproto.Failed, failureOf(m.Error)
		}
		return true
	}
	return d.reading(ctx, from, func(s *server) error {
		return readPages(ctx, s, sessionPath(id, "message"), url.Values{"order": {"asc"}}, play)
	})
}

// replay shows one stored step of the model's.
func (t *translator) replay(m message, ended *agent.TurnEnded) {
	if m.Time.Completed == 0 { // its own terminal is still at it
		ended.Outcome = agentproto.Cancelled
		return
	}
	for _, e := range m.events(t.main) {
		switch th := t.threads[t.main]; e.Type {
		case textEnded:
			t.say(th, e, agentproto.KindAnswer)
		case reasoningEnded:
			t.say(th, e, agentproto.KindReasoning)
		case toolNamed, toolCalled, toolSucceeded, toolFailed:
			if exchange := exchangeOf(e); exchange.Exchange() != "" {
				t.emit(exchange)
			}
			t.applyToCall(th, e)
		case stepEnded:
			t.spend(&e.Data, true)
		default:
		}
	}
	*ended = agent.TurnEnded{Outcome: agentproto.Completed, Mark: m.ID}
	if m.Error != nil {
		ended.Outcome, ended.Failure = agentproto.Failed, failureOf(m.Error)
	}
}

// exchangeOf returns the questions that a stored call put to the person, with the answers. For any other call it is empty.
func exchangeOf(e event) agentproto.ApprovalResolved {
	if e.Type != toolSucceeded || e.Data.Name != questionTool {
		return agentproto.ApprovalResolved{}
	}
	exchange := agentproto.ApprovalResolved{Kind: agentproto.AskQuestion, Answer: agentproto.Answer{Decision: agentproto.Allow, Answers: e.Data.Metadata.Answers}}
	for _, q := range agent.Decode[struct {
		Questions []struct{ Header, Question string }
	}](e.Data.Input).Questions {
		exchange.Questions = append(exchange.Questions, agentproto.Question{Header: q.Header, Text: q.Question})
	}
	return exchange
}
