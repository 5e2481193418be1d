package attach

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFilesNamedWithAt(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	cwd := filepath.Join(root, "project")
	err := errors.Join(os.MkdirAll(filepath.Join(cwd, "docs"), 0o700), os.Symlink("../secret", filepath.Join(cwd, "link")))
	for _, name := range []string{"spec.md", "docs/a b.md", "shot.png", "../secret"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(cwd, name), nil, 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"follow @spec.md":                         "spec.md",
		"@spec.md, (@./spec.md).":                 "spec.md",
		"@" + cwd + "/spec.md":                    "spec.md",
		`see @"docs/a b.md" and @spec.md?`:        "docs/a b.md|spec.md",
		`see @docs/a\ b.md`:                       "docs/a b.md",
		"me@spec.md @docs @absent @shot.png":      "",
		"@../secret @link @" + root + "/secret @": "",
	} {
		paths := Place{Dir: cwd}.Files(text)
		if got := strings.ReplaceAll(strings.Join(paths, "|"), cwd+"/", ""); got != want {
			t.Errorf("%q names %q, want %q", text, got, want)
		}
	}
}
