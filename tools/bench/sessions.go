//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/terminal"
	"magi/session"
)

const (
	// eventsPerTurn is what storedTurn returns.
	eventsPerTurn = 20
	// repeats is how often each run opens a session or runs a command.
	repeats = 3
	// frames is how many are drawn to find the cost of one.
	frames = 200
)

// sessions measures long sessions, and many of them.
func (b bench) sessions() error {
	var long, many table
	for _, events := range []int{10_000, 100_000} {
		err := b.try(agents.Builtin, func(t *trial) {
			b.longSession(t, events/eventsPerTurn, func(row string, sample float64) { long.add(row, fmt.Sprintf("%d events", events), sample) })
		})
		if err != nil {
			return err
		}
	}
	fmt.Println(&long)
	for _, count := range []int{1000, 10_000} {
		err := b.try(agents.Builtin, func(t *trial) {
			b.manySessions(t, count, func(row string, sample float64) { many.add(row, fmt.Sprintf("%d sessions", count), sample) })
		})
		if err != nil {
			return err
		}
	}
	fmt.Println(&many)
	return nil
}

func (b bench) longSession(t *trial, turns int, record func(row string, sample float64)) {
	id := t.storeLong(turns)
	var w *terminal.Terminal
	for range b.runs * repeats {
		t.endPrograms()
		start := time.Now()
		w = t.start("magi", "attach", id)
		w.See(fmt.Sprintf("That ends turn %d.", turns))
		record("`magi attach` until the last answer is drawn, ms", ms(time.Since(start)))
	}
	time.Sleep(settleTime)
	record("Memory, MB", descendants().memory())
	before := descendants().cpu()
	for range frames / 2 {
		w.Type(launchKey)
		w.See(launchKey)
		w.Type(terminal.Backspace)
		w.Gone(launchKey)
	}
	record("CPU for a frame, ms", ms(descendants().cpu()-before)/frames)
}

func (b bench) manySessions(t *trial, count int, record func(row string, sample float64)) {
	t.storeMany(count)
	for _, c := range []struct {
		row  string
		argv []string
	}{
		{"`magi ls`, the 50 that a terminal gets, ms", []string{"magi", "ls", "-n", "50"}},
		{"`magi ls`, all of them into a pipe, ms", []string{"magi", "ls"}},
		{"`magi search`, a word in one session, ms", []string{"magi", "search", "topic0x"}},
		{"`magi search`, a word in all, ms", []string{"magi", "search", "retry"}},
	} {
		for range b.runs * repeats {
			start := time.Now()
			out, err := t.command(c.argv...).CombinedOutput()
			record(c.row, ms(time.Since(start)))
			if err != nil || !bytes.Contains(out, []byte("topic")) {
				t.Fatalf("%q: %v\n%s", c.argv, err, out)
			}
		}
	}
	w := t.startMagi(agents.Builtin)
	for range b.runs * repeats {
		start := time.Now()
		w.Type(terminal.Ctrl('s'))
		w.See("About topic")
		record("Ctrl+S until the board is drawn, ms", ms(time.Since(start)))
		w.Type(terminal.Esc)
		w.Gone("About topic")
	}
}

// store writes a session as a host would have, with some events after its settings.
func (t *trial) store(store *session.Store, title string, first ...agentproto.Payload) *session.Log {
	settings := []agentproto.Payload{
		agentproto.SessionRenamed{Title: title},
		agentproto.SelectionChanged{Selection: agentproto.Selection{Provider: agents.Builtin.Provider, Model: agents.Builtin.Model}},
	}
	log, err := store.Create(context.Background(), uuid.NewString(), agentproto.SessionCreated{Folder: t.Dir, Cwd: t.Dir}, append(settings, first...)...)
	t.check(err)
	return log
}

// storeMany writes sessions of one prompt and its answer.
func (t *trial) storeMany(count int) {
	store, err := session.Open(context.Background(), t.home.Database())
	t.check(err)
	defer store.Close()
	for n := range count {
		turn := storedTurn(n)
		prompt, answer, end := turn[1], turn[len(turn)-2], turn[len(turn)-1]
		t.store(store, fmt.Sprintf("About topic%dx", n), prompt, answer, end)
	}
	t.check(store.Index(context.Background())) // as each host does when it exits
}

// storeLong writes a session of so many turns, and returns its id.
func (t *trial) storeLong(turns int) string {
	store, err := session.Open(context.Background(), t.home.Database())
	t.check(err)
	defer store.Close()
	log := t.store(store, "A long session")
	state := log.State()
	var events []agentproto.Event
	for turn := range turns {
		runID := uuid.NewString()
		for _, data := range storedTurn(turn + 1) {
			pos := state.Pos + int64(len(events)) + 1
			events = append(events, agentproto.Event{SessionID: state.SessionID, RunID: runID, Pos: pos, At: time.Now(), Data: data})
		}
	}
	t.check(log.Append(context.Background(), events))
	return state.SessionID
}

// storedTurn is a prompt, a command, and an answer in pieces.
func storedTurn(n int) []agentproto.Payload {
	tool := agentproto.Tool{ToolID: uuid.NewString(), Kind: agentproto.ToolCommand, Subject: "go test ./upload", State: agentproto.WorkRunning}
	done := tool
	done.State, done.Output, done.ExitCode = agentproto.WorkCompleted, "ok  upload  0.2s\n", new(0)
	events := []agentproto.Payload{
		agentproto.RunStarted{Cause: agentproto.CausePrompt, Provider: agents.Builtin.Provider, Model: agents.Builtin.Model},
		agentproto.InputPersisted{Message: agentproto.Message{MessageID: uuid.NewString(), Text: "Why does the upload test fail?"}},
		tool, done,
	}
	id, answer := uuid.NewString(), fmt.Sprintf(markdown.section+"That ends turn %[1]d.", n)
	pieces := eventsPerTurn - len(events) - 2
	for i := range pieces {
		events = append(events, agentproto.MessageDelta{MessageID: id, Part: i, Text: answer[i*len(answer)/pieces : (i+1)*len(answer)/pieces]})
	}
	return append(events,
		agentproto.MessageReconcile{MessageID: id, LastPart: true, Text: answer},
		agentproto.RunFinished{Outcome: agentproto.Completed})
}
