//go:build agents

package opencode

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/testkit/agents"
	dt "magi/internal/testkit/drivertest"
	ms "magi/internal/testkit/modelserver"
)

const limited = `{"error":{"message":"Rate limited"}}`

// states returns the last state of each call, by its subject.
func (r *rig) states() map[string]agentproto.WorkState {
	states := map[string]agentproto.WorkState{}
	for _, tool := range dt.Seen[agentproto.Tool](r.Events) {
		states[tool.Subject] = tool.State
	}
	return states
}

func TestKeysStayInTheServer(t *testing.T) {
	r := newRig(t, agents.OpenCode, ms.Text("Hello."))
	r.Turn("Hello.")
	listed, err := get[any](r.Context(), r.session().server, "/api/model")
	if !strings.Contains(fmt.Sprint(listed), agents.Key) {
		t.Fatalf("the list of models has no key to keep (%v)", err)
	}
	provider := r.Probe()
	if len(provider.Models) != 2 {
		t.Errorf("the probe found %+v", provider)
	}
	for _, secret := range []string{agents.Key, r.session().server.password} {
		if kept := fmt.Sprintf("%+v %+v %+v", provider, r.session().offer, dt.Seen[agentproto.Payload](r.Events)); strings.Contains(kept, secret) {
			t.Errorf("a secret is in %s", kept)
		}
	}

	response, err := http.Get(r.session().server.url + "/api/model")
	r.Check(err)
	defer http.DefaultClient.CloseIdleConnections()
	defer response.Body.Close()
	dt.Equal(t, "the answer without the password", response.StatusCode, http.StatusUnauthorized)
}

func TestALongLimitGoesToTheHost(t *testing.T) {
	gate := ms.NewGate()
	r := newRig(t, agents.OpenCode, ms.Error(429, limited, "Retry-After", "7200").HeldAt(gate, 0), ms.Text("At last."))
	r.Begin("Try it.")
	r.Reach(gate)
	r.Say("And this.")
	gate.Open()
	failure := r.Finish(agentproto.Failed).Failure
	if wait := time.Until(failure.ResetAt); failure.Class != agentproto.FailureUsageLimit || wait > 2*time.Hour || wait < time.Hour {
		t.Errorf("the turn failed with %+v", failure)
	}
	dt.Equal(t, "the messages taken", r.Taken(), []string{"Try it."})

	r.Continue()
	for text, want := range map[string]int{"Try it.": 1, "And this.": 0, agent.Continue: 1} {
		r.WantHeard(text, want)
	}
}

func TestARunOfLimitsGoesToTheHost(t *testing.T) {
	refusal := ms.Error(429, limited, "Retry-After", "1")
	r := newRig(t, agents.OpenCode, refusal, ms.Text("Once."), refusal, refusal, refusal)
	r.recordAs("retries")
	r.Turn("Try it.")
	r.Begin("Again.")
	dt.Equal(t, "the class", r.Finish(agentproto.Failed).Failure.Class, agentproto.FailureUsageLimit)
	dt.Equal(t, "the retries shown", len(dt.Seen[agentproto.Retry](r.Events)), 3)
}

func TestFailuresThatTimeDoesNotMend(t *testing.T) {
	r := newRig(t, agents.OpenCode,
		ms.Error(401, `{"error":{"message":"Who are you?"}}`),
		ms.Error(429, `{"error":{"message":"Out of it","type":"insufficient_quota","code":"insufficient_quota"}}`),
	)
	for _, want := range []agentproto.FailureClass{agentproto.FailureAuth, agentproto.FailureBilling} {
		r.Begin("Try it.")
		dt.Equal(t, "the class", r.Finish(agentproto.Failed).Failure.Class, want)
	}
}

func TestSteersThatWereNotTakenAreGone(t *testing.T) {
	first, second := ms.NewGate(), ms.NewGate()
	r := newRig(t, agents.OpenCode, ms.Text("One.").HeldAt(first, 0), ms.Text("Never.").HeldAt(second, 0), ms.Text("Still here."))
	r.Begin("Begin.")
	r.Reach(first)
	r.Say("Withdrawn.")
	r.Say("Kept.")
	dt.Equal(t, "whether it was in time", r.Withdraw(r.Context(), "Withdrawn."), true)
	first.Open()
	r.Reach(second)
	dt.Equal(t, "whether it was in time", r.Withdraw(r.Context(), "Kept."), false)
	r.Say("Interrupted.")
	r.Cancel()
	r.Say("Late.")

	r.Begin("Two at", "once.")
	r.Finish(agentproto.Completed)
	dt.Equal(t, "the messages taken", r.Taken(), []string{"Begin.", "Kept.", "Two at", "once."})
	dt.Equal(t, "what the model has", strings.TrimSpace(r.LastRequest().Text(ms.RoleUser)), strings.Join(r.Taken(), "\n"))
}

func TestDecliningOneOfTwoCalls(t *testing.T) {
	r := newRig(t, agents.OpenCode, ms.Calls(ms.Shell("touch a"), ms.Shell("touch b")), ms.Text("Half done."))
	r.Begin("Run both.")
	declined, allowed := r.nextCall(), r.nextCall()
	r.Decline(declined, "")
	for range 2 { // the second answer is late
		r.Allow(allowed)
	}
	r.Finish(agentproto.Completed)
	dt.Equal(t, "the calls", r.states(), map[string]agentproto.WorkState{declined.Subject: agentproto.WorkDeclined, allowed.Subject: agentproto.WorkCompleted})
}

func TestQuestions(t *testing.T) {
	ask := ms.Calls(ms.Tool("question", `{"questions":[`+
		`{"question":"Which?","header":"Pick","multiple":true,"options":[{"label":"Red","description":""},{"label":"Blue","description":""}]},`+
		`{"question":"Why?","header":"Reason","options":[{"label":"Taste","description":""}]}]}`))
	r := newRig(t, agents.OpenCode, ask, ask, ms.Text("So be it."))
	r.Begin("Ask me.")
	for _, answer := range []agentproto.Answer{
		{Decision: agentproto.Allow, Answers: [][]string{{"Blue", "Teal"}, {"On a whim"}}},
		{Decision: agentproto.Decline, Reason: "Enough."},
	} {
		r.Check(r.Answer(r.Context(), dt.Next[agentproto.Approval](r.Events).ApprovalID, answer))
	}
	r.Finish(agentproto.Completed)
	for _, text := range []string{"Blue, Teal", "On a whim", "Enough."} {
		r.WantHeard(text, 1)
	}
}

func TestAFolderReachedThroughALink(t *testing.T) {
	r := newRig(t, agents.OpenCode, ms.Calls(ms.Write("new.txt", "new\n")), ms.Calls(ms.BackgroundShell("echo $$; exec sleep 600")), ms.Text("Done."))
	target := filepath.Join(r.Dir, "sub")
	r.Check(os.Mkdir(target, 0o700))
	r.Dir = filepath.Join(r.Root, "caf\u00e9 & more+")
	r.Check(os.Symlink(target, r.Dir))
	r.Begin("Go.")
	dt.Equal(t, "the file to change", r.allowNext().Changes[0].Path, filepath.Join(r.Dir, "new.txt"))
	r.allowNext()
	r.Finish(agentproto.Completed)

	r.taskSays("\n")
	pid, err := strconv.Atoi(strings.TrimSpace(dt.Seen[agent.TaskOutput](r.Events)[0].Text))
	r.Check(err)
	r.Check(r.KillTask(r.Context(), r.task(agentproto.TaskShell, agentproto.WorkRunning).TaskID))
	r.Eventually("the command to die", func() bool { return !r.Group.Contains(pid) })
}

func TestOurToolsNeedNoApproval(t *testing.T) {
	ping := ms.Calls(ms.Tool("magi_ping", "{}"))
	r := newRig(t, agents.OpenCode, ping, ms.Text("Done."), ping, ms.Text("Done."))
	r.configure(`"permissions": [{"action":"*","resource":"*","effect":"ask"}]`)
	r.Turn("Ping.")

	// The server does this by itself after an idle hour.
	s := r.session()
	r.Check(s.do(r.Context(), func() error {
		err := s.server.remove(r.Context(), s.server.here("/api/debug/location"))
		s.await(r.Context(), time.Hour, func() bool { return !s.toolsAdded })
		return err
	}))
	r.Turn("Again.")
	dt.Equal(t, "the results", r.LastRequest().ToolResults(), []string{dt.ToolAnswer, dt.ToolAnswer})
	dt.Equal(t, "the approvals", dt.Seen[agentproto.Approval](r.Events), nil)
	dt.Equal(t, "the call's name", r.Tools()[0].Name, dt.ToolName)
}

func TestSlashCommands(t *testing.T) {
	r := newRig(t, agents.OpenCode, ms.Text("Hello."), ms.Text("A path."))
	r.configure(`"commands": {"greet": {"template": "Say hello to $ARGUMENTS."}, "count": {"template": "` + subagentPrompt + `", "subagent": true}}`)
	r.Check(r.Start())
	if commands := dt.Next[agentproto.CommandsChanged](r.Events).Commands; !hasCommand(commands, "greet") {
		t.Errorf("the commands are %+v", commands)
	}
	r.Turn("/greet the sheep")
	dt.Equal(t, "the prompt", r.LastRequest().Last().Text, "Say hello to the sheep.")
	if err := r.Send(r.Context(), agent.Turn{Messages: []agentproto.Message{{Text: "/goal clear"}}}); !strings.Contains(fmt.Sprint(err), "No goal is set") {
		t.Errorf("a command that fails gave %v", err)
	}
	r.Turn("/etc/hosts is what?")
	dt.Equal(t, "the messages taken", r.Taken(), []string{"/greet the sheep", "/etc/hosts is what?"})

	gate := ms.NewGate()
	r.scriptSubagent(ms.Text("Twelve sheep.").HeldAt(gate, 0))
	r.Turn("/count") // it prompts only a subagent
	r.task(agentproto.TaskSubagent, agentproto.WorkRunning)
	gate.Open()
	dt.Next[agent.Woke](r.Events)
	r.Finish(agentproto.Completed)

	r.Turn("/compact")
	dt.Equal(t, "the first notice", dt.Seen[agentproto.Notice](r.Events)[0].Text, "Compacting the conversation")
}

// lose drops the events from now, through what meanwhile does, until one of the given type.
func (r *rig) lose(meanwhile func(), last eventType) {
	r.t.Helper()
	s, ctx := r.session(), r.Context()
	r.Check(s.do(ctx, func() error {
		meanwhile()
		for {
			select {
			case e := <-s.stream.events:
				if e.Type == last {
					s.receive(event{Type: serverConnected, Created: e.Created}, true)
					return nil
				}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}))
}

func TestLostEventsAreMadeUp(t *testing.T) {
	first, second := ms.NewGate(), ms.NewGate()
	used := ms.Usage{Input: 100, Output: 10}
	r := newRig(t, agents.OpenCode,
		ms.Text("The first ", "part.").HeldAt(first, 1).ThenCalls(ms.BackgroundShell(waitForFile)).WithUsage(used),
		ms.Calls(ms.Shell("touch asked")).WithUsage(used),
		ms.Text("The last ", "part.").HeldAt(second, 1).WithUsage(used),
		ms.Text("It ended.").WithUsage(used),
	)
	r.Begin("Go.")
	dt.Next[agentproto.MessageDelta](r.Events)
	r.lose(first.Open, permissionAsked)
	approval := r.nextCall()
	dt.Equal(t, "what is asked", approval.Subject, waitForFile)
	s := r.session()
	r.lose(func() {
		if err := s.reply(r.Context(), s.main, approval.ApprovalID, permissionReply{Decision: "once"}); err != nil {
			t.Error(err)
		}
		delete(s.approvals, approval.ApprovalID)
	}, permissionAsked)
	r.taskSays("waiting")
	r.allowNext()
	dt.Next[agentproto.MessageDelta](r.Events)
	r.lose(second.Open, executionSucceeded)
	r.Finish(agentproto.Completed)
	r.lose(func() { _ = os.WriteFile(filepath.Join(r.Dir, "go"), nil, 0o600) }, executionSucceeded)
	dt.Next[agent.Woke](r.Events)
	r.Finish(agentproto.Completed)
	r.task(agentproto.TaskShell, agentproto.WorkCompleted)

	var texts []string
	for _, message := range dt.Seen[agentproto.MessageReconcile](r.Events) {
		texts = append(texts, message.Text)
	}
	dt.Equal(t, "the answers", slices.Compact(texts), []string{"The first part.", "The last part.", "It ended."})
	dt.Equal(t, "the calls", r.states(), map[string]agentproto.WorkState{waitForFile: agentproto.WorkBackground, "touch asked": agentproto.WorkCompleted})
	dt.Equal(t, "the reports of usage", len(dt.Seen[agentproto.Usage](r.Events)), 4)
}
