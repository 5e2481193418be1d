package workspace

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// listLife is long enough to serve one burst of typing, and short enough that a
	// file the agent has just made is found.
	listLife = 5 * time.Second
	// listTime and maxListed bound the listing of a folder such as a home or a disk.
	listTime  = 3 * time.Second
	maxListed = 500_000
	maxWalked = 100_000
	// maxQueryBytes is longer than any path that someone types.
	maxQueryBytes = 1024
)

// Files searches the names of the files below a folder. It is safe for concurrent use.
type Files struct {
	dir string
	now func() time.Time

	mu      sync.Mutex // held while listing, so that searches share one listing
	list    []file
	expires time.Time
}

type file struct{ path, folded string }

// NewFiles prepares a search of dir. It reads nothing until the first Search.
func NewFiles(dir string) *Files { return &Files{dir: dir, now: time.Now} }

// Search returns up to limit paths, relative to the folder and best first, that hold the
// letters of query in order. In a repository it leaves out what git ignores; elsewhere,
// hidden folders and node_modules.
func (f *Files) Search(ctx context.Context, query string, limit int) ([]string, error) {
	if len(query) > maxQueryBytes || limit <= 0 {
		return nil, nil
	}
	list, err := f.listing(ctx)
	if err != nil {
		return nil, err
	}
	type hit struct {
		path string
		cost int
	}
	var hits []hit
	query = strings.TrimPrefix(strings.ToLower(query), "./")
	for _, file := range list {
		if cost, ok := match(file.folded, query); ok {
			hits = append(hits, hit{file.path, cost})
		}
	}
	slices.SortFunc(hits, func(a, b hit) int {
		if a.cost != b.cost {
			return cmp.Compare(a.cost, b.cost)
		}
		return strings.Compare(a.path, b.path)
	})
	var found []string
	for _, hit := range hits {
		// Git lists a file that has been deleted until that is staged.
		if _, err := os.Lstat(filepath.Join(f.dir, hit.path)); err == nil {
			if found = append(found, hit.path); len(found) == limit {
				break
			}
		}
	}
	return found, ctx.Err()
}

func (f *Files) listing(ctx context.Context) ([]file, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if ctx.Err() != nil || f.now().Before(f.expires) {
		return f.list, ctx.Err()
	}
	// Each key typed cancels the search before it. The listing is finished all the
	// same, or a quick typist would never get one.
	paths, err := listFiles(context.WithoutCancel(ctx), f.dir)
	if err != nil {
		return nil, err
	}
	f.list = make([]file, min(len(paths), maxListed))
	for i := range f.list {
		f.list[i] = file{paths[i], strings.ToLower(paths[i])}
	}
	f.expires = f.now().Add(listLife)
	return f.list, nil
}

func listFiles(ctx context.Context, dir string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, listTime)
	defer cancel()
	g := Git{Dir: dir}
	tracked, _ := g.List(ctx, "ls-files", "-z", "--cached", "--recurse-submodules")
	untracked, _ := g.List(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	// Nothing at all means no repository, no git, or a folder that is ignored whole.
	if len(tracked)+len(untracked) == 0 {
		return walk(dir)
	}
	return append(slices.Compact(tracked), untracked...), nil // a conflict is listed thrice
}

// walk goes breadth first, so that what a bound cuts off is the deepest.
func walk(dir string) ([]string, error) {
	var paths []string
	deadline := time.Now().Add(listTime)
	for queue := []string{""}; len(queue) > 0 && len(paths) < maxWalked && time.Now().Before(deadline); queue = queue[1:] {
		entries, err := os.ReadDir(filepath.Join(dir, queue[0]))
		if err != nil && queue[0] == "" {
			return nil, err
		}
		for _, entry := range entries {
			switch name := entry.Name(); {
			case !entry.IsDir():
				paths = append(paths, path.Join(queue[0], name))
			case name[0] != '.' && name != "node_modules":
				queue = append(queue, path.Join(queue[0], name))
			}
		}
	}
	return paths, nil
}

// How well a path matches, best first. Within a rank, tighter and shorter is better.
const (
	rankNameStarts = iota << 20
	rankNameHolds
	rankPathHolds
	rankNameScattered
	rankPathScattered

	gapCost = 4 // a letter skipped inside the match weighs as much as four outside it
)

// match reports whether p holds the letters of query in order, and at what cost.
func match(p, query string) (cost int, ok bool) {
	span, ok := scattered(p, query)
	if !ok {
		return 0, false
	}
	name := p[strings.LastIndexByte(p, '/')+1:]
	switch {
	case query == "":
		return strings.Count(p, "/"), true
	case strings.HasPrefix(name, query):
		return rankNameStarts + gapCost*len(name) + len(p), true
	case strings.Contains(name, query):
		return rankNameHolds + len(p), true
	case strings.Contains(p, query):
		return rankPathHolds + len(p), true
	}
	if span, ok := scattered(name, query); ok {
		return rankNameScattered + gapCost*span + len(p), true
	}
	return rankPathScattered + gapCost*span + len(p), true
}

// scattered finds the letters of query in s, in order, and how many bytes they span.
func scattered(s, query string) (span int, ok bool) {
	start, end := -1, 0
	for _, letter := range query {
		i := strings.IndexRune(s[end:], letter)
		if i < 0 {
			return 0, false
		}
		if start < 0 {
			start = i
		}
		end += i + 1
	}
	return end - start, true
}
