package acp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"magi/internal/agent"
	"magi/internal/realpath"
)

// readSettings reads those of an agent's JSON files that exist. They may have comments.
func readSettings[T any](paths ...string) []T {
	var found []T
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err == nil {
			text, err = hujson.Standardize(append(text, '\n')) // a last comment must end
		}
		if err == nil { // the agent itself reports a broken one
			found = append(found, agent.Decode[T](text))
		}
	}
	return found
}

// resolvePaths reads paths as they are written in an agent's settings.
func resolvePaths(spec agent.Spec, cwd string, paths []string) []string {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		resolved[i] = realpath.Absolute(cwd, realpath.ExpandHome(os.Expand(path, spec.Getenv), spec.Getenv("HOME")))
	}
	return resolved
}

// agentHome returns the folder that a variable names, or else the one called name in the person's home.
func agentHome(spec agent.Spec, variable, name string) string {
	return cmp.Or(spec.Getenv(variable), filepath.Join(spec.Getenv("HOME"), name))
}

// acpArgs puts --acp before args, unless the person's config has it already.
func acpArgs(spec agent.Spec, args ...string) []string {
	if slices.Contains(spec.Args, "--acp") || slices.Contains(spec.Args, "--experimental-acp") {
		return args
	}
	return append([]string{"--acp"}, args...)
}

// repeated gives a flag once for each value.
func repeated(flag string, values []string) (args []string) {
	for _, value := range values {
		args = append(args, flag, value)
	}
	return args
}

// flagValues returns what args give for a flag.
func flagValues(args []string, flag string) (values []string) {
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, flag+"="); ok {
			values = append(values, value)
		} else if arg == flag && i+1 < len(args) {
			values = append(values, args[i+1])
		}
	}
	return values
}

func writeJSON(path string, value any) error {
	text, err := json.Marshal(value)
	err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700))
	if err == nil {
		err = os.WriteFile(path, text, 0o600)
	}
	if err != nil {
		return fmt.Errorf("write settings for the agent: %w", err)
	}
	return nil
}
