package codex

import (
	"os"
	"path/filepath"
	"testing"

	"magi/agentproto"
	dt "magi/internal/testkit/drivertest"
)

func TestPreviewPatch(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	if err := os.WriteFile(path, []byte("a\r\nx\r\nb\r\nx\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct{ patch, diff string }{
		"after an anchor": {"*** Update File: file\n@@ b\n-x\n+y\n", "@@ -1,4 +1,4 @@\n a\n x\n b\n-x\n+y\n"},
		"two hunks":       {"*** Update File: file\n a\n-x\n@@\n-x\n+y\n*** End of File\n", "@@ -1,4 +1,3 @@\n a\n-x\n b\n-x\n+y\n"},
		"only added":      {"*** Update File: " + path + "\n@@\n+z\n", "@@ -2,3 +2,4 @@\n x\n b\n x\n+z\n"},
		"with no match":   {"*** Update File: file\n@@\n-q\n+r\n", "@@ -1 +1 @@\n-q\n+r\n"},
		"over a file":     {"  *** Add File: file \r\n+a\r\n", "@@ -1,4 +1 @@\n-a\r\n-x\r\n-b\r\n-x\r\n+a\n"},
	} {
		changes := previewPatch("*** Begin Patch\n"+test.patch+"*** End Patch\n", dir)
		if len(changes) != 1 || changes[0].Path != path || changes[0].Kind != agentproto.FileModified {
			t.Fatalf("%s: %+v", name, changes)
		}
		dt.Equal(t, name, changes[0].Diff, test.diff)
	}
}

func TestPreviewNamesEveryFile(t *testing.T) {
	var paths []string
	for _, change := range previewPatch("*** Delete File: a\n*** Update File: b\n*** Move to: link/../c\n@@\n+x\n\t*** Add File: /d:e\n+x\n", "/project") {
		paths = append(paths, change.Path)
	}
	dt.Equal(t, "the paths", paths, []string{"/project/a", "/project/b", "/project/link/../c", "/d:e"})
}
