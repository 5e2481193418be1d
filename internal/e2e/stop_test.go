package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/config"
	"magi/internal/proc"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

// stopped is what a Stop says when it has seen everything end.
func stopped() string {
	if proc.Tracing {
		return "Stopped all that magi could trace."
	}
	return "Stopped."
}

// escapes writes a script that starts processes in every way that evades a
// process group, a walk of parents, a marker or SIGTERM, and then waits.
func escapes(m *magitest.Magi) (command string, all []sleeper) {
	var script strings.Builder
	for _, form := range []string{
		"( (%s &) & )",
		"(setsid %s &)",
		"(env -i PATH=\"$PATH\" setsid nohup %s &)",
		"(setsid sh -c 'trap \"\" TERM HUP; %s; true' &)",
		"(setsid sh -c 'trap \"\" TERM; while :; do %s; done' &)",
	} {
		all = append(all, newSleeper())
		form = strings.Replace(form, "setsid", m.Program("setsid"), 1) // a login shell has its own PATH
		fmt.Fprintf(&script, form+" >/dev/null 2>&1 </dev/null\n", all[len(all)-1])
	}
	all = append(all, newSleeper())
	fmt.Fprintln(&script, all[len(all)-1])
	m.WriteFile("escape.sh", script.String())
	return "sh escape.sh", all
}

// busySession has a background command, and a foreground one with escapees.
func busySession(m *magitest.Magi) (*magitest.Client, []sleeper) {
	unsandbox(m)
	background := newSleeper()
	command, all := escapes(m)
	m.Model.Script(ms.Calls(ms.BackgroundShell(string(background))), ms.Text("Half an answer").ThenCalls(ms.Shell(command)))
	s := autoSession(m)
	s.Prompt("first request")
	all = append(all, background)
	awaitAlive(m, all...)
	s.Sees("Half an answer")
	taskFor(s, string(background))
	return s, all
}

func TestStopInMidTurn(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		bystander := exec.Command("sleep", "600")
		if err := bystander.Start(); err != nil {
			t.Fatal(err)
		}
		defer func() {
			_ = bystander.Process.Signal(syscall.SIGUSR1)
			_ = bystander.Wait()
			if got := bystander.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != syscall.SIGUSR1 {
				t.Errorf("a process that magi did not start got %v", got)
			}
		}()
		s, all := busySession(m)

		stop := s.Stop()
		wantGone(t, all...)
		if len(stop.Host.Survivors) > 0 {
			t.Errorf("survivors: %+v", stop.Host.Survivors)
		}
		s.Finished(agentproto.Cancelled)
		if tasks := s.State.RunningTasks(); len(tasks) > 0 {
			t.Errorf("tasks after Stop: %+v", tasks)
		}
		if result := m.Run("result", s.ID); result.Code != 130 || result.Stdout != "Half an answer\n" {
			t.Errorf("the partial answer: %+v", result)
		}

		// The script is strict, so a request after the Stop would have failed the test by now.
		m.Restart()
		m.Model.Script(ms.Text("Back."))
		s = m.Reopen(s.ID)
		wantRuns(t, s, 1)
		s.Turn("second request")
		wantOnce(t, lastRequest(m), "first request", "second request")
		wantContains(t, lastRequest(m).Text(ms.RoleUser), "pressed Stop", string(all[len(all)-1]))
		if handoffs := magitest.Seen[agentproto.Handoff](s); len(handoffs) > 0 {
			t.Errorf("the agent did not resume its own session: %+v", handoffs)
		}
	})
}

func TestStopWhileIdleKillsTheTasksAndLeavesTheRun(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		server := newSleeper()
		m.Model.Script(ms.Calls(ms.BackgroundShell(string(server))), ms.Text("Started."))
		s := autoSession(m)
		s.Turn("start it")
		task := taskFor(s, string(server))
		awaitAlive(m, server)
		if sessions := list(t, m); sessions[0].State != agentproto.Idle || sessions[0].Tasks != 1 {
			t.Errorf("ls says %+v", sessions[0])
		}

		m.WriteConfig("a mistake, which must not disable Stop")
		wantContains(t, m.Run("stop", s.ID[:8]).Stderr, stopped(), string(server))
		m.WriteConfig("")
		wantGone(t, server)
		if got := ended(s, task); got.State != agentproto.WorkStopped {
			t.Errorf("the task ended as %s", got.State)
		}
		m.Restart()
		s = m.Reopen(s.ID)
		wantRuns(t, s, 1)
		if got := m.Output("result", s.ID); got != "Started.\n" {
			t.Errorf("the finished run now says %q", got)
		}
	})
}

func TestInterruptKillsOnlyTheForeground(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		server, command := newSleeper(), newSleeper()
		m.Model.Script(ms.Calls(ms.BackgroundShell(string(server))), ms.Calls(ms.Shell(string(command))))
		s := autoSession(m)
		s.Prompt("go")
		awaitAlive(m, server, command)
		task := taskFor(s, string(server))
		s.Interrupt()
		s.Finished(agentproto.Cancelled)
		awaitGone(m, command)

		m.Model.Script(ms.Text("Still here."))
		s.Turn("and now?")
		if !server.alive() || !slices.ContainsFunc(s.State.RunningTasks(), func(t agentproto.Task) bool { return t.TaskID == task.TaskID }) {
			t.Errorf("the background command did not survive: %+v", s.State.Tasks)
		}
	})
}

func TestKillingTheHostLeavesNoProcess(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		s, all := busySession(m)
		crash(t, m, s.ID)

		// The backend starts another host, which closes what was open. That must
		// wait even for the processes that take a second to die.
		if end := s.Finished(agentproto.Failed); *end.ErrorCode != agentproto.FailureInterrupted {
			t.Errorf("the run failed with %s", *end.ErrorCode)
		}
		wantGone(t, all...)
		for _, task := range s.State.Tasks {
			if task.State == agentproto.WorkRunning {
				t.Errorf("still running: %+v", task)
			}
		}
		if tools := s.Tools(); tools[len(tools)-1].State == agentproto.WorkRunning {
			t.Errorf("the open call was not closed: %+v", tools)
		}
		m.Model.Script(ms.Text("Back."))
		s.Turn("second request")
		wantContains(t, lastRequest(m).Text(ms.RoleUser), "first request", "second request")
	})
}

func TestKillingHostAndKeepersTogetherLeavesNoProcessAfterStop(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		s, all := busySession(m)
		taskFor(s, string(all[2])) // it has no mark, and is found only once it has been seen
		pid := pidOf(t, all[2])
		m.Eventually("its record", func() bool { return isOnRecord(m, s.ID, pid) })
		host := hostPid(t, m, s.ID)
		_ = s.Close() // or its backend would start the next host
		signal(t, host, syscall.SIGSTOP)
		for _, p := range magitest.Processes() {
			if p.Parent == host && p.Command == "magi keeper" {
				signal(t, p.Pid, syscall.SIGKILL)
			}
		}
		crash(t, m, s.ID)

		if stop := m.Run("stop", s.ID); stop.Code != 0 {
			t.Errorf("stop: %+v", stop)
		}
		wantGone(t, all...)
	})
}

func pidOf(t *testing.T, s sleeper) int {
	t.Helper()
	for _, p := range magitest.Processes() {
		if p.Command == string(s) {
			return p.Pid
		}
	}
	t.Fatalf("%s does not run", s)
	return 0
}

func isOnRecord(m *magitest.Magi, sessionID string, pid int) bool {
	records, _ := filepath.Glob(config.Home{StateDir: m.State}.SessionDir(sessionID) + "/keeper-*[0-9]")
	return slices.ContainsFunc(records, func(path string) bool {
		text, _ := os.ReadFile(path)
		return strings.Contains(string(text), fmt.Sprintf(`"%d":`, pid))
	})
}

// A probe's agent may be refreshing a login that it cannot fetch twice.
func TestAnAgentGetsTheTimeToExitWhenThePersonLeaves(t *testing.T) {
	t.Parallel()
	m := magitest.New(t)
	m.WriteFile("agent.sh", `trap 'echo bye; echo bye >&2; for step in 1 2 3 4 5 6 7 8; do sleep 0.2; done; echo saved >"$0.login"; exit' TERM
		touch "$0.up"; while :; do sleep 0.05; done`)
	m.WriteConfig(fmt.Sprintf("[providers.slow]\ntype = 'acp'\ncommand = 'sh'\nargs = [%q]", m.Path("agent.sh")))
	exists := func(name string) func() bool {
		return func() bool { _, err := os.Stat(m.Path(name)); return err == nil }
	}
	models := m.Command("models")
	if err := models.Start(); err != nil {
		t.Fatal(err)
	}
	m.Eventually("the agent to start", exists("agent.sh.up"))
	for _, backend := range magitest.Processes() {
		if backend.Parent == models.Process.Pid {
			signal(t, backend.Pid, syscall.SIGKILL) // as a client does that will not wait for it
		}
	}
	_ = models.Wait()
	m.Restart()
	if !exists("agent.sh.login")() {
		t.Error("the agent was killed before it had saved")
	}
}

func TestKillingTheAgentLeavesNoProcess(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		if m.Agent.Name == agents.Builtin.Name {
			t.Skip("the built-in agent has no process of its own")
		}
		s, all := busySession(m)
		signal(t, agentPid(t, m, s.ID), syscall.SIGKILL)
		s.Finished(agentproto.Failed)
		awaitGone(m, all...)
	})
}

func TestStopEndsAnAgentThatHasHung(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		if m.Agent.Name == agents.Builtin.Name {
			t.Skip("the built-in agent has no process of its own")
		}
		s, all := busySession(m)
		pid := agentPid(t, m, s.ID)
		signal(t, pid, syscall.SIGSTOP)
		s.Stop()
		wantGone(t, all...)
		if slices.ContainsFunc(magitest.Processes(), func(p magitest.Process) bool { return p.Pid == pid }) {
			t.Error("the agent survived")
		}
		s.Finished(agentproto.Cancelled)
	})
}

func TestCtrlCInRunIsStop(t *testing.T) {
	m := onBuiltin(t)
	command := newSleeper()
	m.Model.Script(ms.Text("So far").ThenCalls(ms.Shell(string(command))))
	cmd := m.Command("run", "--mode", "auto", "go")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	awaitAlive(m, command)
	signal(t, -cmd.Process.Pid, syscall.SIGINT) // as a terminal does
	_ = cmd.Wait()
	wantGone(t, command)
	if code := cmd.ProcessState.ExitCode(); code != 130 || stdout.String() != "So far\n" {
		t.Errorf("exit %d, stdout %q", code, &stdout)
	}
	wantContains(t, stderr.String(), stopped(), string(command))
}

func TestSharedDaemonsAreSparedAndUnlisted(t *testing.T) {
	m := onBuiltin(t)
	daemon, other := newSleeper(), newSleeper()
	m.WriteConfig(fmt.Sprintf("spare = [%q]", daemon))
	m.Model.Script(ms.Calls(ms.Shell(fmt.Sprintf("setsid sh -c 'echo $$ >pid; exec %s' >/dev/null 2>&1 & setsid %s >/dev/null 2>&1 &", daemon, other))), ms.Text("Up."))
	s := autoSession(m)
	s.Turn("go")
	awaitAlive(m, daemon, other)
	taskFor(s, string(other))
	s.Stop()
	wantGone(t, other)
	if !daemon.alive() || len(s.State.Tasks) != 1 {
		t.Fatalf("the daemon was listed or ended: %+v", s.State.Tasks)
	}
	var pid int
	_, _ = fmt.Sscan(m.ReadFile("pid"), &pid)
	signal(t, pid, syscall.SIGKILL)
}

func TestAReplacedBinaryDoesNotHarmItsHost(t *testing.T) { testReplacedBinary(t, onBuiltin(t)) }

func testReplacedBinary(t *testing.T, m *magitest.Magi) {
	binary, err := os.ReadFile(m.Program("magi"))
	if err != nil {
		t.Fatal(err)
	}
	doomed := m.Root + "/magi-old"
	// Another process writes it, so that no fork of this one holds it open.
	write := exec.Command("sh", "-c", `cat >"$0" && chmod +x "$0"`, doomed)
	write.Stdin = strings.NewReader(string(binary))
	if err := write.Run(); err != nil {
		t.Fatal(err)
	}
	gate := ms.NewGate()
	m.Model.Script(ms.Calls(ms.Shell("echo kept")).HeldAt(gate, 0), ms.Text("Done."))
	cmd := m.Command("run", "--detach", "--mode", "auto", "go")
	cmd.Path = doomed
	id := strings.TrimSpace(m.RunCommand(cmd).Stdout)
	<-gate.Reached()
	if err := os.Remove(doomed); err != nil {
		t.Fatal(err)
	}
	gate.Open()
	m.Output("result", id, "--wait")
	wantContains(t, lastRequest(m).ToolResults()[0], "kept")
}

// BenchmarkStop measures, on each agent, how long after a Stop its commands are
// gone, and how long the whole Stop takes.
func BenchmarkStop(b *testing.B) {
	for _, agent := range testedAgents() {
		for _, trap := range []string{"", "trap '' TERM; "} {
			name := agent.Name + map[bool]string{true: "/ignoring-SIGTERM"}[trap != ""]
			b.Run(name, func(b *testing.B) { benchmarkStop(b, magitest.New(b, agent), trap) })
		}
	}
}

func benchmarkStop(b *testing.B, m *magitest.Magi, trap string) {
	s := autoSession(m)
	var commands, whole time.Duration
	for b.Loop() {
		background, foreground, detached := newSleeper(), newSleeper(), newSleeper()
		m.WriteFile("work.sh", fmt.Sprintf("%s(setsid %s >/dev/null 2>&1 &); %s; true", trap, detached, foreground))
		m.Model.Script(ms.Calls(ms.BackgroundShell(string(background))), ms.Calls(ms.Shell("sh work.sh")))
		s.Prompt("go")
		awaitAlive(m, background, foreground, detached)

		start, stopped := time.Now(), make(chan time.Duration)
		go func() {
			_, _ = agentproto.TurnCancel.Call(m.Context(), s.Client, agentproto.RunParams{SessionID: s.ID})
			stopped <- time.Since(start)
		}()
		awaitGone(m, background, foreground, detached)
		commands += time.Since(start)
		whole += <-stopped
		s.Finished(agentproto.Cancelled)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(commands.Milliseconds())/float64(b.N), "ms-commands-gone")
	b.ReportMetric(float64(whole.Milliseconds())/float64(b.N), "ms-stopped")
}

// Root that lacks CAP_KILL cannot signal another user's process, just as a user cannot signal sudo's.
func TestASurvivorIsNamedByEveryStopUntilItEnds(t *testing.T) {
	setpriv, err := exec.LookPath("setpriv")
	if err != nil || exec.Command(setpriv, "--bounding-set=-kill", setpriv, "--reuid=65534", "true").Run() != nil {
		t.Skip("this needs setpriv, and the right to become another user")
	}
	m := onBuiltin(t)
	survivor := newSleeper()
	m.Model.Script(ms.Calls(ms.Shell(fmt.Sprint("exec ", setpriv, " --reuid=65534 ", survivor))))
	start := m.Command("run", "--detach", "--mode", "auto", "go")
	start.Path, start.Args = setpriv, append([]string{setpriv, "--bounding-set=-kill"}, start.Args...)
	id := strings.TrimSpace(m.RunCommand(start).Stdout)
	awaitAlive(m, survivor)

	for range 2 {
		if stop := m.Run("stop", id); stop.Code != 1 || !strings.Contains(stop.Stderr, "still running: "+string(survivor)) {
			t.Errorf("stop: %+v", stop)
		}
	}
	s := m.Reopen(id)
	task := taskFor(s, string(survivor))
	signal(t, pidOf(t, survivor), syscall.SIGKILL)
	ended(s, task)
	wantContains(t, m.Run("stop", id).Stderr, stopped())
}
