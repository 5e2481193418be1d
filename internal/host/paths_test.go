package host

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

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
