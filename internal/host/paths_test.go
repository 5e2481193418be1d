package host

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"magi/agentproto"
	"magi/internal/permission"
)

func TestWhatIsWithinTheFolder(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	for name, target := range map[string]string{"out": elsewhere, "dangling": elsewhere + "/new", "in": dir} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	h := &host{origin: agentproto.SessionCreated{Cwd: dir}}
	allWithin := func(dir string, changes []agentproto.FileChange) bool {
		request := h.inspect(agentproto.Approval{Kind: agentproto.AskEdit, Changes: changes}, permission.NoGuard)
		return permission.Policy{Folders: []string{realPath(dir)}}.Within(request.Request)
	}
	for path, want := range map[string]bool{
		"main.go": true, dir + "/new/deep/file": true, "in/file": true, ".gitignore": true,
		"../file": false, elsewhere + "/file": false, dir + "x/file": false, "out/file": false, "out/../file": false,
		"dangling": false, "new/../../file": false, ".git/config": false, "sub/.GIT/hooks/pre-commit": false, "~/file": false,
	} {
		if got := allWithin(dir, []agentproto.FileChange{{Path: "fine"}, {Path: path}}); got != want {
			t.Errorf("%s: %v, want %v", path, got, want)
		}
	}
	if allWithin(dir, nil) {
		t.Error("an edit of unknown files counts as within the folder")
	}
}

func TestFindImages(t *testing.T) {
	dir := t.TempDir()
	shot := filepath.Join(dir, "Screen Shot é.PNG")
	for path, content := range map[string]string{shot: "\x89PNG\r\n\x1a\n", filepath.Join(dir, "fake.png"): "just text"} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, prompt := range []string{
		"look at Screen Shot é.PNG, please", "'" + shot + "'", `@Screen\ Shot\ é.PNG`, "see ~/Screen Shot é.PNG and ./Screen Shot é.PNG",
		"(file://" + dir + "/Screen%20Shot%20%C3%A9.PNG)",
	} {
		if got := findImages(prompt, dir, dir); !slices.Equal(got, []string{shot}) {
			t.Errorf("%q names %q", prompt, got)
		}
	}
	if got := findImages("fake.png missing.jpg .png", dir, dir); got != nil {
		t.Errorf("found %q", got)
	}
}
