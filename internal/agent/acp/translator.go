package acp

import (
	"strconv"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"magi/agentproto"
	"magi/internal/agent"
)

// translator turns the agent's updates into events. It does no waiting.
type translator struct {
	dialect dialect
	opts    agent.Options
	emit    func(agentproto.Payload)
	about   about
	// watch and supervise start the goroutines of a task and of a turn.
	watch     func(*background)
	supervise func(*turn)

	sessionID sdk.SessionId
	settings  settings
	lastID    int
	memory    memory
	// prompted is set from the first prompt on, and spent is the usage that the latest reply gave.
	prompted bool
	spent    tokenCounts

	turn      *turn
	text      []textBlock // since the last call
	calls     map[string]*call
	approvals map[string]*question
	tasks     map[string]*background
}

// textBlock is an answer or a piece of reasoning.
type textBlock struct {
	id, agentID string
	kind        agentproto.MessageKind
}

func newTranslator(d dialect, opts agent.Options) *translator {
	return &translator{
		dialect: d, about: d.about(), opts: opts, emit: opts.Emit,
		calls: map[string]*call{}, approvals: map[string]*question{}, tasks: map[string]*background{},
	}
}

func (t *translator) newID(prefix string) string {
	t.lastID++
	return prefix + strconv.Itoa(t.lastID)
}

func (t *translator) opened(reply sessionReply) {
	t.sessionID, t.settings = reply.SessionID, settingsOf(reply)
	t.memory = recall(t.opts.Dir, t.sessionID)
	t.emit(agent.Bound{Resume: string(t.sessionID)})
}

// onUpdate takes updates before the session's id is known too: they can come right behind it.
func (t *translator) onUpdate(id sdk.SessionId, u update) {
	if t.sessionID != "" && id != t.sessionID {
		return
	}
	if t.turn != nil {
		t.turn.heard = time.Now()
	}
	if t.dialect.intercept(t, u) || t.updateTask(u) {
		return
	}
	switch u.Kind {
	case "available_commands_update":
		t.emit(agentproto.CommandsChanged{Commands: u.Commands})
	case "current_mode_update":
		t.settings.mode.Current = u.ModeID
	case "config_option_update":
		t.settings.update(u.Options)
	case "usage_update":
		t.onUsage(u)
	default:
		if t.turn != nil || u.beginsWork() && t.wake("") {
			t.onWork(u)
		}
	}
}

func (t *translator) onWork(u update) {
	switch u.Kind {
	case answerChunk:
		t.addText(agentproto.KindAnswer, u.MessageID, u.chunk())
	case thoughtChunk:
		t.addText(agentproto.KindReasoning, u.MessageID, u.chunk())
	case "tool_call", "tool_call_update":
		if u.Kind == "tool_call" || t.calls[u.ID] != finishedCall {
			t.onTool(u.toolUpdate)
		}
	case "plan":
		t.onPlan(u)
	case "session_info_update":
		if retry := u.Meta.OpenCodeRetry; retry != nil {
			at, _ := time.Parse(time.RFC3339, retry.NextRetryAt) // zero says that it is not known
			t.emit(agentproto.Retry{Attempt: retry.Attempt, RetryAt: at})
		}
	}
}

// continues reports whether more text would belong to the last message.
func (t *translator) continues(kind agentproto.MessageKind, agentID string) bool {
	n := len(t.text)
	return n > 0 && t.text[n-1].kind == kind && t.text[n-1].agentID == agentID
}

func (t *translator) addText(kind agentproto.MessageKind, agentID, text string) {
	if text == "" {
		return
	}
	t.progress()
	t.turn.inTool, t.turn.justDeclined = false, false
	if !t.continues(kind, agentID) {
		t.text = append(t.text, textBlock{id: t.newID("text-"), agentID: agentID, kind: kind})
	}
	t.emit(agentproto.MessageDelta{MessageID: t.text[len(t.text)-1].id, Kind: kind, Text: text})
}

// eraseText takes back what the model has said since the last call.
func (t *translator) eraseText() {
	for _, b := range t.text {
		t.emit(agentproto.MessageReconcile{MessageID: b.id, Kind: b.kind})
	}
	t.text = nil
}

func (t *translator) onPlan(u update) {
	items := make([]agentproto.Todo, len(u.Entries))
	for i, entry := range u.Entries {
		items[i] = agentproto.Todo{Text: entry.Content, State: agent.TodoState(entry.Status)}
	}
	t.emit(agentproto.Todos{Items: items})
}
