//go:build agents

package opencode

import (
	"context"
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
	"magi/internal/proc"
	"magi/internal/testkit/agents"
	ms "magi/internal/testkit/modelserver"
)

const limited = `{"error":{"message":"Rate limited"}}`

func (r *rig) taken() []string {
	var ids []string
	for _, taken := range only[agent.Taken](r.seen()) {
		ids = append(ids, taken.MessageID)
	}
	return ids
}

// states returns the last state of each call, by its subject.
func (r *rig) states() map[string]agentproto.WorkState {
	states := map[string]agentproto.WorkState{}
	for _, tool := range only[agentproto.Tool](r.seen()) {
		states[tool.Subject] = tool.State
	}
	return states
}

func (r *rig) steer(turnID, text string) {
	r.Helper()
	r.check(r.agent.Steer(r.ctx, turnID, agentproto.Message{MessageID: text, Text: text}))
}

func TestKeysStayInTheServer(t *testing.T) {
	r := newRig(t, agents.OpenCode, ms.Text("Hello.")).start()
	r.turn("Hello.")
	listed, err := get[any](r.ctx, r.session().server, "/api/model")
	if !strings.Contains(fmt.Sprint(listed), agents.Key) {
		t.Fatalf("the list of models has no key to keep (%v)", err)
	}
	provider := New(r.spec()).Probe(r.ctx, r.group, t.TempDir())
	if len(provider.Models) != 2 {
		t.Errorf("the probe found %+v", provider)
	}
	for _, secret := range []string{agents.Key, r.session().server.password} {
		if kept := fmt.Sprintf("%+v %+v %s", provider, r.session().offer, r.dump()); strings.Contains(kept, secret) {
			t.Errorf("a secret is in %s", kept)
		}
	}

	response, err := http.Get(r.session().server.url + "/api/model")
	r.check(err)
	defer http.DefaultClient.CloseIdleConnections()
	defer response.Body.Close()
	equal(t, "the answer without the password", response.StatusCode, http.StatusUnauthorized)
}

func TestALongLimitGoesToTheHost(t *testing.T) {
	gate := ms.NewGate()
	r := newRig(t, agents.OpenCode, ms.Error(429, limited, "Retry-After", "7200").HeldAt(gate, 0), ms.Text("At last.")).start()
	turnID := r.send("Try it.")
	r.reached(gate)
	r.steer(turnID, "And this.")
	gate.Open()
	failure := r.ended(agentproto.Failed).Failure
	if wait := time.Until(failure.ResetAt); failure.Class != agentproto.FailureUsageLimit || wait > 2*time.Hour || wait < 2*time.Hour-patience {
		t.Errorf("the turn failed with %+v", failure)
	}
	equal(t, "the messages taken", r.taken(), []string{"Try it."})

	r.turn()
	for text, want := range map[string]int{"Try it.": 1, "And this.": 0, agent.Continue: 1} {
		equal(t, "how often the model has "+text, r.lastRequest().Count(text), want)
	}
}

func TestARunOfLimitsGoesToTheHost(t *testing.T) {
	refusal := ms.Error(429, limited, "Retry-After", "1")
	r := newRig(t, agents.OpenCode, refusal, ms.Text("Once."), refusal, refusal, refusal).start()
	r.recordAs("retries")
	r.turn("Try it.")
	r.send("Again.")
	equal(t, "the class", r.ended(agentproto.Failed).Failure.Class, agentproto.FailureUsageLimit)
	equal(t, "the retries shown", len(only[agentproto.Retry](r.seen())), 3)
}

func TestFailuresThatTimeDoesNotMend(t *testing.T) {
	r := newRig(t, agents.OpenCode,
		ms.Error(401, `{"error":{"message":"Who are you?"}}`),
		ms.Error(429, `{"error":{"message":"Out of it","type":"insufficient_quota","code":"insufficient_quota"}}`),
	).start()
	for _, want := range []agentproto.FailureClass{agentproto.FailureAuth, agentproto.FailureBilling} {
		r.send("Try it.")
		equal(t, "the class", r.ended(agentproto.Failed).Failure.Class, want)
	}
}

func TestSteersThatWereNotTakenAreGone(t *testing.T) {
	first, second := ms.NewGate(), ms.NewGate()
	r := newRig(t, agents.OpenCode, ms.Text("One.").HeldAt(first, 0), ms.Text("Never.").HeldAt(second, 0), ms.Text("Still here.")).start()
	turnID := r.send("Begin.")
	r.reached(first)
	r.steer(turnID, "Withdrawn.")
	r.steer(turnID, "Kept.")
	equal(t, "whether it was in time", r.agent.Withdraw(r.ctx, "Withdrawn."), true)
	first.Open()
	r.reached(second)
	equal(t, "whether it was in time", r.agent.Withdraw(r.ctx, "Kept."), false)
	r.steer(turnID, "Interrupted.")
	r.check(r.agent.Interrupt(r.ctx))
	r.ended(agentproto.Cancelled)
	r.steer(turnID, "Late.")

	r.turn("Two at", "once.")
	equal(t, "the messages taken", r.taken(), []string{"Begin.", "Kept.", "Two at", "once."})
	equal(t, "what the model has", strings.TrimSpace(r.lastRequest().Text(ms.RoleUser)), strings.Join(r.taken(), "\n"))
}

func TestDecliningOneOfTwoCalls(t *testing.T) {
	r := newRig(t, agents.OpenCode, ms.Calls(ms.Shell("touch a"), ms.Shell("touch b")), ms.Text("Half done.")).start()
	r.send("Run both.")
	declined, allowed := next[agentproto.Approval](r), next[agentproto.Approval](r)
	r.check(r.agent.Answer(r.ctx, declined.ApprovalID, agentproto.Answer{Decision: agentproto.Decline}))
	for range 2 { // the second answer is late
		r.check(r.agent.Answer(r.ctx, allowed.ApprovalID, agentproto.Answer{Decision: agentproto.Allow}))
	}
	r.ended(agentproto.Completed)
	equal(t, "the calls", r.states(), map[string]agentproto.WorkState{declined.Subject: agentproto.WorkDeclined, allowed.Subject: agentproto.WorkCompleted})
}

func TestQuestions(t *testing.T) {
	ask := ms.Calls(ms.Tool("question", `{"questions":[`+
		`{"question":"Which?","header":"Pick","multiple":true,"options":[{"label":"Red","description":""},{"label":"Blue","description":""}]},`+
		`{"question":"Why?","header":"Reason","options":[{"label":"Taste","description":""}]}]}`))
	r := newRig(t, agents.OpenCode, ask, ask, ms.Text("So be it.")).start()
	r.send("Ask me.")
	for _, answer := range []agentproto.Answer{
		{Decision: agentproto.Allow, Answers: [][]string{{"Blue", "Teal"}, {"On a whim"}}},
		{Decision: agentproto.Decline, Reason: "Enough."},
	} {
		r.check(r.agent.Answer(r.ctx, next[agentproto.Approval](r).ApprovalID, answer))
	}
	r.ended(agentproto.Completed)
	for _, text := range []string{"Blue, Teal", "On a whim", "Enough."} {
		equal(t, "how often the model is told "+text, r.lastRequest().Count(text), 1)
	}
}

func TestThePersonsRulesHold(t *testing.T) {
	r := newRig(t, agents.OpenCode)
	r.configure(`"permissions": [{"action":"shell","resource":"echo *","effect":"allow"}, {"action":"shell","resource":"rm *","effect":"deny"},
		{"action":"edit","resource":"*","effect":"allow"}]`)
	path := filepath.Join(r.Dir, "new.txt")
	r.model.Script(ms.Calls(ms.Shell("echo fine"), ms.Shell("rm x"), ms.Write(path, "new\n")), ms.Text("Done."))
	r.start().send("Go.")
	equal(t, "what is asked", r.allow().Subject, path)
	r.ended(agentproto.Completed)
	equal(t, "the calls", r.states(), map[string]agentproto.WorkState{
		"echo fine": agentproto.WorkCompleted, "rm x": agentproto.WorkDeclined, path: agentproto.WorkCompleted,
	})

	r.model.Script(ms.Calls(ms.Shell("echo x > file")), ms.Text("Done."))
	r.settings.Plan = true
	r.send("Plan.")
	equal(t, "what is asked while planning", r.allow().Subject, "echo x > file")
	r.ended(agentproto.Completed)
}

func TestAFolderReachedThroughALink(t *testing.T) {
	r := newRig(t, agents.OpenCode, ms.Calls(ms.Write("new.txt", "new\n")), ms.Calls(ms.BackgroundShell("echo $$; exec sleep 600")), ms.Text("Done."))
	target := filepath.Join(r.Dir, "sub")
	r.check(os.Mkdir(target, 0o700))
	r.Dir = filepath.Join(r.Root, "caf\u00e9 & more+")
	r.check(os.Symlink(target, r.Dir))
	r.start().send("Go.")
	equal(t, "the file to change", r.allow().Changes[0].Path, filepath.Join(r.Dir, "new.txt"))
	r.allow()
	r.ended(agentproto.Completed)

	r.taskSays("\n")
	pid, err := strconv.Atoi(strings.TrimSpace(only[agent.TaskOutput](r.seen())[0].Text))
	r.check(err)
	r.check(r.agent.KillTask(r.ctx, r.task(agentproto.TaskShell, agentproto.WorkRunning).TaskID))
	for r.group.Contains(pid) {
		r.check(r.ctx.Err())
		time.Sleep(10 * time.Millisecond)
	}
}

func TestASavedAlwaysIsPointedOut(t *testing.T) {
	r := newRig(t, agents.OpenCode)
	r.model.Script(ms.Calls(ms.Write(filepath.Join(r.Dir, "new.txt"), "new\n")), ms.Text("Done."))
	r.start().send("Go.")
	sessionID := next[agent.Bound](r).Resume
	r.check(r.session().reply(r.ctx, sessionID, next[agentproto.Approval](r).ApprovalID, permissionReply{Decision: "always"}))
	r.ended(agentproto.Completed)
	equal(t, "the notices", only[agentproto.Notice](r.seen()), nil)
	r.stop()
	r.start()
	equal(t, "whether it warns", next[agentproto.Notice](r).Warning, true)
}

func TestOurToolsNeedNoApproval(t *testing.T) {
	ping := ms.Calls(ms.Tool("magi_ping", "{}"))
	r := newRig(t, agents.OpenCode, ping, ms.Text("Done."), ping, ms.Text("Done."))
	r.configure(`"permissions": [{"action":"*","resource":"*","effect":"ask"}]`)
	r.tools.Command = []string{proc.Self(), toolServerArgument}
	r.start().turn("Ping.")

	// The server does this by itself after an idle hour.
	s := r.session()
	r.check(s.do(r.ctx, func() error {
		err := s.server.remove(r.ctx, s.server.here("/api/debug/location"))
		s.await(r.ctx, patience, func() bool { return !s.toolsAdded })
		return err
	}))
	r.turn("Again.")
	equal(t, "the results", r.lastRequest().ToolResults(), []string{"pong", "pong"})
}

func TestSlashCommands(t *testing.T) {
	r := newRig(t, agents.OpenCode, ms.Text("Hello."), ms.Text("A path."))
	r.configure(`"commands": {"greet": {"template": "Say hello to $ARGUMENTS."}, "count": {"template": "` + subagentPrompt + `", "subagent": true}}`)
	r.start()
	if commands := next[agentproto.CommandsChanged](r).Commands; !hasCommand(commands, "greet") {
		t.Errorf("the commands are %+v", commands)
	}
	r.turn("/greet the sheep")
	equal(t, "the prompt", r.lastRequest().Last().Text, "Say hello to the sheep.")
	if err := r.agent.Send(r.ctx, agent.Turn{Messages: []agentproto.Message{{Text: "/goal clear"}}}); !strings.Contains(fmt.Sprint(err), "No goal is set") {
		t.Errorf("a command that fails gave %v", err)
	}
	r.turn("/etc/hosts is what?")
	equal(t, "the messages taken", r.taken(), []string{"/greet the sheep", "/etc/hosts is what?"})

	gate := ms.NewGate()
	r.scriptSubagent(ms.Text("Twelve sheep.").HeldAt(gate, 0))
	r.turn("/count") // it prompts only a subagent
	r.task(agentproto.TaskSubagent, agentproto.WorkRunning)
	gate.Open()
	next[agent.Woke](r)
	r.ended(agentproto.Completed)

	r.turn("/compact")
	equal(t, "the first notice", only[agentproto.Notice](r.seen())[0].Text, "Compacting the conversation")
}

// lose drops the events from now, through what meanwhile does, until one of the given type.
func (r *rig) lose(meanwhile func(), last eventType) {
	r.Helper()
	s := r.session()
	r.check(s.do(r.ctx, func() error {
		meanwhile()
		for {
			select {
			case e := <-s.stream.events:
				if e.Type == last {
					s.receive(event{Type: serverConnected, Created: e.Created}, true)
					return nil
				}
			case <-r.ctx.Done():
				return context.Cause(r.ctx)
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
	r.start().send("Go.")
	next[agentproto.MessageDelta](r)
	r.lose(first.Open, permissionAsked)
	approval := next[agentproto.Approval](r)
	equal(t, "what is asked", approval.Subject, waitForFile)
	s := r.session()
	r.lose(func() {
		if err := s.reply(r.ctx, s.main, approval.ApprovalID, permissionReply{Decision: "once"}); err != nil {
			t.Error(err)
		}
		delete(s.approvals, approval.ApprovalID)
	}, permissionAsked)
	r.taskSays("waiting")
	r.allow()
	next[agentproto.MessageDelta](r)
	r.lose(second.Open, executionSucceeded)
	r.ended(agentproto.Completed)
	r.lose(func() { _ = os.WriteFile(filepath.Join(r.Dir, "go"), nil, 0o600) }, executionSucceeded)
	next[agent.Woke](r)
	r.ended(agentproto.Completed)
	r.task(agentproto.TaskShell, agentproto.WorkCompleted)

	var texts []string
	for _, message := range only[agentproto.MessageReconcile](r.seen()) {
		texts = append(texts, message.Text)
	}
	equal(t, "the answers", slices.Compact(texts), []string{"The first part.", "The last part.", "It ended."})
	equal(t, "the calls", r.states(), map[string]agentproto.WorkState{waitForFile: agentproto.WorkBackground, "touch asked": agentproto.WorkCompleted})
	equal(t, "the reports of usage", len(only[agentproto.Usage](r.seen())), 4)
}
