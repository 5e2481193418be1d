package tui

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"magi/agentproto"
	"magi/internal/export"
	"magi/internal/realpath"
	"magi/tui/internal/remote"
)

// export copies the conversation as Markdown or, given a path, saves it on the interface's own machine.
func (m *model) export(path string) error {
	s, id := m.session, m.session.State.SessionID
	if !s.Begun() {
		return errors.New("there is no conversation to export yet")
	}
	remote.Aside(s.Conn, func(ctx context.Context, c *agentproto.Client) (string, error) {
		var markdown strings.Builder
		conversation, err := export.Read(ctx, c, id)
		if err == nil {
			err = conversation.WriteMarkdown(&markdown)
		}
		if err != nil || path == "" {
			return markdown.String(), err
		}
		return saveNew(path, markdown.String())
	}, func(result string, err error) {
		switch {
		case err != nil:
			s.Report(err)
		case path == "":
			s.Copy(result, "the conversation")
		default:
			s.Say("Saved the conversation as " + result + ".")
		}
	})
	return nil
}

// saveNew never replaces a file. It returns the absolute path.
func saveNew(path, text string) (string, error) {
	path, err := filepath.Abs(realpath.ExpandHome(path, os.Getenv("HOME")))
	if err != nil {
		return "", err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(text)
	return path, errors.Join(err, file.Close())
}
