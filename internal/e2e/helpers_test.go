package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

func onEveryAgent(t *testing.T, test func(t *testing.T, m *magitest.Magi)) {
	onAgents(t, testedAgents(), test)
}

func onAgents(t *testing.T, list []agents.Agent, test func(t *testing.T, m *magitest.Magi)) {
	t.Parallel()
	for _, agent := range list {
		t.Run(agent.Name, func(t *testing.T) {
			t.Parallel()
			test(t, magitest.New(t, agent))
		})
	}
}

// onBuiltin is for what does not depend on the agent.
func onBuiltin(t *testing.T) *magitest.Magi {
	t.Parallel()
	return magitest.New(t, agents.Builtin)
}

// addSecond configures a second provider, with a model server of its own.
func addSecond(t *testing.T, m *magitest.Magi, config string) *ms.Server {
	model := ms.Start(t)
	m.WriteConfig(fmt.Sprintf("%s\n[providers.second]\nbase_url = %q\n", config, model.URL+"/v1"))
	return model
}

func autoSession(m *magitest.Magi) *magitest.Client {
	s := m.Session()
	s.SetMode(agentproto.ModeAuto)
	return s
}

func resume(s *magitest.Client) {
	magitest.Call(s, agentproto.TurnResume, agentproto.SessionParams{SessionID: s.ID})
}

func lastRequest(m *magitest.Magi) ms.Request {
	requests := m.Model.Requests()
	return requests[len(requests)-1]
}

func wantRuns(t *testing.T, s *magitest.Client, want int) {
	t.Helper()
	if runs := magitest.Seen[agentproto.RunStarted](s); len(runs) != want {
		t.Errorf("there were %d runs, want %d: %+v", len(runs), want, runs)
	}
}

func wantOnce(t *testing.T, request ms.Request, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if n := request.Count(text); n != 1 {
			t.Errorf("the model was sent %q %d times, want once:\n%s", text, n, request.Text(ms.RoleUser, ms.RoleAssistant, ms.RoleTool))
		}
	}
}

func wantContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// limited is a usage limit, as the provider of m's agent would word it.
func limited(m *magitest.Magi, wait time.Duration) ms.Reply {
	seconds := int(wait.Seconds())
	particulars := fmt.Sprintf(`"type":"usage_limit_reached","resets_at":%d`, time.Now().Add(wait).Unix())
	if m.Agent.Name == agents.Gemini.Name {
		particulars = fmt.Sprintf(`"code":429,"status":"RESOURCE_EXHAUSTED",`+
			`"details":[{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"%ds"}]`, seconds)
	}
	return ms.Error(429, fmt.Sprintf(`{"error":{"message":"Rate limit reached. Try again in %ds.",%s}}`, seconds, particulars),
		"Retry-After", strconv.Itoa(seconds), "X-Should-Retry", "false")
}

func untilExists(file string) string { return "until [ -e " + file + " ]; do sleep 0.05; done" }

// A sleeper is a long sleep whose argument no other process has, so that it can
// be found from outside an agent's pid namespace.
type sleeper string

var sleepers atomic.Int64

func newSleeper() sleeper {
	return sleeper(fmt.Sprintf("sleep 600.%d%04d", os.Getpid(), sleepers.Add(1)))
}

func (s sleeper) alive() bool {
	return slices.ContainsFunc(magitest.Processes(), func(p magitest.Process) bool { return p.Command == string(s) })
}

func awaitAlive(m *magitest.Magi, all ...sleeper) {
	m.Eventually(fmt.Sprint(all, " to run"), func() bool { return !slices.ContainsFunc(all, func(s sleeper) bool { return !s.alive() }) })
}

func awaitGone(m *magitest.Magi, all ...sleeper) {
	m.Eventually(fmt.Sprint(all, " to end"), func() bool { return !slices.ContainsFunc(all, sleeper.alive) })
}

func wantGone(t *testing.T, all ...sleeper) {
	t.Helper()
	for _, s := range all {
		if s.alive() {
			t.Errorf("%s is still running", s)
		}
	}
}

// hostPid returns the pid of a session's host, which this test started.
func hostPid(t *testing.T, m *magitest.Magi, sessionID string) int {
	t.Helper()
	ours := m.HostPids()
	for _, p := range magitest.Processes() {
		if slices.Contains(ours, p.Pid) && strings.HasSuffix(p.Command, "host "+sessionID) {
			return p.Pid
		}
	}
	t.Fatalf("the session %s has no host", sessionID)
	return 0
}

// agentPid returns the pid of the program that a session's keeper started.
func agentPid(t *testing.T, m *magitest.Magi, sessionID string) int {
	t.Helper()
	host, all := hostPid(t, m, sessionID), magitest.Processes()
	for _, keeper := range all {
		for _, p := range all {
			if keeper.Parent == host && p.Parent == keeper.Pid && strings.Contains(p.Command, m.Agent.Program) {
				return p.Pid
			}
		}
	}
	t.Fatal("the session has no agent")
	return 0
}

func signal(t *testing.T, pid int, sig syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(pid, sig); err != nil {
		t.Fatal(err)
	}
}

// crash kills a session's host, and waits until it is gone.
func crash(t *testing.T, m *magitest.Magi, sessionID string) {
	t.Helper()
	pid := hostPid(t, m, sessionID)
	signal(t, pid, syscall.SIGKILL)
	m.Eventually("the host to die", func() bool { return !slices.Contains(m.HostPids(), pid) })
}

// taskFor waits for a running task whose command has text.
func taskFor(s *magitest.Client, text string) (task agentproto.Task) {
	s.Until("a task for "+text, func(state agentproto.State) bool {
		running := state.RunningTasks()
		i := slices.IndexFunc(running, func(t agentproto.Task) bool { return strings.Contains(t.Command, text) })
		if i >= 0 {
			task = running[i]
		}
		return i >= 0
	})
	return task
}

// ended waits for a task's final state.
func ended(s *magitest.Client, task agentproto.Task) agentproto.Task {
	s.Until("the end of "+task.Command, func(state agentproto.State) bool {
		i := slices.IndexFunc(state.Tasks, func(t agentproto.Task) bool { return t.TaskID == task.TaskID })
		task = state.Tasks[i]
		return task.State != agentproto.WorkRunning
	})
	return task
}

// listed is a line of `magi ls --json`.
type listed struct {
	SessionID string `json:"session_id"`
	Title     string
	Cwd       string
	Provider  string
	Model     string
	State     agentproto.Activity
	Tasks     int
	ResetAt   *time.Time `json:"reset_at"`
	Unarmed   bool
}

func list(t *testing.T, m *magitest.Magi) (sessions []listed) {
	t.Helper()
	for line := range strings.Lines(m.Output("ls", "--json")) {
		var session listed
		if err := json.Unmarshal([]byte(line), &session); err != nil {
			t.Fatal(err)
		}
		sessions = append(sessions, session)
	}
	return sessions
}

func detach(m *magitest.Magi, args ...string) string {
	provider := m.Agent.Provider + "/" + m.Agent.Model
	return strings.TrimSpace(m.Output(append([]string{"run", "--detach", "-m", provider}, args...)...))
}

func run(m *magitest.Magi, args ...string) magitest.Result {
	return m.Run(append([]string{"run", "-m", m.Agent.Provider + "/" + m.Agent.Model}, args...)...)
}

// unsandbox turns off Codex's sandbox, whose pid namespace lets no process escape.
func unsandbox(m *magitest.Magi) {
	m.WriteConfig("[providers.codex]\nargs = ['-c', 'sandbox_mode=\"danger-full-access\"']")
}
