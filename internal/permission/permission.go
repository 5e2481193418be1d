// Package permission decides what an agent may do: given what is asked, why,
// the mode and the rules, it says allow, decline or ask. It does no I/O.
package permission

import (
	"path/filepath"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/agent/builtin/readonly"
)

// Guard is what holds a call back if magi does not.
type Guard int

// The guards.
const (
	// NoGuard says that magi's gate is the only check. An agent's built-in
	// "allow everything" is no guard.
	NoGuard Guard = iota
	// OwnChecks says that the agent, in its mode that matches the session's, goes
	// on to apply its own checks and the person's rules, and asks where they say so.
	OwnChecks
	// OwnRule says that a rule which the person gave the agent lets the call run.
	OwnRule
	// ReadOnlySandbox says that the call runs unasked where it can change nothing.
	ReadOnlySandbox
	// WriteSandbox says that it runs unasked where it can change only the folders.
	WriteSandbox
	// AgentAsks marks a question of the agent's own. Drivers send it as an Approval.
	AgentAsks
)

// Request is a call that waits for a decision.
type Request struct {
	agentproto.Approval
	Guard Guard
	// Files are the real paths that it reads or changes. One that could lead
	// anywhere is empty.
	Files []string
}

// Policy is what the person has allowed.
type Policy struct {
	Mode agentproto.Mode
	// Folders are real paths.
	Folders []string
	// Granted is set if an earlier answer covers the request.
	Granted bool
}

// Verdict is what becomes of a request.
type Verdict int

// The verdicts.
const (
	Ask     Verdict = iota // put it to the person
	Allow                  // by the mode or a rule
	Defer                  // leave it to the guard
	Decline                // plan mode forbids it
)

// Decide judges a request.
func (p Policy) Decide(r Request) Verdict {
	plan := p.Mode == agentproto.ModePlan
	switch {
	case r.Kind == agentproto.AskQuestion, r.Kind == agentproto.AskPlan:
		return Ask
	case plan && r.changes():
		return Decline
	case r.Reserved != "", r.LeavesSandbox, plan && r.Kind == agentproto.AskTool && r.Effect == "":
		return Ask
	case p.Mode == agentproto.ModeAuto, p.Granted,
		r.Kind == agentproto.AskRead && p.Within(r),
		r.Kind == agentproto.AskEdit && p.Mode == agentproto.ModeEdits && p.Within(r):
		return Allow
	}
	onlyReads := r.Kind == agentproto.AskCommand && readonly.Command(r.Subject)
	switch {
	case r.Guard == NoGuard && onlyReads:
		return Allow
	case r.Guard == NoGuard, r.Guard == AgentAsks,
		r.Guard == WriteSandbox && p.Mode != agentproto.ModeEdits && !onlyReads && r.Kind != agentproto.AskRead:
		return Ask
	}
	return Defer
}

func (r Request) changes() bool {
	if r.Kind == agentproto.AskCommand {
		return r.LeavesSandbox || r.Guard != ReadOnlySandbox && !readonly.Command(r.Subject)
	}
	return r.Kind == agentproto.AskEdit || r.Effect == agentproto.EffectChanges
}

// Within reports whether all of a request's files are plainly inside the folders.
func (p Policy) Within(r Request) bool {
	return len(r.Files) > 0 && !slices.ContainsFunc(r.Files, func(file string) bool {
		return !slices.ContainsFunc(p.Folders, func(folder string) bool {
			return Inside(folder, file) &&
				(r.Kind == agentproto.AskRead || !slices.Contains(strings.Split(strings.ToLower(file), "/"), ".git"))
		})
	})
}

// Inside reports whether path is folder or lies below it. Both are real paths.
func Inside(folder, path string) bool {
	rest, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsAbs(path) && filepath.IsLocal(rest)
}
