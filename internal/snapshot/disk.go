package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"magi/internal/workspace"
)

// maxReadBytes is the largest single file that is recorded to be rewound or merged.
const maxReadBytes = 100 << 20

// disk looks at the files below a root, and at others by their absolute paths. It follows no link.
type disk struct {
	root      string
	obstacles map[string]string // by folder
}

func newDisk(root string) disk { return disk{root, map[string]string{".": "", "/": ""}} }

func (d disk) path(p string) string {
	if path.IsAbs(p) {
		return p
	}
	return filepath.Join(d.root, p)
}

// obstacle returns the file or link that stands where dir, or a folder above it,
// should be. It returns "" if there is none.
func (d disk) obstacle(dir string) string {
	found, ok := d.obstacles[dir]
	if ok {
		return found
	}
	found = d.obstacle(path.Dir(dir))
	if found == "" {
		if info, err := os.Lstat(d.path(dir)); err == nil && !info.IsDir() {
			found = dir
		}
	}
	d.obstacles[dir] = found
	return found
}

// stat takes a file whose folder has become a file or a link for gone.
func (d disk) stat(p string) (fs.FileInfo, error) {
	if d.obstacle(path.Dir(p)) != "" {
		return nil, fs.ErrNotExist
	}
	return os.Lstat(d.path(p))
}

func storable(name string, info fs.FileInfo) bool {
	return info.Mode()&fs.ModeSymlink != 0 || info.Mode().IsRegular() && unix.Access(name, unix.R_OK) == nil
}

// Read records files as they are now. A path is relative to root, or absolute. The
// result has no entry for one that is too large or unreadable; a folder counts as absent.
func (s *Store) Read(ctx context.Context, root string, paths []string) (map[string]Version, error) {
	scratch, remove, err := s.scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	d := newDisk(root)
	versions := make(map[string]Version, len(paths))
	var present, sources []string
	for _, p := range paths {
		info, err := d.stat(p)
		if errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
			versions[p] = absent
			continue
		}
		source := d.path(p)
		if err != nil || !storable(source, info) || info.Size() > maxReadBytes {
			continue
		}
		mode := modeFile
		if info.Mode()&fs.ModeSymlink != 0 {
			mode, source = modeSymlink, filepath.Join(scratch, strconv.Itoa(len(sources)))
			target, err := os.Readlink(d.path(p))
			if err := errors.Join(err, os.WriteFile(source, []byte(target), 0o600)); err != nil {
				return nil, err
			}
		} else if info.Mode()&0o100 != 0 {
			mode = modeExecutable
		}
		versions[p] = Version{Mode: mode}
		present, sources = append(present, p), append(sources, source)
	}
	objects, err := s.hashFiles(ctx, sources)
	for i, object := range objects {
		versions[present[i]] = Version{Mode: versions[present[i]].Mode, Object: object}
	}
	return versions, err
}

func (s *Store) hashFiles(ctx context.Context, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	var quoted strings.Builder
	for _, name := range names {
		quoted.WriteString(quote(name) + "\n")
	}
	out, err := s.git().With(quoted.String()).Run(ctx, "hash-object", "-w", "--no-filters", "--stdin-paths")
	if err != nil {
		return nil, err
	}
	return strings.Fields(out), nil
}

// ReadCommit records files of a repository's commit as a checkout would write them, with
// their line ends converted and through whatever filters the repository is trusted with.
// The result has no entry for one that is too large.
func (s *Store) ReadCommit(ctx context.Context, repo *workspace.Repo, commit string, paths []string) (map[string]Version, error) {
	entries, err := repo.Git().Entries(ctx, commit, paths)
	if err != nil {
		return nil, err
	}
	scratch, remove, err := s.scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	var records []string
	for p, entry := range entries {
		if entry.Mode != workspace.ModeSubmodule {
			records = append(records, fmt.Sprintf("%s %s\t%s", entry.Mode, entry.Object, p))
		}
	}
	files := filepath.Join(scratch, "files")
	if len(records) > 0 {
		// A split index would leave its other half in the repository.
		g := repo.Git().WithEnv("GIT_INDEX_FILE="+filepath.Join(scratch, "index")).WithConfig("core.splitIndex=false", "core.sparseCheckout=false")
		if err := g.WithList(records).Do(ctx, "update-index", "-z", "--index-info"); err != nil {
			return nil, err
		}
		if err := g.Do(ctx, "checkout-index", "--all", "--prefix="+files+"/"); err != nil {
			return nil, err
		}
	}
	return s.Read(ctx, files, paths)
}
