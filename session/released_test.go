package session

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"magi/agentproto"
)

// contents is everything that can be read from a database with one session.
type contents struct {
	State    agentproto.State          `json:"state"`
	Events   []agentproto.Event        `json:"events"`
	History  []agentproto.Event        `json:"history"`
	Sessions []agentproto.SessionEntry `json:"sessions"`
	Hits     []agentproto.SearchHit    `json:"hits"`
	Result   agentproto.RunResult      `json:"result"`
}

func readContents(t *testing.T, store *Store) (c contents) {
	ctx := t.Context()
	var errs [3]error
	c.Sessions, _, errs[0] = store.List(ctx, ListQuery{Limit: 10})
	id := c.Sessions[0].SessionID
	c.Events, _, errs[1] = store.Events(ctx, id, 0)
	c.History, _, errs[2] = store.History(ctx, id, HistoryQuery{Limit: 1000})
	if errs != [3]error{} {
		t.Fatal(errs)
	}
	c.State, c.Hits = must(store.State(ctx, id)), must(store.Search(ctx, "upload", 10))
	c.Result = must(store.Result(ctx, must(store.Runs(ctx, id))[0]))
	return c
}

// missing returns the path of the first thing in old that now lacks or has changed.
func missing(old, now any, path string) string {
	switch old := old.(type) {
	case map[string]any:
		now, _ := now.(map[string]any)
		for key, value := range old {
			if lost := missing(value, now[key], path+"."+key); lost != "" {
				return lost
			}
		}
	case []any:
		now, _ := now.([]any)
		if len(now) != len(old) {
			return path
		}
		for i, value := range old {
			if lost := missing(value, now[i], fmt.Sprint(path, ".", i)); lost != "" {
				return lost
			}
		}
	default:
		if old != now {
			return path
		}
	}
	return ""
}

// Each released version of the schema has a database in testdata, written by the magi
// that released it, beside what that magi read from it. Neither ever changes.
func TestEveryReleasedDatabaseOpensWhole(t *testing.T) {
	for _, name := range []string{"testdata/v1.db"} {
		path := filepath.Join(t.TempDir(), "sessions.db")
		if err := os.WriteFile(path, must(os.ReadFile(name)), 0o600); err != nil {
			t.Fatal(err)
		}
		store := openAt(t, path)
		got := readContents(t, store)

		var old, now any
		_ = json.Unmarshal(must(json.Marshal(got)), &now)
		if err := json.Unmarshal(must(os.ReadFile(strings.TrimSuffix(name, "db")+"json")), &old); err != nil {
			t.Fatal(err)
		}
		if name == "testdata/v1.db" { // its snapshot kept an agent that its log's rewind had dropped
			delete(old.(map[string]any)["state"].(map[string]any), "last_agent")
		}
		if lost := missing(old, now, name); lost != "" {
			t.Errorf("%s reads differently now", lost)
		}
		for _, event := range got.Events {
			if _, unknown := event.Data.(agentproto.Unknown); unknown {
				t.Errorf("%s: %s can no longer be read", name, event.Data.EventName())
			}
		}
		(&writer{Log: must(store.Log(t.Context(), got.State.SessionID)), t: t}).turn("and on", "it goes")
	}
}
