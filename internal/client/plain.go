package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"magi/agentproto"
)

// cancelPatience is how long a plain backend has to answer turn.cancel before
// it is taken to have refused.
const cancelPatience = 2 * time.Second

// plain makes up the events and the Stop that a backend without magi.host lacks.
// With magi.host it is nil, and snapshot and started do nothing.
type plain struct {
	conn *agentproto.Client

	mu     sync.Mutex
	prompt agentproto.Message // the one in flight, which its event does not repeat
	runID  string             // the latest
	open   *agentproto.Event  // the start of the run that has not finished
	asked  map[string]string  // the event that asked for each approval; empty once it is answered
	ended  bool               // by us, to stop its turn
}

func insert(conn *agentproto.Client, sessionID string, data agentproto.Payload) {
	conn.Insert(agentproto.Event{SessionID: sessionID, At: time.Now(), Data: data})
}

// snapshot has a revision only if there is history to read.
func (p *plain) snapshot(ctx context.Context, sessionID, revision string) error {
	if p == nil {
		return nil
	}
	status, err := agentproto.GetStatus.Call(ctx, p.conn, agentproto.Empty{})
	if err == nil {
		insert(p.conn, sessionID, agentproto.Snapshot{Revision: revision, State: agentproto.State{SessionID: sessionID, Selection: status.Selection}})
	}
	return err
}

func (p *plain) sending(prompt agentproto.Message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.prompt = prompt
}

func (p *plain) started(runID string) {
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.runID = runID
	}
}

func (p *plain) run() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.runID
}

// complete adds what the backend's events leave out.
func (p *plain) complete(events []agentproto.Event, err error) (whole []agentproto.Event, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if errors.Is(err, agentproto.ErrDisconnected) && p.ended && p.open != nil {
		events, err = []agentproto.Event{{SessionID: p.open.SessionID, RunID: p.open.RunID, Data: agentproto.RunFinished{Outcome: agentproto.Cancelled}}}, nil
	}
	for _, event := range events {
		event.At = time.Now()
		switch data := event.Data.(type) {
		case agentproto.InputPersisted:
			p.open = &event
			if p.prompt.Text != "" {
				data.Message, p.prompt = p.prompt, agentproto.Message{}
				event.Data = data
			}
		case agentproto.ApprovalResolved:
			p.asked[data.ApprovalID] = ""
		case agentproto.RunFinished:
			whole = append(whole, p.withdraw(event)...)
			if data.Failure == nil && data.ErrorCode != nil {
				data.Failure = &agentproto.Failure{Class: *data.ErrorCode, Message: "the run failed: " + string(*data.ErrorCode)}
			}
			event.Data, p.open = data, nil
		default:
			event = p.asApproval(event)
		}
		whole = append(whole, event)
	}
	return whole, err
}

// asApproval makes a request of any event that has an unanswered approval_id, and shows all
// its fields: nobody knows which event upstream asks with, or what its fields mean.
func (p *plain) asApproval(event agentproto.Event) agentproto.Event {
	id := approvalIn(event.Raw)
	if asker, known := p.asked[id]; id == "" || known && asker == "" {
		return event
	}
	p.asked[id] = event.Data.EventName()
	var fields bytes.Buffer
	_ = json.Indent(&fields, event.Raw, "", "  ") // approvalIn has read it as JSON
	event.RunID = cmp.Or(event.RunID, p.runID)
	event.Data = agentproto.Approval{ApprovalID: id, Kind: agentproto.AskTool, Subject: event.Data.EventName(), Detail: fields.String()}
	return event
}

// approvalIn returns the approval_id of an object, or of one inside it.
func approvalIn(object json.RawMessage) (id string) {
	var fields map[string]json.RawMessage
	if !bytes.Contains(object, []byte(`"approval_id"`)) || json.Unmarshal(object, &fields) != nil {
		return ""
	}
	_ = json.Unmarshal(fields["approval_id"], &id) // it may be missing, or null
	for _, value := range fields {
		id = cmp.Or(id, approvalIn(value))
	}
	return id
}

// withdraw closes the approvals that a run left unanswered.
func (p *plain) withdraw(end agentproto.Event) (events []agentproto.Event) {
	for id, asker := range p.asked {
		if asker != "" {
			end.Data = agentproto.ApprovalResolved{ApprovalID: id, Answer: agentproto.Answer{Decision: agentproto.Withdrawn}}
			events = append(events, end)
		}
	}
	clear(p.asked)
	return events
}

// plainAnswer is exactly what upstream takes. What it returns is not known.
type plainAnswer struct {
	SessionID  string `json:"session_id"`
	RunID      string `json:"run_id"`
	ApprovalID string `json:"approval_id"`
	Allow      bool   `json:"allow"`
}

func (p *plain) answer(ctx context.Context, sessionID, approvalID string, answer agentproto.Answer) error {
	params := plainAnswer{sessionID, p.run(), approvalID, answer.Decision != agentproto.Decline}
	asker := p.swapAsker(approvalID, "") // first, because the backend's next event may repeat the id
	if _, err := agentproto.Method[plainAnswer, json.RawMessage](agentproto.ApprovalAnswer).Call(ctx, p.conn, params); err != nil {
		p.swapAsker(approvalID, asker)
		return err
	}
	resolved := agentproto.ApprovalResolved{ApprovalID: approvalID, Kind: agentproto.AskTool, Subject: asker, Answer: agentproto.Answer{Decision: answer.Decision}}
	p.conn.InsertFirst(agentproto.Event{SessionID: sessionID, RunID: params.RunID, Data: resolved}) // the run may have ended already
	return nil
}

func (p *plain) swapAsker(approvalID, asker string) (old string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	old, p.asked[approvalID] = p.asked[approvalID], asker
	return old
}

// stop cancels the turn. A backend that refuses is ended, which stops it all the same.
func (p *plain) stop(ctx context.Context, sessionID string) {
	ctx, cancel := context.WithTimeout(ctx, cancelPatience)
	defer cancel()
	if _, err := agentproto.TurnCancel.Call(ctx, p.conn, agentproto.RunParams{SessionID: sessionID, RunID: p.run()}); err == nil {
		return
	}
	if status, err := agentproto.GetStatus.Call(ctx, p.conn, agentproto.Empty{}); err == nil && status.RunID == nil {
		return // the turn ended by itself
	}
	p.mu.Lock()
	p.ended = true
	p.mu.Unlock()
	_ = p.conn.Close() // it is gone either way
}

// Ended reports whether a Stop had to end the backend.
func (s *Session) Ended() bool {
	if s.plain == nil {
		return false
	}
	s.plain.mu.Lock()
	defer s.plain.mu.Unlock()
	return s.plain.ended
}
