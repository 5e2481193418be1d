package machine

import (
	"cmp"
	"slices"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/permission"
)

// keptGatedCalls is more calls than agents ever have under way at once.
const keptGatedCalls = 256

// Request is an agent's Check or Approval, with what the host found out about it.
type Request struct {
	permission.Request
	// Rules and Folders hold besides the session's own.
	Rules   []agentproto.Rule
	Folders []string
}

// EventName implements agentproto.Payload.
func (Request) EventName() string { return "request" }

// gatedCall is a call that the gate let through, and that its agent may still ask about.
type gatedCall struct {
	toolID string
	// byPerson is set if the person said yes, and leavesSandbox if that was a yes to leaving it.
	byPerson, leavesSandbox bool
}

func (m *Machine) access() agent.Access {
	return agent.Access{Mode: m.mode(), Folders: m.state.Folders}
}

// passAccess tells the running agents of a change.
func (m *Machine) passAccess() {
	for _, a := range m.agents {
		if a.provider != "" {
			m.do(SetAccess{Agent: a.id, Access: m.access()})
		}
	}
}

func (m *Machine) permissions(r Request) permission.Policy {
	id, _ := unqualify(r.ApprovalID)
	from, _ := m.agent(id)
	rules := slices.Concat(m.state.Rules, r.Rules)
	if r.Kind == agentproto.AskDelegate && id != Delegates { // the session's own provider needs no rule
		for _, own := range []string{from.provider, m.state.Selection.Provider} {
			rules = append(rules, agentproto.Rule{Kind: agentproto.RuleDelegate, Pattern: own})
		}
	}
	return permission.Policy{
		Mode:    m.mode(),
		Folders: slices.Concat(m.state.Folders, from.folders, r.Folders),
		Rules:   rules,
		Left:    cmp.Or(m.state.Fork, &agentproto.Fork{}).Left,
	}
}

// request answers a call, or puts it to the person.
func (m *Machine) request(from instance, r Request) {
	r.ApprovalID, r.ToolID, r.TaskID = Qualify(from.id, r.ApprovalID), Qualify(from.id, r.ToolID), Qualify(from.id, r.TaskID)
	earlier, gated := m.gatedCall(r)
	if gated && r.Reserved == "" && !r.LeavesSandbox {
		r.Reserved = agentproto.ReservedUnknown // an ordinary question would not have come
	}
	policy := m.permissions(r)
	verdict := policy.Decide(r.Request)
	if verdict == permission.Ask && earlier.byPerson && (earlier.leavesSandbox || !r.LeavesSandbox) {
		verdict = permission.Allow
	}

	switch {
	case from.id == Delegates: // the child has applied the mode and the rules
		m.ask(r, r.Approval)
	case from.id != m.current && r.TaskID == "" && r.Kind != agentproto.AskQuestion:
		m.decline(r.Approval, "Another agent has taken over this conversation. Stop here.", nil)
	case verdict == permission.Ask:
		m.ask(r, policy.Question(r.Request))
	default:
		m.carryOut(r, verdict)
	}
}

// ask puts a question to the person, if there is one.
func (m *Machine) ask(r Request, question agentproto.Approval) {
	if m.policy().Unattended && !m.byAttempt(r) {
		needed := m.permissions(r).Needed(r.Request)
		m.decline(r.Approval, "Nobody is there to ask, so this was declined.", &needed)
		return
	}
	m.asked = append(m.asked, r)
	m.emit(question)
}

// carryOut acts on a verdict other than Ask.
func (m *Machine) carryOut(r Request, verdict permission.Verdict) {
	switch verdict {
	case permission.Decline:
		m.decline(r.Approval, "This session is in plan mode, where nothing may be changed.", nil)
	case permission.Redirect:
		m.decline(r.Approval, "That is in the folder which this conversation has left. Work in "+m.state.Origin.Cwd+" instead.", nil)
	case permission.Defer:
		m.reply(r.Approval, agentproto.Answer{Decision: agent.Defer})
	default:
		m.letThrough(r, false)
		m.reply(r.Approval, agentproto.Answer{Decision: agentproto.Allow})
	}
}

// reconsider answers the waiting approvals that the mode and the rules now
// decide. Auto answers no more of them than edits does, because the way from
// ask to plan leads through it.
func (m *Machine) reconsider() {
	for _, r := range slices.Clone(m.asked) {
		policy := m.permissions(r)
		if policy.Mode == agentproto.ModeAuto {
			policy.Mode = agentproto.ModeEdits
		}
		verdict := policy.Decide(r.Request)
		if verdict == permission.Ask || ownedBy(Delegates)(r.ApprovalID) && verdict != permission.Allow {
			continue
		}
		if verdict == permission.Allow || verdict == permission.Defer {
			m.resolve(r.Approval, agentproto.ApprovalResolved{Answer: agentproto.Answer{Decision: agentproto.Allow}, Automatic: true})
		}
		m.carryOut(r, verdict)
	}
}

// letThrough remembers a call that the gate allowed.
func (m *Machine) letThrough(r Request, byPerson bool) {
	if r.Guard != permission.AgentAsks && r.ToolID != "" {
		m.gated = append(m.gated[max(0, len(m.gated)-keptGatedCalls):], gatedCall{toolID: r.ToolID, byPerson: byPerson, leavesSandbox: r.LeavesSandbox})
	}
}

// gatedCall returns the call that an agent now asks about, if the gate let it through.
func (m *Machine) gatedCall(r Request) (call gatedCall, found bool) {
	if r.Guard == permission.AgentAsks && r.Kind != agentproto.AskQuestion && r.Kind != agentproto.AskPlan {
		for _, call := range slices.Backward(m.gated) {
			if call.toolID == r.ToolID {
				return call, true
			}
		}
	}
	return gatedCall{}, false
}

// decline refuses a call without asking anybody.
func (m *Machine) decline(approval agentproto.Approval, reason string, needed *agentproto.Needed) {
	answer := agentproto.Answer{Decision: agentproto.Decline, Reason: reason}
	m.resolve(approval, agentproto.ApprovalResolved{Answer: answer, Automatic: true, Needed: needed})
	m.reply(approval, answer)
}

// reply gives an agent its answer. Every call that goes ahead passes here.
func (m *Machine) reply(call agentproto.Approval, answer agentproto.Answer) {
	from, own := unqualify(call.ApprovalID)
	effect := Answer{Agent: from, ApprovalID: own, Answer: answer}
	if m.recording.underWay && answer.Decision != agentproto.Decline && call.Kind != agentproto.AskRead {
		m.recording.answers = append(m.recording.answers, effect)
		return
	}
	m.do(effect)
}
