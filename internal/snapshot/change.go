package snapshot

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"magi/internal/workspace"
)

const (
	modeAbsent     = "000000"
	modeFile       = "100644"
	modeExecutable = "100755"
	modeSymlink    = "120000"
)

// Version is a file as the store holds it. The zero value is a file that does not exist.
type Version = workspace.Entry

var absent Version

// Change is a file's step from one version to another.
type Change struct {
	// Path is relative to the top of the working tree, or absolute for a file outside it.
	Path string  `json:"path"`
	From Version `json:"from,omitzero"`
	To   Version `json:"to,omitzero"`
	// Ignored and Uncertain are as in an agentproto.FileChange.
	Ignored   bool `json:"ignored,omitempty"`
	Uncertain bool `json:"uncertain,omitempty"`
	// Obstacle, if set, says why the change cannot be made or reversed.
	Obstacle string `json:"obstacle,omitempty"`
}

// Adds reports whether the change makes a new file.
func (c Change) Adds() bool { return c.From == absent && c.To != absent }

// MarshalJSON quotes the path, which need not be UTF-8.
func (c Change) MarshalJSON() ([]byte, error) {
	type plain Change
	c.Path = strconv.QuoteToASCII(c.Path)
	return json.Marshal(plain(c))
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (c *Change) UnmarshalJSON(data []byte) (err error) {
	type plain Change
	if err := json.Unmarshal(data, (*plain)(c)); err != nil {
		return err
	}
	c.Path, err = strconv.Unquote(c.Path)
	return err
}

// Paths returns the path of each change.
func Paths(changes []Change) []string {
	paths := make([]string, len(changes))
	for i, c := range changes {
		paths[i] = c.Path
	}
	return paths
}

// Sort orders changes by path. Those of one path keep their order.
func Sort(changes []Change) {
	slices.SortStableFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
}

// Reverse returns the changes that take these back.
func Reverse(changes []Change) []Change {
	reversed := make([]Change, 0, len(changes))
	for _, c := range slices.Backward(changes) {
		c.From, c.To = c.To, c.From
		reversed = append(reversed, c)
	}
	return reversed
}

// Join makes one of the changes to a file that follow each other exactly, and drops
// those that cancel out. The result is in order of path.
func Join(changes []Change) (joined []Change) {
	changes = slices.Clone(changes)
	Sort(changes)
	for _, c := range changes {
		if last := len(joined) - 1; last >= 0 && joined[last].Path == c.Path && joined[last].To == c.From && joined[last].Obstacle+c.Obstacle == "" {
			c, joined = joined[last].then(c), joined[:last]
		}
		if c.From != c.To || c.Obstacle != "" {
			joined = append(joined, c)
		}
	}
	return joined
}

// then returns the change from before c to after next.
func (c Change) then(next Change) Change {
	next.From, next.Ignored, next.Uncertain = c.From, c.Ignored || next.Ignored, c.Uncertain || next.Uncertain
	return next
}

// Merge makes a change to a file that is now at another version than the change's From.
// It reports false if the two conflict.
func (s *Store) Merge(ctx context.Context, now Version, c Change) (merged Version, ok bool, err error) {
	if merged, ok := pick(c.From, now, c.To); ok {
		return merged, true, nil
	}
	if slices.ContainsFunc([]Version{now, c.From, c.To}, func(v Version) bool { return v == absent || v.Mode == modeSymlink }) {
		return absent, false, nil
	}
	merged.Mode, _ = pick(c.From.Mode, now.Mode, c.To.Mode) // two of the three are the same
	merged.Object, ok = pick(c.From.Object, now.Object, c.To.Object)
	if ok {
		return merged, true, nil
	}

	dir, remove, err := s.scratch()
	if err != nil {
		return absent, false, err
	}
	defer remove()
	names := []string{filepath.Join(dir, "now"), filepath.Join(dir, "from"), filepath.Join(dir, "to")}
	err = s.readObjects(ctx, []string{now.Object, c.From.Object, c.To.Object}, func(i int, content *io.LimitedReader) error {
		file, err := os.Create(names[i])
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	})
	if err != nil {
		return absent, false, err
	}
	err = s.git().Do(ctx, append([]string{"merge-file", "--quiet"}, names...)...)
	if _, conflict := errors.AsType[*workspace.GitError](err); conflict { // or the file is binary
		return absent, false, nil
	} else if err != nil {
		return absent, false, err
	}
	objects, err := s.hashFiles(ctx, names[:1])
	if err != nil {
		return absent, false, err
	}
	merged.Object = objects[0]
	return merged, true, nil
}

// pick merges two values that came from base, if at most one of them changed or both agree.
func pick[T comparable](base, ours, theirs T) (T, bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}

// readObjects streams objects from one git process. It stops at the first error.
func (s *Store) readObjects(ctx context.Context, objects []string, read func(i int, content *io.LimitedReader) error) error {
	if len(objects) == 0 {
		return nil
	}
	return s.git().With(lines(objects)).Stream(ctx, func(out *bufio.Reader) error {
		for i, object := range objects {
			content := &io.LimitedReader{R: out}
			if _, err := fmt.Fscanln(out, &content.N); err != nil {
				return cmp.Or(ctx.Err(), fmt.Errorf("the checkpoint store lacks %s", object))
			}
			if err := read(i, content); err != nil {
				return err
			}
			if _, err := out.Discard(int(content.N) + len("\n")); err != nil {
				return err
			}
		}
		return nil
	}, "cat-file", "--batch=%(objectsize)")
}

// Write saves a record as a commit whose message is its JSON, and whose tree holds the
// versions of the given changes. It lasts only if it is kept.
func (s *Store) Write(ctx context.Context, record any, holds []Change) (commit string, err error) {
	message, err := json.Marshal(record)
	if err != nil {
		return "", err
	}
	tree, err := s.git().With(flatTree(slices.Concat(sides(holds)))).Run(ctx, "mktree")
	if err != nil {
		return "", err
	}
	return s.git().With(string(message)).Run(ctx, "commit-tree", tree)
}

// sides returns each change's From, and each one's To.
func sides(changes []Change) (from, to []Version) {
	for _, c := range changes {
		from, to = append(from, c.From), append(to, c.To)
	}
	return from, to
}

// flatTree is mktree's input for a tree that names each version by its index.
func flatTree(versions []Version) string {
	var entries strings.Builder
	for i, v := range versions {
		if v != absent {
			fmt.Fprintf(&entries, "%s blob %s\t%d\n", v.Mode, v.Object, i)
		}
	}
	return entries.String()
}

// Records reads what Write saved.
func Records[T any](ctx context.Context, s *Store, commits ...string) ([]T, error) {
	records := make([]T, len(commits))
	return records, s.readObjects(ctx, commits, func(i int, content *io.LimitedReader) error {
		text, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		_, message, _ := strings.Cut(string(text), "\n\n")
		return json.Unmarshal([]byte(message), &records[i])
	})
}

// Record reads the record that is kept under a name. If there is none, it returns the zero value.
func Record[T any](ctx context.Context, s *Store, ref Ref) (record T, err error) {
	commit := s.Kept(ref)
	if commit == "" {
		return record, nil
	}
	records, err := Records[T](ctx, s, commit)
	return records[0], err
}
