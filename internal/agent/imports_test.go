package agent

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// Each folder here is a driver. What two of them need belongs in this package, or in one of its own.
func TestNoDriverImportsAnother(t *testing.T) {
	drivers := map[string]bool{}
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		driver, _, inDriver := strings.Cut(path, "/")
		if err != nil || !inDriver || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		drivers[driver] = true
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, ok := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "magi/internal/agent/")
			if other, _, _ := strings.Cut(imported, "/"); ok && other != driver {
				t.Errorf("%s imports the driver %s", path, other)
			}
		}
		return nil
	})
	if err != nil || len(drivers) < 2 {
		t.Fatalf("found the drivers %v: %v", drivers, err)
	}
}
