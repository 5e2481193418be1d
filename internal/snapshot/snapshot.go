package snapshot

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"magi/internal/workspace"
)

// Snapshot is a whole working tree, byte for byte, with its nested repositories.
type Snapshot struct {
	// Tree names the tree, or a commit of it. It is empty for a folder that is in no
	// repository, of which nothing is recorded beforehand.
	Tree string
	// Folder is the one that it was taken from, as a Repo's Prefix.
	Folder string
	Taken  time.Time
	// Heads has the commit of each repository, by its path with a slash; "" for the top one.
	Heads map[string]string
	// Skipped names what is not ignored, yet is not held: too large, or unreadable.
	// It is not saved.
	Skipped []string

	// leftOut is what existed but is not held. Without it, a file that was ignored then
	// and is not now would look new.
	leftOut pathSet
}

// A saved snapshot is a commit. Each line of its message has one of these labels and a quoted value.
const (
	folderLabel  = "folder"
	takenLabel   = "taken"
	headLabel    = "head" // the commit, a space and the repository's path
	leftOutLabel = "left out"
	plainLabel   = "no repository"
)

// Save writes a snapshot as a commit. It lasts only if it is kept.
func (s *Store) Save(ctx context.Context, snap Snapshot) (commit string, err error) {
	var message strings.Builder
	message.WriteString("magi checkpoint\n\n")
	note := func(label, value string) { fmt.Fprintf(&message, "%s: %+q\n", label, value) }
	note(folderLabel, snap.Folder)
	note(takenLabel, snap.Taken.Format(time.RFC3339Nano))
	for _, dir := range slices.Sorted(maps.Keys(snap.Heads)) {
		note(headLabel, snap.Heads[dir]+" "+dir)
	}
	for _, p := range slices.Sorted(maps.Keys(snap.leftOut)) {
		note(leftOutLabel, p)
	}
	if snap.Tree == "" {
		note(plainLabel, "")
		if snap.Tree, err = s.git().Run(ctx, "mktree"); err != nil {
			return "", err
		}
	}
	return s.git().With(message.String()).Run(ctx, "commit-tree", snap.Tree)
}

// Load reads a saved snapshot. One of magi's first release has no Taken and no Heads.
func (s *Store) Load(ctx context.Context, commit string) (Snapshot, error) {
	text, err := s.git().Run(ctx, "cat-file", "commit", "--end-of-options", commit)
	if err != nil {
		return Snapshot{}, fmt.Errorf("read the checkpoint %s: %w", commit, err)
	}
	snap := Snapshot{Tree: commit, Heads: map[string]string{}, leftOut: pathSet{}}
	for line := range strings.Lines(text) {
		label, quoted, _ := strings.Cut(line, ": ")
		switch value, err := strconv.Unquote(strings.TrimSpace(quoted)); {
		case err != nil:
		case label == folderLabel:
			snap.Folder = value
		case label == takenLabel:
			snap.Taken, _ = time.Parse(time.RFC3339Nano, value) // Save wrote it
		case label == headLabel:
			head, dir, _ := strings.Cut(value, " ")
			snap.Heads[dir] = head
		case label == leftOutLabel:
			snap.leftOut[strings.TrimSuffix(value, "/")] = true
		case label == plainLabel:
			snap.Tree = ""
		}
	}
	return snap, nil
}

// Root returns the top of the working tree, for a snapshot that was taken from dir.
func (snap Snapshot) Root(dir string) string {
	for range strings.Count(snap.Folder, "/") {
		dir = path.Dir(dir)
	}
	return dir
}

// Covers reports whether the snapshot tells how a file was: it holds it, or there was none.
func (snap Snapshot) Covers(p string) bool {
	return snap.Tree != "" && !path.IsAbs(p) && !inGitFolder(p) && snap.leftOut.cover(p) == ""
}

// Repository splits a path into that of the innermost repository, as in Heads, and the rest.
func (snap Snapshot) Repository(p string) (dir, rest string) {
	for dir := path.Dir(p); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if _, ok := snap.Heads[dir+"/"]; ok {
			return dir + "/", p[len(dir)+1:]
		}
	}
	return "", p
}

// Versions returns those of the files that a snapshot holds.
func (s *Store) Versions(ctx context.Context, snap Snapshot, paths []string) (map[string]Version, error) {
	return s.git().Entries(ctx, snap.Tree, slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return !snap.Covers(p) }))
}

// NotHeld is the Obstacle of a file whose contents were not recorded.
const NotHeld = "no checkpoint holds it"

// Compare returns the changes from one snapshot to another, in order of path. A file that
// one of them left out was not made or deleted: it comes with no versions, and an Obstacle.
func (s *Store) Compare(ctx context.Context, from, to Snapshot) (changes []Change, err error) {
	if from.Tree == to.Tree {
		return nil, nil
	}
	records, err := s.git().List(ctx, diffTree(from.Tree, to.Tree, "-z", "--raw")...)
	if err != nil {
		return nil, err
	}
	version := func(mode, object string) Version {
		if mode == modeAbsent {
			return Version{}
		}
		return workspace.Entry{Mode: mode, Object: object}
	}
	named := pathSet{}
	for record := range slices.Chunk(records, 2) { // a description, and the path
		raw := strings.Fields(strings.TrimPrefix(record[0], ":"))
		if len(raw) < 4 || len(record) < 2 {
			return nil, fmt.Errorf("git diff-tree: cannot read %q", record[0])
		}
		c := Change{Path: record[1], From: version(raw[0], raw[2]), To: version(raw[1], raw[3])}
		unheld := ""
		if c.From == absent {
			unheld = from.leftOut.cover(c.Path)
		} else if c.To == absent {
			unheld = to.leftOut.cover(c.Path)
		}
		if unheld == "" {
			changes = append(changes, c)
		} else if !named[unheld] {
			named[unheld] = true
			changes = append(changes, Change{Path: unheld, Obstacle: NotHeld})
		}
	}
	return changes, nil
}

func diffTree(from, to string, flags ...string) []string {
	return slices.Concat([]string{"diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv"}, flags,
		[]string{"--end-of-options", from, to, "--"})
}

// pathSet holds files, and folders that stand for all that is in them.
type pathSet map[string]bool

func newPathSet(paths []string) pathSet {
	set := make(pathSet, len(paths))
	for _, p := range paths {
		set[strings.TrimSuffix(p, "/")] = true
	}
	return set
}

// cover returns the member that is p or a folder above it, or "".
func (s pathSet) cover(p string) string {
	for ; p != "." && p != "/"; p = path.Dir(p) {
		if s[p] {
			return p
		}
	}
	return ""
}

func inGitFolder(p string) bool {
	return slices.Contains(strings.Split(strings.ToLower(p), "/"), ".git")
}
