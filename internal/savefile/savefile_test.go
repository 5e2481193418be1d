package savefile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func wantEntries(t *testing.T, dir string, want int) {
	t.Helper()
	if entries, _ := os.ReadDir(dir); len(entries) != want {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestOnlyTheTextChanges(t *testing.T) {
	for name, link := range map[string]func(string, string) error{"symbolic link": os.Symlink, "hard link": os.Link} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path, other := filepath.Join(dir, strings.Repeat("n", 255)), filepath.Join(dir, "other")
			must(t, Create(path, "a long line\n"))
			must(t, link(path, other))
			_ = os.Chown(path, 12, 34) // only root can
			must(t, os.Chmod(path, 0o751|os.ModeSetgid))
			hasAttributes := unix.Setxattr(path, "user.note", []byte("kept"), 0) == nil
			var before, after unix.Stat_t
			must(t, unix.Stat(path, &before))

			must(t, Replace(other, "a long line\n", "a line\n"))
			must(t, unix.Stat(path, &after))
			if read(t, path) != "a line\n" || after.Mode != before.Mode || after.Uid != before.Uid || after.Gid != before.Gid || after.Nlink != before.Nlink {
				t.Errorf("it holds %q, and went from %+v to %+v", read(t, path), before, after)
			}
			note := make([]byte, 4)
			if _, err := unix.Getxattr(path, "user.note", note); hasAttributes && string(note) != "kept" {
				t.Errorf("the attribute is %q: %v", note, err)
			}
			wantEntries(t, dir, 2)
		})
	}
}

// What a reader can see at any moment is what a kill at that moment would leave.
func TestAFileIsNeverHalfSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	texts := [2]string{strings.Repeat("a", 1<<18), strings.Repeat("b", 1<<19)}
	must(t, Create(path, texts[0]))
	done := make(chan error, 1)
	go func() {
		var err error
		for i := range 10 {
			err = errors.Join(err, Replace(path, texts[i%2], texts[1-i%2]))
		}
		done <- err
	}()
	for len(done) == 0 {
		if text := read(t, path); text != texts[0] && text != texts[1] {
			t.Errorf("it held %d of one letter and %d of the other", strings.Count(text, "a"), strings.Count(text, "b"))
			break
		}
	}
	must(t, <-done)
}

func TestAFullDiskChangesNothing(t *testing.T) {
	dir := t.TempDir()
	path, long := filepath.Join(dir, "file"), strings.Repeat("x", 2<<20)
	must(t, Create(path, "old text"))
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: usual.Max}))
	replaceErr, createErr := Replace(path, "old text", long), Create(path+".new", long)
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	if replaceErr == nil || createErr == nil || read(t, path) != "old text" {
		t.Errorf("the file holds %.20q after %v and %v", read(t, path), replaceErr, createErr)
	}
	wantEntries(t, dir, 1)
}

// smallDisk is a file that cannot grow past a size, and fails at one offset if told to.
type smallDisk struct {
	data          []byte
	room, badByte int
}

func (d *smallDisk) WriteAt(data []byte, offset int64) (int, error) {
	for i, b := range data {
		switch at := int(offset) + i; {
		case at >= d.room, at == d.badByte && b != d.data[at]:
			return i, syscall.ENOSPC
		case at == len(d.data):
			d.data = append(d.data, b)
		default:
			d.data[at] = b
		}
	}
	return len(data), nil
}

func (d *smallDisk) Truncate(size int64) error {
	d.data = d.data[:size]
	return nil
}

func (*smallDisk) Sync() error { return nil }

func TestAFailedRewriteLeavesTheOldText(t *testing.T) {
	for _, disk := range []smallDisk{{room: 10, badByte: -1}, {room: 100, badByte: 5}} {
		disk.data = []byte("old text")
		if err := rewriteInPlace(&disk, "old text", "a much longer text"); !errors.Is(err, syscall.ENOSPC) || string(disk.data) != "old text" {
			t.Errorf("the file holds %q after %v", disk.data, err)
		}
	}
}
