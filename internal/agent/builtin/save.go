package builtin

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"magi/internal/permission"
)

// create makes a file and its missing folders, but never the session's own folder.
func (l *loop) create(path, text string) error {
	if _, err := os.Stat(l.opts.Cwd); err != nil && permission.Inside(l.opts.Cwd, path) {
		return fmt.Errorf("the working folder has been moved or deleted: %w", err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	// O_EXCL also refuses a dangling symlink, whose target nobody approved.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path) // half a file is worse than none
		return err
	}
	return nil
}

// overwrite changes a file in place. A new file renamed over it would lose its
// other hard links, its extended attributes and ACL, and perhaps its owner.
func overwrite(path, before, after string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(rewriteInPlace(file, before, after), file.Close())
}

type truncatingWriter interface {
	WriteAt(data []byte, offset int64) (int, error)
	Truncate(size int64) error
}

// rewriteInPlace leaves the old text if it fails. What the file grows by is
// written first, so a full disk is met before any old byte has changed.
func rewriteInPlace(file truncatingWriter, before, after string) error {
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
	return file.Truncate(int64(len(after)))
}
