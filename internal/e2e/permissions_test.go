package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

func madeFile(m *magitest.Magi, name string) bool {
	_, err := os.Stat(m.Path(name))
	return err == nil
}

func commitAll(m *magitest.Magi) {
	m.Git("init", "-q")
	m.Git("add", "-A")
	m.Git("commit", "-q", "--allow-empty", "-m", "start")
}

func TestARepositorysRuleHoldsInItsWorktreesUntilRevoked(t *testing.T) {
	m := onBuiltin(t)
	commitAll(m)
	m.Model.Script(ms.Calls(ms.Shell("git tag one")), ms.Calls(ms.Shell("git tag two 2>&1 | tail -5")), ms.Text("Done."))
	s := m.Session()
	s.Prompt("go")
	s.Decide(s.Asked(), agentproto.AllowRepository)
	s.Completed()
	wantContains(t, m.Output("permissions", "--json"), `"rule":"git tag *"`, `"scope":"repository"`)

	m.Model.Script(ms.Calls(ms.Shell("git tag three")), ms.Text("Done."))
	m.Output("run", "--worktree", "side", "go")
	wantContains(t, m.Git("tag"), "one", "two", "three")

	m.Output("permissions", "rm", " git  tag *")
	m.Model.Script(ms.Calls(ms.Shell("git tag four")))
	s.Prompt("again")
	s.Asked()
}

func TestAFolderThatClaimsToBeAWorktreeGetsNoRules(t *testing.T) {
	m := onBuiltin(t)
	commitAll(m)
	m.Git("worktree", "add", "-q", filepath.Join(m.Home, "true"))
	m.Model.Script(ms.Calls(ms.Shell("make test")), ms.Text("Done."))
	s := m.Session()
	s.Prompt("go")
	s.Decide(s.Asked(), agentproto.AllowRepository)
	s.Completed()
	m.WriteFile("../false/.git", "gitdir: "+m.Path(".git/worktrees/true")+"\n")
	wantContains(t, m.Output("permissions", "-C", filepath.Join(m.Home, "true")), "make test *")
	if listed := m.Output("permissions", "-C", m.Path("../false")); listed != "" {
		t.Errorf("the impostor has %s", listed)
	}
}

func TestAScriptNeedsNoAutoMode(t *testing.T) {
	m := onBuiltin(t)
	lib := filepath.Dir(m.WriteFile("../lib/a.txt", "from the library"))
	m.WriteConfig(`allow = ["mkdir *"]`)
	m.Model.Script(ms.Calls(ms.Shell("mkdir d && touch d/f"), ms.Read(lib+"/a.txt"), ms.Shell("rm -r d")), ms.Text("Done."))
	result := m.Run("run", "--allow", "touch *", "--add-dir", "../lib", "go")
	wantContains(t, strings.Join(lastRequest(m).ToolResults(), "\n"), "from the library")
	wantContains(t, result.Stderr, "--allow 'rm -r d' or --mode auto")
	if !madeFile(m, "d/f") {
		t.Errorf("the rules did not hold, or covered more: %+v", result)
	}

	wantContains(t, m.Output("permissions", "--session", list(t, m)[0].SessionID), "touch *", "mkdir *", lib)
	for cause, args := range map[string][]string{
		`"make test*": * may only`: {"run", "--allow", "make test*", "go"}, `nowhere" is not a folder`: {"run", "--add-dir", "nowhere", "go"},
		"config.toml": {"permissions", "rm", "mkdir *"}, "no rule": {"permissions", "rm", "touch *"},
	} {
		if result := m.Run(args...); result.Code == 0 || !strings.Contains(result.Stderr, cause) {
			t.Errorf("%q: %+v", args, result)
		}
	}
	if sessions := list(t, m); len(sessions) != 1 {
		t.Errorf("the mistakes left %d sessions", len(sessions))
	}
}

func TestTheBuiltinAgentSendsNothingFromOutsideUnasked(t *testing.T) {
	m := onBuiltin(t)
	key := m.WriteFile("../key", "very private")
	m.Setenv("ANTHROPIC_API_KEY", "also private")
	m.Model.Script(ms.Calls(ms.Read(key), ms.Shell("cat "+key), ms.Read("/proc/self/environ"), ms.Shell("cat /proc/self/environ"), ms.Shell("env")), ms.Text("Done."))
	m.Run("run", "--allow", "env", "go")
	results := lastRequest(m).ToolResults()
	if all := strings.Join(results, "\n"); strings.Contains(all, " private") || strings.Count(all, "declined, and") != 4 || !strings.Contains(results[4], "PATH=") {
		t.Errorf("the model is told %q", results)
	}
}

func TestGitRunsNoProgramOfTheRepositorysBeforeTrust(t *testing.T) {
	for name, setUp := range map[string]func(m *magitest.Magi, program string){
		"fsmonitor": func(m *magitest.Magi, program string) { m.Git("config", "core.fsmonitor", program) },
		"textconv":  func(m *magitest.Magi, program string) { m.Git("config", "diff.x.textconv", program) },
		"submodule": func(m *magitest.Magi, program string) {
			m.Git("clone", "-q", ".", "sub")
			m.Git("add", "sub")
			m.Git("-C", "sub", "config", "core.fsmonitor", program)
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := onBuiltin(t)
			m.WriteConfig("checkpoints = false")
			m.WriteFile(".gitattributes", "* diff=x\n")
			commitAll(m)
			m.WriteFile(".gitattributes", "* diff=x\n\n")
			setUp(m, "touch "+m.Path("ran")+"; false")
			for _, trusted := range []bool{false, true} {
				m.Model.Script(ms.Calls(ms.Shell("git status; git diff")), ms.Text("Done."))
				args := []string{"run", "--mode", "plan", "go"}
				if trusted {
					args = append(args, "--trust")
				}
				if result := m.Run(args...); madeFile(m, "ran") != trusted {
					t.Errorf("trusted %v: %+v", trusted, result)
				}
			}
		})
	}
}

func TestGitShowsNoOtherFoldersFilesUnasked(t *testing.T) {
	m := onBuiltin(t)
	m.WriteConfig("checkpoints = false")
	m.WriteFile("key", "a decoy")
	commitAll(m)
	m.Git("config", "core.worktree", filepath.Dir(m.WriteFile("../keys/key", "very private")))
	m.Model.Script(ms.Calls(ms.Shell("git diff")), ms.Text("Done."))
	m.Run("run", "go")
	wantContains(t, lastRequest(m).Text(ms.RoleTool), "declined")
}

func TestEditsModeAsksForTheFolderOfGitsHooks(t *testing.T) {
	m := onBuiltin(t)
	commitAll(m)
	m.Git("config", "core.hooksPath", "tools/hooks")
	m.Model.Script(ms.Calls(ms.Write("tools/hooks/pre-commit", "x"), ms.Write("tools/other", "x")), ms.Text("Done."))
	if result := m.Run("run", "--mode", "edits", "go"); madeFile(m, "tools/hooks/pre-commit") || !madeFile(m, "tools/other") {
		t.Errorf("the wrong files were written: %+v", result)
	}
}

func TestDelegatingToAnotherProviderIsAskedEvenInAuto(t *testing.T) {
	m := onBuiltin(t)
	child := addSecond(t, m, "")
	m.Model.Script(delegation(), ms.Text("Not delegated."))
	s := autoSession(m)
	s.Prompt("go")
	approval := s.Asked()
	if approval.Reserved != agentproto.ReservedProvider || approval.Subject != "second" || approval.Detail != "the errand" {
		t.Errorf("asked as %+v", approval)
	}
	s.Decide(approval, agentproto.Decline)
	s.Completed()
	if len(child.Requests()) > 0 || len(list(t, m)) != 1 {
		t.Error("the task was delegated")
	}
}

func TestAChildHasItsParentsRulesAndSaysWhoAsks(t *testing.T) {
	m := onBuiltin(t)
	child := addSecond(t, m, `fallback = ["second"]`)
	gate := ms.NewGate()
	child.Script(ms.Calls(ms.Shell("mkdir a"), ms.Shell("mkdir b")).HeldAt(gate, 0), ms.Text("the findings"))
	m.Model.Script(delegation(), ms.Text("Delegated."), ms.Text("Thanks."))
	s := m.Session()
	s.Turn("go")
	gate.Open()
	approval := s.Asked()
	s.Answer(approval, agentproto.Answer{Decision: agentproto.AllowSession, Rules: approval.Offer})
	s.Completed()
	if approval.Agent != "second" || !madeFile(m, "b") {
		t.Errorf("asked as %+v", approval)
	}
}
