// Package savefile saves a person's file so that a full disk or a kill does not
// leave it cut short, and so that nothing about it changes but its text.
package savefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// draftPattern names the file that holds the new text until it is saved.
const draftPattern = ".magi-save-*"

// Create makes a file. It refuses a path that exists, also as a dangling link.
func Create(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Close(), Replace(path, "", text)); err != nil {
		_ = os.Remove(path) // it is empty
		return err
	}
	return nil
}

// Replace changes the text of a file, or of the one that a link leads to. If it fails, the file still holds before.
//
// The new text goes into a draft beside the file, which then takes its place. Where that would lose
// something, such as other hard links or the owner, the file is rewritten in place. The draft is
// then kept until that is done, so that a kill leaves a whole copy.
func Replace(path, before, after string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0) // a rename would not mind that it is read-only
	if err != nil {
		return err
	}
	defer file.Close()

	draft, err := os.CreateTemp(filepath.Dir(path), draftPattern)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) { // the file is writable and its folder is not
		return rewriteInPlace(file, before, after)
	}
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if _, err := draft.WriteString(after); err != nil {
		return err
	}
	canStandIn := makeAlike(draft, file)
	if err := draft.Sync(); err != nil {
		return err
	}
	if canStandIn && os.Rename(draft.Name(), path) == nil { // which fails for a file that is a mount point
		return nil
	}
	return rewriteInPlace(file, before, after)
}

// makeAlike gives the draft the file's owner, extended attributes and mode, and reports whether that is all that the file has.
func makeAlike(draft, file *os.File) bool {
	info, err := file.Stat()
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink == 1 && draft.Chown(int(stat.Uid), int(stat.Gid)) == nil &&
		copyAttributes(draft, file) == nil && draft.Chmod(info.Mode()) == nil
}

type rewritable interface {
	WriteAt(data []byte, offset int64) (int, error)
	Truncate(size int64) error
	Sync() error
}

// rewriteInPlace leaves the old text if it fails. What the file grows by is
// written first, so a full disk is met before any old byte has changed.
func rewriteInPlace(file rewritable, before, after string) error {
	overlap := min(len(before), len(after))
	if _, err := file.WriteAt([]byte(after[overlap:]), int64(overlap)); err != nil {
		return errors.Join(err, file.Truncate(int64(len(before))))
	}
	same := 0
	for same < overlap && before[same] == after[same] {
		same++
	}
	if _, err := file.WriteAt([]byte(after[same:overlap]), int64(same)); err != nil {
		_, restoreErr := file.WriteAt([]byte(before[same:overlap]), int64(same))
		return errors.Join(err, restoreErr, file.Truncate(int64(len(before))))
	}
	return errors.Join(file.Truncate(int64(len(after))), file.Sync())
}
