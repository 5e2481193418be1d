package magitest

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Binary returns the path of magi, built from the present sources. Under `go test -race` it has the
// race detector too.
func Binary(tb testing.TB) string {
	tb.Helper()
	path, err := build()
	if err != nil {
		tb.Fatalf("build magi: %v", err)
	}
	return path
}

// build writes to one place for all packages, where Go finds the binary up to date and links nothing.
var build = sync.OnceValues(func() (string, error) {
	ctx := context.Background()
	gomod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return "", err
	}
	root := filepath.Dir(strings.TrimSpace(string(gomod)))
	if err := dependOnSources(root); err != nil {
		return "", err
	}

	dir, args := filepath.Join(root, "bin", "test"), []string{"build", "-buildvcs=false"}
	if raceEnabled() {
		dir, args = dir+"-race", append(args, "-race")
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	path := filepath.Join(dir, "magi")
	cmd := exec.CommandContext(ctx, "go", append(args, "-o", path, "./cmd/magi")...)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return path, nil
})

// dependOnSources lists every folder of the module. `go test` reuses a result until something that
// the test itself looked at has changed, and would not know that the binary's sources had.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && (entry.Name() == "bin" || strings.HasPrefix(entry.Name(), ".")) {
			return fs.SkipDir
		}
		return err
	})
}

func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
