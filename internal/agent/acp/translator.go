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
	watch   func(*background)

	sessionID sdk.SessionId
	settings  settings
	lastID    int
	memory    memory

	turn      *turn
	text      []textBlock // since the last call
	calls     map[string]*call
	approvals map[string]*question
}

// textBlock is an answer or a piece of reasoning.
type textBlock struct {
	id, agentID string
	kind        agentproto.MessageKind
}

func newTranslator(d dialect, opts agent.Options, watch func(*background)) *translator {
	return &translator{dialect: d, opts: opts, emit: opts.Emit, watch: watch, calls: map[string]*call{}, approvals: map[string]*question{}}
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
	if t.sessionID != "" && id != t.sessionID || t.dialect.prose(t, u) {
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
		if t.turn != nil { // or else it is the history, replayed by a load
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
	t.turn.inTool = false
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

func (t *translator) onUsage(u update) {
	if t.sessionID == "" {
		return
	}
	if t.turn != nil {
		t.turn.responses++
		t.turn.retrying = false
	}
	usage := agentproto.Usage{ContextTokens: u.Used, ContextWindow: u.Size}
	if total := u.Cost.Amount; u.Cost.Currency == "USD" && total != t.memory.CostUSD {
		usage.CostUSD = total - t.memory.CostUSD
		if usage.CostUSD < 0 { // this agent counts from zero in each process
			usage.CostUSD = max(total, 0)
		}
		t.memory.CostUSD = total
		t.memory.save()
	}
	t.emit(usage)
}
