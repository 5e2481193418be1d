package machine

import (
	"errors"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
)

// startEarly returns the agent that Prepare starts.
func (b *bench) startEarly(t *testing.T) AgentID {
	t.Helper()
	b.Prepare()
	b.Prepare()
	effects := b.run()
	if len(effects) != 1 || !has[StartAgent](effects) {
		t.Fatalf("preparing twice did %+v, want one start", effects)
	}
	return effects[0].(StartAgent).Agent
}

func TestAnEarlyAgentShowsNothingUntilItsTurn(t *testing.T) {
	b := newBench()
	id, before := b.startEarly(t), len(b.log)
	b.Report(id, agentproto.Notice{Text: "a server failed"})
	b.Report(id, Detached{Tasks: []agentproto.Task{{TaskID: "1", Command: "daemon", State: agentproto.WorkRunning}}})
	b.Report(id, Ready{})
	if b.run(); len(b.log) > before || b.Busy() {
		t.Fatalf("it logged %+v, and Busy is %v", b.log[before:], b.Busy())
	}

	b.setMode(t, agentproto.ModePlan)
	b.Select(agentproto.Selection{Provider: "first", RequestedEffort: "high"})
	b.prompt("go", agentproto.Policy{})
	if b.turn.agent != id || len(logged[agentproto.Notice](b)) != 1 || len(b.state.RunningTasks()) != 1 {
		t.Errorf("the turn went to %s, not %s, or its reports were lost: %+v", b.turn.agent, id, b.log[before:])
	}
}

func TestAnEarlyAgentIsNotUsedAfter(t *testing.T) {
	for name, change := range map[string]func(*bench, AgentID){
		"another agent": func(b *bench, _ AgentID) { b.Select(agentproto.Selection{Provider: "second"}) },
		"another model": func(b *bench, _ AgentID) { b.Select(agentproto.Selection{Provider: "first", Model: "large"}) },
		"a rewind":      func(b *bench, _ AgentID) { b.EndRewind(&agentproto.Rewound{Conversation: true}) },
		"its failure":   func(b *bench, id AgentID) { b.Report(id, agent.Exited{Err: errors.New("logged out")}) },
		"its waking":    func(b *bench, id AgentID) { b.Report(id, agent.Woke{TurnID: "own"}) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench()
			id := b.startEarly(t)
			change(b, id)
			if effects := b.run(); !has[CloseAgent](effects) || len(logged[agentproto.RunStarted](b))+len(logged[agentproto.Notice](b)) > 0 {
				t.Fatalf("the effects are %+v, and the log is %+v", effects, b.log)
			}
			if b.prompt("go", agentproto.Policy{}); b.turn.agent == id || b.turn.agent == "" {
				t.Errorf("the turn went to %q", b.turn.agent)
			}
		})
	}
}

func TestNoAgentStartsEarlyDuring(t *testing.T) {
	for name, begin := range map[string]func(*bench){
		"a Stop":          func(b *bench) { b.Stop() },
		"a rewind":        func(b *bench) { _ = b.BeginRewind() },
		"a pending setup": func(b *bench) { b.Setup.Command = "npm ci" },
		"a pending fork":  func(b *bench) { b.state.Agents = map[string]agentproto.Binding{"first": {Resume: "old", Fork: true}} },
	} {
		b := newBench()
		begin(b)
		if b.Prepare(); has[StartAgent](b.run()) {
			t.Errorf("one started during %s", name)
		}
	}
}
