package workspace

import (
	"fmt"
	"testing"
	"time"

	"magi/internal/testkit/gittest"
)

func TestMain(m *testing.M) { gittest.Main(m) }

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
	p := gittest.New(t, gittest.Files{".gitignore": "*.log\n", "cmd/main.go": "", "domain.go": "", "main-deleted": ""}).Commit("work")
	p.Write(gittest.Files{"main.log": "", "cmd/main_test.go": "", "main/x.go": "", "my_plain.go": "", "ma/in.go": "", "Été.md": ""})
	p.Delete("main-deleted")
	files := NewFiles(p.Root)
	gittest.Equal(t, search(t, files, "Main", 9), []string{"cmd/main.go", "cmd/main_test.go", "domain.go", "main/x.go", "my_plain.go", "ma/in.go"})
	gittest.Equal(t, search(t, files, "éé", 9), []string{"Été.md"})
	gittest.Equal(t, search(t, files, "", 2), []string{".gitignore", "domain.go"})
	gittest.Equal(t, search(t, files, "zzz", 9), nil)
	gittest.Equal(t, search(t, NewFiles(p.Path("cmd")), "./main", 9), []string{"main.go", "main_test.go"})
}

func TestSearchOutsideARepositoryAndItsCache(t *testing.T) {
	t.Parallel()
	p := gittest.Empty(t)
	p.Write(gittest.Files{"src/a.js": "", "node_modules/b.js": "", ".cache/c.js": "", "loop": "-> ."})
	files, now := NewFiles(p.Root), time.Now()
	files.now = func() time.Time { return now }
	gittest.Equal(t, search(t, files, "js", 9), []string{"src/a.js"})
	p.Write(gittest.Files{"d.js": ""})
	gittest.Equal(t, search(t, files, "js", 9), []string{"src/a.js"})
	now = now.Add(listLife)
	gittest.Equal(t, search(t, files, "js", 9), []string{"d.js", "src/a.js"})
}

func BenchmarkSearch100kFiles(b *testing.B) {
	names := gittest.Files{}
	for i := range 100_000 {
		names[fmt.Sprintf("service%d/internal/part%d/handler%d.go", i/1000, i/20, i)] = ""
	}
	p := gittest.New(b, names).Commit("work")
	b.Run("listing", func(b *testing.B) {
		for b.Loop() {
			search(b, NewFiles(p.Root), "handler4242", 20)
		}
	})
	files := NewFiles(p.Root)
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
