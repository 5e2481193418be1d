package codex

import (
	"encoding/json"
	"path/filepath"

	"magi/internal/agent"
)

// What magi asks of Codex, and the results.

type initializeParams struct {
	ClientInfo   clientInfo   `json:"clientInfo"`
	Capabilities capabilities `json:"capabilities"`
}

type clientInfo struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type capabilities struct {
	ExperimentalAPI bool     `json:"experimentalApi"`
	OptOut          []string `json:"optOutNotificationMethods"`
}

type initializeResult struct{ UserAgent string }

type accountResult struct {
	Account            *struct{}
	RequiresOpenaiAuth bool
}

type folderParams struct {
	Cwd string `json:"cwd"`
}

type configParams struct {
	Cwd           string `json:"cwd"`
	IncludeLayers bool   `json:"includeLayers"`
}

type configResult struct {
	Config config
	// Layers begin with the one that outranks the others.
	Layers []configLayer
}

type configLayer struct {
	Name           struct{ File, DotCodexFolder string }
	Config         config
	DisabledReason string
}

// folder is empty for a layer that comes from no file.
func (l configLayer) folder() string {
	if l.Name.File != "" {
		return filepath.Dir(l.Name.File)
	}
	return l.Name.DotCodexFolder
}

type hooksResult struct {
	Data []struct {
		Hooks []struct {
			hookOrigin
			Key, CurrentHash string
		}
	}
}

type hookState struct {
	Enabled     bool   `json:"enabled"`
	TrustedHash string `json:"trusted_hash"`
}

// config is the part of the user's settings that magi must not override.
type config struct {
	Model              string `json:"model"`
	Effort             string `json:"model_reasoning_effort"`
	PlanEffort         string `json:"plan_mode_reasoning_effort"`
	SandboxMode        string `json:"sandbox_mode"`
	DefaultPermissions string `json:"default_permissions"`
}

type profilePage struct{ Data []profile }

type profile struct {
	ID      string
	Allowed bool
}

type serversParams struct {
	ThreadID string `json:"threadId"`
	Detail   string `json:"detail"`
}

type serverPage struct {
	Data []struct {
		Name  string
		Tools map[string]struct{ Annotations struct{ ReadOnlyHint bool } }
	}
}

func (p serverPage) tools() (listed []agent.ListedTool) {
	for _, server := range p.Data {
		for name, tool := range server.Tools {
			listed = append(listed, agent.ListedTool{Server: server.Name, Name: name, ReadOnly: tool.Annotations.ReadOnlyHint})
		}
	}
	return listed
}

type pageParams struct {
	Cursor string `json:"cursor,omitempty"`
}

type modelPage struct {
	Data []struct {
		Model, DisplayName, Description string
		IsDefault                       bool
		SupportedReasoningEfforts       []struct{ ReasoningEffort string }
	}
	NextCursor string
}

// threadParams start, resume or fork a thread.
type threadParams struct {
	ThreadID          string       `json:"threadId,omitempty"`
	LastTurnID        string       `json:"lastTurnId,omitempty"`
	ExcludeTurns      bool         `json:"excludeTurns,omitempty"`
	Cwd               string       `json:"cwd,omitempty"`
	Folders           []string     `json:"runtimeWorkspaceRoots,omitempty"`
	Model             string       `json:"model,omitempty"`
	ApprovalPolicy    string       `json:"approvalPolicy"`
	ApprovalsReviewer string       `json:"approvalsReviewer"`
	Sandbox           string       `json:"sandbox,omitempty"`
	Permissions       string       `json:"permissions,omitempty"`
	Config            threadConfig `json:"config"`
}

// threadConfig is not stored with the thread, so a resume needs it again.
type threadConfig struct {
	Todos bool                 `json:"tools.update_plan.enabled"`
	Tools *mcpServer           `json:"mcp_servers.magi,omitempty"`      // agent.ToolServerName
	Relay *mcpServer           `json:"mcp_servers.magi_gate,omitempty"` // relayServer
	Hooks map[string]hookState `json:"hooks.state,omitempty"`
}

type mcpServer struct {
	Command        string   `json:"command"`
	Args           []string `json:"args"`
	ApprovalMode   string   `json:"default_tools_approval_mode,omitempty"`
	TimeoutSeconds int      `json:"tool_timeout_sec"`
	Required       bool     `json:"required"`
	OmitToolsFrom  []string `json:"omit_tools_from"`
}

type threadResult struct {
	Thread                  struct{ ID, Name, Preview string }
	Model, Cwd              string
	Sandbox                 json.RawMessage
	ActivePermissionProfile profile
}

type threadRef struct {
	ThreadID string `json:"threadId"`
}

type nameParams struct {
	ThreadID string `json:"threadId"`
	Name     string `json:"name"`
}

type turnParams struct {
	ThreadID string  `json:"threadId"`
	Input    []input `json:"input"`
	// ClientID comes back in the userMessage item.
	ClientID string `json:"clientUserMessageId,omitempty"`
	// The access and Mode are for turn/start, and ExpectedTurnID for turn/steer.
	turnAccess
	Mode           collaborationMode `json:"collaborationMode,omitzero"`
	ExpectedTurnID string            `json:"expectedTurnId,omitempty"`
}

// collaborationMode sets the model and effort too. Unlike a turn's own
// overrides, which stick, it can put the effort back to the model's default.
type collaborationMode struct {
	Mode     string `json:"mode"`
	Settings struct {
		Model  string `json:"model"`
		Effort string `json:"reasoning_effort,omitempty"`
	} `json:"settings"`
}

type input struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	Path string `json:"path,omitempty"`
}

type turnResult struct{ Turn turnInfo }

type interruptParams struct {
	ThreadID string `json:"threadId"`
	TurnID   string `json:"turnId"`
}

// injectParams add to the history in the terms of the Responses API.
type injectParams struct {
	ThreadID string           `json:"threadId"`
	Items    []historyMessage `json:"items"`
}

type historyMessage struct {
	Type    string  `json:"type"`
	Role    string  `json:"role"`
	Content []input `json:"content"`
}

type terminalPage struct {
	Data []struct{ ItemID, ProcessID string }
}

type terminateParams struct {
	ThreadID  string `json:"threadId"`
	ProcessID string `json:"processId"`
}

type goalStatus string

const (
	goalActive  goalStatus = "active"
	goalPaused  goalStatus = "paused"
	goalLimited goalStatus = "usageLimited"
)

type goal struct {
	Objective string
	Status    goalStatus
}

type goalParams struct {
	ThreadID string     `json:"threadId"`
	Status   goalStatus `json:"status"`
}

type goalResult struct{ Goal goal }

// What Codex asks of magi, and the results.

// approvalParams has the fields of every kind of request.
type approvalParams struct {
	ThreadID, ItemID, Reason string

	Kind, Command, Cwd     string
	NetworkApprovalContext *struct{ Host string }
	AdditionalPermissions  json.RawMessage

	Permissions json.RawMessage

	Questions []struct {
		ID, Header, Question string
		Options              []struct{ Label, Description string }
	}

	ServerName, Message string
	Meta                struct {
		Kind       string          `json:"codex_approval_kind"`
		ToolName   string          `json:"tool_name"`
		ToolParams json.RawMessage `json:"tool_params"`
		Persist    json.RawMessage `json:"persist"`
	} `json:"_meta"`
}

type decisionResult struct {
	Decision string `json:"decision"`
}

type elicitationResult struct {
	Action  string `json:"action"`
	Content any    `json:"content"`
}

type permissionsResult struct {
	Permissions json.RawMessage `json:"permissions"`
	Scope       string          `json:"scope"`
}

type answersResult struct {
	Answers map[string]answers `json:"answers"`
}

type answers struct {
	Answers []string `json:"answers"`
}
