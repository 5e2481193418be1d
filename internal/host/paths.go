package host

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"magi/agentproto"
	"magi/internal/agent"
)

// allWithin reports whether every change is plainly inside dir. A symlink that
// leads out is not. Nor is .git, where an edit makes git run a command.
func allWithin(dir string, changes []agentproto.FileChange) bool {
	dir, ok := resolve(dir)
	return ok && len(changes) > 0 && !slices.ContainsFunc(changes, func(change agentproto.FileChange) bool {
		path := change.Path
		if !filepath.IsAbs(path) {
			path = dir + "/" + path // not Join, which would cancel "link/.." unseen
		}
		path, ok := resolve(path)
		inside, err := filepath.Rel(dir, path)
		return !ok || err != nil || !filepath.IsLocal(inside) || strings.HasPrefix(change.Path, "~") ||
			slices.Contains(strings.Split(strings.ToLower(inside), "/"), ".git")
	})
}

// resolve follows the symlinks of a path whose end need not exist yet.
func resolve(path string) (string, bool) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved, true
	}
	parent, name := filepath.Split(strings.TrimRight(path, "/"))
	if _, err := os.Lstat(path); err == nil || name == ".." || parent == "" {
		return "", false // a link that dangles could lead anywhere
	}
	parent, ok := resolve(parent)
	return filepath.Join(parent, name), ok
}

const (
	maxImages = 10
	// These bound the search of a pasted listing with thousands of file names.
	maxImageMentions = 100
	maxPathBytes     = 512
)

var imageSuffix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.(?i:png|jpe?g|gif|webp)\b`) })

// findImages returns the images that a prompt names, however their paths were
// typed or dropped: bare, quoted, with escaped spaces, after @, or as file URLs.
func findImages(prompt, dir, home string) (images []string) {
	for _, suffix := range imageSuffix().FindAllStringIndex(prompt, maxImageMentions) {
		line := prompt[max(0, suffix[1]-maxPathBytes):suffix[1]]
		line = line[strings.LastIndexByte(line, '\n')+1:]
		// A path may have spaces, so each word could begin it. The longest wins.
		for start := range len(line) {
			if start > 0 && !strings.ContainsRune(" \t'\"`@(<=", rune(line[start-1])) {
				continue
			}
			if path := absolute(line[start:], dir, home); isImage(path) {
				if !slices.Contains(images, path) && len(images) < maxImages {
					images = append(images, path)
				}
				break
			}
		}
	}
	return images
}

func absolute(typed, dir, home string) string {
	if address, err := url.Parse(typed); err == nil && address.Scheme == "file" {
		return address.Path
	}
	typed = strings.NewReplacer(`\ `, " ", `\(`, "(", `\)`, ")", `\'`, "'").Replace(typed)
	if rest, ok := strings.CutPrefix(typed, "~/"); ok {
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(typed) {
		return filepath.Clean(typed)
	}
	return filepath.Join(dir, typed)
}

func isImage(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > agent.MaxImageBytes {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	const sniffBytes = 512
	start, _ := io.ReadAll(io.LimitReader(file, sniffBytes)) // what cannot be read is no image
	return strings.HasPrefix(http.DetectContentType(start), "image/")
}
