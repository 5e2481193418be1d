package term

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// Edit opens text in the person's editor, and calls done with what they saved.
func (l *Loop) Edit(text string, done func(edited string, err error)) {
	file, err := os.CreateTemp("", "magi-prompt-*.md")
	if err == nil {
		_, err = file.WriteString(text)
		err = cmp.Or(err, file.Close())
	}
	if err != nil {
		done("", fmt.Errorf("cannot write the text for your editor: %w; check $TMPDIR", err))
		return
	}
	// As for git, the variable is a shell command, so it may have arguments.
	program := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	cmd := exec.Command("/bin/sh", "-c", program+` "$1"`, "sh", file.Name()) //nolint:noctx // killing an editor would lose what is in it
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	l.lend(cmd.Run, func(failed error) {
		defer os.Remove(file.Name())
		data, err := os.ReadFile(file.Name())
		if err = cmp.Or(failed, err); err != nil {
			done("", fmt.Errorf("%s: %w. The text is as it was; $EDITOR names the program", program, err))
			return
		}
		done(strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n"), nil)
	})
}
