package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

func commitFirst(m *magitest.Magi) {
	m.Git("init")
	m.WriteFile("a.txt", "one\n")
	m.Git("add", ".")
	m.Git("commit", "-m", "first")
}

func fork(m *magitest.Magi, args ...string) *magitest.Client {
	return m.Reopen(strings.TrimSpace(m.Output(append([]string{"fork"}, args...)...)))
}

func TestAForkRemembersAndSparesItsSource(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		commitFirst(m)
		m.Model.Script(ms.Calls(ms.Shell("echo first-output | tee b.txt")), ms.Text("First answer."), ms.Calls(ms.Shell("touch later")), ms.Text("Second answer."))
		source := autoSession(m)
		source.Turn("first prompt")
		source.Turn("second prompt")

		early := fork(m, "--before", "2", "--worktree", "early")
		tree := early.State.Origin.Cwd
		m.Model.Script(ms.Calls(ms.Write(m.Path("stray.txt"), "x")), ms.Calls(ms.Shell("ls > listing")), ms.Text("Forked answer."))
		early.Turn("forked prompt")
		request := lastRequest(m)
		wantOnce(t, request, "first prompt", "First answer.", "forked prompt", "has moved to "+tree)
		if listing, _ := os.ReadFile(filepath.Join(tree, "listing")); request.Count("second prompt") > 0 || string(listing) != "a.txt\nb.txt\nlisting\n" {
			t.Errorf("the fork has the files %q, and was sent:\n%s", listing, request.Text(ms.RoleUser))
		}
		if _, err := os.Stat(m.Path("stray.txt")); err == nil {
			t.Error("the fork wrote into the original")
		}
		if source.Provider(m.Agent.Provider).Traits.Forks && request.Count("taking over") > 0 {
			t.Errorf("it went on from a brief:\n%s", request.Text(ms.RoleUser))
		}

		whole := fork(m, source.ID)
		m.Output("rm", "--force", early.ID)
		m.Model.Script(ms.Text("Third answer."), ms.Text("Last answer."))
		source.Turn("third prompt")
		if request := lastRequest(m); request.Count("forked prompt") > 0 || request.Count("second prompt") != 1 {
			t.Errorf("the source was sent:\n%s", request.Text(ms.RoleUser))
		}
		m.Output("rm", source.ID)
		whole.Turn("last prompt")
		if request := lastRequest(m); request.Count("third prompt") > 0 || request.Count("Second answer.") != 1 {
			t.Errorf("the whole copy was sent:\n%s", request.Text(ms.RoleUser, ms.RoleAssistant))
		}
		wantContains(t, m.Output("diff", whole.ID), "+first-output")
	})
}

type attemptLine struct {
	SessionID string `json:"session_id"`
	Model     string
	Outcome   agentproto.Outcome
	Files     int
	Added     int
	Check     *int `json:"check_exit_code"`
	Error     string
}

// writesItsModel has each model write its own name to a file.
func writesItsModel(m *magitest.Magi, file string) {
	m.Model.Handle(func(r ms.Request) ms.Reply {
		if len(r.Fresh().ToolResults()) > 0 {
			return ms.Text("Done by " + r.Model + ".")
		}
		return ms.Calls(ms.Shell(fmt.Sprintf("echo %s >> %s", r.Model, file)))
	})
}

func TestARaceIsComparedAndOneAttemptIsKept(t *testing.T) {
	m := onBuiltin(t)
	if result := m.Run("race", "-m", "openai", "go"); result.Code != 1 || !strings.Contains(result.Stderr, "needs a git repository") {
		t.Errorf("outside a repository: %+v", result)
	}
	commitFirst(m)
	m.WriteFile("untracked.txt", "mine\n")
	writesItsModel(m, "untracked.txt")
	var attempts []attemptLine
	for line := range strings.Lines(m.Output("race", "--json", "--mode", "auto", "-m", "openai/m1", "-m", "claude", "-m", "openai/m2", "-m", "openai/m2",
		"--check", "grep -q mine untracked.txt && grep -q m2 untracked.txt", "add your name")) {
		attempts = append(attempts, attemptLine{})
		if err := json.Unmarshal([]byte(line), &attempts[len(attempts)-1]); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	for _, a := range attempts {
		check := "-"
		if a.Check != nil {
			check = fmt.Sprint(*a.Check)
		}
		got = append(got, fmt.Sprintf("%s %s %d +%d %s", a.Model, a.Outcome, a.Files, a.Added, check))
	}
	if want := "m1 completed 1 +1 1,  failed 0 +0 -, m2 completed 1 +1 0, m2 completed 1 +1 0"; strings.Join(got, ", ") != want {
		t.Fatalf("got  %s\nwant %s", strings.Join(got, ", "), want)
	}
	wantContains(t, attempts[1].Error, "claude is not ready")
	winner := attempts[2].SessionID
	wantContains(t, m.Output("diff", winner), " mine\n+m2\n")

	m.Output("merge", winner, "--yes")
	m.Model.Handle(func(r ms.Request) ms.Reply {
		if len(r.Fresh().ToolResults()) > 0 {
			return ms.Text("Went on.")
		}
		return ms.Calls(ms.Shell("touch here"))
	})
	m.Output("run", "-c", "go on")
	wantOnce(t, lastRequest(m), "add your name", "Done by m2.", "has moved to "+m.Dir)
	if got := m.ReadFile("untracked.txt") + m.ReadFile("here"); got != "mine\nm2\n" {
		t.Errorf("the folder has %q", got)
	}
	m.Output("rm", winner)
	wantContains(t, m.Output("result", attempts[0].SessionID), "Done by m1.")
}

func startRace(s *magitest.Client, params agentproto.RaceParams) {
	params.SessionID = s.ID
	magitest.Call(s, agentproto.RaceStart, params)
	magitest.Next[agentproto.RaceStarted](s)
	s.Until("the attempts", func(state agentproto.State) bool { return len(state.Race.Attempts) == len(params.Models) })
}

func raceOver(s *magitest.Client) []agentproto.Attempt {
	s.Until("the end of the race", func(state agentproto.State) bool { return !state.Race.Running() })
	return magitest.Call(s, agentproto.RaceRead, agentproto.SessionParams{SessionID: s.ID}).Attempts
}

func TestTryingAgainReplacesTheFirstAttemptInOneStep(t *testing.T) {
	m := onBuiltin(t)
	commitFirst(m)
	m.Model.Script(ms.Text("Hello."), ms.Calls(ms.Shell("echo first >> a.txt; touch first.txt")), ms.Text("The first try."))
	s := autoSession(m)
	s.Turn("before")
	s.Turn("add your name")
	writesItsModel(m, "a.txt")
	startRace(s, agentproto.RaceParams{Again: true, Models: []string{"openai/m2"}})
	winner := raceOver(s)[0].SessionID
	if request := lastRequest(m); request.Count("add your name") != 1 || request.Count("Hello.") != 1 || request.Count("The first try.") > 0 {
		t.Errorf("the attempt was sent:\n%s", request.Text())
	}
	files := func() string {
		_, err := os.Stat(m.Path("first.txt"))
		return fmt.Sprint(m.ReadFile("a.txt"), err == nil)
	}

	m.WriteFile("first.txt", "an edit of the person's\n")
	if result := m.Run("merge", winner, "--yes"); result.Code != 1 || !strings.Contains(result.Stderr, "first.txt") || files() != "one\nfirst\ntrue" {
		t.Errorf("with a conflict: %+v, and %q", result, files())
	}
	m.WriteFile("first.txt", "")
	m.Output("merge", winner, "--yes")
	if files() != "one\nm2\nfalse" {
		t.Errorf("after keeping it: %q", files())
	}
	if again := m.Run("merge", winner, "--yes"); again.Code == 0 || files() != "one\nm2\nfalse" {
		t.Errorf("keeping it twice: %+v, and %q", again, files())
	}
	m.Output("rewind", list(t, m)[0].SessionID, "--undo", "--yes") // the session that goes on
	if files() != "one\nfirst\ntrue" {
		t.Errorf("after the undo: %q", files())
	}
}

func TestKeepingATryAgainSparesTheWorkOnLaterPrompts(t *testing.T) {
	m := onBuiltin(t)
	commitFirst(m)
	s := autoSession(m)
	turn := func(prompt, command string) {
		m.Model.Handle(func(r ms.Request) ms.Reply {
			if len(r.Fresh().ToolResults()) > 0 {
				return ms.Text("Done.")
			}
			return ms.Calls(ms.Shell(command))
		})
		s.Turn(prompt)
	}
	turn("add your name", "echo first >> a.txt")
	writesItsModel(m, "a.txt")
	startRace(s, agentproto.RaceParams{Again: true, Models: []string{"openai/m2"}})
	winner := raceOver(s)[0].SessionID
	turn("something else", "echo later > later.txt")
	turn("build on the first try", "printf 'one\\nfirst, improved\\n' > a.txt")
	files := func() string { return m.ReadFile("a.txt") + m.ReadFile("later.txt") }

	if result := m.Run("merge", winner, "--yes"); result.Code != 1 || files() != "one\nfirst, improved\nlater\n" {
		t.Errorf("over later work on the same line: %+v, and %q", result, files())
	}
	m.Output("rewind", s.ID, "--to", "3", "--files", "--yes")
	wantContains(t, m.Output("export", s.ID), "A race, on this prompt:\n\nadd your name", winner)
	m.Output("merge", winner, "--yes")
	if files() != "one\nm2\nlater\n" {
		t.Errorf("after keeping it: %q", files())
	}
}

func TestAScriptsRaceIsASideJob(t *testing.T) {
	m := onBuiltin(t)
	commitFirst(m)
	writesItsModel(m, "a.txt")
	own := autoSession(m)
	own.Turn("my own work")
	var attempt attemptLine
	if err := json.Unmarshal([]byte(m.Output("race", "--json", "--mode", "auto", "-m", "openai/m2", "go")), &attempt); err != nil {
		t.Fatal(err)
	}
	wantContains(t, m.Output("diff", "openai-"+attempt.SessionID[:8]), "+m2")
	wantContains(t, m.Run("run", "-c", "go on").Stderr, own.ID)

	m.Model.Handle(func(ms.Request) ms.Reply {
		return ms.Error(http.StatusTooManyRequests, `{"error":{"message":"Rate limit reached"}}`, "Retry-After", "600")
	})
	if result := m.Run("race", "-m", "openai/m1", "-m", "nothing", "go"); result.Code != 75 {
		t.Errorf("at a limit: %+v", result)
	}
}

func TestANameThatFitsTwoSessionsDeletesNeither(t *testing.T) {
	m := onBuiltin(t)
	commitFirst(m)
	m.Output("run", "-m", "demo", "--worktree", "shed", "hello")
	copied := strings.TrimSpace(m.Output("fork", "shed"))
	if result := m.Run("rm", "shed"); result.Code != 2 || !strings.Contains(result.Stderr, copied) || len(list(t, m)) != 2 {
		t.Errorf("magi rm gave %+v", result)
	}
	m.Output("rm", copied)
	m.Output("rm", "shed")
}

func TestARaceAsksThroughItsSessionOutlivesItsClientAndStops(t *testing.T) {
	m := onBuiltin(t)
	commitFirst(m)
	sleep := newSleeper()
	m.Model.Handle(func(ms.Request) ms.Reply { return ms.Calls(ms.Shell(string(sleep) + " > out")) })
	s := m.Session()
	startRace(s, agentproto.RaceParams{Prompt: "wait", Models: []string{"openai/m1", "openai/m2"}})
	s.Until("both to ask", func(state agentproto.State) bool { return len(state.Approvals) == 2 })
	_ = s.Close()

	s = m.Reopen(s.ID)
	s.Decide(s.State.Approvals[0], agentproto.Allow)
	m.Eventually("the command to start", sleep.alive)
	m.Output("stop", s.ID)
	if sleep.alive() {
		t.Error("an attempt's command outlived the Stop")
	}
	for _, attempt := range raceOver(s) {
		if attempt.Outcome != agentproto.Cancelled {
			t.Errorf("after the Stop: %+v", attempt)
		}
	}
}
