package workspace

import (
	"fmt"
	"testing"
	"time"
)

func search(tb testing.TB, files *Files, query string, limit int) []string {
	tb.Helper()
	found, err := files.Search(tb.Context(), query, limit)
	if err != nil {
		tb.Fatal(err)
	}
	return found
}

func TestSearchRanks(t *testing.T) {
	t.Parallel()
	p := newProject(t, tree{".gitignore": "*.log\n", "cmd/main.go": "", "domain.go": "", "main-deleted": ""}).commit()
	p.write(tree{"main.log": "", "cmd/main_test.go": "", "main/x.go": "", "my_plain.go": "", "ma/in.go": "", "Été.md": ""})
	p.delete("main-deleted")
	files := NewFiles(p.root)
	equal(t, search(t, files, "Main", 9), []string{"cmd/main.go", "cmd/main_test.go", "domain.go", "main/x.go", "my_plain.go", "ma/in.go"})
	equal(t, search(t, files, "éé", 9), []string{"Été.md"})
	equal(t, search(t, files, "", 2), []string{".gitignore", "domain.go"})
	equal(t, search(t, files, "zzz", 9), nil)
	equal(t, search(t, NewFiles(p.path("cmd")), "./main", 9), []string{"main.go", "main_test.go"})
}

func TestSearchOutsideARepositoryAndItsCache(t *testing.T) {
	t.Parallel()
	p := project{t, &Repo{root: t.TempDir()}}
	p.write(tree{"src/a.js": "", "node_modules/b.js": "", ".cache/c.js": "", "loop": "-> ."})
	files, now := NewFiles(p.root), time.Now()
	files.now = func() time.Time { return now }
	equal(t, search(t, files, "js", 9), []string{"src/a.js"})
	p.write(tree{"d.js": ""})
	equal(t, search(t, files, "js", 9), []string{"src/a.js"})
	now = now.Add(listLife)
	equal(t, search(t, files, "js", 9), []string{"d.js", "src/a.js"})
}

func BenchmarkSearch100kFiles(b *testing.B) {
	names := tree{}
	for i := range 100_000 {
		names[fmt.Sprintf("service%d/internal/part%d/handler%d.go", i/1000, i/20, i)] = ""
	}
	p := newProject(b, names).commit()
	b.Run("listing", func(b *testing.B) {
		for b.Loop() {
			search(b, NewFiles(p.root), "handler4242", 20)
		}
	})
	files := NewFiles(p.root)
	files.now = func() time.Time { return time.Time{} }
	for _, query := range []string{"h", "s7hand42"} {
		search(b, files, query, 20)
		b.Run(query, func(b *testing.B) {
			for b.Loop() {
				search(b, files, query, 20)
			}
		})
	}
}
