package drafts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func remember(t *testing.T, s Store, texts ...string) []Draft {
	t.Helper()
	for _, text := range texts {
		if err := s.Remember("", Draft{Text: text}); err != nil {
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
	if diff := cmp.Diff([]Draft{{Text: "two\nlines"}, {Text: "a"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestHistoryForgetsTheOldestWhenFull(t *testing.T) {
	got := remember(t, Store(t.TempDir()), "old", strings.Repeat("a", HistoryBytes), strings.Repeat("b", HistoryBytes), "new")
	if len(got) != 2 || got[0].Text[0] != 'b' || got[1].Text != "new" {
		t.Errorf("%d prompts were kept, want the last two", len(got))
	}
}

func open(t *testing.T, s Store, key string, want Draft) *Slot {
	t.Helper()
	slot, left, err := s.Open(key)
	if err != nil || !cmp.Equal(left, want) {
		t.Fatalf("got %v, %v; want %v", left, err, want)
	}
	t.Cleanup(slot.Close)
	return slot
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDraftIsKeptUntilEmptied(t *testing.T) {
	s := Store(filepath.Join(t.TempDir(), "not [yet] made"))
	var kept Draft
	for _, next := range []Draft{{Text: "see this", Folds: [][2]int{{4, 8}}}, {}, {}} {
		slot := open(t, s, "../a/folder", kept)
		check(t, slot.Save(next))
		slot.Close()
		kept = next
	}
	if files, err := os.ReadDir(s.draftDir()); len(files) > 0 || err != nil {
		t.Errorf("left behind: %v, %v", files, err)
	}
}

func TestTheDraftsOfTwoWindowsAreBothKept(t *testing.T) {
	s := Store(t.TempDir())
	first := open(t, s, "/project", Draft{})
	check(t, first.Save(Draft{Text: "one", Folds: [][2]int{{0, 3}}}))
	second := open(t, s, "/project", Draft{})
	check(t, second.Save(Draft{Text: "two", Folds: [][2]int{{0, 3}}}))
	first.Close()
	second.Close()

	third, left, err := s.Open("/project")
	check(t, err)
	defer third.Close()
	if left.Text != "one\ntwo" && left.Text != "two\none" || !cmp.Equal(left.Folds, [][2]int{{0, 3}, {4, 7}}) {
		t.Errorf("got %v", left)
	}
}

func TestForget(t *testing.T) {
	s := Store(t.TempDir())
	slot := open(t, s, "doomed", Draft{})
	check(t, slot.Save(Draft{Text: "a secret"}))
	slot.Close()
	check(t, s.Remember("doomed", Draft{Text: "a secret that was cleared"}))
	check(t, s.Remember("another", Draft{Text: "kept"}))
	remember(t, s, "an older secret\n", "! echo secret")

	check(t, s.Forget("doomed", []string{"an older secret", "echo secret"}))
	open(t, s, "doomed", Draft{})
	if diff := cmp.Diff([]Draft{{Text: "kept"}}, remember(t, s)); diff != "" {
		t.Error(diff)
	}
}
