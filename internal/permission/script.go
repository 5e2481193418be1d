package permission

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

// Past these, a script is taken to read anywhere.
const (
	maxDirs     = 16   // in which one command might run
	maxFiles    = 4096 // that its words name
	maxListings = 256  // of folders, for its globs
)

// script is the commands of a script that only joins plain ones. Any other script has none.
type script []command

// command is a plain command with what it touches.
type command struct {
	words []word
	// reads is set if it provably changes nothing.
	reads bool
	// dirs are the real folders in which it might run. Files are the real paths
	// that it is given as input or, if it only reads, that it reads.
	dirs, files []string
	// gitPrograms are what git would run for it.
	gitPrograms []string
}

// OnlyReads reports whether running a script in a shell provably changes nothing.
func OnlyReads(text string) bool {
	commands := parse(text, "~")
	return len(commands) > 0 && all(commands, func(c plainCommand) bool { return reads(c.words) })
}

func (s script) onlyReads() bool {
	return len(s) > 0 && all(s, func(c command) bool { return c.reads })
}

func (s script) runsGitPrograms() bool { return len(s.gitPrograms()) > 0 }

func (s script) gitPrograms() (programs []string) {
	for _, c := range s {
		programs = append(programs, c.gitPrograms...)
	}
	return distinct(programs)
}

func distinct(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

// scriptInspector holds the budgets of one script.
type scriptInspector struct {
	Place
	files, listings int
	git             map[string][]string // GitPrograms, by folder
}

func (p Place) inspectScript(text, dir string) (inspected script) {
	in := scriptInspector{Place: p, git: map[string][]string{}}
	// A cd can fail or be undone by a subshell's end, so unless && says that it
	// held, a command might run in any folder seen so far.
	seen := []string{dir}
	var leftIn [][]string
	for _, c := range parse(text, p.Home) {
		dirs := seen
		if c.after >= 0 {
			dirs = leftIn[c.after]
		}
		if c.words[0].text == "cd" {
			dirs = in.changeDir(dirs, c.words[1:])
			seen = capDirs(slices.Concat(seen, dirs))
		}
		leftIn = append(leftIn, dirs)
		inspected = append(inspected, in.command(c, dirs))
	}
	return inspected
}

func capDirs(dirs []string) []string {
	dirs = distinct(dirs)
	if len(dirs) > maxDirs {
		return []string{anywhere}
	}
	return dirs
}

func (in *scriptInspector) changeDir(from []string, args []word) (to []string) {
	if len(args) != 1 || !args[0].exact() || strings.HasPrefix(args[0].text, "-") || strings.HasPrefix(args[0].text, "+") {
		return []string{anywhere}
	}
	for _, dir := range from {
		// The shell cancels ".." in the text, and follows links only if that fails.
		if path := in.absolute(dir, args[0].text); path == anywhere {
			to = append(to, anywhere)
		} else {
			to = append(to, filepath.Clean(path), in.Disk.Real(path))
		}
	}
	return capDirs(to)
}

func (in *scriptInspector) command(plain plainCommand, dirs []string) command {
	c := command{words: plain.words, reads: reads(plain.words)}
	if folder, rest, ok := cutGitFolder(plain.words); ok {
		dirs, plain.words = in.changeDir(dirs, []word{folder}), rest
	}
	for _, dir := range dirs {
		realDir := in.real(dir, ".")
		c.dirs = append(c.dirs, realDir)
		paths := texts(plain.inputs)
		if c.reads {
			paths = append(paths, in.pathsRead(plain.words, dir)...)
		}
		for _, path := range paths {
			in.files++
			if in.files > maxFiles {
				c.files = append(c.files, anywhere)
				break
			}
			if path != devNull {
				c.files = append(c.files, in.real(dir, path))
			}
		}
		if c.reads && plain.words[0].text == "git" {
			c.gitPrograms = append(c.gitPrograms, in.gitProgramsIn(realDir)...)
		}
	}
	return c
}

func (in *scriptInspector) gitProgramsIn(dir string) []string {
	if dir == anywhere {
		return []string{"whatever its config names"}
	}
	if _, known := in.git[dir]; !known {
		in.git[dir] = in.Disk.GitPrograms(dir)
	}
	return in.git[dir]
}

// pathsRead returns what a command that only reads might open.
func (in *scriptInspector) pathsRead(words []word, dir string) []string {
	program := words[0].text
	var args []string
	for _, w := range words[1:] {
		expanded, ok := in.expand(w, dir)
		if !ok {
			return []string{anywhere}
		}
		args = append(args, expanded...)
	}
	if opensNothing(program) && all(words, word.exact) {
		return nil
	}
	paths := operandPaths(program, args)
	// Given a folder, diff opens the files in it, and follows their links.
	if readsUnnamedFiles(program, args) || program == "diff" && slices.ContainsFunc(paths, func(path string) bool { return in.Disk.IsDir(in.real(dir, path)) }) {
		return []string{anywhere}
	}
	return paths
}

// expand returns the words that the shell makes of one. It follows only the
// globs on which all shells and locales agree.
func (in *scriptInspector) expand(w word, dir string) ([]string, bool) {
	if w.exact() {
		return []string{w.text}, true
	}
	unsure := func(part string) bool { return strings.Contains("/"+w.text, part) }
	if dir == anywhere || in.files > maxFiles || slices.ContainsFunc([]string{"?", "[", "**", "..", "/.*", "{.", ",."}, unsure) && strings.ContainsAny(w.text, "*?[") {
		return nil, false
	}
	fields, err := expand.Fields(&expand.Config{
		Env: expand.ListEnviron("HOME="+in.Home, "PWD="+dir), NoCaseGlob: true,
		ReadDir2: func(path string) ([]fs.DirEntry, error) {
			in.listings++
			if in.listings > maxListings {
				return nil, fs.ErrInvalid
			}
			return in.Disk.ReadDir(path)
		},
	}, w.pattern)
	return fields, err == nil && in.listings <= maxListings && len(fields) <= maxFiles
}
