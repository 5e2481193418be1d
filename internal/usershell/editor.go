package usershell

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"mvdan.cc/sh/v3/syntax"
)

// editorScript stands in for the editor. What a command detaches inherits it, such as the shells
// of a tmux server, so given a terminal it runs the real one. It does so too for an editor that
// has a window of its own, which --wait gives away.
const editorScript = `#!/bin/sh
# magi gives this to ! commands as their editor.
editor=${GIT_EXEC_PATH:+${MAGI_GIT_EDITOR:-$(git config core.editor)}}
editor=${editor:-${MAGI_EDITOR:-vi}}
case $editor in *--wait*) ;; *)
	if ! [ -t 0 ]; then
		echo 'magi: a ! command has no terminal, so it cannot open an editor.' >&2
		echo 'Pass the text instead, as in git commit -m.' >&2
		exit 1
	fi
esac
exec /bin/sh -c "$editor"' "$@"' sh "$@"
`

// editorEnv returns the variables that put the stand-in in the editor's place.
func (s *Shell) editorEnv() ([]string, error) {
	if s.getenv("MAGI_EDITOR") != "" { // this magi was itself started under a ! command
		return nil, nil
	}
	path := filepath.Join(s.StateDir, "editor")
	if err := install(path); err != nil {
		return nil, fmt.Errorf("a command that opens an editor may hang: %w", err)
	}
	quoted, err := syntax.Quote(path, syntax.LangPOSIX)
	if err != nil {
		return nil, err
	}
	return []string{
		"MAGI_EDITOR=" + cmp.Or(s.getenv("VISUAL"), s.getenv("EDITOR"), "vi"), "MAGI_GIT_EDITOR=" + s.getenv("GIT_EDITOR"),
		"EDITOR=" + quoted, "VISUAL=" + quoted, "GIT_EDITOR=" + quoted,
	}, nil
}

// install writes the script whole or not at all, since every session shares it.
func install(path string) error {
	if text, _ := os.ReadFile(path); string(text) == editorScript {
		return nil
	}
	draft := fmt.Sprint(path, ".", os.Getpid())
	if err := os.WriteFile(draft, []byte(editorScript), 0o700); err != nil { //nolint:gosec // it is a program
		return err
	}
	return os.Rename(draft, path)
}
