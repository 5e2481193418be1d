package opencode

import (
	"encoding/json"
	"errors"
	"strings"

	"magi/internal/opencoderules"
)

// eventType is the type of an event. Those not named here are ignored.
type eventType string

const (
	serverConnected  eventType = "server.connected"
	locationShutdown eventType = "location.shutdown"
	pluginsUpdated   eventType = "plugin.updated"
	personasUpdated  eventType = "agent.updated"

	sessionCreated  eventType = "session.created"
	metadataUpdated eventType = "session.metadata.updated"

	executionStarted     eventType = "session.execution.started"
	executionSucceeded   eventType = "session.execution.succeeded"
	executionInterrupted eventType = "session.execution.interrupted"
	executionFailed      eventType = "session.execution.failed"
	retryScheduled       eventType = "session.retry.scheduled"

	inboxEnqueued  eventType = "session.inbox.enqueued"
	inboxDelivered eventType = "session.inbox.delivered"
	inboxCancelled eventType = "session.inbox.cancelled"

	stepStarted      eventType = "session.step.started"
	stepEnded        eventType = "session.step.ended"
	stepFailed       eventType = "session.step.failed"
	textDelta        eventType = "session.text.delta"
	textEnded        eventType = "session.text.ended"
	reasoningDelta   eventType = "session.reasoning.delta"
	reasoningEnded   eventType = "session.reasoning.ended"
	compactionBegan  eventType = "session.compaction.started"
	compactionEnded  eventType = "session.compaction.ended"
	compactionFailed eventType = "session.compaction.failed"

	toolNamed     eventType = "session.tool.input.started"
	toolCalled    eventType = "session.tool.called"
	toolProgress  eventType = "session.tool.progress"
	toolSucceeded eventType = "session.tool.success"
	toolFailed    eventType = "session.tool.failed"

	shellCreated eventType = "shell.created"
	shellExited  eventType = "shell.exited"
	shellDeleted eventType = "shell.deleted"

	permissionAsked   eventType = "permission.asked"
	permissionReplied eventType = "permission.replied"
	formCreated       eventType = "form.created"
	formReplied       eventType = "form.replied"
	formCancelled     eventType = "form.cancelled"
)

type event struct {
	Type    eventType `json:"type"`
	Created int64     `json:"created"` // like every time here, in milliseconds since the epoch
	Data    eventData `json:"data"`
}

// eventData has the fields of every type of event.
type eventData struct {
	SessionID string `json:"sessionID"`
	// ID is that of a tool call, a shell, a permission request or a form.
	ID    string     `json:"id"`
	Error *wireError `json:"error"`

	// Of a new session.
	ParentID string `json:"parentID"`
	Title    string `json:"title"`

	InboxID string    `json:"inboxID"`
	Item    inboxItem `json:"item"`

	// Of a step, and of what the model says in it.
	StepID  string  `json:"assistantMessageID"`
	Ordinal int     `json:"ordinal"`
	Delta   string  `json:"delta"`
	Text    string  `json:"text"`
	Tokens  tokens  `json:"tokens"`
	Cost    float64 `json:"cost"`
	Attempt int     `json:"attempt"`
	At      int64   `json:"at"`

	// Of a tool call.
	Name     string          `json:"name"`
	Input    json.RawMessage `json:"input"`
	Content  []toolContent   `json:"content"`
	Metadata metadata        `json:"metadata"`

	// Of a shell.
	Info   shellInfo `json:"info"`
	Status string    `json:"status"`
	Exit   *int      `json:"exit"`

	// Of a permission request, its reply, and a form.
	Action    string   `json:"action"`
	Resources []string `json:"resources"`
	Message   string   `json:"message"`
	Source    callRef  `json:"source"`
	RequestID string   `json:"requestID"`
	Form      form     `json:"form"`
}

// decodeEvent reports false for what is not JSON.
func decodeEvent(data []byte) (event, bool) {
	var e event
	err := decodeLoosely(data, &e)
	return e, err == nil
}

// decodeLoosely leaves out a field of an unexpected type. Events and tools that
// we do not know use the names of our fields for other things.
func decodeLoosely(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		return nil
	}
	return err
}

type wireError struct {
	Type         string  `json:"type"`
	Message      string  `json:"message"`
	Status       int     `json:"status"`
	RetryAfterMs float64 `json:"retryAfterMs"`
	Response     struct {
		Body string `json:"body"`
	} `json:"response"`
}

// tokens counts each token once: Input lacks the cache, and Output the reasoning.
type tokens struct {
	Input     int64 `json:"input"`
	Output    int64 `json:"output"`
	Reasoning int64 `json:"reasoning"`
	Cache     struct {
		Read  int64 `json:"read"`
		Write int64 `json:"write"`
	} `json:"cache"`
}

// inboxItem is input that waits for the model's next step.
type inboxItem struct {
	ID      string    `json:"id"`
	Type    string    `json:"type"`
	Payload synthetic `json:"payload"`
}

// The types of an inboxItem, which are also types of message.
const (
	itemPrompt    = "user"
	itemSynthetic = "synthetic"
	itemMove      = "move"
)

// synthetic is input that no person wrote, such as the notice of a task's end.
type synthetic struct {
	Text        string `json:"text"`
	Description string `json:"description,omitempty"`
	Metadata    struct {
		Source  string `json:"source,omitempty"`
		State   string `json:"state,omitempty"`
		ShellID string `json:"shellID,omitempty"`
		ChildID string `json:"childID,omitempty"`
		Exit    *int   `json:"exit,omitempty"`
	} `json:"metadata,omitzero"`
}

type callRef struct {
	StepID string `json:"messageID"`
	ID     string `json:"id"`
}

// key names a call. Some providers number their calls anew in each step.
func (r callRef) key() string { return r.StepID + "/" + r.ID }

type toolContent struct {
	Text string `json:"text"`
}

// metadata is what a tool or a permission request says of itself.
type metadata struct {
	Status    string     `json:"status"`
	ShellID   string     `json:"shellID"`
	SessionID string     `json:"sessionID"`
	Exit      *int       `json:"exit"`
	Files     []fileDiff `json:"files"`
	// Answers are the person's, for each question in turn.
	Answers [][]string `json:"answers"`
	// Path is where a search looks, and Input the arguments of an MCP tool.
	Path  string          `json:"path"`
	Input json.RawMessage `json:"input"`
}

// statusRunning is the status of a shell, or of a call that left work running.
const statusRunning = "running"

type fileDiff struct {
	File   string `json:"file"`
	Patch  string `json:"patch"`
	Status string `json:"status"`
}

type shellInfo struct {
	ID       string `json:"id"`
	Status   string `json:"status"`
	File     string `json:"file"`
	Exit     *int   `json:"exit"`
	Metadata struct {
		SessionID string `json:"sessionID"`
	} `json:"metadata"`
}

type form struct {
	ID        string      `json:"id"`
	SessionID string      `json:"sessionID"`
	Title     string      `json:"title"`
	Fields    []formField `json:"fields"`
}

type formField struct {
	Key         string `json:"key"`
	Type        string `json:"type"`
	Title       string `json:"title"`
	Description string `json:"description"`
	URL         string `json:"url"`
	Hidden      bool   `json:"hidden"`
	Options     []struct {
		Value       string `json:"value"`
		Label       string `json:"label"`
		Description string `json:"description"`
	} `json:"options"`
}

type sessionInfo struct {
	ID          string              `json:"id"`
	ParentID    string              `json:"parentID"`
	Title       string              `json:"title"`
	Permissions opencoderules.Rules `json:"permissions"`
	Revert      *struct{}           `json:"revert"`
	Location    location            `json:"location"`
	Time        struct {
		Created int64 `json:"created"`
		Busy    int64 `json:"busy"`
		Idle    int64 `json:"idle"`
	} `json:"time"`
}

type location struct {
	Directory string `json:"directory"`
}

// modelRef selects a model. A variant is an effort.
type modelRef struct {
	ProviderID string `json:"providerID"`
	ID         string `json:"id"`
	Variant    string `json:"variant,omitempty"`
}

func (r modelRef) fullID() string { return r.ProviderID + "/" + r.ID }

func parseModel(fullID, effort string) modelRef {
	provider, id, _ := strings.Cut(fullID, "/")
	return modelRef{ProviderID: provider, ID: id, Variant: effort}
}

// modelInfo leaves out the settings, headers and body, which hold API keys.
type modelInfo struct {
	modelRef
	Name     string `json:"name"`
	Variants []struct {
		ID string `json:"id"`
	} `json:"variants"`
	Limit struct {
		Context int64 `json:"context"`
	} `json:"limit"`
}
