package machine

import (
	"errors"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
)

func TestOnlyAPromptThatMayBeAtFaultIsHandedBack(t *testing.T) {
	fails := func(class agentproto.FailureClass) func(*bench) {
		return func(b *bench) { b.failTurn(class, time.Time{}) }
	}
	dies := func(b *bench) { b.report(agent.Exited{Err: errors.New("it died")}) }
	ready := func(b *bench) { b.report(Ready{}) }
	takes := func(b *bench) { b.report(agent.Taken{MessageID: b.turn.sent[0]}) }
	for name, test := range map[string]struct {
		steps    []func(*bench)
		returned bool
	}{
		"refused":           {[]func(*bench){ready, fails(agentproto.FailureOther)}, true},
		"too large":         {[]func(*bench){ready, fails(agentproto.FailureContext)}, true},
		"kills the agent":   {[]func(*bench){ready, dies}, true},
		"logged out":        {[]func(*bench){ready, fails(agentproto.FailureAuth)}, false},
		"no agent starts":   {[]func(*bench){dies}, false},
		"fails after taken": {[]func(*bench){ready, takes, fails(agentproto.FailureOther)}, false},
	} {
		b := newBench()
		b.prompt("go", agentproto.Policy{})
		for _, step := range test.steps {
			step(b)
		}
		returned, kept := len(logged[agentproto.InputReturned](b)) == 1, len(b.state.Unsent) > 0
		if err := b.Resume(); returned != test.returned || returned && kept || returned != (err != nil) {
			t.Errorf("%s: returned %v, kept %v, and resuming gives %v", name, returned, kept, err)
		}
	}
}

func TestAPromptGoesOnPastAnOverdueLimit(t *testing.T) {
	for _, policy := range []agentproto.Policy{{}, {NoWait: true}} {
		b := newBench().startTurn(agentproto.Policy{})
		b.failTurn(agentproto.FailureUsageLimit, b.now.Add(time.Hour))
		b.now = b.now.Add(2 * time.Hour)
		b.restart()
		b.prompt("go on", policy)
		if b.phase != working || len(b.turn.sent) != 2 || b.state.Run.Policy != policy {
			t.Errorf("%+v: the turn is %+v, in %+v", policy, b.turn, b.state.Run)
		}
	}
}

func TestAMessageThatTheAgentGivesBackLateIsStillSent(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	b.prompt("steer", agentproto.Policy{})
	id := b.state.Queue[0].MessageID
	if b.TakeBack(id); !has[Withdraw](b.run()) {
		t.Fatal("the agent was not asked")
	}
	b.now = b.NextTick()
	b.Tick()
	if answers := b.run(); len(answers) != 1 || !errors.Is(answers[0].(TookBack).Err, errNoAnswer) {
		t.Fatalf("the answers are %+v", answers)
	}
	if b.report(NotSteered{TurnID: b.turn.id, MessageID: id}); len(b.state.Queue) != 1 {
		t.Error("the message is gone")
	}
}

func TestARunIsNotCompletedWhileItsPromptIsUnsent(t *testing.T) {
	b := newBench().startTurn(agentproto.Policy{})
	b.failTurn(agentproto.FailureUsageLimit, time.Time{})
	b.report(agent.Woke{TurnID: "wake"})
	b.Interrupt()
	b.report(agent.TurnEnded{TurnID: "wake", Outcome: agentproto.Completed})
	if last := b.state.LastRun; last == nil || last.Outcome != agentproto.Cancelled {
		t.Errorf("the run ended as %+v", last)
	}
}
