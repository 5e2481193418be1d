package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"magi/agentproto"
	"magi/internal/config"
	"magi/internal/proc"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

func TestKillingOneTask(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		doomed, kept := newSleeper(), newSleeper()
		m.Model.Script(ms.Calls(ms.BackgroundShell(string(doomed))), ms.Calls(ms.BackgroundShell(string(kept))), ms.Text("Both run."))
		s := autoSession(m)
		s.Turn("start two")
		awaitAlive(m, doomed, kept)
		task := taskFor(s, string(doomed))
		magitest.Call(s, agentproto.TaskKill, agentproto.TaskParams{SessionID: s.ID, TaskID: task.TaskID})
		if got := ended(s, task); got.State != agentproto.WorkStopped {
			t.Errorf("the task ended as %s", got.State)
		}
		awaitGone(m, doomed)

		m.Model.Script(ms.Text("One left."))
		if got := s.Turn("how many?"); got != "One left." || !kept.alive() {
			t.Errorf("answer %q; the other task alive: %v", got, kept.alive())
		}
		wantRuns(t, s, 2)
	})
}

func TestATaskThatEndsByItself(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		m.WriteFile("job.sh", untilExists("go"))
		m.Model.Script(ms.Calls(ms.BackgroundShell("sh job.sh")), ms.Text("Waiting."))
		s := autoSession(m)
		wakes := s.Provider(m.Agent.Provider).Traits.TasksWake
		s.Turn("start it")
		task := taskFor(s, "job.sh")
		if wakes {
			m.Model.Script(ms.Text("It ended."))
		}
		m.WriteFile("go", "")
		if got := ended(s, task); got.State != agentproto.WorkCompleted {
			t.Errorf("the task ended as %s", got.State)
		}
		if wakes {
			if got := s.Completed(); got != "It ended." || s.State.LastRun.Cause != agentproto.CauseWake {
				t.Errorf("the next run says %q: %+v", got, s.State.LastRun)
			}
		}
		m.Restart() // with nothing pending, the host exits
	})
}

func TestADetachedProcessIsListedAndWakesNothing(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		unsandbox(m)
		m.WriteFile("daemon.sh", "echo listening; "+untilExists("go"))
		m.WriteFile("launch.sh", m.Program("setsid")+" nohup sh daemon.sh >daemon.log 2>&1 </dev/null & "+untilExists("daemon.log")+"; sleep 0.1")
		m.Model.Script(ms.Calls(ms.Shell("sh launch.sh")), ms.Text("Launched."))
		s := autoSession(m)
		s.Turn("launch it")
		task := taskFor(s, "daemon.sh")
		if !proc.Tracing { // macOS does not say where a process writes
			s.Until("its output", func(state agentproto.State) bool { return state.Tasks[0].LastLine == "listening" })
		}
		if task.Kind != agentproto.TaskDetached {
			t.Errorf("the task is %+v", task)
		}
		m.WriteFile("go", "")
		ended(s, task)
		m.Restart()
		wantRuns(t, m.Reopen(s.ID), 1)
	})
}

func TestTaskOutputIsStoredAndCapped(t *testing.T) {
	m := onBuiltin(t)
	m.Model.Script(ms.Calls(ms.BackgroundShell("seq 1000000; "+string(newSleeper()))), ms.Text("Printing."))
	s := autoSession(m)
	s.Turn("go")
	s.Until("the last line", func(state agentproto.State) bool {
		return len(state.Tasks) == 1 && state.Tasks[0].LastLine == "1000000"
	})
	id := s.State.Tasks[0].TaskID
	read := magitest.Call(s, agentproto.TaskRead, agentproto.TaskReadParams{SessionID: s.ID, TaskID: id})
	if !strings.HasSuffix(read.Text, "999999\n1000000\n") || len(read.Text) > 1<<20 || read.Skipped+int64(len(read.Text)) != read.Next {
		t.Errorf("read %d bytes, skipped %d", len(read.Text), read.Skipped)
	}
	if info, err := os.Stat(config.Home{StateDir: m.State}.TaskOutput(s.ID, id)); err != nil || info.Size() > 1<<20+8 {
		t.Errorf("the output file: %v, %v", info, err)
	}
}

func TestThePersonsOwnCommand(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		m.Model.Script(ms.Text("One."), ms.Text("Two."), ms.Text("Three."))
		s := m.Session()
		s.Turn("first")
		magitest.Call(s, agentproto.ShellRun, agentproto.ShellRunParams{SessionID: s.ID, Command: "echo $((6*7))zebras; exit 3"})
		tool := magitest.Next(s, func(t agentproto.Tool) bool { return t.State != agentproto.WorkRunning })
		if !tool.ByPerson || tool.Output != "42zebras\n" || *tool.ExitCode != 3 {
			t.Errorf("the call is %+v", tool)
		}
		s.Turn("second")
		s.Turn("third")
		wantOnce(t, lastRequest(m), "42zebras")

		slow := newSleeper()
		magitest.Call(s, agentproto.ShellRun, agentproto.ShellRunParams{SessionID: s.ID, Command: fmt.Sprint(slow, "; true")})
		awaitAlive(m, slow)
		s.Interrupt()
		awaitGone(m, slow)
	})
}

func runOwn(s *magitest.Client, command string) agentproto.Tool {
	magitest.Call(s, agentproto.ShellRun, agentproto.ShellRunParams{SessionID: s.ID, Command: command})
	return magitest.Next(s, func(t agentproto.Tool) bool { return t.ByPerson && t.State != agentproto.WorkRunning })
}

func TestWhatThePersonDetachedLivesUntilTheyKillIt(t *testing.T) {
	m := onBuiltin(t)
	first, second, own, agents := newSleeper(), newSleeper(), newSleeper(), newSleeper()
	m.Model.Script(ms.Calls(ms.Shell(string(agents))))
	s := autoSession(m)
	runOwn(s, fmt.Sprintf("nohup %s >/dev/null 2>&1 &", first))
	task := taskFor(s, string(first))
	// This one is too young to be a task when the Stop comes.
	m.WriteFile("own.sh", fmt.Sprintf("(%s &) >/dev/null 2>&1; %s; true", second, own))
	s.Prompt("go")
	awaitAlive(m, agents)
	magitest.Call(s, agentproto.ShellRun, agentproto.ShellRunParams{SessionID: s.ID, Command: "sh own.sh"})
	awaitAlive(m, second, own)

	for range 2 {
		stop := m.Run("stop", s.ID)
		wantContains(t, stop.Stderr, "left running, since your own command detached it: "+string(first))
		if stop.Code != 0 || strings.Contains(stop.Stderr, "ended: "+string(first)) {
			t.Errorf("stop: %+v", stop)
		}
	}
	wantGone(t, own, agents)
	s.Finished(agentproto.Cancelled)
	taskFor(s, string(second))
	if !first.alive() || !second.alive() || len(s.State.StoppableTasks()) > 0 {
		t.Fatalf("the tasks are %+v", s.State.Tasks)
	}

	magitest.Call(s, agentproto.TaskKill, agentproto.TaskParams{SessionID: s.ID, TaskID: task.TaskID})
	if got := ended(s, task); got.State != agentproto.WorkStopped {
		t.Errorf("the task ended as %s", got.State)
	}
	wantGone(t, first)

	crash(t, m, s.ID)
	m.Output("stop", s.ID)
	signal(t, pidOf(t, second), syscall.SIGKILL)
}

func TestThePersonsCommandHasTheirAliasesAndOpensNoEditor(t *testing.T) {
	m := onBuiltin(t)
	m.Git("init")
	rc := "case $- in *i*) ;; *) return ;; esac\nalias gst='git status'\n"
	for _, name := range []string{".bashrc", ".bash_profile"} {
		if err := os.WriteFile(filepath.Join(m.Home, name), []byte(rc), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	m.Setenv("EDITOR", string(newSleeper())+" #")
	s := autoSession(m)
	wantContains(t, runOwn(s, "gst").Output, "No commits yet")
	for command, why := range map[string]string{
		"git -c user.name=T -c user.email=t@example.com commit --allow-empty": "cannot open an editor",
		`printf '\033[?1049h'; ` + string(newSleeper()):                       "takes over the screen",
	} {
		if tool := runOwn(s, command); tool.State != agentproto.WorkFailed || !strings.Contains(tool.Output, why) {
			t.Errorf("the call is %+v", tool)
		}
	}

	m.Model.Script(ms.Calls(ms.Shell("gst; env | grep -c -e 'git status' -e MAGI_EDITOR")), ms.Text("Done."))
	s.Turn("go")
	wantContains(t, lastRequest(m).ToolResults()[0], "not found", "\n0")
}
