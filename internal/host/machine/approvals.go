package machine

import (
	"slices"

	"magi/agentproto"
	"magi/internal/plaintext"
)

// mode is the session's mode, or its parent's if that is stricter.
func (m *Machine) mode() agentproto.Mode {
	if loosest := m.LoosestMode(); looser(m.state.Mode, loosest) {
		return loosest
	}
	return m.state.Mode
}

func looser(a, b agentproto.Mode) bool {
	return slices.Index(agentproto.Modes(), a) > slices.Index(agentproto.Modes(), b)
}

// SetMode changes the mode. Approvals already asked stay asked: a person who
// cycles through the modes has not answered them.
func (m *Machine) SetMode(mode agentproto.Mode) error {
	if !slices.Contains(agentproto.Modes(), mode) {
		return agentproto.Errorf(agentproto.CodeInvalidParams, "%q is not plan, ask, edits or auto", mode)
	}
	if loosest := m.LoosestMode(); looser(mode, loosest) {
		return agentproto.Errorf(agentproto.CodeInvalidParams, "a delegated session cannot be looser than its parent, which is in %s mode", loosest)
	}
	if mode != m.state.Mode {
		m.emit(agentproto.ModeChanged{Mode: mode})
		m.do(PassMode{Mode: mode})
		m.passAccess()
	}
	return nil
}

// grantFor words what allowing an approval for the session would allow. Equal
// words are the same grant.
func grantFor(approval agentproto.Approval) string {
	switch {
	case approval.Subject == "" && approval.Kind != agentproto.AskEdit:
		return ""
	case approval.Kind == agentproto.AskCommand:
		return "run " + approval.Subject
	case approval.Kind == agentproto.AskTool:
		return "use " + approval.Subject
	case approval.Kind == agentproto.AskEdit && !approval.Outside:
		return "edit files in this folder"
	}
	return ""
}

// Answer takes a person's answer. The first one wins.
func (m *Machine) Answer(approvalID string, answer agentproto.Answer) error {
	i := slices.IndexFunc(m.state.Approvals, func(a agentproto.Approval) bool { return a.ApprovalID == approvalID })
	if i < 0 {
		return agentproto.Errorf(agentproto.CodeNotFound, "that approval was already answered or withdrawn")
	}
	approval := m.state.Approvals[i]
	allowed := answer.Decision == agentproto.Allow || answer.Decision == agentproto.AllowSession
	switch {
	case !allowed && answer.Decision != agentproto.Decline:
		return agentproto.Errorf(agentproto.CodeInvalidParams, "the decision must be allow, allow_session or decline")
	case allowed && len(answer.Answers) != len(approval.Questions):
		return agentproto.Errorf(agentproto.CodeInvalidParams, "%d questions need as many answers", len(approval.Questions))
	}
	if allowed && approval.Kind == agentproto.AskPlan && m.mode() == agentproto.ModePlan {
		if err := m.SetMode(agentproto.ModeAsk); err != nil {
			return err
		}
	}
	m.resolve(approval, agentproto.ApprovalResolved{Answer: answer})
	if allowed {
		m.approvedAtGate(approvalID)
	}

	if allowed && !ownedBy(Delegates)(approvalID) {
		answer.Decision = agentproto.Allow // the host alone remembers grants
	}
	m.reply(approvalID, answer)
	return nil
}

func (m *Machine) resolve(approval agentproto.Approval, end agentproto.ApprovalResolved) {
	end.ApprovalID, end.Kind, end.Subject = approval.ApprovalID, approval.Kind, plaintext.Head(approval.Subject, commandBytes)
	m.emit(end)
	// Agents differ in how a declined call ends, and some never say.
	if tool := m.tool(approval.ToolID); tool != nil && end.Decision == agentproto.Decline {
		tool.declined = true
	}
}

// withdraw closes approvals that nobody here answered.
func (m *Machine) withdraw(decision agentproto.Decision, match func(agentproto.Approval) bool) {
	for _, approval := range m.state.Approvals {
		if match(approval) {
			m.resolve(approval, agentproto.ApprovalResolved{Answer: agentproto.Answer{Decision: decision}})
		}
	}
}
