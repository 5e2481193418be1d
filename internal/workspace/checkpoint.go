package workspace

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Checkpoint is a record of the working tree.
type Checkpoint struct {
	Commit string
	// Skipped names the files that are not ignored, yet are not held: too large, or unreadable.
	Skipped []string
}

// notes are what a checkpoint's commit message says, each on a line of its own
// as a label and a quoted path.
type notes struct {
	// folder is the one that it was taken from, as a Repo's prefix.
	folder string
	// leftOut is what existed but is not held. Without it, a file that was ignored then
	// and is not now would look new, and Restore would delete it.
	leftOut pathSet
}

const folderLabel, leftOutLabel = "folder", "left out"

// Checkpoint records the working tree, byte for byte, as refs/magi/<session>/<name>.
func (r *Repo) Checkpoint(ctx context.Context, session, name string) (Checkpoint, error) {
	if err := checkName("session", session); err != nil {
		return Checkpoint{}, err
	}
	if err := checkName("checkpoint", name); err != nil {
		return Checkpoint{}, err
	}
	store, err := r.openStore(ctx)
	if err != nil {
		return Checkpoint{}, err
	}
	defer store.close()
	snap, err := store.snapshot(ctx)
	if err != nil {
		return Checkpoint{}, err
	}

	var message strings.Builder
	fmt.Fprintf(&message, "magi checkpoint\n\n%s: %+q\n", folderLabel, r.prefix)
	for _, p := range slices.Concat(snap.skipped, snap.ignored) {
		fmt.Fprintf(&message, "%s: %+q\n", leftOutLabel, p)
	}
	commit, err := store.git.with(message.String()).run(ctx, "commit-tree", snap.tree)
	if err != nil {
		return Checkpoint{}, err
	}
	refs := r.git()
	refs.env = []string{"GIT_CONFIG_PARAMETERS='core.logAllRefUpdates=false'"}
	if _, err := refs.run(ctx, "update-ref", refName(session, name), commit); err != nil {
		return Checkpoint{}, err
	}
	return Checkpoint{Commit: commit, Skipped: snap.skipped}, nil
}

// Checkpoints returns the commits of those of a session's checkpoints whose names match
// one of the patterns, oldest first.
func (r *Repo) Checkpoints(ctx context.Context, session string, patterns ...string) ([]string, error) {
	if err := checkName("session", session); err != nil {
		return nil, err
	}
	args := []string{"for-each-ref", "--format=%(objectname)", "--sort=committerdate"}
	for _, pattern := range patterns {
		args = append(args, refName(session, pattern))
	}
	commits, err := r.git().run(ctx, args...)
	return strings.Fields(commits), err
}

func refName(session, name string) string { return "refs/magi/" + session + "/" + name }

// DeleteRefs forgets a session's checkpoints. Git's own clean-up frees their space later.
func (r *Repo) DeleteRefs(ctx context.Context, session string) error {
	if err := checkName("session", session); err != nil {
		return err
	}
	commands, err := r.git().run(ctx, "for-each-ref", "--format=delete %(refname)", refName(session, ""))
	if err != nil || commands == "" {
		return err
	}
	_, err = r.git().with(commands+"\n").run(ctx, "update-ref", "--stdin")
	return err
}

// pathSet holds files, and folders that stand for all that is in them.
type pathSet map[string]bool

// cover returns the member that is p or a folder above it, or "".
func (s pathSet) cover(p string) string {
	for ; p != "." && p != "/"; p = path.Dir(p) {
		if s[p] {
			return p
		}
	}
	return ""
}

func (r *Repo) readNotes(ctx context.Context, commit string) (notes, error) {
	text, err := r.git().run(ctx, "cat-file", "commit", "--end-of-options", commit)
	if err != nil {
		return notes{}, fmt.Errorf("checkpoint %s is not in this repository: %w", commit, err)
	}
	read := notes{leftOut: pathSet{}}
	for line := range strings.SplitSeq(text, "\n") {
		label, quoted, _ := strings.Cut(line, ": ")
		switch p, err := strconv.Unquote(quoted); {
		case err != nil:
		case label == folderLabel:
			read.folder = p
		case label == leftOutLabel:
			read.leftOut[strings.TrimSuffix(p, "/")] = true
		}
	}
	return read, nil
}
