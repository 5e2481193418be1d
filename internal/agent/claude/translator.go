package claude

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
)

// translator turns the CLI's frames into events, and the host's calls into frames.
type translator struct {
	spec agent.Spec
	cwd  string
	emit func(agentproto.Payload)
	send func(frame any)

	lastID  int
	replies map[string]func(reply) // by the id of our request

	memory      memory
	mode        permissionMode
	sessionMode agentproto.Mode
	// refusesWorktrees says which hooks the CLI has.
	refusesWorktrees bool
	folders          []string // those last reported
	startErr         error
	closing          bool

	turn *turn
	work work
	text []textBlock // of the response being streamed

	calls     map[string]*call    // running, by the id of the tool use
	tasks     map[string]*task    // running
	approvals map[string]question // open, by the id of the CLI's request

	killed        map[string]bool // subagents whose end must wake nothing
	heldNotices   string          // what the model is still to be told of them
	wakeReason    string
	limitEnds     time.Time       // of the limit last reported, which is reported only once
	overage       bool            // the subscription is spent, and each request is charged for
	failedServers map[string]bool // the MCP servers that were reported
}

func newTranslator(spec agent.Spec, opts agent.Options, send func(frame any)) *translator {
	return &translator{
		spec: spec, cwd: opts.Cwd, emit: opts.Emit, send: send, mode: modeDefault, memory: recall(opts),
		refusesWorktrees: opts.Settings.Mode == agentproto.ModePlan,
		replies:          map[string]func(reply){}, calls: map[string]*call{}, tasks: map[string]*task{},
		approvals: map[string]question{}, killed: map[string]bool{}, failedServers: map[string]bool{},
	}
}

func (t *translator) newID(prefix string) string {
	t.lastID++
	return prefix + strconv.Itoa(t.lastID)
}

// handle translates one frame, and ignores those that it does not know.
func (t *translator) handle(line []byte) {
	switch kind := agent.Decode[envelope](line); kind.Type {
	case "stream_event":
		t.onStream(agent.Decode[streamFrame](line))
	case "assistant":
		t.onAssistant(agent.Decode[messageFrame](line))
	case "user":
		t.onToolResults(agent.Decode[messageFrame](line))
	case "system":
		t.onSystem(kind.Subtype, line)
	case "command_lifecycle":
		t.onLifecycle(agent.Decode[lifecycleFrame](line))
	case "result":
		t.onResult(agent.Decode[resultFrame](line))
	case "rate_limit_event":
		t.onLimit(agent.Decode[limitFrame](line).Info)
	case "conversation_reset":
		t.emit(agentproto.Notice{Text: displayName + " has cleared its context."})
	case "control_request":
		t.onRequest(agent.Decode[controlFrame](line))
	case "control_cancel_request":
		t.onWithdrawn(agent.Decode[controlFrame](line).RequestID)
	case "control_response":
		answer := agent.Decode[controlFrame](line).Response
		if then, ok := t.replies[answer.RequestID]; ok {
			delete(t.replies, answer.RequestID)
			then(answer)
		}
	}
}

func (t *translator) onSystem(subtype string, line []byte) {
	switch subtype {
	case "init":
		t.onInit(agent.Decode[systemFrame](line))
	case "status":
		t.onStatus(agent.Decode[systemFrame](line))
	case "api_retry":
		t.onRetry(agent.Decode[retryFrame](line))
	case "task_started":
		t.onTaskStarted(agent.Decode[taskFrame](line))
	case "task_updated":
		t.onTaskUpdated(agent.Decode[taskFrame](line))
	case "task_progress":
		t.onTaskProgress(agent.Decode[taskFrame](line))
	case "task_notification":
		t.onTaskEnded(agent.Decode[taskFrame](line))
	case "compact_boundary":
		t.emit(agentproto.Notice{Text: "The conversation was compacted."})
		t.emit(agentproto.Usage{ContextTokens: agent.Decode[systemFrame](line).Compaction.PostTokens})
	case "commands_changed":
		t.emit(agentproto.CommandsChanged{Commands: offeredCommands(agent.Decode[systemFrame](line).Commands)})
	case "informational", "model_fallback", "model_refusal_fallback":
		if f := agent.Decode[systemFrame](line); f.Content != "" && !t.work.blocked {
			t.emit(agentproto.Notice{Text: f.Content, Warning: f.PreventContinuation || f.Level == "warning"})
		}
	}
}

// onInit opens each of the CLI's turns.
func (t *translator) onInit(f systemFrame) {
	t.work.active = true
	t.bind(f.SessionID)
	t.take()
	for _, server := range f.MCPServers {
		if server.Status == "failed" && !t.failedServers[server.Name] {
			t.failedServers[server.Name] = true
			t.emit(agent.FailedServer(displayName, server.Name))
		}
	}
}

func (t *translator) onStatus(f systemFrame) {
	if f.PermissionMode != "" {
		t.mode = f.PermissionMode
	}
	switch f.Status {
	case "requesting":
		t.working()
	case "compacting":
		t.working()
		if !t.work.compacting { // it repeats, with the progress
			t.emit(agentproto.Notice{Text: "Compacting the conversation…"})
		}
	}
	t.work.compacting = f.Status == "compacting"
}

// request makes a control request. Then gets the reply, in order with the other frames.
func (t *translator) request(r request, then func(reply)) {
	id := t.newID("request-")
	t.replies[id] = then
	t.send(requestFrame{Type: "control_request", RequestID: id, Request: r})
}

func (t *translator) onRequest(f controlFrame) {
	switch subtype := agent.Decode[envelope](f.Request).Subtype; {
	case t.closing: // left unanswered, nothing goes ahead
	case subtype == "can_use_tool":
		t.onApproval(f.RequestID, agent.Decode[permissionRequest](f.Request))
	case subtype == "hook_callback":
		t.onHook(f.RequestID, agent.Decode[hookRequest](f.Request))
	case subtype == "elicitation":
		t.onForm(f.RequestID, agent.Decode[formRequest](f.Request))
	default: // the CLI would wait for ever
		unsupported := reply{Subtype: "error", RequestID: f.RequestID, Error: fmt.Sprintf("magi does not support %q", subtype)}
		t.send(replyFrame{Type: "control_response", Response: unsupported})
	}
}

func (t *translator) respond(requestID string, body any) {
	encoded, _ := json.Marshal(body) // strings, and JSON that was decoded before
	t.send(replyFrame{Type: "control_response", Response: reply{Subtype: "success", RequestID: requestID, Body: encoded}})
}
