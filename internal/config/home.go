package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"path/filepath"
)

// Home is where magi keeps its files. All of them are private to the user.
type Home struct {
	ConfigFile string
	StateDir   string
}

// FindHome follows XDG, unless MAGI_HOME puts everything in one folder.
func FindHome(getenv func(string) string) (Home, error) {
	if dir := getenv("MAGI_HOME"); dir != "" {
		dir, err := filepath.Abs(dir)
		return Home{ConfigFile: filepath.Join(dir, "config.toml"), StateDir: dir}, err
	}
	base := func(variable, fallback string) string {
		if dir := getenv(variable); filepath.IsAbs(dir) {
			return dir
		}
		return filepath.Join(getenv("HOME"), fallback)
	}
	home := Home{
		ConfigFile: filepath.Join(base("XDG_CONFIG_HOME", ".config"), "magi", "config.toml"),
		StateDir:   filepath.Join(base("XDG_STATE_HOME", ".local/state"), "magi"),
	}
	if !filepath.IsAbs(home.ConfigFile) || !filepath.IsAbs(home.StateDir) {
		return Home{}, errors.New("HOME is not set; set it, or MAGI_HOME, to a folder for magi's files")
	}
	return home, nil
}

// Database is the file that holds every session's log.
func (h Home) Database() string { return filepath.Join(h.StateDir, "sessions.db") }

// CatalogDir holds what the providers last said of themselves.
func (h Home) CatalogDir() string { return filepath.Join(h.StateDir, "catalog") }

// WorktreeDir holds the worktrees that magi makes.
func (h Home) WorktreeDir() string { return filepath.Join(h.StateDir, "worktrees") }

// DroppedDir holds the images that were dropped into a draft.
func (h Home) DroppedDir() string { return filepath.Join(h.StateDir, "dropped") }

// CheckpointDir holds each project's store of checkpoints.
func (h Home) CheckpointDir() string { return filepath.Join(h.StateDir, "checkpoints") }

// LogFile is where MAGI_LOG writes.
func (h Home) LogFile() string { return filepath.Join(h.StateDir, "magi.log") }

// SessionDir holds a session's lock, sockets, task output and agents' files.
func (h Home) SessionDir(id string) string { return filepath.Join(h.StateDir, "sessions", id) }

// AgentsDir has a folder for each provider that a session has used.
func (h Home) AgentsDir(id string) string { return filepath.Join(h.SessionDir(id), "agents") }

// TaskOutput is the file of a task's output. Agents choose the ids, so they are hashed.
func (h Home) TaskOutput(sessionID, taskID string) string {
	return filepath.Join(h.SessionDir(sessionID), "tasks", hash(taskID))
}

// TrustFile records what the person has let a folder run.
func (h Home) TrustFile(folder string) string {
	return filepath.Join(h.StateDir, "trusted", hash(folder))
}

// RuleDir holds the rules that are kept for a repository.
func (h Home) RuleDir(repository string) string {
	return filepath.Join(h.StateDir, "rules", hash(repository))
}

// RuleFile holds one of those.
func (h Home) RuleFile(repository, rule string) string {
	return filepath.Join(h.RuleDir(repository), hash(rule))
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
