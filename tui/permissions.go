package tui

import (
	"net/url"
	"strings"

	"magi/agentproto"
	"magi/internal/permission"
)

// permissions lists the rules, or adds one for the session.
func (m *model) permissions(arg string) error {
	if arg == "" {
		m.dialogs.Permissions()
		return nil
	}
	rule, err := permission.ParseRule(arg)
	if err != nil {
		return err
	}
	m.session.ChangePermissions(agentproto.PermissionAdd, agentproto.PermissionParams{Rules: []agentproto.Rule{rule}}, "Allowed "+rule.String()+" for this session.")
	return nil
}

func (m *model) addDir(arg string) error {
	if arg == "" {
		return errUsage
	}
	folder := droppedPath(arg)
	m.session.ChangePermissions(agentproto.PermissionAdd, agentproto.PermissionParams{Folders: []string{folder}}, "Added "+folder+" to this session's folders.")
	return nil
}

// droppedPath undoes what a terminal or the completion of @ does to a path.
func droppedPath(typed string) string {
	typed = strings.TrimPrefix(typed, "@")
	if address, err := url.Parse(typed); err == nil && address.Scheme == "file" {
		return address.Path
	}
	if commands, ok := permission.Commands(typed); ok && len(commands) == 1 && len(commands[0]) == 1 {
		return commands[0][0]
	}
	return typed
}
