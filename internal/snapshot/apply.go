package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

// draftName is what a file is called until it is whole. It is always the same, so that
// Revert finds one which a crash left.
const draftName = ".magi-unfinished-write"

// Apply makes the changes that a [Draft] has just worked out, and stops at the first that
// fails. Folders that it leaves empty go too, short of spared, a path with a slash.
func (s *Store) Apply(ctx context.Context, root, spared string, changes []Change) error {
	// Every write goes through one of these, which refuse to leave by any link.
	inside, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer inside.Close()
	outside, err := os.OpenRoot("/")
	if err != nil {
		return err
	}
	defer outside.Close()
	locate := func(c Change) (*os.Root, string) {
		if name, absolute := strings.CutPrefix(c.Path, "/"); absolute {
			return outside, name
		}
		return inside, c.Path
	}

	var writes []Change
	var objects []string
	for _, c := range changes {
		if c.To != absent {
			writes, objects = append(writes, c), append(objects, c.To.Object)
			continue
		}
		top, name := locate(c)
		if err := top.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for dir := path.Dir(name); top == inside && dir != "." && !strings.HasPrefix(spared, dir+"/"); dir = path.Dir(dir) {
			if top.Remove(dir) != nil {
				break
			}
		}
	}
	return s.readObjects(ctx, objects, func(i int, content *io.LimitedReader) error {
		top, name := locate(writes[i])
		if err := write(top, name, writes[i], content); err != nil {
			return fmt.Errorf("%s: %w", writes[i].Path, err)
		}
		return nil
	})
}

// Revert takes back as much of an Apply as was done. It keeps what was edited since.
func (s *Store) Revert(ctx context.Context, root, spared string, changes []Change) error {
	files := newDisk(root)
	for _, c := range changes {
		if dir := path.Dir(c.Path); c.To != absent && files.obstacle(dir) == "" {
			_ = os.Remove(files.path(path.Join(dir, draftName))) // at most one is there
		}
	}
	draft := s.Draft(root)
	if err := draft.Add(ctx, Reverse(changes)); err != nil {
		return err
	}
	back, _ := draft.Result()
	return s.Apply(ctx, root, spared, back)
}

// write replaces name in one step, so that it is never seen half written.
func write(root *os.Root, name string, c Change, content *io.LimitedReader) error {
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	old, _ := root.Lstat(name) // nil if there is none
	draft := path.Join(path.Dir(name), draftName)
	_ = root.Remove(draft) // only a crash leaves one
	var err error
	if c.To.Mode == modeSymlink {
		err = writeLink(root, draft, content)
	} else {
		err = writeFile(root, draft, c, old, content)
	}
	if err == nil && content.N > 0 {
		err = io.ErrUnexpectedEOF
	}
	if err == nil && old != nil && old.IsDir() {
		err = removeEmptyFolders(root, name)
	}
	if err == nil {
		err = root.Rename(draft, name)
	}
	if err != nil {
		_ = root.Remove(draft) // it may never have been made
	}
	return err
}

func writeLink(root *os.Root, name string, content io.Reader) error {
	target, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	return root.Symlink(string(target), name)
}

// writeFile keeps the permissions of the file it replaces, since git records only
// whether a file is executable.
func writeFile(root *os.Root, name string, c Change, old fs.FileInfo, content io.Reader) error {
	perm, inherit := fs.FileMode(0o666), old != nil && old.Mode().IsRegular()
	if inherit {
		perm = old.Mode().Perm()
	} else if c.Ignored { // it may well be a secret
		perm = 0o600
	}
	if c.To.Mode != modeExecutable {
		perm &^= 0o111
	} else if perm&0o100 == 0 {
		perm |= perm & 0o444 >> 2 // whoever may read it may run it
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err == nil && inherit {
		err = file.Chmod(perm) // past the umask
	}
	return errors.Join(err, file.Close())
}

// removeEmptyFolders removes dir, and fails if there is anything but folders in it.
func removeEmptyFolders(root *os.Root, dir string) error {
	folder, err := root.Open(dir)
	if err != nil {
		return err
	}
	entries, err := folder.ReadDir(-1)
	err = errors.Join(err, folder.Close())
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, removeEmptyFolders(root, path.Join(dir, entry.Name())))
		}
	}
	return errors.Join(err, root.Remove(dir))
}
