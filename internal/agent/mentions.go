package agent

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"magi/agentproto"
)

const (
	maxMentionedFiles = 20
	// maxMentions bounds the search of a pasted text that is full of @.
	maxMentions = 200
)

var mention = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[\s(\[])@(?:"([^"\n]+)"|((?:\\ |\S)+))`)
})

// Mentions returns the absolute paths of the files that a message names as
// @path or @"a path", other than its images. Files outside cwd are left out,
// links to them too: a prompt may be pasted or written by a model, and reading
// there needs an approval.
func Mentions(cwd string, message agentproto.Message) (paths []string) {
	for _, match := range mention().FindAllStringSubmatch(message.Text, maxMentions) {
		typed := match[1] + strings.ReplaceAll(match[2], `\ `, " ")
		for _, name := range []string{typed, strings.TrimRight(typed, `.,;:!?)]"'`)} {
			path := filepath.Clean(name)
			if !filepath.IsAbs(path) {
				path = filepath.Join(cwd, path)
			}
			if !isFileIn(cwd, path) {
				continue
			}
			if len(paths) < maxMentionedFiles && !slices.Contains(paths, path) && !slices.Contains(message.Images, path) {
				paths = append(paths, path)
			}
			break
		}
	}
	return paths
}

func isFileIn(dir, path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	dir, dirErr := filepath.EvalSymlinks(dir)
	path, pathErr := filepath.EvalSymlinks(path)
	inside, relErr := filepath.Rel(dir, path)
	return dirErr == nil && pathErr == nil && relErr == nil && filepath.IsLocal(inside)
}
