package opencode

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"magi/agentproto"
	"magi/internal/agent"
)

// translator turns the server's events into the host's. It makes no request.
type translator struct {
	cwd  string
	emit func(agentproto.Payload)
	// follow passes on a file as it grows. Stop returns after the last of it.
	follow func(path string, emit func(text string)) (stop func())

	personas []persona
	access   agent.Access

	main          string // the conversation's session
	contextWindow int64
	turn          *turn
	// taken holds the messages that were delivered since the host last began a turn.
	taken map[string]bool
	// wakeReason describes the last task that ended.
	wakeReason string
	// moveID is the inbox item of the latest move to another folder.
	moveID string
	serial int

	threads   map[string]*thread // by session
	calls     map[string]*call   // by callRef.key
	shells    map[string]*shell
	approvals map[string]*approval
	// awaited holds the shells and subagents whose end will put a notice in an inbox.
	awaited map[string]bool
	// strays are shells that an interrupt has missed, for the session to end.
	strays []string
}

// thread is the conversation's session or that of a subagent.
type thread struct {
	id, parent, title string
	// busy spans an execution: the server's run of steps until the inbox is empty.
	busy bool
	// cutCommand is set if its newest command was interrupted.
	cutCommand bool
	// toolID is the call that a subagent works for, and task is set while it does so in the background.
	toolID string
	task   *agentproto.Task
}

func newTranslator(cwd string, emit func(agentproto.Payload), follow func(string, func(string)) func()) *translator {
	return &translator{
		cwd: cwd, emit: emit, follow: follow,
		taken: map[string]bool{}, threads: map[string]*thread{}, calls: map[string]*call{},
		shells: map[string]*shell{}, approvals: map[string]*approval{}, awaited: map[string]bool{},
	}
}

// bind names the conversation's session.
func (t *translator) bind(id string) {
	t.main = id
	t.threads = map[string]*thread{id: {id: id}}
}

func (t *translator) apply(e event) {
	d := &e.Data
	switch e.Type {
	case sessionCreated:
		if parent := t.threads[d.ParentID]; parent != nil {
			t.adopt(parent, d.SessionID).title = d.Title
		}
	case shellCreated:
		t.noteShell(d.Info)
	case shellExited:
		t.endShell(d.ID, shellState(d.Status, d.Exit), d.Exit)
	case shellDeleted:
		t.endShell(d.ID, agentproto.WorkStopped, nil)
	case formCreated:
		t.askForm(d.Form)
	case formReplied, formCancelled:
		t.withdraw(d.ID)
	case permissionReplied:
		t.withdraw(d.RequestID)
	default:
		if th := t.threads[d.SessionID]; th != nil {
			t.applyTo(th, e)
		}
	}
	t.settle()
}

func (t *translator) applyTo(th *thread, e event) {
	d := &e.Data
	if th.id == t.main {
		t.trackTurn(e)
	}
	switch e.Type {
	case executionStarted:
		th.busy = true
	case executionSucceeded:
		t.endExecution(th, agentproto.WorkCompleted)
	case executionInterrupted:
		t.endExecution(th, agentproto.WorkStopped)
	case executionFailed:
		t.report(th, "\n"+failureOf(d.Error).Message+"\n")
		t.endExecution(th, agentproto.WorkFailed)
	case retryScheduled:
		t.retry(th, e)
	case inboxEnqueued:
		t.noteNotice(th, d.Item.Payload)
	case inboxDelivered, stepStarted:
		t.noteUncalled(th)
	case stepEnded, stepFailed:
		t.spend(d, th.id == t.main)
	case compactionBegan, compactionEnded, compactionFailed:
		t.compaction(th, e)
	case textDelta, textEnded:
		t.say(th, e, agentproto.KindAnswer)
	case reasoningDelta, reasoningEnded:
		t.say(th, e, agentproto.KindReasoning)
	case toolNamed, toolCalled, toolProgress, toolSucceeded, toolFailed:
		t.applyToCall(th, e)
	case permissionAsked:
		t.askPermission(th, d)
	default:
	}
}

// adopt returns the thread of a subagent's session, which it may not have met before.
func (t *translator) adopt(parent *thread, id string) *thread {
	if t.threads[id] == nil {
		t.threads[id] = &thread{id: id, parent: parent.id}
	}
	return t.threads[id]
}

// endExecution closes what the server drops without a word.
func (t *translator) endExecution(th *thread, state agentproto.WorkState) {
	th.busy = false
	for _, id := range sortedKeys(t.approvals) {
		if t.approvals[id].sessionID == th.id {
			t.withdraw(id)
		}
	}
	for _, key := range sortedKeys(t.calls) {
		if c := t.calls[key]; c.thread == th {
			t.endCall(c, agentproto.WorkStopped)
		}
	}
	if state == agentproto.WorkStopped {
		t.findStrays(th)
	}
	t.endSubagent(th, state)
}

func (t *translator) say(th *thread, e event, kind agentproto.MessageKind) {
	d := &e.Data
	id := fmt.Sprintf("%s/%s/%d", d.StepID, cmp.Or(kind, "text"), d.Ordinal)
	switch {
	case th.id != t.main && e.Type == textEnded:
		t.report(th, "\n")
	case th.id != t.main && e.Type == textDelta:
		t.report(th, d.Delta)
	case th.id != t.main:
	case d.Delta != "":
		t.emit(agentproto.MessageDelta{MessageID: id, Kind: kind, Text: d.Delta})
	case d.Text != "":
		t.emit(agentproto.MessageReconcile{MessageID: id, Kind: kind, Text: d.Text})
	}
}

// spend reports the use of one request. With gauge, it also shows how full the context is.
func (t *translator) spend(d *eventData, gauge bool) {
	usage := agentproto.Usage{
		InputTokens:  d.Tokens.Input + d.Tokens.Cache.Read + d.Tokens.Cache.Write,
		CachedTokens: d.Tokens.Cache.Read,
		OutputTokens: d.Tokens.Output + d.Tokens.Reasoning,
		CostUSD:      d.Cost,
	}
	total := usage.InputTokens + usage.OutputTokens
	if total == 0 && usage.CostUSD == 0 {
		return
	}
	if gauge {
		usage.ContextTokens, usage.ContextWindow = total, t.contextWindow
	}
	t.emit(usage)
}

func (t *translator) compaction(th *thread, e event) {
	t.spend(&e.Data, false)
	switch {
	case th.id != t.main:
	case e.Type == compactionBegan:
		t.emit(agentproto.Notice{Text: "Compacting the conversation"})
	case e.Type == compactionFailed:
		t.emit(agentproto.Notice{Text: "The conversation was not compacted: " + failureOf(e.Data.Error).Message, Warning: true})
	}
}

// newID returns an id for something that the server does not name.
func (t *translator) newID(kind string) string {
	t.serial++
	return fmt.Sprintf("%s-%d", kind, t.serial)
}

// stopFollowing ends every follower.
func (t *translator) stopFollowing() {
	for _, c := range t.calls {
		c.unfollow()
	}
	for _, sh := range t.shells {
		sh.unfollow()
	}
}

// sortedKeys gives the events and requests made from a map one order.
func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
