package trust

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"magi/internal/realpath"
)

const (
	// maxParsedBytes is the largest file that is searched for the parts that matter. A larger one counts whole.
	maxParsedBytes = 1 << 20
	// maxHashedBytes keeps a link to a huge file from holding up a prompt. Past it, the size stands for the rest.
	maxHashedBytes = 32 << 20
	// maxEntries does the same for a link to a huge folder.
	maxEntries = 20_000
)

// Scan returns the items in the files and folders that an agent would load in cwd.
func Scan(cwd string, paths []string) []Item {
	s := scanner{cwd: cwd, visited: map[string]bool{}}
	for _, path := range paths {
		s.walk(path)
	}
	return s.items
}

type scanner struct {
	cwd     string
	items   []Item
	visited map[string]bool // folders, since links can lead in a circle
	entries int
}

// name is relative, so that a worktree's items are those of its checkout.
func (s *scanner) name(path string) string {
	if relative, err := filepath.Rel(s.cwd, path); err == nil {
		return relative
	}
	return path
}

func (s *scanner) add(name, content string) { s.items = append(s.items, NewItem(name, content)) }

// walk follows links, as agents do.
func (s *scanner) walk(path string) {
	s.entries++
	if s.entries == maxEntries {
		s.add(fmt.Sprintf("more than %d files, which are too many to check", maxEntries), "")
	}
	info, err := os.Stat(path)
	switch {
	case err != nil, s.entries >= maxEntries, isBookkeeping(path):
	case info.Mode().IsRegular():
		s.file(path, info.Size())
	case info.IsDir():
		// By its name too: what a file does depends on where the agent finds it.
		key := filepath.Base(path) + realpath.Of(path)
		if s.visited[key] {
			return
		}
		s.visited[key] = true
		defer delete(s.visited, key)
		entries, _ := os.ReadDir(path) // the agent cannot read it either
		for _, entry := range entries {
			s.walk(filepath.Join(path, entry.Name()))
		}
	}
}

// isBookkeeping knows what agents and package managers write by themselves.
func isBookkeeping(path string) bool {
	name, parent := filepath.Base(path), filepath.Dir(path)
	// Anywhere else, an agent would load a command or a skill of such a name.
	mayBe := strings.HasPrefix(filepath.Base(parent), ".") || filepath.Base(filepath.Dir(parent)) == "skills"
	return name == ".DS_Store" ||
		mayBe && slices.Contains(strings.Fields(".git .gitignore .venv node_modules worktrees bun.lock bun.lockb package-lock.json"), name)
}

func (s *scanner) file(path string, size int64) {
	name := s.name(path)
	extension := strings.ToLower(filepath.Ext(path))
	isPrompt := slices.Contains([]string{".md", ".mdc", ".markdown"}, extension)
	if !isPrompt && isSkillResource(name) {
		return
	}
	if size <= maxParsedBytes {
		text, _ := os.ReadFile(path) // the agent cannot read it either
		if isPrompt {
			s.prompt(name, string(text))
			return
		}
		if settings, ok := parseSettings(extension, text); ok {
			s.settings(name, projectOf(path), settings)
			return
		}
	}
	s.add(name, digestOf(path))
}

// isSkillResource reports whether a file runs only as any other does: by a command, which is approved.
func isSkillResource(name string) bool {
	_, rest, inSkills := strings.Cut(name, "/skills/")
	return inSkills && !strings.Contains(rest, "plugin") && !strings.HasSuffix(rest, "hooks.json") && !strings.HasSuffix(rest, "mcp.json")
}

// projectOf returns the folder against which the paths in a settings file are resolved.
func projectOf(path string) string {
	dir := filepath.Dir(path)
	if strings.HasPrefix(filepath.Base(dir), ".") {
		return filepath.Dir(dir)
	}
	return dir
}

func digestOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	sum := sha256.New()
	_, _ = io.CopyN(sum, file, maxHashedBytes) // it ends early for all but huge files
	size, _ := file.Seek(0, io.SeekEnd)
	return fmt.Sprintf("%x %d", sum.Sum(nil), size)
}
