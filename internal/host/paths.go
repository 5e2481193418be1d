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

	"magi/internal/agent"
)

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
