package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"
)

const (
	// Budget is how much a store may hold beyond its floor: the latest run and the permanent groups.
	Budget = 512 << 20
	// trimPatience is how long a trim waits for those who use the store. The next turn tries again.
	trimPatience = 300 * time.Millisecond
)

// Trim drops the oldest groups if the store is over its budget, which begins above the permanent ones and
// those named latest. It goes a quarter below, so that this is seldom needed. The caller must not have the store open.
func (l Location) Trim(ctx context.Context, budget int64, latest string) error {
	text, _ := os.ReadFile(l.path("floor")) // as last measured; none counts as 0
	floor, _ := strconv.ParseInt(string(text), 10, 64)
	if l.Size() <= floor+budget {
		return nil
	}
	waiting, cancel := context.WithTimeout(ctx, trimPatience)
	defer cancel()
	lock := l.lock()
	defer lock.Close()
	if locked, _ := lock.TryLockContext(waiting, lockPoll); !locked {
		return nil
	}

	groups, err := l.groups("*")
	if err != nil {
		return err
	}
	stays := func(g group) bool { return g.name == Permanent || g.name == latest }
	fixed := slices.DeleteFunc(slices.Clone(groups), func(g group) bool { return !stays(g) })
	groups = slices.DeleteFunc(groups, stays)
	usage := func(kept int) int64 {
		size, usageErr := l.usage(ctx, slices.Concat(fixed, groups[:kept]))
		err = errors.Join(err, usageErr)
		return size
	}
	floor = usage(0)
	kept := len(groups)
	if usage(kept) > floor+budget { // or else the floor has risen, or the rest is only waste
		kept = sort.Search(len(groups), func(i int) bool { return usage(i+1) > floor+budget*3/4 })
	}
	if err != nil {
		return err
	}
	for _, old := range groups[kept:] {
		if err := os.RemoveAll(l.ref(old.owner, old.name)); err != nil {
			return err
		}
	}
	return errors.Join(l.collect(ctx), os.WriteFile(l.path("floor"), []byte(strconv.FormatInt(floor, 10)), 0o600))
}

// Size returns the bytes that the store's objects take.
func (l Location) Size() (size int64) {
	_ = filepath.WalkDir(l.path("objects"), func(name string, entry fs.DirEntry, err error) error { // it returns no error
		// A pack's tables are left out, as git leaves them out of usage.
		if err == nil && !entry.IsDir() && (filepath.Ext(name) == "" || filepath.Ext(name) == ".pack") {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

func commitsOf(groups []group) (commits []string) {
	for _, g := range groups {
		commits = slices.AppendSeq(commits, maps.Values(g.commits))
	}
	// A power cut can leave a ref empty.
	return slices.DeleteFunc(commits, func(commit string) bool { return commit == "" })
}

// usage returns the bytes that the groups need.
func (l Location) usage(ctx context.Context, groups []group) (int64, error) {
	out, err := l.git().With(lines(commitsOf(groups))).Run(ctx, "rev-list", "--objects", "--disk-usage", "--ignore-missing", "--missing=allow-any", "--stdin")
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(out, 10, 64)
}

// Forget deletes what only these owners keep, and the whole store with its last
// owner. The caller must not have the store open.
func (l Location) Forget(ctx context.Context, owners ...string) error {
	lock := l.lock()
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return err
	}
	for _, owner := range owners {
		if err := os.RemoveAll(l.ref(owner)); err != nil {
			return err
		}
	}
	if others, err := os.ReadDir(l.ref()); len(others) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		_ = os.Remove(l.path("HEAD")) // first, so that a store which is half gone is made anew
		return os.RemoveAll(string(l))
	}
	_ = os.Remove(l.path("floor")) // it may have counted what has gone
	return l.collect(ctx)
}

// collect deletes every object that no group needs. Git's own gc would also compress
// all the others again, which takes a minute where this takes a second.
func (l Location) collect(ctx context.Context) error {
	groups, err := l.groups("*")
	if err != nil {
		return err
	}
	out, err := l.git().With(lines(commitsOf(groups))).Run(ctx,
		"rev-list", "--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any", "--stdin")
	if err != nil {
		return err
	}
	needed := newPathSet(strings.Fields(out))

	// A cache goes first, since it must never name an object that is gone.
	caches, _ := os.ReadDir(l.path("trees"))
	for _, dir := range caches {
		if tree, _ := os.ReadFile(l.path("trees", dir.Name(), lastTreeFile)); !needed[string(tree)] {
			err = errors.Join(err, os.RemoveAll(l.path("trees", dir.Name())))
		}
	}
	if err != nil {
		return err
	}
	loose, _ := fs.Glob(os.DirFS(l.path("objects")), "??/*") // the pattern is valid
	for _, name := range loose {
		if !needed[strings.Replace(name, "/", "", 1)] {
			err = errors.Join(err, os.Remove(l.path("objects", name)))
		}
	}
	return errors.Join(err, l.collectPacks(ctx, needed), os.RemoveAll(l.path("tmp")), os.Mkdir(l.path("tmp"), 0o700))
}

// collectPacks writes again each pack that holds something which is not needed.
func (l Location) collectPacks(ctx context.Context, needed pathSet) error {
	dir := l.path("objects", "pack")
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		if strings.HasPrefix(file.Name(), "tmp_") { // left by a copy that was stopped
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
		pack, isIndex := strings.CutSuffix(filepath.Join(dir, file.Name()), ".idx")
		if !isIndex {
			continue
		}
		index, err := os.ReadFile(pack + ".idx")
		if err != nil {
			return err
		}
		listing, err := l.git().With(string(index)).Run(ctx, "show-index", "--object-format="+l.format())
		if err != nil {
			return err
		}
		var stay []string
		stale := false
		for line := range strings.Lines(listing) {
			if object := strings.Fields(line)[1]; needed[object] { // offset, object and checksum
				stay = append(stay, object)
			} else {
				stale = true
			}
		}
		if !stale {
			continue
		}
		if err := l.pack(ctx, l.git(), stay); err != nil {
			return err
		}
		_ = os.Remove(pack + ".rev") // only newer gits write one
		if err := errors.Join(os.Remove(pack+".idx"), os.Remove(pack+".pack")); err != nil {
			return err
		}
	}
	return nil
}
