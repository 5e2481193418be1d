package magitest

import (
	"context"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/catalog"
	"magi/internal/client"
)

// Client is a `magi serve --stdio` and the client that drives it, with magi.host. It reads events
// only while it waits.
type Client struct {
	*agentproto.Client
	// ID is the attached session's.
	ID string
	// State is folded from Events, which holds all that were read so far.
	State  agentproto.State
	Events []agentproto.Event

	m       *Magi
	arrived []agentproto.Event // received but not yet read
}

// Connect starts a backend, with no session attached. Flags go after `serve --stdio`.
func (m *Magi) Connect(flags ...string) *Client {
	m.tb.Helper()
	conn, err := agentproto.Spawn(m.Context(), m.Command(append([]string{"serve", "--stdio"}, flags...)...))
	m.check(err)
	c := &Client{Client: conn, m: m}
	m.clients = append(m.clients, c)
	return c
}

// Session starts a backend with a new session, on Agent's usual model.
func (m *Magi) Session() *Client {
	m.tb.Helper()
	c := m.Connect()
	if m.Agent.Provider != "" {
		c.Provider(m.Agent.Provider)
	}
	c.Create()
	if m.Agent.Provider != "" {
		c.Choose(m.Agent.Provider, m.Agent.Model, "")
	}
	return c
}

// Open starts a backend attached to a stored session, with its whole log still to be read.
func (m *Magi) Open(id string) *Client {
	m.tb.Helper()
	c := m.Connect()
	options := &agentproto.OpenOptions{After: new(int64)}
	c.ID = Call(c, agentproto.SessionOpen, agentproto.SessionOpenParams{SessionID: id, Host: options}).SessionID
	Next[agentproto.Snapshot](c)
	return c
}

// Reopen is Open, with the log read up to the present.
func (m *Magi) Reopen(id string) *Client {
	m.tb.Helper()
	c := m.Open(id)
	for read, end := int64(0), c.State.Pos; read < end; {
		read = max(read, c.read("the rest of the log").Pos)
	}
	return c
}

// Call calls a method. A refusal fails the test; to see one, use the method's own Call.
func Call[P, R any](c *Client, method agentproto.Method[P, R], params P) R {
	c.m.tb.Helper()
	ctx := c.m.Context()
	result, err := method.Call(ctx, c.Client, params)
	if err != nil {
		c.m.tb.Fatalf("%s: %v", method, reason(ctx, err))
	}
	return result
}

// Provider returns a provider of the catalog, once it has been checked.
func (c *Client) Provider(id string) agentproto.Provider {
	c.m.tb.Helper()
	for {
		list := Call(c, agentproto.ProviderList, agentproto.ProviderListParams{}).Providers
		i := slices.IndexFunc(list, func(p agentproto.Provider) bool { return p.ID == id })
		if i < 0 {
			c.m.tb.Fatalf("no provider %q in %+v", id, list)
		}
		if list[i].Availability != agentproto.Checking {
			return list[i]
		}
		Next[agentproto.CatalogChanged](c)
	}
}

// Create attaches a new session.
func (c *Client) Create() {
	c.m.tb.Helper()
	c.ID = Call(c, agentproto.SessionCreate, agentproto.SessionCreateParams{}).SessionID
	c.Until("the new session's snapshot", func(s agentproto.State) bool { return s.SessionID == c.ID })
}

// Choose sets the selection, as client.Session.Select does.
func (c *Client) Choose(provider, model, effort string) agentproto.Selection {
	c.m.tb.Helper()
	session := client.New(c.Client, client.Options{})
	session.ID = c.ID
	selection, err := session.Select(c.m.Context(), catalog.Wish{Provider: provider, Model: model, Effort: effort})
	c.m.check(err)
	return selection
}

// SetMode sets the mode.
func (c *Client) SetMode(mode agentproto.Mode) {
	c.m.tb.Helper()
	Call(c, agentproto.ModeSet, agentproto.ModeSetParams{SessionID: c.ID, Mode: mode})
}

// Prompt sends text, which during a run is a steer.
func (c *Client) Prompt(text string) agentproto.TurnStartResult {
	c.m.tb.Helper()
	return c.PromptWith(text, agentproto.TurnOptions{})
}

// PromptWith is Prompt with options.
func (c *Client) PromptWith(text string, options agentproto.TurnOptions) agentproto.TurnStartResult {
	c.m.tb.Helper()
	return Call(c, agentproto.TurnStart, agentproto.TurnStartParams{SessionID: c.ID, Prompt: text, Host: &options})
}

// Turn sends text, waits for the run to complete, and returns its answer.
func (c *Client) Turn(text string) string {
	c.m.tb.Helper()
	c.Prompt(text)
	return c.Completed()
}

// Interrupt is Esc.
func (c *Client) Interrupt() {
	c.m.tb.Helper()
	Call(c, agentproto.TurnInterrupt, agentproto.SessionParams{SessionID: c.ID})
}

// Stop is Ctrl+C. It returns when the processes are gone.
func (c *Client) Stop() agentproto.TurnCancelResult {
	c.m.tb.Helper()
	return Call(c, agentproto.TurnCancel, agentproto.RunParams{SessionID: c.ID})
}

// Asked waits for the next approval. It fails the test if the run ends first.
func (c *Client) Asked() agentproto.Approval {
	c.m.tb.Helper()
	for {
		switch data := c.read("an approval").Data.(type) {
		case agentproto.Approval:
			return data
		case agentproto.RunFinished:
			c.m.tb.Fatalf("the run ended as %s (%+v) without asking", data.Outcome, data.Failure)
		}
	}
}

// Decide answers an approval.
func (c *Client) Decide(approval agentproto.Approval, decision agentproto.Decision) {
	c.m.tb.Helper()
	c.Answer(approval, agentproto.Answer{Decision: decision})
}

// Answer is Decide with a reason, or with the answers to questions.
func (c *Client) Answer(approval agentproto.Approval, answer agentproto.Answer) {
	c.m.tb.Helper()
	Call(c, agentproto.ApprovalAnswer, agentproto.ApprovalAnswerParams{SessionID: c.ID, ApprovalID: approval.ApprovalID, Answer: answer})
}

// Finished waits for the next end of a run, and fails the test if its outcome is another, or if it
// waits for an approval first.
func (c *Client) Finished(want agentproto.Outcome) agentproto.RunFinished {
	c.m.tb.Helper()
	for {
		event := c.read("the run to end as " + string(want))
		switch data := event.Data.(type) {
		case agentproto.Approval:
			if event.Pos == c.State.Pos && want == agentproto.Completed { // not one from the past
				c.m.tb.Fatalf("the run asks, unexpectedly: %+v", data)
			}
		case agentproto.RunFinished:
			if data.Outcome != want {
				c.m.tb.Fatalf("the run ended as %s (%+v), want %s", data.Outcome, data.Failure, want)
			}
			return data
		}
	}
}

// Completed waits for the next end of a run, which must be a success, and returns its answer.
func (c *Client) Completed() string {
	c.m.tb.Helper()
	c.Finished(agentproto.Completed)
	runID := c.Events[len(c.Events)-1].RunID
	return Call(c, agentproto.RunRead, agentproto.RunParams{SessionID: c.ID, RunID: runID}).Text
}

// Until reads events until the state meets a condition, which it may do already.
func (c *Client) Until(what string, met func(agentproto.State) bool) agentproto.State {
	c.m.tb.Helper()
	for !met(c.State) {
		c.read(what)
	}
	return c.State
}

// Sees reads events until the answers so far contain text.
func (c *Client) Sees(text string) {
	c.m.tb.Helper()
	c.Until("the text "+text, func(agentproto.State) bool {
		return strings.Contains(strings.Join(c.Texts(agentproto.KindAnswer), "\n"), text)
	})
}

// Next reads events up to the next one of type T that passes every filter.
func Next[T agentproto.Payload](c *Client, filters ...func(T) bool) T {
	c.m.tb.Helper()
	var zero T
	for {
		data, ok := c.read(zero.EventName()).Data.(T)
		if ok && !slices.ContainsFunc(filters, func(passes func(T) bool) bool { return !passes(data) }) {
			return data
		}
	}
}

func (c *Client) read(what string) agentproto.Event {
	c.m.tb.Helper()
	if len(c.arrived) == 0 {
		ctx, cancel := context.WithTimeout(c.m.ctx, Patience)
		defer cancel()
		var err error
		if c.arrived, err = c.Next(ctx); err != nil {
			c.m.tb.Fatalf("waiting for %s: %v", what, reason(ctx, err))
		}
	}
	event := c.arrived[0]
	c.arrived = c.arrived[1:]
	c.Events = append(c.Events, event)
	c.State.Apply(event)
	return event
}

// reason prefers why ctx ended to the error that its ending caused.
func reason(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
