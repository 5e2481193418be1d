package attach

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"magi/internal/realpath"
)

const maxMentionedFiles = 20

var mention = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[\s(\[])@(?:"([^"\n]+)"|((?:\\ |\S)+))`)
})

// Files returns the absolute paths of the files, other than images, that typed text names as
// @path or @"a path". Those outside the folder are left out, links to them too: the agent
// asks before it reads there.
func (p Place) Files(typed string) (paths []string) {
	for _, match := range mention().FindAllStringSubmatch(typed, maxMentions) {
		written := match[1] + strings.ReplaceAll(match[2], `\ `, " ")
		for _, name := range []string{written, strings.TrimRight(written, `.,;:!?)]"'`)} {
			path := realpath.Absolute(p.Dir, name)
			if !isFileIn(p.Dir, path) {
				continue
			}
			if len(paths) < maxMentionedFiles && !slices.Contains(paths, path) && !imageSuffix().MatchString(filepath.Ext(path)) {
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
