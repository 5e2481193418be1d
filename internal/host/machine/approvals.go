package machine

import (
	"cmp"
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

// SetMode changes the mode, also for the approvals that wait.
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
		m.reconsider()
	}
	return nil
}

// AddPermissions gives the session more rules and folders.
func (m *Machine) AddPermissions(added agentproto.PermissionParams) {
	m.setPermissions(m.state.Permissions().With(added))
}

// RemovePermissions takes rules and folders from the session.
func (m *Machine) RemovePermissions(removed agentproto.PermissionParams) {
	m.setPermissions(m.state.Permissions().Without(removed))
}

func (m *Machine) setPermissions(next agentproto.PermissionsChanged) {
	sameFolders := slices.Equal(next.Folders, m.state.Folders)
	if sameFolders && slices.Equal(next.Rules, m.state.Rules) {
		return
	}
	m.emit(next)
	if !sameFolders {
		m.passAccess()
	}
	m.reconsider()
}

// Answer takes a person's answer. The first one wins.
func (m *Machine) Answer(approvalID string, answer agentproto.Answer) error {
	i := slices.IndexFunc(m.asked, func(r Request) bool { return r.ApprovalID == approvalID })
	if i < 0 {
		return agentproto.Errorf(agentproto.CodeNotFound, "that approval was already answered or withdrawn")
	}
	r, allowed := m.asked[i], answer.Decision.Allows()
	switch {
	case !allowed && answer.Decision != agentproto.Decline:
		return agentproto.Errorf(agentproto.CodeInvalidParams, "the decision must be allow, allow_session, allow_repository or decline")
	case allowed && len(answer.Answers) != len(r.Questions):
		return agentproto.Errorf(agentproto.CodeInvalidParams, "%d questions need as many answers", len(r.Questions))
	case len(answer.Rules) > 0 && (!allowed || answer.Decision == agentproto.Allow):
		return agentproto.Errorf(agentproto.CodeInvalidParams, "rules go with allow_session or allow_repository")
	}
	if allowed && r.Kind == agentproto.AskPlan && m.mode() == agentproto.ModePlan {
		if err := m.SetMode(agentproto.ModeAsk); err != nil {
			return err
		}
	}
	m.resolve(r.Approval, agentproto.ApprovalResolved{Answer: answer})
	if !allowed {
		m.reply(r.Approval, answer)
		return nil
	}
	// Neither an agent nor a child hears of rules: they are kept where they can be taken back.
	m.letThrough(r, true)
	m.reply(r.Approval, agentproto.Answer{Decision: agentproto.Allow, Answers: answer.Answers})
	if answer.Decision == agentproto.AllowRepository {
		for i := range m.asked {
			m.asked[i].Rules = slices.Concat(m.asked[i].Rules, answer.Rules)
		}
	}
	m.reconsider()
	return nil
}

func (m *Machine) resolve(approval agentproto.Approval, end agentproto.ApprovalResolved) {
	end.ApprovalID, end.Kind, end.Subject = approval.ApprovalID, approval.Kind, plaintext.Head(approval.Subject, commandBytes)
	end.Questions = approval.Questions
	if approval.Kind == agentproto.AskPlan {
		end.Plan = cmp.Or(end.Plan, approval.Detail)
	}
	m.emit(end)
	m.asked = slices.DeleteFunc(m.asked, func(r Request) bool { return r.ApprovalID == approval.ApprovalID })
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
			if approval.Kind == agentproto.AskDelegate && decision == agentproto.Withdrawn { // magi's own tool still waits
				m.reply(approval, agentproto.Answer{Decision: agentproto.Decline})
			}
		}
	}
}
