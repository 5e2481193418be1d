package machine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"magi/agentproto"
	"magi/internal/agent"
)

// bench is a machine with a fake clock, and the log of what it has decided.
type bench struct {
	*Machine
	now   time.Time
	ids   int
	log   []agentproto.Event
	forks map[string]agentproto.Binding
}

func newBench() *bench {
	b := &bench{now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)}
	for i, data := range []agentproto.Payload{
		agentproto.SessionCreated{}, agentproto.ModeChanged{Mode: agentproto.ModeAsk},
		agentproto.SelectionChanged{Selection: agentproto.Selection{Provider: "first"}},
	} {
		b.log = append(b.log, agentproto.Event{SessionID: "session", Pos: int64(i + 1), Data: data})
	}
	b.restart()
	return b
}

// restart makes a new machine from the log, as after a crash.
func (b *bench) restart() {
	var state agentproto.State
	for _, event := range b.log {
		state.Apply(event)
	}
	b.Machine = New(Config{
		Now:         func() time.Time { return b.now },
		NewID:       func() string { b.ids++; return fmt.Sprintf("%08d", b.ids) },
		Forks:       func() map[string]agentproto.Binding { return b.forks },
		AutoResume:  true,
		LoosestMode: func() agentproto.Mode { return agentproto.ModeAuto },
	}, state, nil)
}

func (b *bench) drain() []Effect {
	events, effects := b.Drain()
	b.log = append(b.log, events...)
	return effects
}

// run reports checkpoints as they are asked for, and returns the other effects.
func (b *bench) run() (others []Effect) {
	for effects := b.drain(); len(effects) > 0; effects = b.drain() {
		for _, effect := range effects {
			if take, ok := effect.(TakeCheckpoint); ok {
				b.Checkpointed(take, nil, nil)
			} else {
				others = append(others, effect)
			}
		}
	}
	return others
}

func (b *bench) prompt(text string, policy agentproto.Policy) {
	_ = b.Prompt(agentproto.Message{MessageID: b.NewID(), Text: text}, agentproto.TurnOptions{Policy: policy}, func(events []agentproto.Event) error {
		b.log = append(b.log, events...)
		return nil
	})
	b.run()
}

func (b *bench) startTurn(policy agentproto.Policy) *bench {
	b.prompt("go", policy)
	b.report(Ready{})
	return b
}

func (b *bench) report(data agentproto.Payload) []Effect {
	b.Report(b.current, data)
	return b.run()
}

func (b *bench) failTurn(class agentproto.FailureClass, resetAt time.Time) []Effect {
	return b.report(agent.TurnEnded{TurnID: b.turn.id, Outcome: agentproto.Failed, Failure: &agentproto.Failure{Class: class, ResetAt: resetAt}})
}

// waitOut moves the clock to the resume, and returns how long that was.
func (b *bench) waitOut() time.Duration {
	wait := b.NextTick().Sub(b.now)
	b.now = b.now.Add(wait)
	b.Tick()
	b.run()
	return wait
}

func logged[T agentproto.Payload](b *bench) (found []T) {
	for _, event := range b.log {
		if data, ok := event.Data.(T); ok {
			found = append(found, data)
		}
	}
	return found
}

func has[T Effect](effects []Effect) bool {
	return slices.ContainsFunc(effects, func(e Effect) bool { _, ok := e.(T); return ok })
}

func TestWaitsGrowAndAreBounded(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	var waits []time.Duration
	for range 9 {
		b.failTurn(agentproto.FailureUsageLimit, time.Time{})
		waits = append(waits, b.waitOut())
	}
	if got, want := fmt.Sprint(waits), "[10s 20s 40s 1m20s 2m40s 5m20s 10m40s 15m0s 15m0s]"; got != want {
		t.Errorf("the waits are %s, want %s", got, want)
	}
}

func TestADeadConnectionIsGivenUp(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	for range maxRetries {
		b.report(agentproto.MessageDelta{MessageID: b.NewID(), Text: "cut short"})
		b.failTurn(agentproto.FailureConnection, time.Time{})
		b.waitOut()
	}
	b.failTurn(agentproto.FailureConnection, time.Time{})
	if last := b.State().LastRun; last == nil || last.Failure.Class != agentproto.FailureConnection {
		t.Errorf("the run did not fail: %+v", b.State())
	}
}

func TestALimitThatLingersIsNotTakenForTomorrows(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	reset := b.now.Add(time.Hour)
	b.failTurn(agentproto.FailureUsageLimit, reset)
	if wait := b.waitOut(); wait != time.Hour+resumeMargin {
		t.Fatalf("the first wait is %v", wait)
	}
	b.failTurn(agentproto.FailureUsageLimit, reset.Add(24*time.Hour))
	if wait := b.waitOut(); wait != 20*time.Second {
		t.Errorf("the second wait is %v", wait)
	}
}

func TestAResumeComesOnceHoweverLongTheLaptopSlept(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	if effects := b.failTurn(agentproto.FailureUsageLimit, b.now.Add(time.Hour)); !has[CloseAgent](effects) {
		t.Error("the agent is kept through a long wait")
	}
	b.now = b.now.Add(9 * time.Hour)
	b.Tick()
	b.Tick()
	b.run()
	if resumes := logged[agentproto.RunResumed](b); len(resumes) != 1 || !b.NextTick().IsZero() {
		t.Errorf("%d resumes, and a timer for %v", len(resumes), b.NextTick())
	}
}

func TestAnAgentWithATaskIsKeptThroughALimit(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	b.report(agentproto.Task{TaskID: "server", State: agentproto.WorkRunning})
	if effects := b.failTurn(agentproto.FailureUsageLimit, b.now.Add(time.Hour)); has[CloseAgent](effects) {
		t.Error("the agent was closed, and its task with it")
	}
}

func TestAnAgentThatIgnoresAnInterruptIsEnded(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	b.Interrupt()
	b.now = b.now.Add(interruptTimeout)
	b.Tick()
	if effects := b.run(); !has[CloseAgent](effects) || b.State().LastRun.Outcome != agentproto.Cancelled {
		t.Errorf("effects %+v, state %+v", effects, b.State())
	}
}

func TestALostSessionIsToldOnceAndBriefed(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	b.report(agent.Bound{Resume: "native"})
	b.report(agent.TurnEnded{TurnID: b.turn.id, Outcome: agentproto.Completed})
	b.restart()
	b.startTurn(agentproto.Policy{})
	effects := b.report(agent.Exited{Err: agent.ErrSessionLost})
	start, send := effects[1].(StartAgent), effects[2].(Send)
	if start.Resume != "" || send.Knows.Seen != 0 || send.Handoff == nil || len(send.Turn.Messages) != 1 || len(logged[agentproto.Notice](b)) != 1 {
		t.Errorf("effects %+v", effects)
	}
	// Without a session to lose, the same error is a failure, not a loop.
	b.report(agent.Exited{Err: agent.ErrSessionLost})
	if b.State().LastRun.Outcome != agentproto.Failed {
		t.Errorf("state %+v", b.State())
	}
}

func TestDelegatedTasksAreCapped(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	create := func() (string, error) { return b.NewID(), nil }
	for range maxDelegatedTasks {
		if _, err := b.Delegate(b.current, "errand", create); err != nil {
			t.Fatal(err)
		}
	}
	never := func() (string, error) { return "", errors.New("a session was created") }
	if _, err := b.Delegate(b.current, "errand", never); err == nil || !strings.Contains(err.Error(), "running already") {
		t.Errorf("one too many: %v", err)
	}
}

func TestDeltasStoredTogetherAreMerged(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	for _, text := range []string{"a", "b", "c", "d"} {
		b.Report(b.current, agentproto.MessageDelta{MessageID: "m", Text: text})
	}
	b.run()
	b.report(agentproto.MessageDelta{MessageID: "m", Text: "e"})
	b.report(agent.TurnEnded{TurnID: b.turn.id, Outcome: agentproto.Completed})
	var parts []string
	for _, delta := range logged[agentproto.MessageDelta](b) {
		parts = append(parts, fmt.Sprint(delta.Part, delta.Text))
	}
	if whole := logged[agentproto.MessageReconcile](b)[0]; !slices.Equal(parts, []string{"0a", "1bcd", "2e"}) || whole.Text != "abcde" || whole.Partial {
		t.Errorf("parts %q, whole %+v", parts, whole)
	}
}

func TestACommandThatPrintsAllDayIsCapped(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	tool := agentproto.Tool{ToolID: "t", State: agentproto.WorkRunning}
	b.report(tool)
	// The pieces cut characters in two, as a pipe does.
	stream := "first\n" + strings.Repeat("日本語のテキスト\n", 400_000) + "last\n"
	for piece := range slices.Chunk([]byte(stream), 4001) {
		b.now = b.now.Add(10 * time.Second)
		b.report(agentproto.ToolOutput{ToolID: "t", Text: string(piece)})
	}
	tool.State = agentproto.WorkCompleted
	b.report(tool)

	stored := 0
	for _, tail := range logged[agentproto.ToolOutput](b) {
		if stored += len(tail.Text); !utf8.ValidString(tail.Text) {
			t.Fatalf("a tail is cut inside a character: %q", tail.Text)
		}
	}
	output := logged[agentproto.Tool](b)[1].Output
	if stored > 1<<20 || len(output) > 33<<10 || !utf8.ValidString(output) ||
		!strings.HasPrefix(output, "first\n") || !strings.HasSuffix(output, "last\n") || !strings.Contains(output, "bytes left out") {
		t.Errorf("%d bytes of tails, and %d of output", stored, len(output))
	}
}

func TestASurvivorIsNamed(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	b.Stop()
	if b.run(); len(logged[agentproto.StopFinished](b))+len(logged[agentproto.RunFinished](b)) > 0 {
		t.Fatal("Stop was declared over before the processes were gone")
	}
	b.Stopped([]agentproto.Process{{Pid: 7, Command: "sudo make install"}})
	if b.run(); logged[agentproto.StopFinished](b)[0].Survivors[0].Pid != 7 || b.Busy() {
		t.Errorf("the log is %+v", b.log)
	}
}

func TestTheQueueIsBounded(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	var err error
	for i := 0; err == nil && i <= agentproto.ExtendedLimits().QueueMessages; i++ {
		err = b.Prompt(agentproto.Message{MessageID: b.NewID()}, agentproto.TurnOptions{}, func([]agentproto.Event) error { return nil })
	}
	if agentproto.CodeOf(err) != agentproto.CodeLimitExceeded || len(b.State().Queue) != agentproto.ExtendedLimits().QueueMessages {
		t.Errorf("%d queued: %v", len(b.State().Queue), err)
	}
}

func TestTheHostStaysForTheWakeThatFollowsATask(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	b.report(agentproto.Task{TaskID: "build", Kind: agentproto.TaskShell, State: agentproto.WorkRunning})
	b.report(agent.TurnEnded{TurnID: b.turn.id, Outcome: agentproto.Completed})
	b.report(agentproto.Task{TaskID: "build", Kind: agentproto.TaskShell, State: agentproto.WorkCompleted})
	if !b.Busy() {
		t.Fatal("the host would exit before the agent wakes")
	}
	if wait := b.waitOut(); wait != agentproto.WakeGrace || b.Busy() || !b.NextTick().IsZero() {
		t.Errorf("with no wake, it stays for %v", wait)
	}
}

func TestALimitDoesNotHoldUpAProviderPickedMeanwhile(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	b.Select(agentproto.Selection{Provider: "second"})
	if effects := b.failTurn(agentproto.FailureUsageLimit, b.now.Add(time.Hour)); !has[Send](effects) || b.State().Limit != nil {
		t.Errorf("effects %+v", effects)
	}
}

func TestAResetInMillisecondsIsNoTime(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	b.failTurn(agentproto.FailureUsageLimit, time.Unix(b.now.UnixMilli(), 0))
	if wait := b.waitOut(); wait != firstLimitWait {
		t.Errorf("the wait is %v", wait)
	}
}

func TestAFloodBetweenRunsDoesNotPileUp(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	b.report(agentproto.Task{TaskID: "old", State: agentproto.WorkRunning})
	b.Report(b.current, agent.TurnEnded{TurnID: b.turn.id, Outcome: agentproto.Completed})
	for range 1000 {
		b.Report(b.current, agent.TaskOutput{TaskID: "old", Text: "y\n"})
		b.Report(b.current, agentproto.ToolOutput{ToolID: "new", Text: "y\n"})
	}
	if len(b.postponed) > maxPostponedOutput || b.State().Tasks[0].LastLine != "y" {
		t.Errorf("%d reports wait", len(b.postponed))
	}
}

func TestInterruptSparesThePersonsCommandDuringARun(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	_ = b.RunShell("npm run dev")
	b.Interrupt()
	if slices.Contains(slices.DeleteFunc(b.run(), func(e Effect) bool { return !has[Interrupt]([]Effect{e}) }), Effect(Interrupt{Agent: Shell})) {
		t.Error("the command was interrupted")
	}
}

func TestEachHoldIsAnnounced(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	for range 2 {
		b.startTurn(agentproto.Policy{})
		b.Interrupt()
	}
	if b.run(); len(logged[agentproto.QueueHeld](b)) != 2 {
		t.Errorf("the holds are %+v", logged[agentproto.QueueHeld](b))
	}
}

func TestNoRewindUnderAnAgentAtWork(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	b.report(agentproto.Task{TaskID: "helper", Kind: agentproto.TaskSubagent, State: agentproto.WorkRunning})
	b.report(agent.TurnEnded{TurnID: b.turn.id, Outcome: agentproto.Completed})
	if err := b.BeginRewind(); agentproto.CodeOf(err) != agentproto.CodeBusy {
		t.Errorf("the rewind: %v", err)
	}
}

func TestACommandKilledByAnInterruptHasNotFailed(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	b.Interrupt()
	b.report(agentproto.Tool{ToolID: "t", State: agentproto.WorkFailed, ExitCode: new(137)})
	if state := logged[agentproto.Tool](b)[0].State; state != agentproto.WorkStopped {
		t.Errorf("the call is %s", state)
	}
}

func TestACancelledResumeStaysCancelledAfterACrash(t *testing.T) {
	for name, cancel := range map[string]func(*bench){
		"Esc":  func(b *bench) { b.Interrupt() },
		"Stop": func(b *bench) { b.Stop(); b.Stopped(nil) },
	} {
		b := newBench().startTurn(agentproto.Policy{})
		b.failTurn(agentproto.FailureUsageLimit, b.now.Add(time.Hour))
		cancel(b)
		b.drain() // the checkpoint is asked for, and never reported
		b.restart()
		if b.state.Run != nil || !b.NextTick().IsZero() {
			t.Errorf("after %s and a crash, the run is %+v and the next tick at %v", name, b.state.Run, b.NextTick())
		}
	}
}

func TestPromptsThatNoAgentTookAreBounded(t *testing.T) {
	b := newBench()
	for i := range 100 {
		b.prompt(fmt.Sprint("try ", i), agentproto.Policy{})
		b.report(agent.Exited{Err: errors.New("it does not start")})
	}
	if unsent := b.state.Unsent; len(unsent) > 20 || unsent[len(unsent)-1].Text != "try 99" {
		t.Errorf("%d messages wait: %+v", len(unsent), unsent)
	}
}

func TestAResumeThatIsOverdueAfterACrashAsksFirst(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	b.failTurn(agentproto.FailureUsageLimit, b.now.Add(time.Hour))
	b.now = b.now.Add(2 * time.Hour)
	b.restart()
	if b.Tick(); has[Send](b.run()) || b.state.Limit == nil || !b.state.Limit.ResumeAt.IsZero() {
		t.Fatalf("the limit is %+v", b.state.Limit)
	}
	if err := b.Resume(); err != nil || !has[Send](b.run()) {
		t.Errorf("it does not resume when asked: %v", err)
	}
}
