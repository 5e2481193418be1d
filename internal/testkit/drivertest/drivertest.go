// Package drivertest runs a driver on its real program with no host, for the
// behaviour that is particular to one agent. The rest is in package conformance.
package drivertest

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"magi/internal/agent"
	"magi/internal/proc"
	"magi/internal/testkit/standin"
)

const (
	// patience bounds every wait. It is long because real agents start slowly on a busy machine.
	patience     = 2 * time.Minute
	pollInterval = 5 * time.Millisecond

	toolServerCommand = "tool-server"
)

// The one tool that agents are given as magi's own, and what it returns.
const (
	ToolName   = "ping"
	ToolAnswer = "pong from the toolbox"
)

// Main is the TestMain of a driver's package. The test binary is also the keeper, the tool server and the stand-in.
func Main(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == proc.KeeperCommand:
		os.Exit(proc.RunKeeper(os.Args[2:]))
	case len(os.Args) > 1 && os.Args[1] == toolServerCommand:
		server := mcp.NewServer(&mcp.Implementation{Name: agent.ToolServerName, Version: "0"}, nil)
		mcp.AddTool(server, &mcp.Tool{Name: ToolName, Description: "Answers."},
			func(context.Context, *mcp.CallToolRequest, struct {
				Prompt string `json:"prompt,omitempty"`
			}) (*mcp.CallToolResult, any, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: ToolAnswer}}}, nil, nil
			})
		_ = server.Run(context.Background(), &mcp.StdioTransport{}) // it ends with its input
	default:
		standin.Main()
		goleak.VerifyTestMain(m)
	}
}
