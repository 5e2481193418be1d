package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// maxReflogEntries is more than the longest rebase that a run would do.
	maxReflogEntries = 2000
	// pathsPerCommand keeps git's arguments within what the system takes.
	pathsPerCommand = 200
)

// Head returns the commit that is checked out, or "" if there is none yet.
func (r *Repo) Head(ctx context.Context) (string, error) { return r.Resolve(ctx, "HEAD") }

// Resolve returns the commit that a name stands for, or "" if there is none.
func (r *Repo) Resolve(ctx context.Context, name string) (string, error) {
	commit, err := r.git.Run(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
	if SaidNo(err) {
		return "", nil
	}
	return commit, err
}

// Entry is a file, a link or a submodule in a tree.
type Entry struct {
	Mode   string `json:"mode"`
	Object string `json:"object"`
}

// ModeSubmodule is the mode of a submodule's [Entry].
const ModeSubmodule = "160000"

// Entries returns what a tree or commit has at those of the paths that are no folders.
func (g Git) Entries(ctx context.Context, tree string, paths []string) (map[string]Entry, error) {
	entries := map[string]Entry{}
	if tree == "" || len(paths) == 0 {
		return entries, nil
	}
	args := []string{"ls-tree", "-z", "-r", "--full-tree", "--end-of-options", tree}
	if len(paths) <= pathsPerCommand {
		args = append(args, paths...)
	}
	records, err := g.WithEnv("GIT_LITERAL_PATHSPECS=1").List(ctx, args...)
	wanted := make(map[string]bool, len(paths))
	for _, path := range paths {
		wanted[path] = true
	}
	for _, record := range records {
		description, path, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(description); wanted[path] && len(fields) == 3 {
			entries[path] = Entry{Mode: fields[0], Object: fields[2]}
		}
	}
	return entries, err
}

// Differing lists the files that differ between two commits. From may be "", for none.
func (r *Repo) Differing(ctx context.Context, from, to string) ([]string, error) {
	if from == "" {
		return r.git.List(ctx, "ls-tree", "-z", "-r", "--name-only", to)
	}
	return r.git.List(ctx, "diff-tree", "-z", "-r", "--name-only", "--no-renames", "--ignore-submodules=none", from, to, "--")
}

// Filtered returns those of the paths that a filter such as Git LFS converts.
func (r *Repo) Filtered(ctx context.Context, paths []string) (map[string]bool, error) {
	filtered := map[string]bool{}
	if len(paths) == 0 {
		return filtered, nil
	}
	answers, err := r.git.WithList(paths).List(ctx, "check-attr", "-z", "--stdin", "filter")
	for answer := range slices.Chunk(answers, 3) { // path, attribute, value
		if value := answer[len(answer)-1]; value != "unspecified" && value != "unset" {
			filtered[answer[0]] = true
		}
	}
	return filtered, err
}

// Ignored returns those of the paths that git ignores.
func (r *Repo) Ignored(ctx context.Context, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	dotted := make([]string, len(paths))
	for i, path := range paths {
		dotted[i] = "./" + path // a colon at the start would be read as a pathspec's
	}
	ignored, err := r.git.WithList(dotted).List(ctx, "check-ignore", "-z", "--stdin")
	if SaidNo(err) {
		return nil, nil
	}
	for i, path := range ignored {
		ignored[i] = strings.TrimPrefix(path, "./")
	}
	return ignored, err
}

// Move is a change of HEAD that brings its files along, such as a pull or a checkout.
// A commit is none: its files were changed before it.
type Move struct {
	From, To string
	// Reset is set if it was only "git reset", which may have left the files as they were.
	Reset bool
}

// Moves returns how HEAD came to HeadAtOpen since a time at which it was at start.
// Moves with no commit between them count as one.
func (r *Repo) Moves(ctx context.Context, start string, since time.Time) ([]Move, error) {
	head := r.HeadAtOpen
	if head == start || head == "" {
		return nil, nil
	}
	log, err := r.git.Run(ctx, "log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd %gs",
		"--max-count="+strconv.Itoa(maxReflogEntries), "HEAD", "--")
	if err != nil {
		return nil, err
	}
	type step struct{ commit, action string }
	var steps []step // newest first
	for line := range strings.Lines(log) {
		fields := strings.SplitN(line, " ", 3)
		if len(fields) < 3 {
			continue
		}
		second, _ := strconv.ParseInt(strings.Trim(fields[1], "HEAD@{}"), 10, 64) // unreadable counts as long ago
		if second < since.Unix() || second == since.Unix() && fields[0] == start {
			break
		}
		steps = append(steps, step{fields[0], fields[2]})
	}
	if len(steps) == 0 || steps[0].commit != head { // the reflog is turned off
		steps = slices.Insert(steps, 0, step{commit: head})
	}

	var moves []Move
	at, joins := start, false
	for _, s := range slices.Backward(steps) {
		reset := strings.HasPrefix(s.action, "reset:")
		commits := strings.HasPrefix(s.action, "commit") && !strings.HasPrefix(s.action, "commit (merge)")
		switch {
		case commits:
		case joins:
			last := &moves[len(moves)-1]
			last.To, last.Reset = s.commit, last.Reset && reset
		default:
			moves = append(moves, Move{From: at, To: s.commit, Reset: reset})
		}
		at, joins = s.commit, !commits
	}
	return moves, nil
}

// Contains reports whether a commit is another, or comes after it.
func (r *Repo) Contains(ctx context.Context, commit, ancestor string) bool {
	return r.git.Do(ctx, "merge-base", "--is-ancestor", "--end-of-options", ancestor, commit) == nil
}

// Changed lists the files that may differ from a commit, which may be "", and those
// that are untracked. A repository of its own ends with a slash. Submodules are left out.
func (r *Repo) Changed(ctx context.Context, commit string) ([]string, error) {
	tracked := []string{"diff-index", "-z", "--name-only", "--no-renames", "--ignore-submodules=all", commit, "--"}
	if commit == "" {
		tracked = []string{"ls-files", "-z"}
	}
	paths, err := r.git.List(ctx, tracked...)
	if err != nil {
		return nil, err
	}
	untracked, err := r.git.List(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	return slices.Compact(slices.Sorted(slices.Values(append(paths, untracked...)))), err
}

// Submodules returns the commit that the index has for each submodule, by its path.
func (r *Repo) Submodules(ctx context.Context) (map[string]string, error) {
	entries, err := r.git.List(ctx, "ls-files", "-z", "--stage")
	commits := map[string]string{}
	for _, entry := range entries {
		if rest, ok := strings.CutPrefix(entry, ModeSubmodule+" "); ok {
			_, path, _ := strings.Cut(rest, "\t")
			commits[path], _, _ = strings.Cut(rest, " ")
		}
	}
	return commits, err
}

// Unfinished names the merge, rebase or the like that is under way, or returns "".
func (r *Repo) Unfinished() string {
	for _, sign := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"BISECT_LOG", "bisection"},
	} {
		if _, err := os.Stat(filepath.Join(r.GitDir, sign[0])); err == nil {
			return sign[1]
		}
	}
	return ""
}
