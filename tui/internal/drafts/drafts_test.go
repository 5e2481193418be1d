package drafts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"magi/tui/internal/editor"
)

func remember(t *testing.T, s Store, texts ...string) []editor.Draft {
	t.Helper()
	for _, text := range texts {
		if err := s.Remember(editor.Draft{Text: text}); err != nil {
			t.Fatal(err)
		}
	}
	history, err := s.History()
	if err != nil {
		t.Fatal(err)
	}
	return history
}

func TestHistorySkipsRepeatsAndATornLine(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "prompts.jsonl"), []byte(`{"text":"cut sh`), 0o600); err != nil {
		t.Fatal(err)
	}
	got := remember(t, Store(dir), "a", "two\nlines", "a")
	if diff := cmp.Diff([]editor.Draft{{Text: "two\nlines"}, {Text: "a"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestHistoryForgetsTheOldestWhenFull(t *testing.T) {
	got := remember(t, Store(t.TempDir()), "old", strings.Repeat("a", HistoryBytes), strings.Repeat("b", HistoryBytes), "new")
	if len(got) != 2 || got[0].Text[0] != 'b' || got[1].Text != "new" {
		t.Errorf("%d prompts were kept, want the last two", len(got))
	}
}

func TestDraftIsKeptUntilEmptied(t *testing.T) {
	s := Store(filepath.Join(t.TempDir(), "not yet made"))
	for _, want := range []editor.Draft{{Text: "see this", Folds: [][2]int{{4, 8}}}, {}, {}} {
		if err := s.Save("../a/folder", want); err != nil {
			t.Fatal(err)
		}
		if got, err := s.Draft("../a/folder"); err != nil || !cmp.Equal(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
}
