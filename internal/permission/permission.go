// Package permission decides what an agent may do: given what is asked, why,
// the mode and the rules, it says allow, decline or ask.
//
// Place.Inspect turns a call into a Request, and learns of files only through
// the Disk that it is given. Policy.Decide is a pure function of that.
//
// Whatever is not understood is asked. A wrong question costs the person a key
// press; a wrong yes runs something that nobody approved.
package permission

import (
	"path/filepath"
	"regexp"
	"slices"

	"magi/agentproto"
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

// Policy is what the person has allowed.
type Policy struct {
	Mode agentproto.Mode
	// Folders are the real paths of those besides the session's own.
	Folders []string
	Rules   []agentproto.Rule
	// Left are working trees that a copied session has only in its history. It may change nothing there.
	Left []string
}

// Verdict is what becomes of a request.
type Verdict int

// The verdicts.
const (
	Ask      Verdict = iota // put it to the person
	Allow                   // by the mode or a rule
	Defer                   // leave it to the guard
	Decline                 // plan mode forbids it
	Redirect                // it would change a working tree that the session has left
)

// Decide judges a request.
func (p Policy) Decide(r Request) Verdict {
	switch {
	case r.Kind == agentproto.AskQuestion, r.Kind == agentproto.AskPlan:
		return Ask
	case p.Mode == agentproto.ModePlan && r.changes():
		return Decline
	case r.changes() && p.reachesBack(r):
		return Redirect
	case p.reservation(r) != "":
		return Ask
	case p.covers(r):
		return Allow
	case r.LeavesSandbox:
		return Ask
	case p.modeAllows(r):
		return Allow
	case p.guardSuffices(r):
		return Defer
	}
	return Ask
}

// changes reports whether a request could change something, as far as is known.
func (r Request) changes() bool {
	if r.Kind == agentproto.AskCommand && r.Guard != ReadOnlySandbox && !r.script.onlyReads() {
		return true
	}
	return r.LeavesSandbox || r.Kind == agentproto.AskEdit || r.Effect == agentproto.EffectChanges
}

// reachesBack reports whether a request names a working tree that the session has left.
// Where a command writes is not known, so naming one is enough.
func (p Policy) reachesBack(r Request) bool {
	return slices.ContainsFunc(p.Left, func(tree string) bool {
		if slices.ContainsFunc(r.Files, func(path string) bool { return Inside(tree, path) }) {
			return true
		}
		return r.Kind == agentproto.AskCommand && regexp.MustCompile(regexp.QuoteMeta(tree)+`($|[^\w.-])`).MatchString(r.Subject)
	})
}

// reservation says why a request is for the person alone, if it is.
func (p Policy) reservation(r Request) agentproto.Reservation {
	switch {
	case r.Reserved == agentproto.ReservedByRule, r.Reserved == agentproto.ReservedBySafety, r.Reserved == agentproto.ReservedUnknown:
		return r.Reserved
	case r.Kind == agentproto.AskDelegate && !p.covers(r):
		return agentproto.ReservedProvider
	case r.protected && p.Mode != agentproto.ModeAuto:
		return agentproto.ReservedSettings
	case r.Kind == agentproto.AskTool && r.Effect == "" && p.Mode == agentproto.ModePlan:
		return agentproto.ReservedInPlan
	}
	return ""
}

func (p Policy) modeAllows(r Request) bool {
	if p.Mode == agentproto.ModeAuto {
		return true
	}
	// Where an agent has checks of its own, they say what only reads.
	return r.Guard == NoGuard && r.script.onlyReads() && !r.script.runsGitPrograms() && !p.outside(r)
}

// guardSuffices reports whether the guard is at least as strict as the mode.
func (p Policy) guardSuffices(r Request) bool {
	switch r.Guard {
	case OwnRule:
		return true
	case OwnChecks, ReadOnlySandbox:
		return !r.script.runsGitPrograms()
	case WriteSandbox:
		return p.Mode == agentproto.ModeEdits || r.Kind == agentproto.AskRead || r.script.onlyReads() && !r.script.runsGitPrograms()
	default:
		return false
	}
}

// outside reports whether a request is known to reach, or a read or an edit
// might reach, beyond the folders.
func (p Policy) outside(r Request) bool {
	if len(r.Files) == 0 {
		return r.Kind == agentproto.AskRead || r.Kind == agentproto.AskEdit
	}
	return !allInside(p.folders(r), r.Files)
}

func (p Policy) folders(r Request) []string { return append([]string{r.cwd}, p.Folders...) }

func allInside(folders, paths []string) bool {
	return all(paths, func(path string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return Inside(folder, path) })
	})
}

// Inside reports whether path is folder or lies below it. Both are real paths.
func Inside(folder, path string) bool {
	rest, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsAbs(path) && filepath.IsLocal(rest)
}

func all[T any](list []T, ok func(T) bool) bool {
	return !slices.ContainsFunc(list, func(v T) bool { return !ok(v) })
}
