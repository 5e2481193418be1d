package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func someSessions(_ *cobra.Command, ids []string) error {
	if len(ids) == 0 || slices.Contains(ids, "") {
		return errors.New("give a session's id; `magi ls` lists them")
	}
	return nil
}

func oneSession(cmd *cobra.Command, ids []string) error {
	if len(ids) > 1 {
		return fmt.Errorf("%s takes one session's id, not %d; if this is a prompt, put -- before it", cmd.Name(), len(ids))
	}
	return someSessions(cmd, ids)
}

func optionalSession(cmd *cobra.Command, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	return oneSession(cmd, ids)
}

// habits are commands of the agents' own programs, with what does the same here.
var habits = map[string]string{
	"continue": "magi -c", "exec": "magi run", "login": "magi doctor", "logout": "magi doctor", "auth": "magi doctor",
	"config": "magi doctor", "status": "magi ls", "history": "magi resume",
}

// notAMistypedCommand keeps `magi docter` from being sent to a model.
func notAMistypedCommand(root *cobra.Command, args []string) error {
	if len(args) != 1 || root.ArgsLenAtDash() == 0 {
		return nil
	}
	meant := habits[args[0]]
	for _, name := range root.SuggestionsFor(args[0]) {
		if meant == "" && len(args[0]) >= len(name)-1 { // cobra also suggests all that a word is the start of
			meant = "magi " + name
		}
	}
	if meant == "" {
		return nil
	}
	return fmt.Errorf("there is no command %q; did you mean %q? To send it as a prompt, put -- before it", args[0], meant)
}

// explainFlagError allows for a prompt, or words to search for, that start with a dash.
func explainFlagError(_ *cobra.Command, err error) error {
	if text := err.Error(); strings.HasPrefix(text, "unknown") || strings.HasPrefix(text, "bad flag syntax") {
		return fmt.Errorf("%w; if that is text, put -- before it", err)
	}
	return err
}
