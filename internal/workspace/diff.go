package workspace

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"magi/agentproto"
)

const (
	// maxDiffBytes fits one frame however it is escaped.
	maxDiffBytes = 8 << 20
	// maxExclusions keeps git's arguments within what the system takes.
	maxExclusions = 1000

	modeAbsent     = "000000"
	modeExecutable = "100755"
	modeSymlink    = "120000"
)

// version is one side of a change.
type version struct{ mode, object string }

func (v version) exists() bool { return v.mode != modeAbsent }

// change is one path that differs between two checkpoints.
type change struct {
	path           string
	from, to       version
	added, removed int
	// unheld is the path, or a folder above it, that one checkpoint left out. The file
	// was not created or deleted then: it only became ignored, or ceased to be.
	unheld string
}

func (c change) fileChange() agentproto.FileChange {
	kind := agentproto.FileModified
	if !c.from.exists() {
		kind = agentproto.FileAdded
	} else if !c.to.exists() {
		kind = agentproto.FileDeleted
	}
	return agentproto.FileChange{Path: c.path, Kind: kind, Added: c.added, Removed: c.removed}
}

func (r *Repo) compare(ctx context.Context, from, to string) ([]change, error) {
	fromNotes, err := r.readNotes(ctx, from)
	if err != nil {
		return nil, err
	}
	toNotes, err := r.readNotes(ctx, to)
	if err != nil {
		return nil, err
	}
	records, err := r.git().list(ctx, diffTree(from, to, "-z", "--raw", "--numstat")...)
	if err != nil {
		return nil, err
	}
	// Each file has a description and a path; then come all the counts, in the same order.
	changes := make([]change, len(records)/3)
	counts := records[2*len(changes):]
	for i := range changes {
		raw, count := strings.Fields(records[2*i][1:]), strings.SplitN(counts[i], "\t", 3)
		if len(raw) < 4 || len(count) < 3 {
			return nil, fmt.Errorf("git diff-tree: cannot read %q", records[2*i])
		}
		c := change{path: records[2*i+1], from: version{raw[0], raw[2]}, to: version{raw[1], raw[3]}}
		c.added, _ = strconv.Atoi(count[0]) // a binary file has "-"
		c.removed, _ = strconv.Atoi(count[1])
		if !c.from.exists() {
			c.unheld = fromNotes.leftOut.cover(c.path)
		} else if !c.to.exists() {
			c.unheld = toNotes.leftOut.cover(c.path)
		}
		changes[i] = c
	}
	return changes, nil
}

func diffTree(from, to string, flags ...string) []string {
	return slices.Concat([]string{"diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv"}, flags,
		[]string{"--end-of-options", from, to, "--"})
}

// Changes lists the files that differ between two checkpoints, in order of path.
// A renamed file is one removed and one added.
func (r *Repo) Changes(ctx context.Context, from, to string) ([]agentproto.FileChange, error) {
	changes, err := r.compare(ctx, from, to)
	return heldFiles(changes), err
}

func heldFiles(changes []change) (files []agentproto.FileChange) {
	for _, c := range changes {
		if c.unheld == "" {
			files = append(files, c.fileChange())
		}
	}
	return files
}

// Diff is the change from one checkpoint to another.
func (r *Repo) Diff(ctx context.Context, from, to string) (diff agentproto.Diff, err error) {
	changes, err := r.compare(ctx, from, to)
	if err != nil || len(changes) == 0 {
		return diff, err
	}
	diff.Files = heldFiles(changes)
	excluded := map[string]bool{}
	for _, c := range changes {
		if c.unheld != "" && len(excluded) < maxExclusions {
			excluded[":(exclude,literal)"+c.unheld] = true
		}
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	cmd := r.git().command(running, slices.AppendSeq(diffTree(from, to, "--patch", "--no-color"), maps.Keys(excluded))...)
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return diff, err
	}
	patch, _ := io.ReadAll(io.LimitReader(pipe, maxDiffBytes+1)) // Wait reports what went wrong
	if len(patch) > maxDiffBytes {
		stop()
		_ = cmd.Wait() // killed on purpose
		patch = patch[:bytes.LastIndexByte(patch[:maxDiffBytes], '\n')+1]
		diff.Inexact = fmt.Sprintf("Cut at %d MiB.", maxDiffBytes>>20)
	} else if err := cmd.Wait(); err != nil {
		return diff, explain(ctx, cmd, "diff-tree", err)
	} else if !utf8.Valid(patch) { // a frame cannot carry it
		diff.Inexact = "Bytes that are not UTF-8 are replaced."
	}
	if diff.Patch = strings.ToValidUTF8(string(patch), "\uFFFD"); diff.Inexact != "" {
		diff.Inexact += fmt.Sprintf(" For the exact patch, run: git diff %s %s", from, to)
	}
	return diff, nil
}
