package e2e

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
)

func TestReleasedSessionsReadTheSame(t *testing.T) {
	r := openReleased(t)
	lines := strings.TrimSpace(r.Output("ls", "--all", "--json"))
	r.wantAllOf("sessions.json", "["+strings.ReplaceAll(lines, "\n", ",")+"]")
	for _, session := range []string{"builtin", "claude", "worktree", "http"} {
		id := r.id(session)
		r.wantAllOf(session+".export", r.Output("export", id, "--json"))
		if got, want := r.Output("result", id), r.read(session+".answer"); got != want {
			t.Errorf("the answer of %s is %q, want %q", session, got, want)
		}
		if got, want := r.Output("diff", id), r.read(session+".diff"); got != want {
			t.Errorf("the diff of %s is\n%s\nwant\n%s", session, got, want)
		}
	}
	wantContains(t, r.Output("search", "over-http", "--json"), r.id("http"))
}

func TestReleasedSessionGoesOnWithItsHistoryAndGrants(t *testing.T) {
	r := openReleased(t)
	r.Model.Script(ms.Calls(ms.Shell("mkdir -p granted")), ms.Calls(ms.Shell("mkdir -p granted other")), ms.Text("Done."))
	s := r.Reopen(r.id("builtin"))
	s.Prompt("once more")
	approval := s.Asked()
	if approval.Subject != "mkdir -p granted other" {
		t.Fatalf("it asks about %q; the grant covers just the first command", approval.Subject)
	}
	s.Decide(approval, agentproto.Decline)
	s.Completed()
	request := lastRequest(r.Magi)
	wantOnce(t, request, "write b.txt two", "edit a.txt one uno", "run mkdir -p granted")
	if n := request.Count("write c.txt") + request.Count("magi-brief"); n > 0 {
		t.Errorf("the model should get its own history, without the rewound run:\n%s", request.Text())
	}
}

func TestReleasedCheckpointsRewind(t *testing.T) {
	r := openReleased(t)
	r.Output("rewind", r.id("builtin"), "--to", "1", "--files", "--yes")
	if _, err := os.Stat(r.Path("b.txt")); err == nil || r.ReadFile("a.txt") != "one\n" {
		t.Errorf("b.txt is still there, or a.txt is %q", r.ReadFile("a.txt"))
	}
	r.Output("rewind", r.id("builtin"), "--undo", "--yes")
	if got := r.ReadFile("a.txt") + r.ReadFile("b.txt") + r.ReadFile("claude.txt"); got != "uno\ntwo\nthree\n" {
		t.Errorf("after the undo the files hold %q", got)
	}
}

func TestReleasedCheckpointsLeaveTheRepository(t *testing.T) {
	r := openReleased(t)
	const foreign = "refs/magi/of-another-state-folder/run-before"
	r.Git("update-ref", foreign, "HEAD")
	refs := func() string { return r.Git("for-each-ref", "--format=%(refname)", "refs/magi") }
	r.Reopen(r.id("claude"))
	r.Eventually("the move", func() bool { return refs() == foreign+"\n" })
	if _, err := os.Stat(r.Path(".git/magi")); err != nil {
		t.Errorf("the cache went before the last ref: %v", err)
	}

	r.Git("reflog", "expire", "--expire=now", "--all")
	r.Git("gc", "--prune=now")
	for _, session := range []string{"builtin", "claude", "worktree"} {
		if got, want := r.Output("diff", r.id(session)), r.read(session+".diff"); got != want {
			t.Errorf("the diff of %s is\n%s\nwant\n%s", session, got, want)
		}
	}
	r.Output("rewind", r.id("claude"), "--yes")
	if _, err := os.Stat(r.Path("claude.txt")); err == nil {
		t.Error("claude.txt is still there")
	}
	r.Output("merge", "side", "--yes")
	wantContains(t, r.ReadFile("side.txt"), "four")
}

func TestReleasedCachesGoWithTheLastRef(t *testing.T) {
	r := openReleased(t)
	r.Output("diff", r.id("builtin"))
	for _, pattern := range []string{".git/magi", ".git/worktrees/*/magi", ".git/refs/magi"} {
		if left, _ := filepath.Glob(r.Path(pattern)); len(left) > 0 {
			t.Errorf("%q is left", left)
		}
	}
}

func TestReleasedWorktreeKeepsItsWork(t *testing.T) {
	r := openReleased(t)
	for _, flags := range [][]string{{"--session", r.id("worktree")}, {"--worktree", "side", "-m", "openai"}} {
		r.Model.Script(ms.Calls(ms.Read("side.txt")), ms.Text("Seen."))
		r.Output(append([]string{"run", "look"}, flags...)...)
		wantContains(t, lastRequest(r.Magi).Fresh().Text(ms.RoleTool), "four")
	}
	r.Restart()
	side := r.Reopen(r.id("worktree")).State.Origin.Cwd
	r.Run("rm", r.id("worktree"))
	if _, err := os.Stat(filepath.Join(side, "side.txt")); err != nil {
		t.Errorf("uncommitted work was deleted: %v", err)
	}
}

func TestReleasedDraftsAndPromptsComeBack(t *testing.T) {
	r := openReleased(t)
	attached := terminal.Start(t, r.Command("attach", r.id("builtin")), 100, 30)
	attached.See("a draft in a session")

	fresh := terminal.Start(t, r.Command(), 100, 30)
	fresh.See("a draft with no session")
	fresh.Type(terminal.Up)
	fresh.See("run mkdir -p granted")
}

func TestReleasedStreamKeepsItsKeyAndResult(t *testing.T) {
	r := openReleased(t)
	r.Setenv("MAGI_HTTP_TOKEN", "token")
	gateway := r.Command("serve", "--http", "127.0.0.1:0")
	stderr, err := gateway.StderrPipe()
	if err == nil {
		err = gateway.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = gateway.Process.Kill(), gateway.Wait() }()
	listening, _ := bufio.NewReader(stderr).ReadString('\n')
	url := strings.TrimSpace(strings.TrimPrefix(listening, "Listening on "))

	request := func(method, path, body string) (stream, reply string) {
		request, err := http.NewRequestWithContext(r.Context(), method, url+path, strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		request.Close, request.Header = true, http.Header{"Authorization": {"Bearer token"}, "Idempotency-Key": {"nightly"}}
		response, err := new(http.Transport).RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		data, _ := io.ReadAll(response.Body)
		return response.Header.Get("X-Stream-Id"), string(data)
	}
	// The model has no script, so a second run would fail the test.
	stream, events := request(http.MethodPost, "/stream", `{"prompt":"run echo over-http","model":"openai"}`)
	wantContains(t, events, r.id("http"), "run.finished")
	_, result := request(http.MethodGet, "/stream/"+stream+"/result", "")
	r.wantAllOf("http.result", result)
}

// The folder has an .mcp.json, so Claude Code starts only if the trust is still known.
func TestReleasedClaudeSessionResumesInItsTrustedFolder(t *testing.T) {
	if !agents.Live {
		t.Skip("it needs the real Claude Code")
	}
	r := openReleased(t, agents.Claude)
	r.Model.Script(ms.Text("Again."))
	r.Output("run", "--session", r.id("claude"), "once more")
	request := lastRequest(r.Magi)
	wantContains(t, request.Text(ms.RoleTool), "claude.txt")
	if request.Count("magi-brief") > 0 {
		t.Errorf("it started afresh, from a brief:\n%s", request.Text(ms.RoleUser))
	}
}
