package machine

import (
	"slices"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/permission"
)

// keptGatedCalls is more calls than agents ever have under way at once.
const keptGatedCalls = 256

// Request is an agent's Check or Approval, with the files that the host found it to name.
type Request struct{ permission.Request }

// EventName implements agentproto.Payload.
func (Request) EventName() string { return "request" }

// gatedCall is a call that came to the gate, and that its agent may still ask about.
type gatedCall struct {
	toolID, approvalID string
	// allowed says that the mode or a rule let it through, and approved that the person did.
	allowed, approved bool
}

func (m *Machine) access() agent.Access { return agent.Access{Mode: m.mode()} }

// passAccess tells the running agents of a change.
func (m *Machine) passAccess() {
	for _, a := range m.agents {
		if a.provider != "" {
			m.do(SetAccess{Agent: a.id, Access: m.access()})
		}
	}
}

// request answers a call, or puts it to the person.
func (m *Machine) request(from instance, r permission.Request) {
	r.ApprovalID, r.ToolID, r.TaskID = Qualify(from.id, r.ApprovalID), Qualify(from.id, r.ToolID), Qualify(from.id, r.TaskID)
	if from.id == Delegates { // the child has applied its own mode and rules
		m.emit(r.Approval)
		return
	}
	policy := permission.Policy{Mode: m.mode(), Folders: append([]string{m.Folder}, from.folders...)}
	r.Outside = (r.Kind == agentproto.AskEdit || r.Kind == agentproto.AskRead) && !policy.Within(r)
	earlier := m.gatedCall(r)
	if earlier.allowed && r.Reserved == "" && !r.LeavesSandbox {
		r.Reserved = agentproto.ReservedUnknown
	}
	if r.Reserved == "" && !r.LeavesSandbox {
		r.Grant = grantFor(r.Approval)
	}
	policy.Granted = r.Grant != "" && slices.Contains(m.state.Grants, r.Grant)
	verdict := policy.Decide(r)
	if r.Guard != permission.AgentAsks && r.ToolID != "" {
		m.gated = append(m.gated[max(0, len(m.gated)-keptGatedCalls):], gatedCall{toolID: r.ToolID, approvalID: r.ApprovalID, allowed: verdict == permission.Allow})
	}

	switch {
	case from.id != m.current && r.TaskID == "" && r.Kind != agentproto.AskQuestion:
		m.decline(r.Approval, "Another agent has taken over this conversation. Stop here.", nil)
	case verdict == permission.Decline:
		m.decline(r.Approval, "This session is in plan mode, where nothing may be changed.", nil)
	case verdict == permission.Allow, earlier.approved && !r.LeavesSandbox:
		m.reply(r.ApprovalID, agentproto.Answer{Decision: agentproto.Allow})
	case verdict == permission.Defer:
		m.reply(r.ApprovalID, agentproto.Answer{Decision: agent.Defer})
	case m.policy().Unattended:
		m.decline(r.Approval, "Nobody is there to ask, so this was declined.", &agentproto.Needed{Reserved: r.Reserved})
	default:
		m.emit(r.Approval)
	}
}

// gatedCall returns what the gate made of the call that an agent now asks about.
func (m *Machine) gatedCall(r permission.Request) gatedCall {
	if r.Guard == permission.AgentAsks && r.Kind != agentproto.AskQuestion && r.Kind != agentproto.AskPlan {
		for _, call := range slices.Backward(m.gated) {
			if call.toolID == r.ToolID {
				return call
			}
		}
	}
	return gatedCall{}
}

func (m *Machine) approvedAtGate(approvalID string) {
	if i := slices.IndexFunc(m.gated, func(call gatedCall) bool { return call.approvalID == approvalID }); i >= 0 {
		m.gated[i].approved = true
	}
}

// decline refuses a call without asking anybody.
func (m *Machine) decline(approval agentproto.Approval, reason string, needed *agentproto.Needed) {
	answer := agentproto.Answer{Decision: agentproto.Decline, Reason: reason}
	m.resolve(approval, agentproto.ApprovalResolved{Answer: answer, Automatic: true, Needed: needed})
	m.reply(approval.ApprovalID, answer)
}

// reply gives an agent its answer. Every call that goes ahead passes here.
func (m *Machine) reply(approvalID string, answer agentproto.Answer) {
	from, own := unqualify(approvalID)
	m.do(Answer{Agent: from, ApprovalID: own, Answer: answer})
}
