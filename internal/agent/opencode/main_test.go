package opencode

import (
	"context"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"magi/agentproto"
	"magi/internal/proc"
)

// toolServerArgument makes the test binary an MCP server with one tool.
const toolServerArgument = "tool-server"

func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == proc.KeeperCommand:
		os.Exit(proc.RunKeeper(os.Args[2:]))
	case len(os.Args) > 1 && os.Args[1] == toolServerArgument:
		server := mcp.NewServer(&mcp.Implementation{Name: "magi"}, nil)
		mcp.AddTool(server, &mcp.Tool{Name: "ping"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "pong"}}}, nil, nil
		})
		_ = server.Run(context.Background(), &mcp.StdioTransport{}) // it ends with its input
	default:
		goleak.VerifyTestMain(m)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func only[P agentproto.Payload](payloads []agentproto.Payload) []P {
	var found []P
	for _, payload := range payloads {
		if p, ok := payload.(P); ok {
			found = append(found, p)
		}
	}
	return found
}
