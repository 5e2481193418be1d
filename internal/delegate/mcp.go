package delegate

import (
	"context"
	"io"
	"net"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"magi/internal/agent"
	"magi/internal/link"
)

// BridgeCommand is the hidden command that agents run as magi's MCP server:
// `magi tools SOCKET`. It only relays to the host, which serves a connection
// if it comes from its own agent's process tree. So there is no port to find
// and no token to leak.
const BridgeCommand = "tools"

// Bridge relays between an agent and its host until either hangs up.
func Bridge(ctx context.Context, socket string, in io.Reader, out io.Writer) error {
	conn, err := link.Dial(ctx, socket)
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(conn, in) // however it ends, the agent is done with us
		_ = conn.Close()
	}()
	_, _ = io.Copy(out, conn)
	return nil
}

// Serve serves tools over MCP until the connection or ctx ends.
func Serve(ctx context.Context, conn net.Conn, version string, tools []agent.Tool) error {
	server := mcp.NewServer(&mcp.Implementation{Name: agent.ToolServerName, Version: version}, nil)
	for _, tool := range tools {
		described := &mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema}
		described.Meta = mcp.Meta{"anthropic/alwaysLoad": true} // or Claude Code hides it behind a search
		server.AddTool(described, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			text, err := tool.Call(ctx, request.Params.Arguments)
			if err != nil {
				text = err.Error() // for the model to read, so not an error of the protocol
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: err != nil}, nil
		})
	}
	return server.Run(ctx, &mcp.IOTransport{Reader: conn, Writer: conn})
}
