package permission

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/realpath"
)

// testDisk is the real disk, on which git runs a program in any folder named "archive".
type testDisk struct{ home string }

func (testDisk) Real(path string) string { return realpath.Of(path) }

func (testDisk) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }

func (d testDisk) Settings() []string { return []string{d.home + "/state"} }

func (testDisk) IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (testDisk) GitPrograms(dir string) []string {
	if filepath.Base(dir) == "archive" {
		return []string{"core.fsmonitor=./x"}
	}
	return nil
}

// newPlace makes a home with a project, a library beside it, and keys.
func newPlace(tb testing.TB) Place {
	tb.Helper()
	home := realpath.Of(tb.TempDir())
	must := func(err error) {
		if err != nil {
			tb.Fatal(err)
		}
	}
	for file := range strings.FieldsSeq("project/a.go project/src/b.go project/archive/c project/links/d project/dotfiles/rc lib/e.go .ssh/key state/f") {
		must(os.MkdirAll(filepath.Dir(filepath.Join(home, file)), 0o700))
		must(os.WriteFile(filepath.Join(home, file), nil, 0o600))
	}
	for link, target := range map[string]string{
		"project/links/key": ".ssh/key", "project/out": "lib", "project/in": "project/src", "project/dangling": "new", ".zshrc": "project/dotfiles/rc",
	} {
		must(os.Symlink(filepath.Join(home, target), filepath.Join(home, link)))
	}
	return Place{Cwd: home + "/project", Home: home, Disk: testDisk{home}}
}

func run(script string) agentproto.Approval {
	return agentproto.Approval{Kind: agentproto.AskCommand, Subject: script}
}

func read(paths ...string) agentproto.Approval {
	return agentproto.Approval{Kind: agentproto.AskRead, Paths: paths}
}

func edit(paths ...string) agentproto.Approval {
	call := agentproto.Approval{Kind: agentproto.AskEdit}
	for _, path := range paths {
		call.Changes = append(call.Changes, agentproto.FileChange{Path: path})
	}
	return call
}

func use(tool string, effect agentproto.ToolEffect) agentproto.Approval {
	return agentproto.Approval{Kind: agentproto.AskTool, Subject: tool, Effect: effect}
}

func reserved(call agentproto.Approval, why agentproto.Reservation) agentproto.Approval {
	call.Reserved = why
	return call
}

func unsandboxed(call agentproto.Approval) agentproto.Approval {
	call.LeavesSandbox = true
	return call
}

func in(dir string, call agentproto.Approval) agentproto.Approval {
	call.Dir = dir
	return call
}

// rules parses rules that are separated by semicolons.
func rules(tb testing.TB, list string) (parsed []agentproto.Rule) {
	tb.Helper()
	for text := range strings.SplitSeq(list, ";") {
		if text == "" {
			continue
		}
		rule, err := ParseRule(text)
		if err != nil {
			tb.Fatal(err)
		}
		parsed = append(parsed, rule)
	}
	return parsed
}

var verdictNames = map[Verdict]string{Ask: "ask", Allow: "allow", Defer: "defer", Decline: "decline"}

func TestDecide(t *testing.T) {
	place := newPlace(t)
	key, lib := place.Home+"/.ssh/key", place.Home+"/lib"
	delegate := agentproto.Approval{Kind: agentproto.AskDelegate, Subject: "claude"}
	for _, c := range []struct {
		call  agentproto.Approval
		guard Guard
		rules string
		want  string // in plan, ask, edits and auto
	}{
		{read("a.go"), NoGuard, "", "allow allow allow allow"},
		{read("a.go", key), NoGuard, "", "ask ask ask allow"},
		{read(), AgentAsks, "", "ask ask ask allow"},
		{read(key), OwnChecks, "", "defer defer defer allow"},
		{read(lib + "/e.go"), AgentAsks, "read:" + lib, "allow allow allow allow"},
		{reserved(read(".env"), agentproto.ReservedByRule), AgentAsks, "read:.", "ask ask ask ask"},

		{edit("a.go"), NoGuard, "", "decline ask allow allow"},
		{edit(), AgentAsks, "edit:.", "decline ask ask allow"},
		{edit("a.go", lib+"/e.go"), NoGuard, "", "decline ask ask allow"},
		{edit("a.go", lib+"/e.go"), NoGuard, "edit:" + lib, "decline ask allow allow"},
		{edit("src/b.go"), NoGuard, "edit:src", "decline allow allow allow"},
		{edit("a.go"), OwnChecks, "", "decline defer allow allow"},
		{edit("a.go"), OwnRule, "", "decline defer allow allow"},
		{edit("a.go"), WriteSandbox, "", "decline ask allow allow"},
		{edit(".mcp.json"), OwnRule, "edit:.", "decline ask ask allow"},
		{reserved(edit("prod.yml"), agentproto.ReservedByRule), AgentAsks, "edit:.", "decline ask ask ask"},

		{run("ls"), NoGuard, "", "allow allow allow allow"},
		{run("ls"), OwnChecks, "", "defer defer defer allow"},
		{run("ls"), AgentAsks, "", "ask ask ask allow"},
		{run("cat " + key), NoGuard, "", "ask ask ask allow"},
		{run("cat " + key), WriteSandbox, "", "defer defer defer allow"},
		{run("cat " + lib + "/e.go"), OwnChecks, "read:" + lib, "allow allow allow allow"},
		{run("make"), NoGuard, "", "decline ask ask allow"},
		{run("make"), ReadOnlySandbox, "", "defer defer defer allow"},
		{run("make"), WriteSandbox, "", "decline ask defer allow"},
		{run("git commit"), OwnRule, "", "decline defer defer allow"},
		{run("git commit"), OwnChecks, "git commit *", "decline allow allow allow"},
		{in(lib, run("make")), NoGuard, "make", "decline ask ask allow"},
		{in("archive", run("git status")), OwnChecks, "", "ask ask ask allow"},
		{run("git -C archive log"), NoGuard, "", "ask ask ask allow"},
		{run("cd archive && git diff"), NoGuard, "git diff *", "allow allow allow allow"},
		{reserved(run("git push"), agentproto.ReservedByRule), AgentAsks, "git push *", "decline ask ask ask"},
		{reserved(run("git push"), agentproto.ReservedUnknown), AgentAsks, "git push *", "decline ask ask ask"},
		{unsandboxed(run("git add .")), AgentAsks, "git add *", "decline ask ask ask"},
		{unsandboxed(run("ls")), AgentAsks, "unsandboxed:git add *", "decline ask ask ask"},
		{unsandboxed(run("git add .")), AgentAsks, "unsandboxed:git add *", "decline allow allow allow"},
		{unsandboxed(reserved(run("git add ."), agentproto.ReservedByRule)), AgentAsks, "unsandboxed:git add *", "decline ask ask ask"},
		{unsandboxed(edit("a.go")), AgentAsks, "edit:.", "decline ask ask ask"},

		{use("tickets.close", ""), OwnRule, "tool:mcp__tickets__close", "ask allow allow allow"},
		{use("tickets_get", agentproto.EffectReads), NoGuard, "tool:tickets.*", "allow allow allow allow"},
		{use("ticketsafe.get", agentproto.EffectReads), NoGuard, "tool:tickets.*", "ask ask ask allow"},
		{use("web_fetch", agentproto.EffectReads), NoGuard, "tool:WebFetch", "allow allow allow allow"},
		{use("EnterWorktree", agentproto.EffectChanges), OwnChecks, "", "decline defer defer allow"},
		{delegate, NoGuard, "delegate:codex;tool:claude", "ask ask ask ask"},
		{delegate, NoGuard, "delegate:Claude", "allow allow allow allow"},
		{agentproto.Approval{Kind: agentproto.AskQuestion}, AgentAsks, "", "ask ask ask ask"},
		{agentproto.Approval{Kind: agentproto.AskPlan}, AgentAsks, "", "ask ask ask ask"},
	} {
		request := place.Inspect(c.call, c.guard)
		var got []string
		for _, mode := range agentproto.Modes() {
			got = append(got, verdictNames[Policy{Mode: mode, Rules: rules(t, c.rules)}.Decide(request)])
		}
		if got := strings.Join(got, " "); got != c.want {
			t.Errorf("%+v behind guard %d, with %q: %s, want %s", c.call, c.guard, c.rules, got, c.want)
		}
	}
}

// sorts checks that a policy allows the first calls, and asks about the others.
func sorts[T any](t *testing.T, place Place, policy Policy, call func(T) agentproto.Approval, allowed, asked []T) {
	t.Helper()
	for want, list := range map[Verdict][]T{Allow: allowed, Ask: asked} {
		for _, each := range list {
			if got := policy.Decide(place.Inspect(call(each), NoGuard)); got != want {
				t.Errorf("%v: %s, want %s", each, verdictNames[got], verdictNames[want])
			}
		}
	}
}

func TestEditsModeStaysInTheFoldersAndOffSettings(t *testing.T) {
	place := newPlace(t)
	edits := Policy{Mode: agentproto.ModeEdits}
	editOne := func(path string) agentproto.Approval { return edit("fine", path) }
	sorts(t, place, edits, editOne,
		[]string{"a.go", place.Cwd + "/new/deep/file", "in/file", ".gitignore", ".github/workflows/ci.yml", "CLAUDE.md", ".claude/worktrees/x/a.go"},
		[]string{
			"../file", place.Cwd + "x/file", "out/file", "out/../file", "dangling", "new/../../file", "~/file", "",
			".git/config", "sub/.GIT/hooks/pre-commit", ".claude/settings.local.json", ".mcp.json", ".husky/pre-commit", ".codex/config.toml",
			"opencode.json", ".gemini/settings.json", ".claude/worktrees/x/.mcp.json", ".claude/worktrees/../settings.json", "dotfiles/rc",
		})
	place.Cwd = place.Home
	sorts(t, place, edits, editOne, []string{"notes.txt", "state/worktrees/x/a.go"}, []string{".bashrc", ".config/magi/config.toml", "state/f", ".ssh/config"})
	place.Cwd = place.Home + "/state/project"
	sorts(t, place, edits, editOne, []string{"a.go"}, []string{"../f", ".mcp.json"})
	place.Cwd, edits.Folders = place.Home+"/project", []string{place.Home + "/lib"}
	sorts(t, place, edits, editOne, []string{"out/file", "../lib/e.go"}, []string{"../lib/.git/config", "../file"})
}

func TestReadingCommandsStayInTheFolders(t *testing.T) {
	place := newPlace(t)
	sorts(t, place, Policy{Mode: agentproto.ModePlan}, run,
		[]string{
			"cat a.go src/*.go", "cd src && cat ../a.go", "cd " + place.Cwd + " && git status", "grep -rn /api/ .", "cut -d/ -f1 a.go", "echo /etc/passwd",
			"wc -l <a.go", "cat ~/project/in/b.go", "git log main..HEAD", "diff a.go /dev/null", "rg x src/*.go", "ls {src,in}", "LC_ALL=C sort a.go",
		},
		[]string{
			"cat ~/.ssh/key", "cat ../.ssh/key", "cat links/key", "cat links/*", "cat links/k?y", "cat links/{d,key}", `cat links/ke\y`, "cat out/../.ssh/key",
			"cat /proc/self/environ", "cat /proc/self/cwd/a.go", "wc <links/key", "echo ~/.ssh/*", "ls ..", "ls .*", "cd && ls", "cd - && ls", "cd out && ls",
			"cd links; cat key", "cd missing; cat ../lib/e.go", "(cd src); cat ../lib/e.go", "cd src | cat ../lib/e.go", "cd src || cat ../lib/e.go",
			"grep -R x .", "grep -e x links/key", "grep -flinks/key a.go", "grep --reg=x links/key", "grep -- -x links/key", "rg -L x", "rg --files ..", "find -L .",
			"diff links src", "diff --from-file=links/key a.go", "git diff a.go links/key", "git -C .. log", "git config --get a.b", "wc --files0-from=a.go", "jq -n env", "printenv", "ps e",
		})
}
