package providers

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"magi/agentproto"
	"magi/internal/trust"
	"magi/internal/workspace"
)

const (
	// namesShown keeps the question of trust on one screen.
	namesShown = 12
	// gitTimeout keeps a git that hangs from holding up the opening of a session.
	gitTimeout = 3 * time.Second
)

// Trust lets agents and git run what the folder holds now.
func (s *Set) Trust(ctx context.Context, origin agentproto.SessionCreated) error {
	return s.grant(ctx, origin, s.installed())
}

func (s *Set) grant(ctx context.Context, origin agentproto.SessionCreated, to []provider) error {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	programs, _ := workspace.GitPrograms(ctx, origin.Cwd) // those that it did not reach stay untrusted
	return trust.Load(s.home, origin.Folder).Grant(append(scan(origin.Cwd, to), trust.GitItems(programs)...))
}

// AdoptTrust has a folder that an earlier release trusted by its path trusted for what it holds now.
func (s *Set) AdoptTrust(ctx context.Context, origin agentproto.SessionCreated) {
	if !trust.Load(s.home, origin.Folder).PathOnly {
		return
	}
	for _, dir := range slices.Compact([]string{origin.Folder, origin.Cwd}) {
		if err := s.grant(ctx, agentproto.SessionCreated{Folder: origin.Folder, Cwd: dir}, s.list); err != nil {
			slog.Warn("record what a trusted folder holds", "error", err) // the person is asked again
		}
	}
}

// checkTrust refuses to start a provider that would run something which the person has not trusted.
func (s *Set) checkTrust(p provider, origin agentproto.SessionCreated) error {
	files := p.driver.ProjectConfig(origin.Cwd)
	if len(files) == 0 {
		return nil
	}
	record := trust.Load(s.home, origin.Folder)
	names := record.Untrusted(trust.Scan(origin.Cwd, files))
	if record.Exists && len(names) == 0 {
		return nil
	}
	// A yes holds for every agent, so the person hears of what the others would run too.
	others := slices.DeleteFunc(record.Untrusted(scan(origin.Cwd, s.installed())), func(name string) bool { return slices.Contains(names, name) })
	problem := "What " + p.id + " would run here has changed since you trusted this folder: " + listNames(names) + "."
	if !record.Exists {
		if len(names) == 0 { // the first time, even files that look harmless are asked about
			names = files
		}
		problem = p.id + " would load " + listNames(names) + ", which can run programs as soon as it starts."
	}
	if len(others) > 0 {
		problem += " Other agents would load " + listNames(others) + "."
	}
	return agentproto.Errorf(agentproto.CodeUntrusted, "%s If you trust this folder, run magi with --trust", problem)
}

// UntrustedGitPrograms returns those of workspace.GitPrograms in dir that the person has not trusted.
func (s *Set) UntrustedGitPrograms(ctx context.Context, origin agentproto.SessionCreated, dir string) ([]string, error) {
	programs, err := workspace.GitPrograms(ctx, dir)
	record := trust.Load(s.home, origin.Folder)
	return record.Untrusted(trust.GitItems(programs)), err
}

// SettingsDirs returns the folders to which variables have moved the agents' settings.
func (s *Set) SettingsDirs() (dirs []string) {
	for _, p := range s.list {
		for _, variable := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "OPENCODE_CONFIG_DIR", "OPENCODE_CONFIG", "COPILOT_HOME"} {
			dirs = append(dirs, p.spec.Getenv(variable))
		}
		if base := p.spec.Getenv("XDG_CONFIG_HOME"); base != "" {
			dirs = append(dirs, filepath.Join(base, "opencode"), filepath.Join(base, "git"), filepath.Join(base, "fish"))
		}
	}
	slices.Sort(dirs)
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool { return !filepath.IsAbs(dir) })
}

func (s *Set) installed() []provider {
	return slices.DeleteFunc(slices.Clone(s.list), func(p provider) bool { return p.spec.Program() == "" })
}

func scan(cwd string, providers []provider) []trust.Item {
	var files []string
	for _, p := range providers {
		files = append(files, p.driver.ProjectConfig(cwd)...)
	}
	slices.Sort(files)
	return trust.Scan(cwd, slices.Compact(files))
}

func listNames(names []string) string {
	if len(names) > namesShown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:namesShown], ", "), len(names)-namesShown)
	}
	return strings.Join(names, ", ")
}
