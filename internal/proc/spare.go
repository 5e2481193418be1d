package proc

import (
	"path/filepath"
	"slices"
	"strings"
)

// DefaultSpare names the daemons that other programs come to share.
//
// A pattern is compared with a program's name and with its whole command line,
// and must match all of one or the other. In both, the program's folder is left
// out. A * stands for any text; no other character is special.
var DefaultSpare = []string{
	"gpg-agent", "dirmngr", "keyboxd",
	"ssh: * [mux]",
	"git* credential-cache--daemon *", "git* fsmonitor--daemon *",
	"java *.GradleDaemon*", "java *.KotlinCompileDaemon*", "java *.MavenDaemon*",
	"bazel(*", "buck2d*", "watchman", "sccache",
	"adb *fork-server*",
}

type spareList []string

// divide splits the roots of a keeper's trees into those that it may end and the shared daemons.
// Its command is never one of those.
func (s spareList) divide(roots []entry, command identity) (ours, spared []entry) {
	for _, e := range roots {
		if len(s) > 0 && e.identity != command && !e.zombie && s.matches(arguments(e.Pid)) {
			spared = append(spared, e)
		} else {
			ours = append(ours, e)
		}
	}
	return ours, spared
}

func (s spareList) matches(args []string) bool {
	if len(args) == 0 {
		return false
	}
	name := args[0]
	// A rewritten title, such as "ssh: /tmp/socket [mux]", is not a path.
	if first, _, _ := strings.Cut(name, " "); strings.Contains(first, "/") {
		name = filepath.Base(name)
	}
	line := strings.TrimSpace(name + " " + strings.Join(args[1:], " "))
	return slices.ContainsFunc(s, func(pattern string) bool {
		return matchStars(pattern, name) || matchStars(pattern, line)
	})
}

// matchStars differs from path.Match in that * crosses slashes and [ is literal.
func matchStars(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	if len(parts) == 1 {
		return pattern == text
	}
	text, ok := strings.CutPrefix(text, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, text, ok = strings.Cut(text, part)
		}
	}
	return ok && strings.HasSuffix(text, parts[len(parts)-1])
}
