package config

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"magi/internal/realpath"
)

// Project is a table under [projects], whose name is the project's folder.
type Project struct {
	// Setup is the shell command that makes a new worktree ready.
	Setup string `toml:"setup"`
}

// Project returns the table for a folder, which is given by its real path.
func (c Config) Project(folder string) Project {
	for _, name := range slices.Sorted(maps.Keys(c.Projects)) {
		if resolved, err := realpath.Existing(realpath.ExpandHome(name, os.Getenv("HOME"))); err == nil && resolved == folder {
			return c.Projects[name]
		}
	}
	return Project{}
}

func (c *Config) checkProjects() error {
	for _, name := range slices.Sorted(maps.Keys(c.Projects)) {
		if !filepath.IsAbs(name) && !strings.HasPrefix(name, "~/") {
			return mistakef("projects."+name, `name the project by its folder, from / or ~/, as in [projects."~/src/shop"]`)
		}
	}
	return nil
}
