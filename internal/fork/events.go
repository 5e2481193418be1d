package fork

import (
	"iter"
	"time"

	"github.com/google/uuid"

	"magi/agentproto"
)

// copier turns a session's events into those of its copy. Each keeps its position, because
// rewinds and the agents' bindings refer to positions.
type copier struct {
	id     string
	origin agentproto.SessionCreated
	forked agentproto.Forked
	// present has the settings and the title that the copy ends with. State is the copy so far.
	present, state agentproto.State
}

func (c *copier) events(source iter.Seq2[agentproto.Event, error]) iter.Seq2[agentproto.Event, error] {
	return func(yield func(agentproto.Event, error) bool) {
		for event, err := range source {
			if err != nil {
				yield(event, err)
				return
			}
			event.RunID, event.Data = c.runID(event.RunID), c.convert(event.Data)
			c.state.Apply(event)
			if !yield(event, nil) {
				return
			}
		}
		for _, data := range c.ending() {
			if !yield(agentproto.Event{At: time.Now(), Data: data}, nil) {
				return
			}
		}
	}
}

// runID gives a run an id of its own, since a run is found by its id alone.
func (c *copier) runID(id string) string {
	if id == "" {
		return ""
	}
	return uuid.NewSHA1(uuid.Nil, []byte(c.id+id)).String()
}

func (c *copier) convert(data agentproto.Payload) agentproto.Payload {
	switch data := data.(type) {
	case agentproto.SessionCreated:
		return c.origin
	case agentproto.SessionMoved:
		return agentproto.SessionMoved{Folder: c.origin.Folder, Cwd: c.origin.Cwd}
	case agentproto.SessionRenamed: // until it is whole, no list shows it
		return agentproto.SessionRenamed{}
	case agentproto.AgentSynced:
		data.Binding = forkOf(data.Binding, c.state.Agents[data.Provider])
		return data
	case agentproto.Rewound:
		data.ToRunID = c.runID(data.ToRunID)
		for provider, binding := range data.Agents {
			data.Agents[provider] = forkOf(binding, agentproto.Binding{})
		}
		return data
	case agentproto.Usage: // what was spent stays the source's
		return agentproto.Usage{ContextTokens: data.ContextTokens, ContextWindow: data.ContextWindow}
	}
	return data
}

// forkOf returns a binding that goes on in a copy of the agent's conversation. An agent can
// copy one only at a mark, so without one it is the last that had one; a brief tells the rest.
func forkOf(binding, last agentproto.Binding) agentproto.Binding {
	if binding.Mark == "" {
		return last
	}
	binding.Fork = true
	return binding
}

// ending closes what only the source carries on with, and gives the copy the
// present settings: a rule that was taken back must not return.
func (c *copier) ending() (events []agentproto.Payload) {
	for _, approval := range c.state.Approvals {
		events = append(events, agentproto.ApprovalResolved{ApprovalID: approval.ApprovalID, Answer: agentproto.Answer{Decision: agentproto.Withdrawn}})
	}
	for _, task := range c.state.RunningTasks() {
		task.State, task.EndedAt = agentproto.WorkStopped, time.Now()
		events = append(events, task)
	}
	for _, queued := range c.state.Queue {
		events = append(events, agentproto.InputRemoved{MessageID: queued.MessageID})
	}
	if c.state.Stopping {
		events = append(events, agentproto.StopFinished{Stopped: []string{}, Survivors: []agentproto.Process{}})
	}
	if c.state.Selection.Revision != c.present.Selection.Revision {
		events = append(events, agentproto.SelectionChanged{Selection: c.present.Selection})
	}
	if c.state.Mode != c.present.Mode {
		events = append(events, agentproto.ModeChanged{Mode: c.present.Mode})
	}
	if len(c.state.Agents) == 0 { // nobody has anything to unlearn
		c.forked.Cwd, c.forked.LaterFiles = "", false
	}
	return append(events, c.present.Permissions(), c.forked, agentproto.SessionRenamed{Title: c.present.Title})
}
