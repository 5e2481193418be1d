package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Why a draft leaves a file alone.
const (
	conflicts  = "it was changed since, in the same place"
	unreadable = "it is too large, or unreadable"
	blocked    = "something else is in its way"
	gitsOwn    = "it is one of git's own files"
)

// Draft works out what changes would make of the files as they are now. It touches none of them.
type Draft struct {
	store *Store
	root  string
	// files has each file's change so far, from its version on disk.
	files  map[string]Change
	merged pathSet
}

// Draft starts a draft for the files below root.
func (s *Store) Draft(root string) *Draft {
	return &Draft{store: s, root: root, files: map[string]Change{}, merged: pathSet{}}
}

// Add makes changes in the draft, in order, each by three-way merge. A file for
// which any of them fails is left wholly alone.
func (d *Draft) Add(ctx context.Context, changes []Change) error {
	changes = Join(changes)
	unread := slices.DeleteFunc(slices.Compact(Paths(changes)), func(p string) bool { return d.files[p].Path != "" })
	versions, err := d.store.Read(ctx, d.root, unread)
	if err != nil {
		return err
	}
	for _, p := range unread {
		version, read := versions[p]
		file := Change{Path: p, From: version, To: version}
		if !read {
			file.Obstacle = unreadable
		} else if inGitFolder(p) {
			file.Obstacle = gitsOwn
		}
		d.files[p] = file
	}
	d.tellTwinsApart(changes)

	for _, c := range changes {
		file := d.files[c.Path]
		if file.Obstacle != "" {
			continue
		}
		if c.Obstacle == "" {
			merged, ok, err := d.store.Merge(ctx, file.To, c)
			if err != nil {
				return err
			}
			d.merged[c.Path] = d.merged[c.Path] || merged != c.To
			c.To = merged
			if !ok {
				c.Obstacle = conflicts
			}
		}
		d.files[c.Path] = file.then(c)
	}
	return nil
}

// tellTwinsApart mends what was read where names ignore case, as on macOS. A file that is
// to be renamed from "a" to "A" answers to both, but only the first exists.
func (d *Draft) tellTwinsApart(changes []Change) {
	leaving := map[string]string{}
	for _, c := range changes {
		if c.To == absent && c.From != absent {
			leaving[strings.ToLower(c.Path)] = c.Path
		}
	}
	files := newDisk(d.root)
	for _, c := range changes {
		twin := leaving[strings.ToLower(c.Path)]
		if !c.Adds() || twin == "" || twin == c.Path || d.files[twin].To != changeOf(changes, twin).From {
			continue
		}
		a, errA := files.stat(c.Path)
		b, errB := files.stat(twin)
		if errA == nil && errB == nil && os.SameFile(a, b) {
			d.files[c.Path] = Change{Path: c.Path}
		}
	}
}

// changeOf returns the first change to a file, among changes that are in order of path.
func changeOf(changes []Change, p string) Change {
	i, _ := slices.BinarySearchFunc(changes, p, func(c Change, p string) int { return strings.Compare(c.Path, p) })
	return changes[i]
}

// Omit takes a file, or all that is in a folder, out of the draft. It reports whether the draft had any such.
func (d *Draft) Omit(name string) (found bool) {
	if _, isFile := d.files[name]; isFile {
		delete(d.files, name)
		return true
	}
	for p := range d.files {
		if strings.HasPrefix(p, name+"/") {
			delete(d.files, p)
			found = true
		}
	}
	return found
}

// Merged reports whether a file has other changes, which the draft keeps.
func (d *Draft) Merged(p string) bool { return d.merged[p] }

// Result returns the changes to make on disk, and the files that must be left alone, each with its Obstacle.
func (d *Draft) Result() (changes, left []Change) {
	files := newDisk(d.root)
	for _, p := range slices.Sorted(maps.Keys(d.files)) {
		file := d.files[p]
		if file.Obstacle == "" && file.Adds() && !d.vacant(files, p) {
			file.Obstacle = blocked
		}
		if file.Obstacle != "" {
			left = append(left, file)
		} else if file.From != file.To {
			changes = append(changes, file)
		}
	}
	return changes, left
}

// goes reports whether the draft deletes a file.
func (d *Draft) goes(p string) bool {
	file := d.files[p]
	return file.From != absent && file.To == absent && file.Obstacle == ""
}

// vacant reports whether nothing will be in the way of a new file, once the deleted ones have gone.
func (d *Draft) vacant(files disk, p string) bool {
	for dir := path.Dir(p); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if above := d.files[dir]; above.Adds() && above.Obstacle == "" {
			return false
		}
	}
	if obstacle := files.obstacle(path.Dir(p)); obstacle != "" {
		return d.goes(obstacle)
	}
	vacant := true
	full := files.path(p)
	_ = filepath.WalkDir(full, func(found string, entry fs.DirEntry, err error) error { // the callback returns no error
		// A file at the path itself is its twin in another case, which goes.
		if errors.Is(err, fs.ErrNotExist) || err == nil && (entry.IsDir() || found == full || d.goes(p+found[len(full):])) {
			return nil
		}
		vacant = false
		return filepath.SkipAll
	})
	return vacant
}
