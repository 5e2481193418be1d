package acp

import (
	"encoding/json"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"magi/agentproto"
	"magi/internal/agent"
)

// What the agent sends is read into the types below and not the SDK's, which
// drop the list of models and refuse a whole frame for one odd field.

// message is any line. Only a notification's params are read.
type message struct {
	ID     *json.RawMessage `json:"id"`
	Method string           `json:"method"`
	Params struct {
		SessionID sdk.SessionId `json:"sessionId"`
		Update    update        `json:"update"`
	} `json:"params"`
}

// update is every kind of session update in one.
type update struct {
	Kind string `json:"sessionUpdate"`
	toolUpdate
	MessageID string `json:"messageId"`

	Entries []struct {
		Content string `json:"content"`
		Status  string `json:"status"`
	} `json:"entries"`
	Commands []agentproto.Command `json:"availableCommands"`
	ModeID   string               `json:"currentModeId"`
	Options  []configOption       `json:"configOptions"`

	Used int64 `json:"used"`
	Size int64 `json:"size"`
	Cost struct {
		Amount   float64 `json:"amount"`
		Currency string  `json:"currency"`
	} `json:"cost"`
}

// The kinds of update that carry text.
const (
	answerChunk  = "agent_message_chunk"
	thoughtChunk = "agent_thought_chunk"
)

// chunk returns the text of such an update.
func (u update) chunk() string { return agent.Decode[struct{ Text string }](u.Content).Text }

// beginsWork tells new work from the last of a turn that is over.
func (u update) beginsWork() bool {
	return u.Kind == "tool_call" || (u.Kind == answerChunk || u.Kind == thoughtChunk) && strings.TrimSpace(u.chunk()) != ""
}

// toolUpdate has the fields of a call that changed.
type toolUpdate struct {
	ID        string             `json:"toolCallId"`
	Title     string             `json:"title"`
	ToolKind  sdk.ToolKind       `json:"kind"`
	Status    sdk.ToolCallStatus `json:"status"`
	Content   json.RawMessage    `json:"content"` // a list for a call, one block for a chunk
	Locations []struct {
		Path string `json:"path"`
	} `json:"locations"`
	RawInput  json.RawMessage `json:"rawInput"`
	RawOutput toolOutput      `json:"rawOutput"`
	Meta      meta            `json:"_meta"`
}

// toolOutput has what agents say of a call's result beside its text.
type toolOutput struct {
	ExitCode      *int    `json:"exit_code"`
	CamelExitCode *int    `json:"exitCode"`
	Output        *string `json:"output"`
	Message       string  `json:"message"`
	Metadata      struct {
		Exit *int `json:"exit"`
	} `json:"metadata"`
	Contents []struct {
		Type     string `json:"type"`
		ShellID  string `json:"shellId"`
		ExitCode *int   `json:"exitCode"`
	} `json:"contents"`
}

// meta has the extensions that magi knows.
type meta struct {
	Retry  bool `json:"retry"`
	Gemini struct {
		MCP struct {
			Server string `json:"server_name"`
			Tool   string `json:"tool_name"`
		} `json:"mcp"`
	} `json:"gemini-cli"`
	qwenMeta
	OpenCodeRetry *struct {
		Attempt     int    `json:"attempt"`
		NextRetryAt string `json:"nextRetryAt"`
	} `json:"opencode/retry"`
}

type toolContent struct {
	Type    string `json:"type"`
	Content struct {
		Text string `json:"text"`
	} `json:"content"`
	Path    string `json:"path"`
	OldText string `json:"oldText"`
	NewText string `json:"newText"`
}

// toolInput has the arguments that agents commonly name alike.
type toolInput struct {
	Command   commandLine `json:"command"`
	Path      string      `json:"path"`
	FilePath  string      `json:"filePath"`
	SnakePath string      `json:"file_path"`
	Diff      string      `json:"diff"`
	Plan      string      `json:"plan"`
	URL       string      `json:"url"`

	Description string `json:"description"`
	Workdir     string `json:"workdir"`
	Directory   string `json:"directory"`
	Cwd         string `json:"cwd"`
}

// commandLine is a string or a list of words.
type commandLine string

func (c *commandLine) UnmarshalJSON(data []byte) error {
	*c = commandLine(agent.Decode[string](data) + strings.Join(agent.Decode[[]string](data), " "))
	return nil
}

type initializeRequest struct {
	Version      sdk.ProtocolVersion `json:"protocolVersion"`
	Capabilities clientCapabilities  `json:"clientCapabilities"`
}

type clientCapabilities struct {
	Files struct {
		Read  bool `json:"readTextFile"`
		Write bool `json:"writeTextFile"`
	} `json:"fs,omitzero"`
	Meta json.RawMessage `json:"_meta,omitempty"`
}

type permissionRequest struct {
	Call    toolUpdate         `json:"toolCall"`
	Options []permissionOption `json:"options"`
}

type permissionOption struct {
	ID   sdk.PermissionOptionId   `json:"optionId"`
	Kind sdk.PermissionOptionKind `json:"kind"`
}

type permissionReply struct {
	Outcome sdk.RequestPermissionOutcome `json:"outcome"`
	Answers map[int]string               `json:"answers,omitempty"`
}

// sessionReply answers the requests that open a session or set one of its options.
type sessionReply struct {
	SessionID sdk.SessionId  `json:"sessionId"`
	Options   []configOption `json:"configOptions"`
	Modes     struct {
		Current   string `json:"currentModeId"`
		Available []struct {
			ID string `json:"id"`
		} `json:"availableModes"`
	} `json:"modes"`
	Models struct {
		Current   string `json:"currentModelId"`
		Available []struct {
			ID          string `json:"modelId"`
			Name        string `json:"name"`
			Description string `json:"description"`
		} `json:"availableModels"`
	} `json:"models"`
}

type configOption struct {
	ID       sdk.SessionConfigId `json:"id"`
	Category string              `json:"category"`
	Current  string              `json:"currentValue"`
	Values   []optionValue       `json:"options"`
}

// optionValue is a value, or a group of them.
type optionValue struct {
	Value       string        `json:"value"`
	Name        string        `json:"name"`
	Description string        `json:"description"`
	Group       []optionValue `json:"options"`
}

// methodSetModel is older than config options, and no longer in the SDK.
const methodSetModel = "session/set_model"

type setModelRequest struct {
	SessionID sdk.SessionId `json:"sessionId"`
	ModelID   string        `json:"modelId"`
}
