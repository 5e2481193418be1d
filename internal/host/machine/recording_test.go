package machine

import (
	"errors"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/permission"
)

// promptUnrecorded begins a run in auto mode, and leaves its checkpoint under way. It returns what follows the agent's report.
func (b *bench) promptUnrecorded(t *testing.T, text string, report agentproto.Payload) (TakeCheckpoint, []Effect) {
	t.Helper()
	b.setMode(t, agentproto.ModeAuto)
	_ = b.Prompt(agentproto.Message{MessageID: b.NewID(), Text: text}, agentproto.TurnOptions{}, func([]agentproto.Event) error { return nil })
	effects := b.drain()
	if len(effects) != 2 || !has[TakeCheckpoint](effects) || !has[StartAgent](effects) {
		t.Fatalf("the prompt did %+v, want a checkpoint and a start", effects)
	}
	b.Report(effects[1].(StartAgent).Agent, report)
	return effects[0].(TakeCheckpoint), b.drain()
}

func (b *bench) check(call agentproto.Approval) []Effect {
	call.ApprovalID = b.NewID()
	b.Report(b.current, Request{Request: permission.Place{Cwd: "/project", Disk: noDisk{}}.Inspect(call, permission.NoGuard)})
	return b.drain()
}

func TestAChangeWaitsForTheCheckpointAndThePromptDoesNot(t *testing.T) {
	b := newBench()
	take, effects := b.promptUnrecorded(t, "go", Ready{Gated: true})
	if !has[Send](effects) {
		t.Fatal("the prompt waits")
	}
	b.CheckpointIsSlow(take)
	if answerIn(b.check(agentproto.Approval{Kind: agentproto.AskRead, Paths: []string{"/project/a"}})) != agentproto.Allow {
		t.Error("a read waits")
	}
	if len(logged[agentproto.Notice](b)) > 0 {
		t.Error("a wait is explained, though nothing waits")
	}
	if has[Answer](b.check(command("touch a"))) || len(logged[agentproto.Notice](b)) != 1 {
		t.Fatal("a command runs before the checkpoint is whole, or its wait is not explained")
	}
	b.Checkpointed(take, &agentproto.Checkpoint{Before: "commit"}, nil)
	if effects := b.drain(); answerIn(effects) != agentproto.Allow || has[Send](effects) {
		t.Errorf("the checkpoint's end did %+v", effects)
	}
}

func TestThePromptWaitsForTheCheckpoint(t *testing.T) {
	for prompt, ready := range map[string]Ready{"to an agent with no gate": {}, "/command": {Gated: true}} {
		b := newBench()
		take, effects := b.promptUnrecorded(t, prompt, ready)
		b.Checkpointed(take, nil, nil)
		if has[Send](effects) || !has[Send](b.drain()) {
			t.Errorf("%q was sent too soon, or never", prompt)
		}
	}
}

func TestAStartThatFailsBesideTheCheckpointFailsTheRun(t *testing.T) {
	b := newBench()
	take, _ := b.promptUnrecorded(t, "go", agent.Exited{Err: errors.New("logged out")})
	b.Checkpointed(take, nil, nil)
	if has[StartAgent](b.run()) || b.state.LastRun == nil || b.state.LastRun.Outcome != agentproto.Failed {
		t.Errorf("the agent was started again, or the run is %+v", b.state.LastRun)
	}
}
