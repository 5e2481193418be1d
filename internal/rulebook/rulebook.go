// Package rulebook keeps the rules that outlast a session: a repository's, in
// magi's state, and those of config.toml. It caches nothing, so a rule that is
// taken back is gone for every session at its next tool call.
package rulebook

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"

	"magi/agentproto"
	"magi/internal/config"
	"magi/internal/permission"
	"magi/internal/realpath"
)

// Book is the lasting rules that hold in one folder.
type Book struct {
	home       config.Home
	repository string
}

// For returns the book of the repository that holds folder or, outside one, of the folder.
func For(home config.Home, folder string) Book {
	return Book{home: home, repository: repositoryOf(folder)}
}

// Rules returns the repository's rules, then the config's. With an error, it still returns those that it could read.
func (b Book) Rules() (rules []agentproto.ScopedRule, err error) {
	// Each rule has a file of its own, so sessions add and remove them with no lock.
	files, _ := os.ReadDir(b.home.RuleDir(b.repository)) // most repositories have none
	for _, file := range files {
		if strings.HasPrefix(file.Name(), ".") { // still being written
			continue
		}
		rule, problem := readRule(filepath.Join(b.home.RuleDir(b.repository), file.Name()))
		if problem == nil {
			rules = append(rules, agentproto.ScopedRule{Rule: rule, Scope: agentproto.ScopeRepository})
		} else if !errors.Is(problem, fs.ErrNotExist) {
			err = errors.Join(err, problem)
		}
	}
	slices.SortFunc(rules, func(a, b agentproto.ScopedRule) int { return strings.Compare(a.String(), b.String()) })

	settings, problem := config.Load(b.home.ConfigFile)
	if problem != nil {
		return rules, errors.Join(err, problem)
	}
	for _, text := range settings.Allow {
		rule, _ := permission.ParseRule(text) // Load has checked it
		rules = append(rules, agentproto.ScopedRule{Rule: withRealPath(rule), Scope: agentproto.ScopeEverywhere})
	}
	return rules, err
}

func readRule(path string) (rule agentproto.Rule, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &rule)
	}
	if err != nil {
		return rule, fmt.Errorf("read the rule in %s: %w", path, err)
	}
	return rule, nil
}

// Add keeps clean rules for the repository.
func (b Book) Add(rules []agentproto.Rule) error {
	dir := b.home.RuleDir(b.repository)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("keep the rule: %w", err)
	}
	for _, rule := range rules {
		text, _ := json.Marshal(rule) // strings always encode
		if err := renameio.WriteFile(b.home.RuleFile(b.repository, rule.String()), text, 0o600, renameio.WithTempDir(dir)); err != nil {
			return fmt.Errorf("keep the rule: %w", err)
		}
	}
	return nil
}

// Remove takes back a rule of the repository's, if it has it.
func (b Book) Remove(rule agentproto.Rule) error {
	if err := os.Remove(b.home.RuleFile(b.repository, rule.String())); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Clean checks rules, and spells them as they are kept.
func Clean(rules []agentproto.Rule) (clean []agentproto.Rule, err error) {
	for _, rule := range rules {
		rule, err := permission.CleanRule(rule)
		if err != nil {
			return nil, err
		}
		clean = append(clean, withRealPath(rule))
	}
	return clean, nil
}

// withRealPath leaves a relative path as it is, to hold in whichever folder a session has.
func withRealPath(rule agentproto.Rule) agentproto.Rule {
	if rule.Kind == agentproto.RuleRead || rule.Kind == agentproto.RuleEdit {
		if path := realpath.Of(realpath.ExpandHome(rule.Pattern, os.Getenv("HOME"))); path != "" {
			rule.Pattern = path
		}
	}
	return rule
}

// repositoryOf returns the main checkout of the repository that holds folder,
// or the folder itself. It runs no git, since every tool call needs it. A home
// that is a repository of dotfiles does not make one project of all below it.
func repositoryOf(folder string) string {
	home := realpath.Of(os.Getenv("HOME"))
	for dir := folder; dir != home && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		// A sandbox can leave an empty .git behind, as in /tmp.
		if _, err := os.Stat(filepath.Join(dir, ".git", "HEAD")); err == nil || errors.Is(err, syscall.ENOTDIR) {
			return mainCheckout(dir)
		}
	}
	return folder
}

// mainCheckout believes a worktree only if its repository names it too. Any
// folder can claim to be one, and would get that repository's rules.
func mainCheckout(root string) string {
	own := pathIn(root, ".git")
	if filepath.Base(filepath.Dir(own)) != "worktrees" || pathIn(own, "gitdir") != filepath.Join(root, ".git") {
		return root
	}
	return strings.TrimSuffix(filepath.Dir(filepath.Dir(own)), "/.git")
}

// pathIn returns the path that one of git's link files holds, or "".
func pathIn(dir, name string) string {
	const maxBytes = 8 << 10
	file := filepath.Join(dir, name)
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxBytes {
		return ""
	}
	text, _ := os.ReadFile(file) // then it holds no path
	path := strings.TrimPrefix(strings.TrimSpace(string(text)), "gitdir: ")
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return realpath.Of(path)
}
