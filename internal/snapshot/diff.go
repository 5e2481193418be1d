package snapshot

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"magi/agentproto"
	"magi/internal/plaintext"
)

// maxDiffBytes fits one frame however it is escaped.
const maxDiffBytes = 8 << 20

// Files describes changes that are in order of path, with one entry for each file.
// It leaves out those of which nothing is known, unless the file is ignored.
func (s *Store) Files(ctx context.Context, changes []Change) (files []agentproto.FileChange, err error) {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return c.From == c.To && !c.Ignored })
	counts, err := s.count(ctx, changes)
	if err != nil {
		return nil, err
	}
	var first Change
	for i, c := range changes {
		if i == 0 || c.Path != first.Path {
			first, files = c, append(files, agentproto.FileChange{Path: c.Path})
		}
		file, whole := &files[len(files)-1], first.then(c)
		file.Added, file.Removed = file.Added+counts[i].Added, file.Removed+counts[i].Removed
		file.Ignored, file.Uncertain = file.Ignored || c.Ignored, file.Uncertain || c.Uncertain
		switch {
		case whole.Adds():
			file.Kind = agentproto.FileAdded
		case whole.To == absent && whole.From != absent:
			file.Kind = agentproto.FileDeleted
		default:
			file.Kind = agentproto.FileModified
		}
	}
	return files, nil
}

// count returns the lines that each change adds and removes.
func (s *Store) count(ctx context.Context, changes []Change) ([]agentproto.FileChange, error) {
	if len(changes) == 0 {
		return nil, nil
	}
	from, to := sides(changes)
	trees, err := s.git().With(flatTree(from)+"\n"+flatTree(to)+"\n").Run(ctx, "mktree", "--batch")
	if err != nil {
		return nil, err
	}
	fromTree, toTree, _ := strings.Cut(trees, "\n")
	out, err := s.git().Run(ctx, diffTree(fromTree, toTree, "--numstat")...)
	counts := make([]agentproto.FileChange, len(changes))
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		if i, err := strconv.Atoi(fields[len(fields)-1]); err == nil && len(fields) == 3 {
			counts[i].Added, _ = strconv.Atoi(fields[0]) // a binary file has "-"
			counts[i].Removed, _ = strconv.Atoi(fields[1])
		}
	}
	return counts, err
}

// Diff describes changes, oldest first, as a patch. Where somebody else changed a file
// between two of them, the patch has only these, against the file with the other's change.
// If enough is above 0, the patch ends with the line that reaches that many bytes.
func (s *Store) Diff(ctx context.Context, changes []Change, enough int) (diff agentproto.Diff, err error) {
	if changes, err = s.squash(ctx, Join(changes)); err != nil {
		return diff, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		diff.Files, err = s.Files(ctx, changes)
		return err
	})
	group.Go(func() (err error) {
		diff.Patch, diff.Inexact, err = s.patch(ctx, changes, enough)
		return err
	})
	err = group.Wait()
	return diff, err
}

// patch returns the Patch and Inexact of a diff, for changes that are in order of path.
func (s *Store) patch(ctx context.Context, changes []Change, enough int) (patch, inexact string, err error) {
	ignored := pathSet{}
	for _, c := range changes {
		ignored[c.Path] = ignored[c.Path] || c.Ignored
	}
	changes = slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return ignored[c.Path] || c.From == c.To })

	var text []byte
	var commands []string
	for _, layer := range layers(changes) {
		from, to, err := s.trees(ctx, layer)
		if err != nil {
			return "", "", err
		}
		commands = append(commands, fmt.Sprintf("GIT_DIR=%s git diff %s %s", plaintext.ShellQuote(string(s.Location)), from, to))
		err = s.git().Stream(ctx, func(out *bufio.Reader) (err error) {
			text, err = appendLines(text, out, enough)
			return err
		}, diffTree(from, to, "--patch", "--no-color", "--abbrev=7")...)
		if err != nil {
			return "", "", err
		}
	}
	if len(text) > maxDiffBytes {
		text = text[:bytes.LastIndexByte(text[:maxDiffBytes], '\n')+1]
		inexact = fmt.Sprintf("Cut at %d MiB.", maxDiffBytes>>20)
	} else if !utf8.Valid(text) { // a frame cannot carry it
		inexact = "Bytes that are not UTF-8 are replaced."
	}
	if inexact == "" {
		return string(text), "", nil
	}
	return strings.ToValidUTF8(string(text), "\uFFFD"), inexact + " For the exact patch, run: " + strings.Join(commands, "; "), nil
}

// appendLines reads on until text is over maxDiffBytes or, if enough is above 0, has that many bytes in whole lines.
func appendLines(text []byte, from *bufio.Reader, enough int) ([]byte, error) {
	for len(text) <= maxDiffBytes && (enough <= 0 || len(text) < enough || text[len(text)-1] != '\n') {
		part, err := from.ReadSlice('\n')
		text = append(text, part...)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
	}
	return text, nil
}

// squash makes one of each file's changes, by taking the earlier ones back from where the
// later ones begin. Where that conflicts, they stay apart. The changes must be in order of path.
func (s *Store) squash(ctx context.Context, changes []Change) (squashed []Change, err error) {
	for _, c := range slices.Backward(changes) {
		if last := len(squashed) - 1; last >= 0 && squashed[last].Path == c.Path {
			from, ok, err := s.Merge(ctx, squashed[last].From, Change{From: c.To, To: c.From})
			if err != nil {
				return nil, err
			}
			if ok {
				c.From = from
				c, squashed = c.then(squashed[last]), squashed[:last]
			}
		}
		squashed = append(squashed, c)
	}
	slices.Reverse(squashed)
	return slices.DeleteFunc(squashed, func(c Change) bool { return c.From == c.To && c.Obstacle == "" }), nil
}

// layers splits changes that are in order of path, so that no part has a file twice.
func layers(changes []Change) (parts [][]Change) {
	depth := 0
	for i, c := range changes {
		depth++
		if i == 0 || changes[i-1].Path != c.Path {
			depth = 0
		}
		if depth == len(parts) {
			parts = append(parts, nil)
		}
		parts[depth] = append(parts[depth], c)
	}
	return parts
}

// trees writes the two sides of some changes as trees, with their paths.
func (s *Store) trees(ctx context.Context, changes []Change) (from, to string, err error) {
	dir, remove, err := s.scratch()
	if err != nil {
		return "", "", err
	}
	defer remove()
	write := func(name string, changes []Change) (string, error) {
		var records []string
		for _, c := range changes {
			if c.From != absent {
				records = append(records, fmt.Sprintf("%s %s\t%s", c.From.Mode, c.From.Object, c.Path))
			}
		}
		g := s.git().WithEnv("GIT_INDEX_FILE=" + filepath.Join(dir, name))
		if len(records) > 0 {
			if err := g.WithList(records).Do(ctx, "update-index", "-z", "--index-info"); err != nil {
				return "", err
			}
		}
		return g.Run(ctx, "write-tree")
	}
	if from, err = write("from", changes); err != nil {
		return "", "", err
	}
	to, err = write("to", Reverse(changes))
	return from, to, err
}
