package machine

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"magi/agentproto"
	"magi/internal/agent"
)

func TestMain(m *testing.M) {
	// The same interleavings on every run, unless the command line says otherwise.
	// CI runs it again with a new seed, which it prints.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "600")
	_ = flag.Set("rapid.steps", "80")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// world is all that surrounds a machine. Effects are carried out, and agents'
// reports delivered, only when the test picks them, so that they race with the
// person and the clock as they do in a host.
type world struct {
	*bench
	t *rapid.T

	agents  []*fakeAgent
	outside []Effect // checkpoints and Stops, in order
	// takingBack counts the calls of TakeBack that await their answer.
	takingBack int

	accepted []string
	removed  map[string]bool
	// heard counts, for each provider, how often a message entered its history.
	heard map[string]map[string]int
	// uncertain are messages whose receipt was lost with its agent.
	uncertain map[string]bool
	// quiet is set from a Stop until the person next asks for something.
	quiet bool
}

// killing stands for the time that a Stop takes.
type killing struct{ Effect }

// fakeAgent keeps the contract of agent.Agent, and no more.
type fakeAgent struct {
	id       AgentID
	provider string
	calls    []Effect
	reports  []agentproto.Payload

	turnID  string
	untaken []string
	tasks   []string
	woken   bool // a task has ended, and a turn will tell of it
}

func (w *world) absorb() {
	before := len(w.log)
	effects := w.drain()
	for _, event := range w.log[before:] {
		switch event.Data.(type) {
		case agentproto.RunStarted, agentproto.RunResumed:
			if w.quiet {
				w.t.Fatalf("%s after Stop", event.Data.EventName())
			}
		}
	}
	for _, effect := range effects {
		switch e := effect.(type) {
		case StartAgent:
			w.agents = append(w.agents, &fakeAgent{id: e.Agent, provider: e.Provider, reports: []agentproto.Payload{Ready{Gated: e.Provider == "first"}, agent.Bound{Resume: "native"}}})
		case Send:
			if w.quiet {
				w.t.Fatal("a turn was sent after Stop")
			}
			w.call(e.Agent, e)
		case Steer:
			w.call(e.Agent, e)
		case Interrupt:
			w.call(e.Agent, e)
		case CloseAgent:
			w.close(func(a *fakeAgent) bool { return a.id == e.Agent })
		case Withdraw:
			w.call(e.Agent, e)
		case TookBack:
			w.takingBack--
			w.removed[e.MessageID] = w.removed[e.MessageID] || e.Message.Text == e.MessageID
		case TakeCheckpoint:
			w.outside = append(w.outside, e)
		}
	}
}

func (w *world) call(id AgentID, call Effect) {
	for _, a := range w.agents {
		if a.id == id {
			a.calls = append(a.calls, call)
		}
	}
}

func (w *world) close(match func(*fakeAgent) bool) {
	for _, a := range w.agents {
		for _, report := range slices.Concat(a.reports, w.postponedOf(a.id)) {
			if taken, ok := report.(agent.Taken); ok && match(a) {
				w.uncertain[taken.MessageID] = true
			}
		}
	}
	w.agents = slices.DeleteFunc(w.agents, match)
}

func (w *world) postponedOf(id AgentID) (reports []agentproto.Payload) {
	for _, r := range w.postponed {
		if r.from == id {
			reports = append(reports, r.data)
		}
	}
	return reports
}

func (a *fakeAgent) takeCall() {
	call := a.calls[0]
	a.calls = a.calls[1:]
	switch call := call.(type) {
	case Send:
		a.turnID = call.Turn.ID
		for _, message := range call.Turn.Messages {
			a.untaken = append(a.untaken, message.MessageID)
		}
	case Steer:
		if a.provider == "unsteerable" {
			a.reports = append(a.reports, NotSteered{TurnID: call.TurnID, MessageID: call.Message.MessageID})
		} else if a.turnID == call.TurnID {
			a.untaken = append(a.untaken, call.Message.MessageID)
		}
	case Withdraw:
		if i := slices.Index(a.untaken, call.MessageID); i >= 0 && a.turnID == call.TurnID {
			a.untaken = slices.Delete(a.untaken, i, i+1)
			a.reports = append(a.reports, NotSteered{TurnID: call.TurnID, MessageID: call.MessageID})
		} else {
			a.reports = append(a.reports, NotWithdrawn{TurnID: call.TurnID, MessageID: call.MessageID})
		}
	case Interrupt:
		a.end(agentproto.Cancelled, nil)
	}
}

func (a *fakeAgent) end(outcome agentproto.Outcome, failure *agentproto.Failure) {
	if a.turnID != "" {
		a.reports = append(a.reports, agent.TurnEnded{TurnID: a.turnID, Outcome: outcome, Failure: failure})
	}
	a.turnID, a.untaken = "", nil
}

func (w *world) take(a *fakeAgent) {
	if w.heard[a.provider] == nil {
		w.heard[a.provider] = map[string]int{}
	}
	for _, id := range a.untaken {
		w.heard[a.provider][id]++
		a.reports = append(a.reports, agent.Taken{MessageID: id})
	}
	a.untaken = nil
}

// pick returns an agent that meets a condition, or skips the action.
func (w *world) pick(t *rapid.T, met func(*fakeAgent) bool) *fakeAgent {
	able := slices.DeleteFunc(slices.Clone(w.agents), func(a *fakeAgent) bool { return !met(a) })
	if len(able) == 0 {
		t.Skip()
	}
	return able[rapid.IntRange(0, len(able)-1).Draw(t, "agent")]
}

func inTurn(a *fakeAgent) bool { return a.turnID != "" }

func (w *world) deliver(a *fakeAgent) {
	report := a.reports[0]
	a.reports = a.reports[1:]
	w.Report(a.id, report)
}

func (w *world) finishOutside() {
	effect := w.outside[0]
	w.outside = w.outside[1:]
	if take, ok := effect.(TakeCheckpoint); ok {
		w.Checkpointed(take, nil, nil)
	} else {
		w.Stopped(nil)
	}
}

func (w *world) person() map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"prompt": func(t *rapid.T) {
			id, full := w.NewID(), rapid.IntRange(0, 9).Draw(t, "disk") == 0
			opts := agentproto.TurnOptions{Queue: rapid.Bool().Draw(t, "queue")}
			err := w.Prompt(agentproto.Message{MessageID: id, Text: id}, opts, func(events []agentproto.Event) error {
				if full {
					return errors.New("the disk is full")
				}
				w.log = append(w.log, events...)
				return nil
			})
			if err == nil {
				w.accepted, w.quiet = append(w.accepted, id), false
			}
		},
		"take back": func(t *rapid.T) {
			if len(w.state.Queue) == 0 {
				t.Skip()
			}
			w.takingBack++
			w.TakeBack(rapid.SampledFrom(w.state.Queue).Draw(t, "message").MessageID)
		},
		"stop": func(*rapid.T) {
			if !w.state.Stopping {
				w.outside = append(w.outside, killing{})
			}
			w.close(func(*fakeAgent) bool { return true })
			w.Stop()
			w.quiet = true
		},
		"type":      func(*rapid.T) { w.Prepare() },
		"interrupt": func(*rapid.T) { w.Interrupt() },
		"release":   func(*rapid.T) { w.quiet = false; w.Release() },
		"resume":    func(*rapid.T) { w.quiet = w.Resume() != nil && w.quiet },
		"switch": func(t *rapid.T) {
			w.Select(agentproto.Selection{Provider: rapid.SampledFrom([]string{"first", "unsteerable"}).Draw(t, "provider")})
		},
		"time": func(t *rapid.T) {
			w.now = w.now.Add(rapid.SampledFrom([]time.Duration{time.Second, time.Minute, 2 * time.Hour}).Draw(t, "wait"))
			w.Tick()
		},
		"crash": func(t *rapid.T) {
			if rapid.IntRange(0, 3).Draw(t, "rarely") > 0 {
				t.Skip()
			}
			w.close(func(*fakeAgent) bool { return true })
			w.outside, w.takingBack = nil, 0
			w.restart()
		},
	}
}

func (w *world) surroundings() map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"outside": func(t *rapid.T) {
			if len(w.outside) == 0 {
				t.Skip()
			}
			w.finishOutside()
		},
		"call":   func(t *rapid.T) { w.pick(t, func(a *fakeAgent) bool { return len(a.calls) > 0 }).takeCall() },
		"report": func(t *rapid.T) { w.deliver(w.pick(t, func(a *fakeAgent) bool { return len(a.reports) > 0 })) },
		"take":   func(t *rapid.T) { w.take(w.pick(t, inTurn)) },
		"complete": func(t *rapid.T) {
			a := w.pick(t, inTurn)
			w.take(a)
			a.end(agentproto.Completed, nil)
		},
		"fail": func(t *rapid.T) {
			failure := rapid.SampledFrom([]agentproto.Failure{
				{Class: agentproto.FailureUsageLimit}, {Class: agentproto.FailureUsageLimit, ResetAt: w.now.Add(time.Hour)},
				{Class: agentproto.FailureOverloaded}, {Class: agentproto.FailureAuth}, {Class: agentproto.FailureOther},
			}).Draw(t, "failure")
			w.pick(t, inTurn).end(agentproto.Failed, &failure)
		},
		"start a task": func(t *rapid.T) {
			a := w.pick(t, inTurn)
			a.tasks = append(a.tasks, w.NewID())
			a.reports = append(a.reports, agentproto.Task{TaskID: a.tasks[len(a.tasks)-1], State: agentproto.WorkRunning})
		},
		"end a task": func(t *rapid.T) {
			a := w.pick(t, func(a *fakeAgent) bool { return len(a.tasks) > 0 })
			a.reports = append(a.reports, agentproto.Task{TaskID: a.tasks[0], Kind: agentproto.TaskShell, State: agentproto.WorkCompleted})
			a.tasks, a.woken = a.tasks[1:], true
		},
		"wake": func(t *rapid.T) {
			a := w.pick(t, func(a *fakeAgent) bool { return a.woken && !inTurn(a) })
			a.turnID, a.woken = w.NewID(), false
			a.reports = append(a.reports, agent.Woke{TurnID: a.turnID})
		},
	}
}

// runOut lets everything go well from here on, until nothing is left to do.
func (w *world) runOut() {
	w.quiet = false
	for range 10_000 {
		w.absorb()
		busy := slices.IndexFunc(w.agents, func(a *fakeAgent) bool { return len(a.calls)+len(a.reports) > 0 || inTurn(a) })
		switch {
		case len(w.outside) > 0:
			w.finishOutside()
		case busy >= 0 && len(w.agents[busy].reports) > 0:
			w.deliver(w.agents[busy])
		case busy >= 0 && len(w.agents[busy].calls) > 0:
			w.agents[busy].takeCall()
		case busy >= 0:
			w.take(w.agents[busy])
			w.agents[busy].end(agentproto.Completed, nil)
		case w.state.QueueHeld:
			w.Release()
		case w.state.Limit != nil || len(w.state.Unsent) > 0:
			if err := w.Resume(); err != nil {
				w.t.Fatalf("%v: %+v", err, w.state)
			}
		default:
			return
		}
	}
	w.t.Fatal("the session never comes to rest")
}

func (w *world) checkRuns() {
	open := ""
	for i, event := range w.log {
		switch event.Data.(type) {
		case agentproto.RunStarted:
			if open != "" {
				w.t.Fatalf("run %s started within %s", event.RunID, open)
			}
			open = event.RunID
		case agentproto.RunFinished:
			if event.RunID != open || open == "" {
				w.t.Fatalf("run %q ended, but %q was open", event.RunID, open)
			}
			open = ""
		}
		if event.Pos != int64(i+1) {
			w.t.Fatalf("event %d has position %d", i+1, event.Pos)
		}
	}
	if open != "" || len(w.state.Queue) > 0 {
		w.t.Fatalf("run %q is open, and the queue is %+v", open, w.state.Queue)
	}
}

func (w *world) checkMessages() {
	persisted, dropped := map[string]int{}, map[string]bool{}
	var state agentproto.State
	for _, event := range w.log {
		switch data := event.Data.(type) {
		case agentproto.InputPersisted:
			persisted[data.MessageID]++
		case agentproto.InputReturned:
			dropped[data.MessageID] = true
		case agentproto.RunFinished:
			for _, message := range state.Unsent { // the person cancelled them
				dropped[message.MessageID] = dropped[message.MessageID] || data.Outcome == agentproto.Cancelled
			}
		}
		state.Apply(event)
	}
	for _, id := range w.accepted {
		heard := w.heard["first"][id] + w.heard["unsteerable"][id]
		switch {
		case w.removed[id]:
			if persisted[id] > 0 || heard > 0 && !w.uncertain[id] {
				w.t.Fatalf("message %s was taken back, and sent as well", id)
			}
		case persisted[id] != 1:
			w.t.Fatalf("message %s is in the transcript %d times", id, persisted[id])
		case heard == 0 && !dropped[id], heard > 1 && !w.uncertain[id]:
			w.t.Fatalf("message %s reached an agent %d times", id, heard)
		}
		delete(persisted, id)
	}
	if w.takingBack != 0 {
		w.t.Fatalf("%d calls of TakeBack were never answered", w.takingBack)
	}
	if len(persisted) > 0 {
		w.t.Fatalf("refused messages are in the transcript: %v", persisted)
	}
}

// Each run ends exactly once, each accepted message is sent once or taken back, and
// nothing starts after Stop, however things interleave.
func TestInterleavings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &world{bench: newBench(), t: t, removed: map[string]bool{}, uncertain: map[string]bool{}, heard: map[string]map[string]int{}}
		actions := w.person()
		// Left to equal odds, few runs would get as far as a turn.
		for name, action := range w.surroundings() {
			for i := range 4 {
				actions[fmt.Sprint(name, " ", i)] = action
			}
		}
		actions[""] = func(*rapid.T) { w.absorb() }
		t.Repeat(actions)
		w.runOut()
		w.checkRuns()
		w.checkMessages()
	})
}
