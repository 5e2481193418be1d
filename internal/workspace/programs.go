package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxSubmoduleDepth ends the search in submodules that hold each other.
const maxSubmoduleDepth = 8

// setting is a line of git's config. Own marks one of the repository's, not the person's.
type setting struct {
	key, value string
	own        bool
}

// GitPrograms lists what git would run for a command that only reads, such as
// git status in dir, because the repository or a submodule says so. An unpacked
// archive brings its .git with it, so these may be a stranger's.
func GitPrograms(ctx context.Context, dir string) ([]string, error) {
	programs := gitPrograms(ctx, dir, maxSubmoduleDepth)
	slices.Sort(programs)
	return slices.Compact(programs), ctx.Err()
}

func gitPrograms(ctx context.Context, dir string, depth int) (programs []string) {
	settings, _ := gitSettings(ctx, dir) // with a broken config, git runs nothing
	// A partial clone fetches what it lacks, by whatever means the config gives.
	fetches := slices.ContainsFunc(settings, func(s setting) bool {
		return s.key == "extensions.partialclone" || strings.HasSuffix(s.key, ".promisor")
	})
	for _, s := range settings {
		if s.own && (s.runsOnReading() || fetches && s.runsOnFetching()) {
			programs = append(programs, s.key+"="+s.value)
		}
	}
	repo, err := Open(ctx, dir)
	if err != nil {
		return programs
	}
	// With another folder for its working tree, git diff prints the files there.
	if i := slices.IndexFunc(settings, func(s setting) bool { return s.key == "core.worktree" }); i >= 0 {
		if owner, err := Open(ctx, repo.Root); err != nil || owner.GitDir != repo.GitDir {
			programs = append(programs, "core.worktree="+settings[i].value)
		}
	}
	if hooks, own := repo.hooksDir(settings); own {
		if _, err := os.Stat(filepath.Join(hooks, "post-index-change")); err == nil {
			programs = append(programs, "the hook post-index-change")
		}
	}
	if depth == 0 {
		return append(programs, "what its submodules name")
	}
	submodules, _ := repo.Submodules(ctx) // git status fails on such an index too
	for path := range submodules {
		if _, err := os.Lstat(repo.Path(path + "/.git")); err == nil {
			programs = append(programs, gitPrograms(ctx, repo.Path(path), depth-1)...)
		}
	}
	return programs
}

func gitSettings(ctx context.Context, dir string) (settings []setting, err error) {
	fields, err := Git{Dir: dir}.List(ctx, "config", "--list", "--show-scope", "-z")
	for i := 0; i+1 < len(fields); i += 2 {
		key, value, _ := strings.Cut(fields[i+1], "\n")
		if scope := fields[i]; scope != "command" {
			settings = append(settings, setting{key: key, value: value, own: scope != "global" && scope != "system"})
		}
	}
	return settings, err
}

// name leaves out the subsection, so filter.lfs.clean gives filter.clean.
func (s setting) name() string {
	section, _, _ := strings.Cut(s.key, ".")
	return section + filepath.Ext(s.key)
}

func (s setting) runsOnReading() bool {
	if slices.Contains([]string{"", "true", "false", "git-lfs clean -- %f", "git-lfs smudge -- %f", "git-lfs filter-process"}, s.value) {
		return false
	}
	switch s.name() {
	case "core.fsmonitor", "core.pager", "core.alternaterefscommand", "filter.clean", "filter.smudge", "filter.process",
		"diff.external", "diff.command", "diff.textconv", "gpg.program", "hook.command":
		return true
	}
	return strings.HasPrefix(s.key, "pager.")
}

func (s setting) runsOnFetching() bool {
	switch s.name() {
	case "core.sshcommand", "core.gitproxy", "core.askpass", "credential.helper", "remote.uploadpack", "remote.vcs", "protocol.allow":
		return true
	}
	return false
}

// HooksDir returns the folder to which core.hooksPath has moved the hooks for dir, or "".
func HooksDir(ctx context.Context, dir string) string {
	settings, _ := gitSettings(ctx, dir) // as in gitPrograms
	if !slices.ContainsFunc(settings, func(s setting) bool { return s.key == "core.hookspath" }) {
		return ""
	}
	repo, err := Open(ctx, dir)
	if err != nil {
		return ""
	}
	hooks, _ := repo.hooksDir(settings)
	return hooks
}

// hooksDir also reports whether that folder is the repository's to fill.
func (r *Repo) hooksDir(settings []setting) (dir string, own bool) {
	for _, s := range slices.Backward(settings) {
		switch rest, inHome := strings.CutPrefix(s.value, "~/"); {
		case s.key != "core.hookspath" || s.value == "":
		case inHome:
			return filepath.Join(os.Getenv("HOME"), rest), s.own
		case filepath.IsAbs(s.value):
			return s.value, s.own
		default:
			return filepath.Join(r.Root, s.value), true
		}
	}
	return filepath.Join(r.CommonDir, "hooks"), true
}
