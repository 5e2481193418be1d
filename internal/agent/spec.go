package agent

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"magi/agentproto"
	"magi/internal/proc"
)

// Getenv returns the value of a variable in the provider's environment.
func (s Spec) Getenv(name string) string {
	for _, entry := range slices.Backward(s.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Program returns the path of the provider's program, or "" if it is missing.
// Relative folders on PATH are skipped: they would run a project's own files.
func (s Spec) Program() string {
	candidates := []string{s.Command}
	if !strings.Contains(s.Command, "/") {
		candidates = nil
		for _, dir := range filepath.SplitList(s.Getenv("PATH")) {
			candidates = append(candidates, filepath.Join(dir, s.Command))
		}
	}
	for _, path := range candidates {
		info, err := os.Stat(path)
		if err == nil && filepath.IsAbs(path) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	return ""
}

// Run describes the provider's program with args after the configured ones and
// env added to the environment.
func (s Spec) Run(dir string, args []string, env ...string) proc.Command {
	path := s.Program()
	if path == "" {
		path = s.Command // for the error to name
	}
	return proc.Command{Path: path, Args: slices.Concat(s.Args, args), Env: slices.Concat(s.Env, env), Dir: dir, Stdin: true, Agent: true}
}

// Missing describes a provider whose program was not found.
func (s Spec) Missing(name, install string) agentproto.Provider {
	return agentproto.Provider{
		Name:         name,
		Availability: agentproto.NotInstalled,
		Problem:      s.Command + " was not found",
		Fix:          install,
	}
}

// Output runs a short command to its end and returns what it printed.
func Output(ctx context.Context, group *proc.Group, command proc.Command) (string, error) {
	const mostBytes = 1 << 20
	command.Stdin, command.Agent = false, false
	process, err := group.Start(command)
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, func() { process.Kill() })()
	text, _ := io.ReadAll(io.LimitReader(process.Stdout, mostBytes)) // the exit says whether it went well
	_ = process.Stdout.Close()
	<-process.Done()
	if !process.Exit().Success() {
		return string(text), ExitError(filepath.Base(command.Path), process)
	}
	return string(text), nil
}

// ExitError describes the end of a process that is done, with its last words.
func ExitError(name string, process *proc.Process) error {
	return WithStderr(fmt.Errorf("%s ended (%v)", name, process.Exit()), process)
}

// WithStderr ends err with the process's last words, unless it has them already.
func WithStderr(err error, process *proc.Process) error {
	if text := strings.TrimSpace(process.StderrTail()); !strings.HasSuffix(err.Error(), text) {
		return fmt.Errorf("%w:\n%s", err, text)
	}
	return err
}

// CheckVersion notes on the provider that its Version is older than the tested one.
func CheckVersion(provider *agentproto.Provider, tested, upgrade string) {
	version := "v" + provider.Version
	if provider.Problem == "" && semver.IsValid(version) && semver.Compare(version, "v"+tested) < 0 {
		provider.Problem = fmt.Sprintf("version %s is too old: magi is tested with %s", provider.Version, tested)
		provider.Fix = upgrade
	}
}

// ProjectFiles returns those of names that exist in cwd or a folder above it,
// up to the root of its repository. The home folder holds the user's own
// settings, so the search ends below it.
func (s Spec) ProjectFiles(cwd string, names ...string) []string {
	home, _ := os.Stat(s.Getenv("HOME"))
	var found []string
	for dir := cwd; ; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && os.SameFile(info, home) {
			return found
		}
		for _, name := range names {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				found = append(found, filepath.Join(dir, name))
			}
		}
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil || dir == filepath.Dir(dir) {
			return found
		}
	}
}
