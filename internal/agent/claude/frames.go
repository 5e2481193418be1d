package claude

import (
	"encoding/json"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
)

// envelope says which of the types below a frame is.
type envelope struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
}

type lifecycleFrame struct {
	UUID  string `json:"command_uuid"`
	State string `json:"state"`
}

type systemFrame struct {
	SessionID      string         `json:"session_id"`
	Status         string         `json:"status"`
	PermissionMode permissionMode `json:"permissionMode"`
	MCPServers     []struct {
		Name   string `json:"name"`
		Status string `json:"status"`
	} `json:"mcp_servers"`
	Commands []agentproto.Command `json:"commands"`

	Content             string `json:"content"`
	Level               string `json:"level"`
	PreventContinuation bool   `json:"prevent_continuation"`
	Compaction          struct {
		PostTokens int64 `json:"post_tokens"`
	} `json:"compact_metadata"`
}

type retryFrame struct {
	Attempt     int     `json:"attempt"`
	MaxRetries  int     `json:"max_retries"`
	DelayMillis float64 `json:"retry_delay_ms"`
	Status      int     `json:"error_status"`
	Error       string  `json:"error"`
}

type taskFrame struct {
	TaskID       string `json:"task_id"`
	ToolUseID    string `json:"tool_use_id"`
	TaskType     string `json:"task_type"`
	Description  string `json:"description"`
	Backgrounded *bool  `json:"is_backgrounded"`
	Status       string `json:"status"`
	Summary      string `json:"summary"`
	OutputFile   string `json:"output_file"`
	Patch        struct {
		Backgrounded bool `json:"is_backgrounded"`
	} `json:"patch"`
}

type streamFrame struct {
	ParentID string `json:"parent_tool_use_id"`
	Event    struct {
		Type  string `json:"type"`
		Index int    `json:"index"`
		Delta struct {
			Text     string `json:"text"`
			Thinking string `json:"thinking"`
		} `json:"delta"`
	} `json:"event"`
	Abandoned *struct {
		FromIndex int `json:"from_block_index"`
	} `json:"abandoned_blocks"`
}

// messageFrame is one content block from the model, or the result of one tool.
type messageFrame struct {
	UUID     string `json:"uuid"`
	ParentID string `json:"parent_tool_use_id"`
	Message  struct {
		Model   string  `json:"model"`
		Content content `json:"content"`
		Usage   struct {
			Input         int64 `json:"input_tokens"`
			CacheRead     int64 `json:"cache_read_input_tokens"`
			CacheCreation int64 `json:"cache_creation_input_tokens"`
			Output        int64 `json:"output_tokens"`
		} `json:"usage"`
	} `json:"message"`
	Aborted bool `json:"aborted"`

	IsAPIError bool `json:"is_api_error_message"`
	apiError

	// Result is an object, a string or an array. Only the object adds to the content.
	Result     toolResult `json:"tool_use_result"`
	ResultMeta []struct {
		StopKind string `json:"stop_kind"`
	} `json:"tool_result_meta"`
}

type apiError struct {
	Kind   string `json:"error"`
	Params struct {
		Limit         limitInfo `json:"rate_limit_info"`
		ServerMessage string    `json:"server_message"`
	} `json:"api_error_params"`
}

type limitFrame struct {
	Info limitInfo `json:"rate_limit_info"`
}

type limitInfo struct {
	Status  string `json:"status"`
	Type    string `json:"rateLimitType"`
	Overage bool   `json:"isUsingOverage"`
	window
	Windows map[string]window `json:"unifiedWindows"`
}

type window struct {
	Utilization *float64 `json:"utilization"`
	ResetsAt    int64    `json:"resetsAt"`
}

type resultFrame struct {
	SessionID      string   `json:"session_id"`
	IsError        bool     `json:"is_error"`
	Requests       int      `json:"num_turns"`
	TerminalReason string   `json:"terminal_reason"`
	Result         string   `json:"result"`
	Errors         []string `json:"errors"`
	APIError       string   `json:"api_error"`
	APIStatus      int      `json:"api_error_status"`
	StartupFailure string   `json:"startup_failure_reason"`

	Total  map[string]modelUsage `json:"modelUsage"`
	Recent map[string]modelUsage `json:"model_usage_since_last_result"`
}

type modelUsage struct {
	Input         int64   `json:"inputTokens"`
	CacheRead     int64   `json:"cacheReadInputTokens"`
	CacheCreation int64   `json:"cacheCreationInputTokens"`
	Output        int64   `json:"outputTokens"`
	CostUSD       float64 `json:"costUSD"`
}

// content is a string or a list of blocks.
type content []block

type block struct {
	Type     string       `json:"type"`
	Text     string       `json:"text,omitempty"`
	Thinking string       `json:"thinking,omitempty"`
	Source   *imageSource `json:"source,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	ToolUseID string  `json:"tool_use_id,omitempty"`
	Content   content `json:"content,omitempty"`
	IsError   bool    `json:"is_error,omitempty"`
}

type imageSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      string `json:"data"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = content{{Type: "text", Text: agent.Decode[string](data)}}
	} else {
		*c = agent.Decode[[]block](data)
	}
	return nil
}

func (c content) text() string {
	var texts []string
	for _, b := range c {
		if b.Text != "" {
			texts = append(texts, b.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// controlFrame is a request of the CLI's, the withdrawal of one, or the reply to one of ours.
type controlFrame struct {
	RequestID string          `json:"request_id"`
	Request   json.RawMessage `json:"request"`
	Response  reply           `json:"response"`
}

type toolUse struct {
	ID    string          `json:"tool_use_id"`
	Name  string          `json:"tool_name"`
	Input json.RawMessage `json:"tool_input"`
}

type permissionRequest struct {
	ID    string          `json:"tool_use_id"`
	Name  string          `json:"tool_name"`
	Input json.RawMessage `json:"input"`

	Reason      string     `json:"decision_reason"`
	ReasonType  string     `json:"decision_reason_type"`
	AskRule     *struct{}  `json:"matched_ask_rule"`
	Suggestions []struct{} `json:"permission_suggestions"`
	NeedsPerson bool       `json:"requires_user_interaction"`
	// Classifiable is there, true or false, only if a safety check asks.
	Classifiable *bool `json:"classifier_approvable"`
}

type hookRequest struct {
	CallbackID string          `json:"callback_id"`
	Input      json.RawMessage `json:"input"`
}

type formRequest struct {
	Server  string `json:"mcp_server_name"`
	Message string `json:"message"`
}

type formReply struct {
	Action string `json:"action"`
}

type rulesReply struct {
	State struct {
		Folders []struct{ Path string } `json:"workspaceDirectories"`
	}
}

type serversReply struct {
	MCPServers []struct {
		Name  string
		Tools []struct {
			Name        string
			Annotations struct{ ReadOnly bool }
		}
	}
}

func (r serversReply) tools() (listed []agent.ListedTool) {
	for _, server := range r.MCPServers {
		for _, tool := range server.Tools {
			listed = append(listed, agent.ListedTool{Server: server.Name, Name: tool.Name, ReadOnly: tool.Annotations.ReadOnly})
		}
	}
	return listed
}

type contextReply struct {
	MaxTokens int64
	// Ahead is what MaxTokens becomes with the process's first request, if that is less.
	Ahead int64 `json:"autoWindowAhead"`
}

type reply struct {
	Subtype   string          `json:"subtype"`
	RequestID string          `json:"request_id"`
	Body      json.RawMessage `json:"response,omitempty"`
	Error     string          `json:"error,omitempty"`
}

// greeting is the reply to initialize.
type greeting struct {
	Version  string               `json:"claude_code_version"`
	Commands []agentproto.Command `json:"commands"`
	Models   []struct {
		Value       string   `json:"value"`
		Resolved    string   `json:"resolvedModel"`
		DisplayName string   `json:"displayName"`
		Description string   `json:"description"`
		Efforts     []string `json:"supportedEffortLevels"`
	} `json:"models"`
	Account struct {
		TokenSource  string `json:"tokenSource"`
		APIKeySource string `json:"apiKeySource"`
		APIProvider  string `json:"apiProvider"`
	} `json:"account"`
}

type permissionMode string

const (
	modeDefault     permissionMode = "default"
	modeAcceptEdits permissionMode = "acceptEdits"
	modePlan        permissionMode = "plan"
)

// The frames below go to the CLI.

type userFrame struct {
	Type     string      `json:"type"`
	UUID     string      `json:"uuid"`
	ParentID *string     `json:"parent_tool_use_id"`
	Message  userMessage `json:"message"`
}

type userMessage struct {
	Role    string  `json:"role"`
	Content content `json:"content"`
}

type requestFrame struct {
	Type      string  `json:"type"`
	RequestID string  `json:"request_id"`
	Request   request `json:"request"`
}

type request struct {
	Subtype string `json:"subtype"`

	Hooks map[string][]hookMatcher `json:"hooks,omitempty"`
	// SpareTasks keeps an interrupt from killing background subagents.
	SpareTasks bool `json:"perTaskStopAffordance,omitempty"`

	Model        string         `json:"model,omitempty"`
	Mode         permissionMode `json:"mode,omitempty"`
	Settings     *flagSettings  `json:"settings,omitempty"`
	CancelQueued bool           `json:"cancel_queued,omitempty"`
	MessageUUID  string         `json:"message_uuid,omitempty"`
	TaskID       string         `json:"task_id,omitempty"`
	ToolUseID    string         `json:"tool_use_id,omitempty"`
	Detail       string         `json:"detail,omitempty"`
}

type flagSettings struct {
	Effort         json.RawMessage  `json:"effortLevel,omitempty"` // a string, or null for the default
	AutoModeInPlan *bool            `json:"useAutoModeDuringPlan,omitempty"`
	Permissions    *flagPermissions `json:"permissions,omitempty"`
}

// flagPermissions replace those that were last sent.
type flagPermissions struct {
	Folders []string `json:"additionalDirectories"`
}

type replyFrame struct {
	Type     string `json:"type"`
	Response reply  `json:"response"`
}
