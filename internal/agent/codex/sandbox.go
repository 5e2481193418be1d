package codex

import (
	"encoding/json"
	"reflect"
	"slices"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/permission"
)

const (
	// Codex's own permission profiles. Each keeps the paths that the person's profile may not read.
	readOnlyProfile  = ":read-only"
	workspaceProfile = ":workspace"

	// modeNote corrects the history, in which Codex puts every interrupt down to the person.
	modeNote = "[magi] That turn was cut short only to change your permissions. Its request still stands: go on with it."
	autoNote = "Codex keeps its sandbox in auto mode, and still asks before it leaves it."
)

// reach is where a sandbox lets a command write.
type reach int

const (
	anywhere reach = iota
	inFolders
	nowhere
)

func (r reach) guard() permission.Guard {
	return [...]permission.Guard{anywhere: permission.NoGuard, inFolders: permission.WriteSandbox, nowhere: permission.ReadOnlySandbox}[r]
}

// sandbox is named by a profile, or else given by a policy.
type sandbox struct {
	Profile string          `json:"permissions,omitempty"`
	Policy  json.RawMessage `json:"sandboxPolicy,omitempty"`
}

func reachOf(policy json.RawMessage, profile string) reach {
	switch agent.Decode[struct{ Type string }](policy).Type {
	case "readOnly":
		if isOwnProfile(profile) { // it can grant what a policy cannot express
			return inFolders
		}
		return nowhere
	case "workspaceWrite":
		return inFolders
	default:
		return anywhere
	}
}

// isOwnProfile reports whether the person wrote a profile.
func isOwnProfile(id string) bool { return id != "" && id[0] != ':' }

// sandboxes are what a conversation can choose from.
type sandboxes struct {
	own      sandbox // the person's
	ownReach reach
	// workspaceAllowed is false if an administrator forbids that profile.
	workspaceAllowed bool
	// withheld has the modes that cannot be held, if Codex does not run magi's hook.
	withheld map[agentproto.Mode]string
}

// withheldWithoutGate returns the modes that need the gate. Rules take their commands out of any sandbox.
func withheldWithoutGate(hasRules bool) map[agentproto.Mode]string {
	const why = "Codex has hooks turned off, or is too old, so magi cannot check its calls"
	withheld := map[agentproto.Mode]string{agentproto.ModeEdits: why}
	if hasRules {
		withheld[agentproto.ModePlan] = why
	}
	return withheld
}

func (s sandboxes) check(mode agentproto.Mode) error {
	if why := s.withheld[mode]; why != "" {
		return agent.WithheldMode(mode, why)
	}
	return nil
}

func (s sandboxes) forMode(mode agentproto.Mode) sandbox {
	switch {
	case mode == agentproto.ModePlan, s.withheld != nil && mode != agentproto.ModeAuto:
		return sandbox{Profile: readOnlyProfile}
	case mode == agentproto.ModeEdits && s.workspaceAllowed && s.ownReach != inFolders && !isOwnProfile(s.own.Profile):
		return sandbox{Profile: workspaceProfile}
	default:
		return s.own
	}
}

// turnAccess is what Codex fixes for the length of a turn.
type turnAccess struct {
	sandbox
	Folders []string `json:"runtimeWorkspaceRoots,omitempty"`
	plan    bool
}

func (c *conversation) wantedAccess() turnAccess {
	return turnAccess{
		sandbox: c.sandboxes.forMode(c.settings.Mode), Folders: append([]string{c.cwd}, c.settings.Folders...),
		plan: c.settings.Mode == agentproto.ModePlan,
	}
}

func (c *conversation) setAccess(access agent.Access) {
	c.settings.Access = access
	c.renewAccess()
	c.holdSubagentsToPlan()
}

// holdSubagentsToPlan ends what the gate cannot hold. A subagent's turn cannot be given
// another sandbox, and what it types into a running command passes no hook.
func (c *conversation) holdSubagentsToPlan() {
	if c.settings.Mode != agentproto.ModePlan {
		return
	}
	for _, t := range c.threads {
		if t == c.main {
			continue
		}
		if c.sandboxes.withheld != nil && t.reach != nowhere { // with no gate, it could do anything else too
			c.interruptThread(t)
		}
		shells := slices.DeleteFunc(t.commands(), func(k *call) bool { return k.harmless || k.killed })
		for _, k := range shells {
			c.emit(agentproto.Notice{Text: "Plan mode ends a subagent's command, since it could type changes into it: " + k.tool.Subject})
		}
		c.kill(t, shells)
	}
}

// renewAccess interrupts a turn whose access is out of date, for conclude to go
// on with it in a new one. It waits for a moment when that ends no call.
func (c *conversation) renewAccess() {
	t, want := c.turn, c.wantedAccess()
	switch {
	case t == nil || t.native == "" || t.native != c.main.running || t.interrupted || !t.underWay:
	case reflect.DeepEqual(want, c.access):
	case len(c.approvals) > 0, slices.ContainsFunc(c.main.calls, func(k *call) bool { return !k.isTask() && !k.unstarted }):
	case want.plan && c.sandboxes.withheld == nil && len(c.main.commands()) == 0:
		// The gate holds everything but what is typed into a running command.
	default:
		t.renewing = true
		c.interruptThread(c.main)
	}
}

// noteReach sets the reach of a turn that has started. A subagent has the sandbox
// of the turn that gave it its work, which is one of those that are running.
func (c *conversation) noteReach(t *thread) {
	if t == c.main {
		t.reach = c.nextReach
		if c.settings.Mode == agentproto.ModeAuto && t.reach != anywhere && !c.said[autoNote] {
			c.said[autoNote] = true
			c.emit(agentproto.Notice{Text: autoNote})
		}
		return
	}
	for _, other := range c.threads {
		if other == c.main || other.running != "" {
			t.reach = min(t.reach, other.reach)
		}
	}
}
