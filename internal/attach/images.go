// Package attach finds the images and files that a person's words name, and keeps the images that were dropped.
package attach

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/shell"

	"magi/agentproto"
	"magi/internal/realpath"
)

const (
	// MaxImageBytes is the size above which providers refuse an image.
	MaxImageBytes = 20 << 20
	maxImages     = 10
	// These bound the search of a listing with thousands of file names.
	maxMentions  = 100
	maxPathBytes = 512
)

var (
	errTooLarge = fmt.Errorf("it is over %d MiB", MaxImageBytes>>20)
	errTooMany  = fmt.Errorf("a prompt takes %d images", maxImages)
	errNoImage  = errors.New("it is not a PNG, JPEG, GIF or WebP image")
	errMissing  = errors.New("there is no such file")
)

var imageSuffix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.(?i:png|jpe?g|gif|webp)\b['"]?`) })

// Place is where a prompt's paths are looked for.
type Place struct {
	Dir, Home string
	// Dropped has the copies of dropped images, and Kept takes those that a prompt uses.
	Dropped Dropped
	Kept    string
}

// AttachTo gives a message what the typed part of it names.
func (p Place) AttachTo(message *agentproto.Message, typed string) {
	message.Images, message.Unattached = p.Images(typed)
	message.Files = p.Files(typed)
}

// Naming returns typed text that attaches what a message does, also in a copy of the folder.
func (p Place) Naming(message agentproto.Message) string {
	lines := slices.Clone(message.Images)
	for _, path := range message.Files {
		lines = append(lines, `@"`+strings.TrimPrefix(path, p.Dir+"/")+`"`)
	}
	return strings.Join(lines, "\n")
}

// Images returns the images that typed text names, and says of the others why they are not
// attached. A path may be bare, after @, a file URL, or written as for a shell.
func (p Place) Images(typed string) (images, unattached []string) {
	var seen []string
	for _, suffix := range imageSuffix().FindAllStringIndex(typed, maxMentions) {
		line := typed[max(0, suffix[1]-maxPathBytes):suffix[1]]
		path, file := p.named(line[strings.LastIndexByte(line, '\n')+1:])
		if path == "" || slices.Contains(seen, path) {
			continue
		}
		seen = append(seen, path)
		err := check(file)
		if err == nil && len(images) == maxImages {
			err = errTooMany
		}
		if err != nil {
			unattached = append(unattached, fmt.Sprintf("%s: %v", path, err))
		} else {
			images = append(images, file)
		}
	}
	return images, unattached
}

// named returns the path that line ends with, and the file that holds its bytes. If there is no
// such file, it returns a path only where one was plainly meant: "logo.png" may be one to make.
func (p Place) named(line string) (path, file string) {
	// A path may have spaces, so each word could begin it. The longest wins.
	for start := range len(line) {
		if start > 0 && !strings.ContainsRune(" \t'\"`@(<=", rune(line[start-1])) {
			continue
		}
		for _, reading := range readings(line[start:], p.Home) {
			candidate := reading
			if !filepath.IsAbs(candidate) {
				candidate = filepath.Join(p.Dir, candidate)
			}
			if _, err := os.Stat(candidate); err == nil {
				return candidate, candidate
			}
			if kept := p.Dropped.keep(candidate, p.Kept); kept != "" {
				return candidate, kept
			}
			if filepath.IsAbs(reading) || start > 0 && line[start-1] == '@' {
				path = candidate
			}
		}
	}
	return path, path
}

// readings returns the paths that text could stand for.
func readings(text, home string) []string {
	bare := strings.TrimRight(text, `'"`)
	if address, err := url.Parse(bare); err == nil && address.Scheme == "file" {
		return []string{address.Path}
	}
	paths := []string{realpath.ExpandHome(bare, home)}
	if words := shellWords(text, home); len(words) == 1 {
		paths = append(paths, words[0])
	}
	for i := range paths {
		paths[i] = filepath.Clean(paths[i])
	}
	return paths
}

// shellWords reads text as a shell would, with no variable but HOME, and runs nothing.
func shellWords(text, home string) []string {
	words, _ := shell.Fields(text, func(name string) string { // what is not shell has no words
		if name == "HOME" {
			return home
		}
		return ""
	})
	return words
}

// check says why a file cannot be attached as an image.
func check(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errMissing
	case err != nil:
		return errors.Unwrap(err)
	case !info.Mode().IsRegular():
		return errNoImage
	case info.Size() > MaxImageBytes:
		return errTooLarge
	}
	file, err := os.Open(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	const sniffBytes = 512
	start, _ := io.ReadAll(io.LimitReader(file, sniffBytes)) // what cannot be read is no image
	if !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(start)) {
		return errNoImage
	}
	return nil
}
