package agent

import "magi/agentproto"

// DeclinedForm says that an MCP server asked the person to fill in a form.
func DeclinedForm(server, message string) agentproto.Notice {
	return agentproto.Notice{Text: "magi cannot show the form that " + server + " asked for, and declined it: " + message, Warning: true}
}

// FailedServer says that an agent could not connect to an MCP server.
func FailedServer(agentName, server string) agentproto.Notice {
	what := "the MCP server " + server + ", so its tools are missing."
	if server == ToolServerName {
		what = "magi's tools, so it cannot delegate."
	}
	return agentproto.Notice{Text: agentName + " could not connect to " + what, Warning: true}
}
