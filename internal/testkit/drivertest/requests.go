package drivertest

import (
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/permission"
	"magi/internal/testkit/modelserver"
)

// OneByOne returns replies that make each call in turn, and then end.
func OneByOne(calls ...modelserver.Call) (replies []modelserver.Reply) {
	for _, call := range calls {
		replies = append(replies, modelserver.Calls(call))
	}
	return append(replies, modelserver.Text("Done."))
}

// DeclineAll declines every check and approval until the turn completes.
func (c *Trial) DeclineAll() {
	c.t.Helper()
	for {
		switch event := Next[agentproto.Payload](c.Events).(type) {
		case agentproto.Approval:
			c.Decline(event, "")
		case agent.Check:
			c.Decline(event.Call, "")
		case agent.Exited:
			c.t.Fatal(event.Err)
		case agent.TurnEnded:
			Equal(c.t, "the outcome", event.Outcome, agentproto.Completed)
			return
		}
	}
}

// Requests tells each check and approval in short, with paths from the sandbox's root.
func (c *Trial) Requests() (lines []string) {
	guards := map[permission.Guard]string{
		permission.NoGuard: "unguarded", permission.OwnRule: "allowed", permission.OwnChecks: "checked", permission.AgentAsks: "asks",
	}
	for _, event := range Seen[agentproto.Payload](c.Events) {
		check, ok := event.(agent.Check)
		if approval, asks := event.(agentproto.Approval); asks {
			check, ok = agent.Check{Call: approval, Guard: permission.AgentAsks}, true
		}
		if !ok {
			continue
		}
		line := guards[check.Guard]
		if check.Call.Reserved != "" {
			line += " (" + string(check.Call.Reserved) + ")"
		}
		lines = append(lines, line+" "+string(check.Call.Kind)+" "+strings.ReplaceAll(check.Call.Subject, c.Root, ""))
	}
	return lines
}
