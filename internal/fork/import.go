package fork

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/clip"
	"magi/internal/plaintext"
	"magi/session"
)

// untimedLimit is how long a limit that named no reset is taken to last.
const untimedLimit = 24 * time.Hour

// Source is a conversation in an agent's own store, and the settings of the session to make of it.
type Source struct {
	agentproto.Native
	// Agent is the provider's name for people.
	Agent  string
	Replay func(context.Context, agent.Tell) error

	Folder     string
	Selection  agentproto.Selection
	Mode       agentproto.Mode
	AutoResume bool
}

// Import makes a session of a conversation from an agent's own terminal. If it fails, it leaves nothing behind.
func Import(ctx context.Context, log *session.Store, source Source) (id string, _ error) {
	id = uuid.NewString()
	return id, log.Seed(ctx, id, func(yield func(agentproto.Event, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stopped := false
		im := importer{Source: source, at: source.UpdatedAt, yield: func(event agentproto.Event) {
			if stopped = stopped || !yield(event, nil); stopped {
				cancel()
			}
		}}
		if err := im.run(ctx); err != nil && !stopped {
			yield(agentproto.Event{}, err)
		}
	})
}

// importer turns what a driver tells into a session's events.
type importer struct {
	Source
	yield func(agentproto.Event)
	pos   int64
	at    time.Time

	runs    int
	runID   string // open
	prompts []string
	tools   []agentproto.Tool // running
	gauge   agentproto.Usage
	binding agentproto.Binding
	// failure ended the turn. If it is a limit and nothing follows, the run waits on.
	failure *agentproto.Failure
}

func (im *importer) emit(data agentproto.Payload) {
	im.pos++
	im.yield(agentproto.Event{RunID: im.runID, At: im.at, Data: data})
}

func (im *importer) run(ctx context.Context) error {
	im.emit(agentproto.SessionCreated{Folder: im.Folder, Cwd: im.Folder})
	im.emit(agentproto.SelectionChanged{Selection: im.Selection})
	im.emit(agentproto.ModeChanged{Mode: im.Mode})
	err := im.Replay(ctx, im.take)
	switch {
	case ctx.Err() != nil, err != nil && im.runs == 0:
		return cmp.Or(ctx.Err(), err)
	case im.runs == 0:
		return agentproto.Errorf(agentproto.CodeNotFound, "that conversation has no messages that magi can read")
	case err != nil:
		im.emit(agentproto.Notice{Warning: true, Text: "The rest of this conversation could not be read: " + plaintext.Head(err.Error(), clip.FailureBytes)})
	}
	limit, lasting := im.lastingLimit()
	if !lasting {
		im.finish(agentproto.Cancelled)
	}
	// Its time says how much of the original magi has; see [session.Store.Holders].
	im.at = im.UpdatedAt
	im.sync()

	im.at = time.Now()
	im.emit(im.gauge)
	im.emit(agentproto.Notice{Text: fmt.Sprintf("Imported from %s. From here on this is a copy: the original stays as it is.", im.Agent)})
	if lasting {
		im.emit(limit)
	}
	im.emit(agentproto.SessionRenamed{Title: clip.Title(im.Title)})
	return nil
}

func (im *importer) take(at time.Time, data agentproto.Payload) {
	if prompt, ok := data.(agentproto.InputPersisted); ok && !prompt.Steered {
		im.finish(agentproto.Cancelled)
	}
	if storable(at) {
		im.at = at
	}
	switch data := data.(type) {
	case agentproto.InputPersisted:
		im.begin()
		data.MessageID, data.Text = uuid.NewString(), plaintext.Head(data.Text, clip.MessageBytes)
		if data.Text != "" {
			im.prompts = append(im.prompts, data.MessageID)
			im.emit(data)
		}
	case agentproto.MessageReconcile:
		data.MessageID, data.LastPart, data.Text = uuid.NewString(), true, plaintext.Head(data.Text, clip.MessageBytes)
		if data.Text != "" {
			im.begin()
			im.emit(data)
		}
	case agentproto.Tool:
		im.tool(data)
	case agentproto.ApprovalResolved:
		im.exchange(data)
	case agentproto.Usage: // what was spent is not magi's to count
		im.gauge.ContextTokens = cmp.Or(data.ContextTokens, im.gauge.ContextTokens)
	case agentproto.Todos, agentproto.Notice:
		im.emit(data)
	case agent.TurnEnded:
		im.endTurn(data)
	}
}

// storable rules out a time that is missing or absurd.
func storable(at time.Time) bool { return at.Year() >= 2000 && at.Year() < 3000 }

func (im *importer) begin() {
	if im.runID == "" {
		im.runs, im.runID = im.runs+1, uuid.NewString()
		im.emit(agentproto.RunStarted{Cause: agentproto.CausePrompt, Provider: im.Provider, Imported: true})
	}
}

// exchange stores a plan or some questions as if magi had put them, so that a brief keeps them first.
// They take the place of the call with the same id.
func (im *importer) exchange(outcome agentproto.ApprovalResolved) {
	im.begin()
	im.tools = slices.DeleteFunc(im.tools, func(t agentproto.Tool) bool { return t.ToolID == outcome.ApprovalID })
	outcome.ApprovalID, outcome.Plan = uuid.NewString(), plaintext.Head(outcome.Plan, clip.MessageBytes)
	im.emit(agentproto.Approval{ApprovalID: outcome.ApprovalID, Kind: outcome.Kind, Detail: outcome.Plan, Questions: outcome.Questions})
	im.emit(outcome)
}

// tool stores a call once, when it has ended.
func (im *importer) tool(tool agentproto.Tool) {
	if !tool.ByPerson {
		im.begin()
	}
	tool.StartedAt = im.at
	if i := slices.IndexFunc(im.tools, func(t agentproto.Tool) bool { return t.ToolID == tool.ToolID }); i >= 0 {
		tool.StartedAt = im.tools[i].StartedAt
		im.tools = slices.Delete(im.tools, i, i+1)
	}
	if tool.State == agentproto.WorkRunning {
		im.tools = append(im.tools, tool)
		return
	}
	output := clip.Output()
	output.Add(tool.Output)
	tool.Subject, tool.Output, tool.Changes = plaintext.Head(tool.Subject, clip.SubjectBytes), output.String(), clip.Changes(tool.Changes)
	// An agent's ids may repeat from one turn to the next.
	tool.ToolID, tool.ParentID, tool.EndedAt = fmt.Sprintf("imported.%d", im.pos), "", im.at
	im.emit(tool)
}

func (im *importer) closeTools() {
	for len(im.tools) > 0 {
		tool := im.tools[0]
		tool.State = agentproto.WorkStopped
		im.tool(tool)
	}
}

func (im *importer) endTurn(ended agent.TurnEnded) {
	im.closeTools()
	if ended.Mark != "" { // or else the copy ends at the last turn that has one, and a brief tells the rest
		im.binding = agentproto.Binding{Resume: im.NativeID, Seen: im.pos, Told: im.pos, Mark: ended.Mark, Fork: true}
	}
	im.sync()
	if im.failure = ended.Failure; im.failure != nil {
		im.failure.Message = plaintext.Head(im.failure.Message, clip.FailureBytes)
		if !storable(im.failure.ResetAt) {
			im.failure.ResetAt = time.Time{}
		}
		if im.failure.Class == agentproto.FailureUsageLimit {
			return
		}
	}
	im.finish(ended.Outcome)
}

func (im *importer) sync() {
	im.emit(agentproto.AgentSynced{Provider: im.Provider, Binding: im.binding, Taken: im.prompts})
	im.prompts = nil
}

// finish ends the open run, if there is one.
func (im *importer) finish(outcome agentproto.Outcome) {
	im.closeTools()
	if im.runID == "" {
		return
	}
	end := agentproto.RunFinished{Outcome: outcome}
	if im.failure != nil {
		end = agentproto.RunFinished{Outcome: agentproto.Failed, Failure: im.failure, ErrorCode: &im.failure.Class}
	}
	im.emit(end)
	im.runID, im.failure = "", nil
}

// lastingLimit returns the limit that the conversation ended at, if it still holds. The run then stays
// open, as one of magi's own would: it goes on after the reset, or at once with another model.
func (im *importer) lastingLimit() (limit agentproto.Limit, lasting bool) {
	if im.failure == nil || im.runID == "" {
		return limit, false
	}
	limit = agentproto.Limit{Provider: im.Provider, Failure: *im.failure, Attempt: 1}
	if im.AutoResume {
		limit.ResumeAt = limit.ResetAt
	}
	return limit, cmp.Or(limit.ResetAt, im.at.Add(untimedLimit)).After(time.Now())
}
