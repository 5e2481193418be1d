package codex

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/permission"
)

// gate puts a call that the relay holds to magi's gate.
func (c *conversation) gate(t *thread, request json.RawMessage, gated gatedCall) {
	reply := func(form gateForm) {
		c.rpc.write(outgoing{ID: request, Result: elicitationResult{Action: verdict(true), Content: form}})
	}
	if strings.HasPrefix(gated.Tool, mcpPrefix+agent.ToolServerName+"__") {
		reply(gateForm{Allow: true})
		return
	}
	check, tool := c.checkOf(gated, t.reach)
	k := c.callAtGate(t, gated, tool)
	if t != c.main && gated.Tool == shellTool && !k.harmless {
		k.harmless = findArguments(gated).NoTerminal
	}
	open := c.open(t, k, request, &check.Call, func(answer agentproto.Answer) {
		k.asking = false
		if answer.Decision == agentproto.Decline {
			c.endCall(t, k, agentproto.WorkDeclined)
		}
		reply(gateForm{Allow: answer.Decision != agentproto.Decline, Reason: answer.Reason})
	})

	submit := func(check agent.Check) {
		if slices.Contains(c.approvals, open) {
			c.emit(check)
		}
	}
	switch mode := c.settings.Mode; {
	case check.Call.Kind == agentproto.AskTool && mode == agentproto.ModePlan:
		c.rpc.call("mcpServerStatus/list", serversParams{ThreadID: t.id, Detail: "toolsAndAuthOnly"}, func(result json.RawMessage, _ error) {
			check.Call.Effect = agent.EffectOf(check.Call.Subject, agent.Decode[serverPage](result).tools())
			submit(check)
		})
	case check.Call.Kind != agentproto.AskCommand, mode == agentproto.ModeAuto, mode == agentproto.ModeEdits && t.reach != anywhere:
		submit(check) // these modes leave a command to Codex, whatever it will make of it
	default:
		c.foresee(gated, func(f forecast) {
			if f.ruling == forbidden {
				c.answer(open.id, agentproto.Answer{Decision: agentproto.Decline, Reason: "One of their Codex rules forbids it."})
			}
			submit(f.applyTo(check, t.reach))
		})
	}
}

// checkOf describes a call, for the gate and for the transcript.
func (c *conversation) checkOf(gated gatedCall, reach reach) (agent.Check, agentproto.Tool) {
	switch gated.Tool {
	case shellTool:
		call := agentproto.Approval{Kind: agentproto.AskCommand, Subject: gated.command(), Dir: c.otherDir(gated.Cwd)}
		return agent.Check{Call: call, Guard: reach.guard()}, commandTool(call.Subject, call.Dir)
	case patchTool:
		tool := editTool(previewPatch(gated.command(), gated.Cwd))
		return agent.Check{Call: agentproto.Approval{Kind: agentproto.AskEdit, Subject: tool.Subject, Changes: tool.Changes}, Guard: reach.guard()}, tool
	default:
		call := agentproto.Approval{Kind: agentproto.AskTool, Subject: agent.ToolName(gated.Tool), Detail: objectText(gated.Input)}
		guard := permission.OwnChecks
		if reach == anywhere { // Codex then asks about no tool
			guard = permission.NoGuard
		}
		return agent.Check{Call: call, Guard: guard}, agentproto.Tool{Kind: agentproto.ToolOther, Name: call.Subject, Subject: call.Detail}
	}
}

func (g gatedCall) command() string { return agent.Decode[struct{ Command string }](g.Input).Command }

// callAtGate shows a call before Codex does, which it never will if the call is refused or its sandbox stops it at once.
func (c *conversation) callAtGate(t *thread, gated gatedCall, tool agentproto.Tool) *call {
	for _, k := range t.calls { // a patch that is given to the shell comes a second time, under another id
		if gated.Tool == patchTool && k.unstarted && !k.asking && k.isCommand() && strings.Contains(k.tool.Subject, gated.command()) {
			return k
		}
	}
	k := c.showCall(t, gated.ID, tool)
	k.unstarted = true
	return k
}

// endUnstarted ends the calls that passed the gate and of which Codex has said nothing, once the model has gone on.
func (c *conversation) endUnstarted(t *thread) {
	for _, k := range slices.Clone(t.calls) {
		if k.unstarted && !k.asking {
			k.tool.Output = "Codex refused this, or its sandbox stopped it at once."
			c.endCall(t, k, agentproto.WorkFailed)
		}
	}
}

// withdrawChecks refuses what a turn that has ended left at the gate. Codex would go on waiting for the forms.
func (c *conversation) withdrawChecks(t *thread) {
	for _, a := range slices.Clone(c.approvals) {
		if a.call != nil && a.call.unstarted && slices.Contains(t.calls, a.call) {
			c.resolved(a.request)
			c.rpc.write(outgoing{ID: a.request, Result: elicitationResult{Action: verdict(false)}})
		}
	}
}

// hookCompleted reports what the person's hooks did, and the end of the relay.
func (c *conversation) hookCompleted(t *thread, run hookRun) {
	var words []string
	failed := false
	for _, entry := range run.Entries {
		failed = failed || entry.Kind == "error"
		if entry.Kind != "context" {
			words = append(words, entry.Text)
		}
	}
	said, name := strings.Join(words, "\n"), "Codex's "+run.EventName+" hook"
	switch {
	case run.isGate() && !failed:
	case run.isGate() && t == c.main: // it would refuse every call from now on
		c.exited(errors.New("magi can no longer check Codex's calls: " + said))
	case run.isGate(): // each subagent has a relay of its own
		c.warn("magi cannot check the calls of one of Codex's subagents, so they are refused: " + said)
	case run.Status == statusBlocked, run.Status == statusStopped:
		c.emit(agentproto.Notice{Text: name + " objects: " + cmp.Or(said, "it gave no reason"), Warning: true})
	case run.Status == statusFailed:
		c.warn(name + " failed: " + said)
	case said != "":
		c.emit(agentproto.Notice{Text: name + " says: " + said})
	}
}
