package workspace

import (
	"context"
	"crypto/sha1" //nolint:gosec // git's name for an object, not a safeguard
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"magi/agentproto"
)

// Plan is what Restore would do.
type Plan struct {
	// Changes are the files it would write or delete.
	Changes []agentproto.FileChange
	// Kept are the paths that differ but that it would leave alone, because changing
	// them would destroy something that no checkpoint holds.
	Kept []string
}

// Plan previews Restore with the same arguments, and changes nothing.
func (r *Repo) Plan(ctx context.Context, from, to string, past ...string) (Plan, error) {
	steps, kept, err := r.plan(ctx, from, to, past)
	plan := Plan{Kept: kept}
	for _, c := range steps {
		plan.Changes = append(plan.Changes, c.fileChange())
	}
	return plan, err
}

// plan returns the changes that are safe to make, and the paths that are not.
func (r *Repo) plan(ctx context.Context, from, to string, past []string) (steps []change, kept []string, err error) {
	changes, err := r.compare(ctx, from, to)
	if err != nil {
		return nil, nil, err
	}
	known, err := r.addedAlong(ctx, to, past)
	if err != nil {
		return nil, nil, err
	}
	p := planner{repo: r, folders: newFolders(r.root), replaced: pathSet{}, folded: map[string]string{}}
	for _, c := range changes {
		if c.from.exists() && c.unheld == "" && (c.to.exists() || known[c.path]) && p.matches(c.path, c.from) {
			p.replaced[c.path], p.folded[strings.ToLower(c.path)] = true, c.path
		}
	}
	for _, c := range changes {
		switch {
		case p.replaced[c.path], c.to.exists() && p.vacant(c.path):
			steps = append(steps, c)
		case c.unheld != "":
			kept = append(kept, c.unheld)
		case c.to.exists() && !p.matches(c.path, c.to), !c.to.exists() && !p.vacant(c.path):
			kept = append(kept, c.path)
		}
	}
	slices.Sort(kept)
	return steps, slices.Compact(kept), ctx.Err()
}

// addedAlong returns at least the files that start lacks and that one of the others
// holds. It compares each with the one before, which costs only what they changed.
func (r *Repo) addedAlong(ctx context.Context, start string, others []string) (pathSet, error) {
	var pairs strings.Builder
	for _, next := range others {
		fmt.Fprintln(&pairs, next, start)
		start = next
	}
	paths, err := r.git().with(pairs.String()).list(ctx,
		"diff-tree", "--stdin", "-r", "-z", "--no-renames", "--no-commit-id", "--name-only", "--diff-filter=A")
	added := pathSet{}
	for _, p := range paths {
		added[p] = true
	}
	return added, err
}

// planner judges by what is on disk now, which may have moved on since the checkpoint.
type planner struct {
	repo     *Repo
	folders  folders
	replaced pathSet           // files that a checkpoint holds as they are, and that will go
	folded   map[string]string // the same, by their names in lower case
}

// goes reports whether the file on disk is one of those replaced. Where names ignore
// case, as on macOS, a file that was renamed from "A" to "a" answers to both.
func (p planner) goes(name string) bool {
	twin, ok := p.folded[strings.ToLower(name)]
	if !ok || p.replaced[name] {
		return ok
	}
	a, errA := os.Lstat(filepath.Join(p.repo.root, name))
	b, errB := os.Lstat(filepath.Join(p.repo.root, twin))
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// matches reports whether the file on disk has exactly this version's bytes.
func (p planner) matches(name string, v version) bool {
	if p.folders.obstacle(path.Dir(name)) != "" {
		return false
	}
	object, err := p.repo.objectName(filepath.Join(p.repo.root, name))
	return err == nil && object == v.object
}

// vacant reports whether nothing will be in the way of a new file, once the replaced ones have gone.
func (p planner) vacant(name string) bool {
	if obstacle := p.folders.obstacle(path.Dir(name)); obstacle != "" {
		return p.goes(obstacle)
	}
	vacant := true
	full := filepath.Join(p.repo.root, name)
	_ = filepath.WalkDir(full, func(found string, entry fs.DirEntry, err error) error { // the callback returns no error
		if errors.Is(err, fs.ErrNotExist) || err == nil && (entry.IsDir() || p.goes(name+found[len(full):])) {
			return nil
		}
		vacant = false
		return filepath.SkipAll
	})
	return vacant
}

// objectName hashes a file or a link as git does.
func (r *Repo) objectName(name string) (string, error) {
	info, err := os.Lstat(name)
	if err != nil {
		return "", err
	}
	var content io.Reader
	switch {
	case info.Mode().IsRegular():
		file, err := os.Open(name)
		if err != nil {
			return "", err
		}
		defer file.Close()
		content = file
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(name)
		if err != nil {
			return "", err
		}
		content = strings.NewReader(target)
	default:
		return "", fs.ErrInvalid
	}
	hash := sha1.New() //nolint:gosec // see the import
	if r.format == "sha256" {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "blob %d\x00", info.Size())
	_, err = io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), err
}
