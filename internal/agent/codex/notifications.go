package codex

import "encoding/json"

// notification has the params of every notification that magi reads.
type notification struct {
	ThreadID, TurnID, ItemID string

	Turn turnInfo
	Item item

	Delta, Stdin string
	SummaryIndex int

	Plan       []struct{ Step, Status string }
	Goal       goal
	RequestID  json.RawMessage
	TokenUsage tokenUsage
	RateLimits rateLimits

	Run            hookRun
	ThreadSettings struct {
		SandboxPolicy           json.RawMessage
		ActivePermissionProfile profile
	}

	Name      string
	Status    status
	Error     turnError
	WillRetry bool

	Message, Summary, Details string
	FromModel, ToModel        string
}

// status is that of a turn, an item, a hook or an MCP server.
type status string

const (
	statusCompleted   status = "completed"
	statusFailed      status = "failed"
	statusDeclined    status = "declined"
	statusInterrupted status = "interrupted"
	statusBlocked     status = "blocked"
	statusStopped     status = "stopped"
)

// hookOrigin says where a hook comes from.
type hookOrigin struct{ Source, HandlerType string }

func (h hookOrigin) isGate() bool {
	return h == hookOrigin{Source: "sessionFlags", HandlerType: "mcpTool"}
}

type hookRun struct {
	hookOrigin
	EventName string
	Status    status
	Entries   []struct{ Kind, Text string }
}

type turnInfo struct {
	ID     string
	Status status
	Error  turnError
}

type turnError struct {
	Message, AdditionalDetails string
	// CodexErrorInfo is a name, or an object with the name as its only key.
	CodexErrorInfo json.RawMessage
}

type itemType string

const (
	userMessage       itemType = "userMessage"
	agentMessage      itemType = "agentMessage"
	reasoning         itemType = "reasoning"
	proposedPlan      itemType = "plan"
	commandExecution  itemType = "commandExecution"
	fileChange        itemType = "fileChange"
	mcpToolCall       itemType = "mcpToolCall"
	webSearch         itemType = "webSearch"
	imageView         itemType = "imageView"
	imageGeneration   itemType = "imageGeneration"
	sleep             itemType = "sleep"
	contextCompaction itemType = "contextCompaction"
	collabToolCall    itemType = "collabAgentToolCall"
	subagentActivity  itemType = "subAgentActivity"
)

// item has the fields of every type of item.
type item struct {
	Type        itemType
	ID          string
	Status      status
	StartedAtMs int64

	ClientID string
	Text     string
	Summary  []string
	// Content is a list of strings for reasoning alone.
	Content json.RawMessage

	Command, Cwd, AggregatedOutput string
	ExitCode                       *int

	Changes []change

	Server, Tool string
	Arguments    json.RawMessage
	Result       struct{ Content []struct{ Text string } }
	Error        struct{ Message string }

	Query, Path, SavedPath string

	Prompt, Kind, AgentThreadID, AgentPath string
	ReceiverThreadIDs                      []string
}

type change struct {
	Path string
	Kind struct {
		Type     string
		MovePath string `json:"move_path"`
	}
	// Diff is hunks for an update, and otherwise the file's content.
	Diff string
}

type tokenUsage struct {
	Total, Last        tokens
	ModelContextWindow int64
}

type tokens struct{ TotalTokens, InputTokens, CachedInputTokens, OutputTokens int64 }

type rateLimits struct {
	LimitID, LimitName string
	Primary, Secondary *window
}

type window struct {
	UsedPercent                  float64
	WindowDurationMins, ResetsAt int64
}
