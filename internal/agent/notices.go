package agent

import (
	"strings"

	"magi/agentproto"
)

// DeclinedForm says that an MCP server asked the person to fill in a form.
func DeclinedForm(server, message string) agentproto.Notice {
	return agentproto.Notice{Text: "magi cannot show the form that " + server + " asked for, and declined it: " + message, Warning: true}
}

// FailedServer says that an agent could not connect to an MCP server. The cause may be empty.
func FailedServer(agentName, server, cause string) agentproto.Notice {
	what := "the MCP server " + server + ", so its tools are missing."
	if server == ToolServerName {
		what = "magi's tools, so it cannot delegate."
	}
	return agentproto.Notice{Text: strings.TrimSpace(agentName + " could not connect to " + what + "\n" + cause), Warning: true}
}
