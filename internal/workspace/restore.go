package workspace

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// Restore makes the working tree match the checkpoint to. The checkpoint from must have
// just been taken: only files that it holds as they now are get deleted or overwritten,
// so restoring from again undoes it. A file is deleted only if one of the checkpoints in
// past holds it too: any other is new since. Plan names what is left alone.
//
// A file that cannot be written does not hold up the others; the error names each.
func (r *Repo) Restore(ctx context.Context, from, to string, past ...string) error {
	steps, _, err := r.plan(ctx, from, to, past)
	if err != nil {
		return err
	}
	// Every write goes through root, which refuses to leave the tree by any link.
	root, err := os.OpenRoot(r.root)
	if err != nil {
		return err
	}
	defer root.Close()

	var failures []error
	var writes []change
	for _, c := range steps {
		if c.to.exists() {
			writes = append(writes, c)
		} else {
			failures = append(failures, r.remove(root, c.path))
		}
	}
	if err := errors.Join(append(failures, r.writeAll(ctx, root, writes))...); err != nil {
		return fmt.Errorf("some files were not restored; mend the cause and rewind again: %w", err)
	}
	return nil
}

// remove deletes a file and the folders that this leaves empty, short of the one that
// the session runs in.
func (r *Repo) remove(root *os.Root, name string) error {
	if err := root.Remove(name); err != nil {
		return err
	}
	for dir := path.Dir(name); dir != "." && !strings.HasPrefix(r.prefix, dir+"/"); dir = path.Dir(dir) {
		if root.Remove(dir) != nil {
			break
		}
	}
	return nil
}

// writeAll streams each file's object from one git process.
func (r *Repo) writeAll(ctx context.Context, root *os.Root, writes []change) error {
	if len(writes) == 0 {
		return nil
	}
	var objects strings.Builder
	for _, c := range writes {
		objects.WriteString(c.to.object + "\n")
	}
	ctx, stop := context.WithCancel(ctx)
	cmd := r.git().with(objects.String()).command(ctx, "cat-file", "--batch=%(objectsize)")
	defer func() {
		stop()
		_ = cmd.Wait() // a failure shows as output cut short
	}()
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	in := bufio.NewReader(pipe)
	var failures []error
	for _, c := range writes {
		content := &io.LimitedReader{R: in}
		if _, err := fmt.Fscanln(in, &content.N); err != nil {
			return errors.Join(append(failures, fmt.Errorf("reading %s from the checkpoint: %w", c.path, err))...)
		}
		if err := write(root, c.path, c.to.mode, content); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", c.path, err))
		}
		_, _ = in.Discard(int(content.N) + len("\n")) // if git has gone, the next header says so
	}
	return errors.Join(failures...)
}

// write replaces name in one step, so that it is never seen half written.
func write(root *os.Root, name, mode string, content *io.LimitedReader) error {
	if slices.Contains(strings.Split(strings.ToLower(name), "/"), ".git") {
		return fs.ErrPermission
	}
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	old, _ := root.Lstat(name) // nil if there is none
	draft := path.Join(path.Dir(name), ".magi-"+rand.Text())
	var err error
	if mode == modeSymlink {
		err = writeLink(root, draft, content)
	} else {
		err = writeFile(root, draft, mode == modeExecutable, old, content)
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
func writeFile(root *os.Root, name string, executable bool, old fs.FileInfo, content io.Reader) error {
	perm, inherit := fs.FileMode(0o666), old != nil && old.Mode().IsRegular()
	if inherit {
		perm = old.Mode().Perm()
	}
	if !executable {
		perm &^= 0o111
	} else if perm&0o100 == 0 {
		perm |= perm & 0o444 >> 2 // whoever may read it may run it
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil && inherit {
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
