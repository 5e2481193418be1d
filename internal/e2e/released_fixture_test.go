package e2e

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
)

// releasedRoot is where testdata/write-state made the archive.
const releasedRoot = "/var/tmp/magi-released-state-folder-000000000000000000"

// released is an installation with the state folder and the project that the first release left.
// Its sessions are called builtin, claude, worktree and http.
type released struct {
	*magitest.Magi
	t    *testing.T
	root string
}

func openReleased(t *testing.T, ready ...agents.Agent) released {
	t.Helper()
	t.Parallel()
	m := magitest.New(t, append([]agents.Agent{agents.Builtin}, ready...)...)
	r := released{m, t, m.Root + "/" + strings.Repeat("r", len(releasedRoot)-len(m.Root)-1)}
	if err := r.unpack("testdata/state-v1.tar.gz"); err != nil {
		t.Fatal(err)
	}
	m.Dir, m.State = filepath.Join(r.root, "project"), filepath.Join(r.root, "state")
	m.Setenv("MAGI_HOME", m.State)
	m.Git("status") // skips the test where there is no git
	return r
}

// relocator replaces the old root, and the names that were derived from it, with text of the same
// length. That leaves a database valid.
func (r released) relocator() *strings.Replacer {
	names := func(root string) []string {
		sum := sha256.Sum256([]byte(root + "/project"))
		return []string{
			root,
			regexp.MustCompile(`\W`).ReplaceAllString(root, "-"), // Claude Code's name for it
			hex.EncodeToString(sum[:16]),                         // of the trust file and the folder's draft
			"project-" + hex.EncodeToString(sum[:3]),             // of the worktrees' folder
		}
	}
	var pairs []string
	for i, name := range names(r.root) {
		pairs = append(pairs, names(releasedRoot)[i], name)
	}
	return strings.NewReplacer(pairs...)
}

func (r released) unpack(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	archive, relocator := tar.NewReader(unzipped), r.relocator()
	for {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name := relocator.Replace(entry.Name)
		target := filepath.Join(r.root, name)
		if inHome, ok := strings.CutPrefix(name, "home/"); ok {
			target = filepath.Join(r.Home, inHome)
		}
		if entry.Typeflag == tar.TypeDir {
			err = os.MkdirAll(target, 0o700)
		} else {
			content, readErr := io.ReadAll(archive)
			err = errors.Join(readErr, os.WriteFile(target, []byte(relocator.Replace(string(content))), entry.FileInfo().Mode()))
		}
		if err != nil {
			return err
		}
	}
}

// read returns what the release itself printed, such as "builtin.diff".
func (r released) read(name string) string {
	r.t.Helper()
	return r.ReadFile(filepath.Join("..", "read", name))
}

func (r released) id(session string) string { return strings.TrimSpace(r.read(session + ".id")) }

// wantAllOf fails unless the JSON has everything that the release printed. It may have more fields.
func (r released) wantAllOf(name, got string) {
	r.t.Helper()
	var then, now any
	if err := errors.Join(json.Unmarshal([]byte(r.read(name)), &then), json.Unmarshal([]byte(got), &now)); err != nil {
		r.t.Fatalf("%s: %v", name, err)
	}
	if lost := firstLoss(then, now, name); lost != "" {
		r.t.Error(lost)
	}
}

func firstLoss(then, now any, path string) string {
	switch then := then.(type) {
	case map[string]any:
		now, _ := now.(map[string]any)
		for key, value := range then {
			if lost := firstLoss(value, now[key], path+"."+key); lost != "" {
				return lost
			}
		}
	case []any:
		now, _ := now.([]any)
		if len(now) != len(then) {
			return fmt.Sprintf("%s had %d items, and has %d", path, len(then), len(now))
		}
		for i, value := range then {
			if lost := firstLoss(value, now[i], fmt.Sprint(path, ".", i)); lost != "" {
				return lost
			}
		}
	default:
		if then != now {
			return fmt.Sprintf("%s was %v, and is %v", path, then, now)
		}
	}
	return ""
}
