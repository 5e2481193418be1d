package codex

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"magi/internal/agent"
	"magi/internal/proc"
)

// Codex has no way to put a call to its client before it runs, but it has a hook
// that can call an MCP tool, and an MCP tool can ask the client to fill in a form.
// The relay joins the two, so that each call arrives in order with Codex's other frames:
//
//	PreToolUse hook ──▶ relay ──form──▶ Codex ──stdout──▶ conversation.gate
//
// If the relay dies or the wait runs out, Codex refuses the call.

// RelayCommand is the first argument that makes a binary the relay.
const RelayCommand = "codex-gate"

const (
	relayServer = "magi_gate"
	relayTool   = "check"

	// relayProtocol is the last version of MCP in which a server can ask while a tool runs.
	relayProtocol = "2025-06-18"

	// gateHook is the hook, as an override of Codex's config. Its timeout is a year.
	gateHook = `hooks.PreToolUse=[{matcher="^(` + shellTool + `|` + patchTool + `|` + mcpPrefix + `.*)$",hooks=[{` +
		`type="mcp_tool",server="` + relayServer + `",tool="` + relayTool + `",timeout=31536000,onFailure="block",` +
		`input={tool="${tool_name}",id="${tool_use_id}",input="${tool_input}",cwd="${cwd}",transcript="${transcript_path}"}}]}]`
)

// The names by which a hook knows Codex's tools.
const (
	shellTool = "Bash"
	patchTool = "apply_patch"
	mcpPrefix = "mcp__"
)

// gatedCall is the hook's input, which the relay passes on as the form's message.
type gatedCall struct {
	Tool, ID, Cwd, Transcript string
	Input                     json.RawMessage
}

// gateForm is the form, filled in. One that is left empty refuses the call.
type gateForm struct {
	Allow  bool   `json:"allow"`
	Reason string `json:"reason,omitempty"`
}

const gateFormSchema = `{"type":"object","properties":{"allow":{"type":"boolean"},"reason":{"type":"string"}}}`

// hookOutput is empty to let the call go on.
type hookOutput struct {
	Decision string `json:"decision,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// RunRelay serves MCP on stdio until its input ends.
func RunRelay(ctx context.Context) {
	proc.LeaveOwnGroup(ctx)
	server := mcp.NewServer(&mcp.Implementation{Name: relayServer, Version: "1"}, &mcp.ServerOptions{SupportedProtocolVersions: []string{relayProtocol}})
	server.AddTool(&mcp.Tool{Name: relayTool, InputSchema: json.RawMessage(`{"type":"object"}`)}, relayCall)
	_ = server.Run(ctx, &mcp.StdioTransport{}) // Codex reports a server that has ended
}

func relayCall(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	result, err := request.Session.Elicit(ctx, &mcp.ElicitParams{
		Message: string(request.Params.Arguments), RequestedSchema: json.RawMessage(gateFormSchema),
	})
	if err != nil {
		return nil, fmt.Errorf("ask magi: %w", err)
	}
	content, _ := json.Marshal(result.Content) // it was decoded from JSON
	var output hookOutput
	if form := agent.Decode[gateForm](content); !form.Allow {
		output = hookOutput{Decision: "block", Reason: agent.Refusal(form.Reason)}
	}
	text, _ := json.Marshal(output) // strings always encode
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}}, nil
}
