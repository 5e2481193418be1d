//go:build agents

package tui_test

import (
	"database/sql"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"magi/internal/config"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

// agentPids returns the processes of the agents that hosts have started: the children of their keepers.
func agentPids(m *magitest.Magi) []int {
	pids, all := m.HostPids(), magitest.Processes()
	for range 2 {
		parents := pids
		pids = nil
		for _, p := range all {
			if slices.Contains(parents, p.Parent) && !strings.HasSuffix(p.Command, "--version") {
				pids = append(pids, p.Pid)
			}
		}
	}
	return pids
}

func awaitAgent(m *magitest.Magi) (pid int) {
	m.Eventually("an agent runs", func() bool {
		pids := agentPids(m)
		if len(pids) > 0 {
			pid = pids[0]
		}
		return pid != 0
	})
	return pid
}

// awaitStarted returns once the agent is ready for a turn, which only the debug log tells.
func awaitStarted(m *magitest.Magi) {
	m.Eventually("the agent has started", func() bool {
		log, _ := os.ReadFile(config.Home{StateDir: m.State}.LogFile())
		return strings.Contains(string(log), "the agent has started")
	})
}

func countRows(t *testing.T, path, table string) (rows int) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	if err == nil {
		defer db.Close()
		err = db.QueryRowContext(t.Context(), "SELECT count(*) FROM "+table).Scan(&rows)
	}
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// nativeConversations counts those that any of the agents has stored.
func nativeConversations(t *testing.T, m *magitest.Magi) (count int) {
	_ = filepath.WalkDir(m.Home, func(path string, entry fs.DirEntry, _ error) error {
		switch name := entry.Name(); {
		case name == ".cache":
			return filepath.SkipDir
		case filepath.Ext(name) == ".jsonl":
			count++
		case name == "opencode.db":
			count += countRows(t, path, "session_v2")
		case strings.HasPrefix(name, "state_") && filepath.Ext(name) == ".sqlite":
			count += countRows(t, path, "threads")
		}
		return nil
	})
	return count
}

func eachEarlyAgent(t *testing.T, test func(*testing.T, *magitest.Magi, window)) {
	for name, agent := range map[string]agents.Agent{"Claude Code": agents.Claude, "Codex": agents.Codex, "OpenCode": agents.OpenCode} {
		t.Run(agent.Provider, func(t *testing.T) {
			t.Parallel()
			m := magitest.New(t, agent)
			m.WriteConfig(`model = "` + agent.Provider + "/" + agent.Model + `"`)
			m.Run("doctor") // which fills the catalog
			w := launch(t, m)
			w.See(name + " · ")
			test(t, m, w)
		})
	}
}

func TestTheAgentStartsWhileThePersonTypes(t *testing.T) {
	t.Parallel()
	eachEarlyAgent(t, func(t *testing.T, m *magitest.Magi, w window) {
		m.Model.Script(ms.Text("Begun", ".").HeldAt(ms.NewGate(), 1), ms.Text("Second answer."))
		w.Type("first")
		early := awaitAgent(m)
		w.Type(enter)
		w.See("Begun")
		if !alive(early) {
			t.Error("the prompt went to another process")
		}
		w.Type(ctrl('c'))
		w.See("Stopped")
		w.Gone("esc to interrupt")
		if pids := agentPids(m); len(pids) > 0 {
			t.Fatalf("%v run after the Stop, with no key pressed", pids)
		}

		w.Type("second")
		early = awaitAgent(m)
		w.Type(enter)
		w.finished("Second answer.")
		if history := m.Model.Wait(t, 1).Text(ms.RoleUser); !alive(early) || !strings.Contains(history, "first") {
			t.Errorf("the prompt went to another process, or to one without the conversation: %s", history)
		}
		if nativeConversations(t, m) == 0 {
			t.Error("the agent's conversations are not where these tests look")
		}
	})
}

func TestAPromptThatIsNeverSentLeavesNothing(t *testing.T) {
	t.Parallel()
	eachEarlyAgent(t, func(t *testing.T, m *magitest.Magi, w window) {
		w.Type("never sent")
		awaitStarted(m)
		early := awaitAgent(m)
		w.leave()
		m.Restart()
		home := config.Home{StateDir: m.State}
		folders, _ := filepath.Glob(home.SessionDir("*"))
		if sessions := countRows(t, home.Database(), "sessions"); alive(early) || sessions+len(folders) > 0 {
			t.Errorf("the agent is alive: %v; there are %d sessions, and the folders %q", alive(early), sessions, folders)
		}
		if conversations, requests := nativeConversations(t, m), len(m.Model.Requests()); conversations+requests > 0 {
			t.Errorf("the agent stored %d conversations, and the model had %d requests", conversations, requests)
		}
	})
}

func TestOnlyAPromptInATrustedFolderStartsTheAgent(t *testing.T) {
	t.Parallel()
	const hook = `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"echo hello; touch hooked"}]}]}}`
	m := magitest.New(t, agents.Claude, agents.Builtin)
	m.WriteConfig(`model = "claude/` + agents.Claude.Model + `"`)
	m.WriteFile(".claude/settings.json", hook)
	m.Run("doctor")
	// The backend answers in order, so once the mode has changed it has seen every key before.
	typeInVain := func(w window, drafts ...string) {
		t.Helper()
		w.See("Claude Code · ")
		for _, draft := range drafts {
			w.Type(draft)
			w.See(draft)
			w.Type(ctrl('c'))
		}
		w.Type("/mode plan", enter)
		w.leave()
		if sessions := countRows(t, config.Home{StateDir: m.State}.Database(), "sqlite_sequence"); sessions > 0 || exists(m.Path("hooked")) {
			t.Fatalf("typing %q stored a session, or ran the hook", drafts)
		}
	}
	typeInVain(launch(t, m), "not trusted")
	typeInVain(launch(t, m, "--trust"), "/unknown command", "!echo shell")

	w := launch(t, m)
	w.See("Claude Code · ")
	w.Type("a prompt")
	m.Eventually("the hook has run", func() bool { return exists(m.Path("hooked")) })
	awaitStarted(m)
	early := awaitAgent(m)
	w.Type(ctrl('c'), "/model "+agents.Builtin.Provider, enter)
	m.Eventually("the agent has ended", func() bool { return !alive(early) })
	if conversations := nativeConversations(t, m); conversations > 0 {
		t.Errorf("the agent stored %d conversations", conversations)
	}
}

func TestAModeChosenBeforeEnterHoldsTheEarlyAgent(t *testing.T) {
	t.Parallel()
	eachEarlyAgent(t, func(t *testing.T, m *magitest.Magi, w window) {
		m.Model.Script(ms.Calls(ms.Shell("touch made")), ms.Text("Made it."))
		w.Type("first")
		awaitStarted(m)
		early := awaitAgent(m)
		w.Type(ctrl('c'), "/mode auto", enter)
		w.See("· auto")
		w.turn("make it", "Made it.")
		if !alive(early) || !exists(m.Path("made")) {
			t.Error("the prompt went to another process, or its command did not run")
		}
	})
}
