package session

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"magi/agentproto"
	"magi/internal/migrate"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openAt(t *testing.T, path string) *Store {
	t.Helper()
	store := must(Open(t.Context(), path))
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func newStore(t *testing.T) *Store {
	t.Helper()
	return openAt(t, filepath.Join(t.TempDir(), "my état?#", "sessions.db"))
}

// writer appends to one session, in the run last started.
type writer struct {
	*Log
	t     *testing.T
	runID string
}

func create(t *testing.T, store *Store, id string) *writer {
	t.Helper()
	return &writer{Log: must(store.Create(t.Context(), id, agentproto.SessionCreated{Folder: "/project", Cwd: "/project"})), t: t}
}

func (w *writer) add(payloads ...agentproto.Payload) {
	w.t.Helper()
	var events []agentproto.Event
	for i, data := range payloads {
		pos := w.state.Pos + int64(i) + 1
		if _, ok := data.(agentproto.RunStarted); ok {
			w.runID = fmt.Sprint(w.state.SessionID, "-run-", pos)
		}
		events = append(events, agentproto.Event{SessionID: w.state.SessionID, RunID: w.runID, Pos: pos, At: time.UnixMilli(pos).UTC(), Data: data})
	}
	if err := w.Append(w.t.Context(), events); err != nil {
		w.t.Fatal(err)
	}
}

func (w *writer) turn(prompt, answer string) {
	w.t.Helper()
	w.add(agentproto.RunStarted{}, agentproto.InputPersisted{Message: agentproto.Message{MessageID: "q" + prompt, Text: prompt}},
		agentproto.MessageDelta{MessageID: "a" + prompt, Text: answer[:1]}, agentproto.MessageReconcile{MessageID: "a" + prompt, Text: answer},
		agentproto.RunFinished{Outcome: agentproto.Completed})
}

// texts lists what a page of history says, each with its position.
func texts(events []agentproto.Event) (list []string) {
	for _, event := range events {
		switch data := event.Data.(type) {
		case agentproto.InputPersisted:
			list = append(list, fmt.Sprint(event.Pos, ":", data.Text))
		case agentproto.MessageDelta:
			list = append(list, fmt.Sprint(event.Pos, ":", data.Text, "…"))
		case agentproto.MessageReconcile:
			list = append(list, fmt.Sprint(event.Pos, ":", data.Text))
		case agentproto.Tool:
			list = append(list, fmt.Sprint(event.Pos, ":", data.State))
		}
	}
	return list
}

func history(t *testing.T, store *Store, q HistoryQuery) []string {
	t.Helper()
	events, _, err := store.History(t.Context(), "s", q)
	if err != nil {
		t.Fatal(err)
	}
	return texts(events)
}

func TestStateIsTheFoldOfTheLog(t *testing.T) {
	store := newStore(t)
	w := create(t, store, "s")
	w.turn("one", "two")
	w.add(agentproto.RunStarted{}, agentproto.Task{TaskID: "t", State: agentproto.WorkRunning}, agentproto.Retry{Attempt: 1})
	w.add(agentproto.MessageDelta{MessageID: "m", Text: "which takes no snapshot, and ends the retry"})
	for _, damage := range []string{
		"SELECT 1",
		"UPDATE snapshots SET state = json_set(state, '$.title', 'folded otherwise', '$.snapshot_version', 7)",
		"UPDATE snapshots SET state = json_remove(state, '$.snapshot_version')",
		"UPDATE snapshots SET state = 'damaged'",
		"DELETE FROM snapshots",
	} {
		must(store.writer.Exec(damage))
		if diff := cmp.Diff(w.State(), must(store.State(t.Context(), "s"))); diff != "" || w.State().Retry != nil {
			t.Errorf("after %s:\n%s", damage, diff)
		}
	}
}

func TestANewFieldAtAnyDepthChangesTheSnapshotsVersion(t *testing.T) {
	type before struct{ Runs []*struct{ ID string } }
	type after struct{ Runs []*struct{ ID, Cause string } }
	if versionOf(reflect.TypeFor[before]()) == versionOf(reflect.TypeFor[after]()) {
		t.Error("the version is the same")
	}
}

func TestASecondWriterFailsAndChangesNothing(t *testing.T) {
	store := newStore(t)
	w := create(t, store, "s")
	stale := must(store.Log(t.Context(), "s"))
	w.add(agentproto.SessionRenamed{Title: "ours"})
	err := stale.Append(t.Context(), []agentproto.Event{{Pos: 2, Data: agentproto.SessionRenamed{Title: "theirs"}}})
	if agentproto.CodeOf(err) != agentproto.CodeStorageFailed || stale.State().Pos != 1 || must(store.State(t.Context(), "s")).Title != "ours" {
		t.Errorf("the second writer: %v, %+v", err, stale.State())
	}
}

func TestHistory(t *testing.T) {
	store := newStore(t)
	w := create(t, store, "s")
	w.turn("one", "two")
	w.add(agentproto.RunStarted{}, agentproto.Tool{ToolID: "t", State: agentproto.WorkRunning},
		agentproto.MessageDelta{MessageID: "m", Text: "thr"}, agentproto.Usage{}, agentproto.MessageDelta{MessageID: "m", Text: "ee"},
		agentproto.Tool{ToolID: "t", State: agentproto.WorkCompleted})
	w.add(agentproto.Rewound{Cuts: []agentproto.Span{{From: 2, To: 7}}})

	for _, test := range []struct {
		q    HistoryQuery
		want string
	}{
		{HistoryQuery{AsOf: 12, Limit: 99}, "3:one 4:two 8:completed 9:three…"},
		{HistoryQuery{AsOf: 9, Limit: 99}, "3:one 4:two 8:running 9:thr…"},
		{HistoryQuery{AsOf: 12, Limit: 2, Newest: true}, "8:completed 9:three…"},
		{HistoryQuery{AsOf: 12, Limit: 3, Newest: true, Before: 8}, "4:two"},
		{HistoryQuery{AsOf: 12, Limit: 1, After: 3}, "4:two"},
		{HistoryQuery{Limit: 99}, "8:completed 9:three…"},
		{HistoryQuery{Limit: 99, Uncut: true}, "3:one 4:two 8:completed 9:three…"},
	} {
		if got := strings.Join(history(t, store, test.q), " "); got != test.want {
			t.Errorf("%+v:\n got %s\nwant %s", test.q, got, test.want)
		}
	}
	if runs := must(store.Runs(t.Context(), "s")); len(runs) != 1 || runs[0].First != 7 {
		t.Errorf("the runs that are left: %+v", runs)
	}
}

func TestLargeEntriesMakeShortPages(t *testing.T) {
	store := newStore(t)
	w := create(t, store, "s")
	for i := range 3 {
		w.add(agentproto.MessageDelta{MessageID: fmt.Sprint(i), Text: "x"}, agentproto.MessageDelta{MessageID: fmt.Sprint(i), Text: strings.Repeat("x", batchBytes)})
	}
	if events, more, err := store.History(t.Context(), "s", HistoryQuery{Newest: true, Limit: 99}); len(events) != 1 || !more || err != nil {
		t.Errorf("%d entries, more %v, %v", len(events), more, err)
	}
}

func TestListPagesAndResolve(t *testing.T) {
	store := newStore(t)
	for _, id := range []string{"ab1", "ab2", "ac", "d%"} {
		create(t, store, id).add(agentproto.SessionRenamed{Title: id})
	}
	create(t, store, "untitled")
	var got []string
	for q := (ListQuery{Folder: "/project", Titled: true, Limit: 3}); len(got) == 0 || q.Cursor != ""; {
		entries, next, err := store.List(t.Context(), q)
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range entries {
			got = append(got, entry.Title)
		}
		q.Cursor = next
	}
	if want := []string{"d%", "ac", "ab2", "ab1"}; !slices.Equal(got, want) {
		t.Errorf("the list is %q", got)
	}
	for prefix, want := range map[string]string{"ac": "ac", "d": "d%", "ab": "invalid_params", "%": "unknown_session", "": "unknown_session"} {
		if id, err := store.Resolve(t.Context(), prefix); id+string(agentproto.CodeOf(err)) != want {
			t.Errorf("%q: %q, %v", prefix, id, err)
		}
	}
}

func TestRevisions(t *testing.T) {
	revision := Revision("s", 1234)
	if pos, err := Position("s", revision); pos != 1234 || err != nil {
		t.Errorf("%d, %v", pos, err)
	}
	for _, other := range []string{Revision("another", 1234), "", "not a uuid"} {
		if _, err := Position("s", other); agentproto.CodeOf(err) != agentproto.CodeStaleRevision {
			t.Errorf("%q: %v", other, err)
		}
	}
}

func TestManyOpenANewDatabaseAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sessions.db")
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() { create(t, openAt(t, path), fmt.Sprint(i)).turn("one", "two") })
	}
	all.Wait()
	for _, file := range must(filepath.Glob(path + "*")) {
		if mode := must(os.Stat(file)).Mode().Perm(); mode != 0o600 {
			t.Errorf("%s has mode %v", file, mode)
		}
	}
}

const addition = "ALTER TABLE sessions ADD COLUMN pinned INTEGER NOT NULL DEFAULT 0; CREATE TABLE later (x)"

func TestANewerDatabaseIsRefusedUntouched(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sessions.db")
	_ = must(open(t.Context(), path, append(slices.Clip(migrations), addition))).Close()
	before := must(os.ReadFile(path))
	if _, err := Open(t.Context(), path); !errors.Is(err, migrate.ErrNewer) || !bytes.Equal(before, must(os.ReadFile(path))) {
		t.Errorf("opening it: %v", err)
	}
}

func TestMigrationsSpareOlderHosts(t *testing.T) {
	adds := regexp.MustCompile(`^(CREATE (TABLE|INDEX|VIRTUAL TABLE) |ALTER TABLE \w+ ADD COLUMN .* DEFAULT )`)
	for _, migration := range append(slices.Clip(migrations), addition) {
		for statement := range strings.SplitSeq(regexp.MustCompile(`--.*`).ReplaceAllString(migration, ""), ";") {
			if statement = strings.TrimSpace(statement); statement != "" && !adds.MatchString(statement) {
				t.Errorf("this could break a running host: %s", statement)
			}
		}
	}

	path := filepath.Join(t.TempDir(), "sessions.db")
	older := openAt(t, path)
	w := create(t, older, "s")
	newer := must(open(t.Context(), path, append(slices.Clip(migrations), addition)))
	defer newer.Close()
	w.turn("one", "two")
	create(t, older, "another")
	if got := history(t, newer, HistoryQuery{Limit: 99}); !slices.Equal(got, []string{"3:one", "4:two"}) {
		t.Errorf("what the older host wrote: %q", got)
	}
}

func TestAnEventFromANewerMagiIsKept(t *testing.T) {
	store := newStore(t)
	create(t, store, "s").add(agentproto.Unknown{Name: "later.invented", Data: []byte(`{"x":1}`)})
	events, _, err := store.Events(t.Context(), "s", 1)
	if err != nil || !cmp.Equal(events[0].Data, agentproto.Unknown{Name: "later.invented", Data: []byte(`{"x":1}`)}) {
		t.Errorf("%+v, %v", events, err)
	}
}

func TestADamagedDatabaseIsNamedAndLeftAlone(t *testing.T) {
	path, junk := filepath.Join(t.TempDir(), "sessions.db"), bytes.Repeat([]byte("junk"), 2000)
	if err := os.WriteFile(path, junk, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), path+" is damaged") || !bytes.Equal(must(os.ReadFile(path)), junk) {
		t.Errorf("the error is %v", err)
	}
}
