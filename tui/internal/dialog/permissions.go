package dialog

import (
	"magi/agentproto"
	"magi/tui/internal/live"
	"magi/tui/internal/text"
)

var scopeWords = map[agentproto.Scope]string{
	agentproto.ScopeSession:    "this session",
	agentproto.ScopeRepository: "this repository",
	agentproto.ScopeEverywhere: "config.toml",
}

// Permissions lists the rules and the added folders, each of which can be taken back.
func (s *Stack) Permissions() {
	live.Call(s.session, agentproto.PermissionList, func(id string) agentproto.SessionParams {
		return agentproto.SessionParams{SessionID: id}
	}, func(list agentproto.PermissionListResult, err error) {
		var items []item
		for _, rule := range list.Rules {
			items = append(items, s.revocable(rule.String(), scopeWords[rule.Scope], agentproto.PermissionParams{Rules: []agentproto.Rule{rule.Rule}}))
		}
		for _, folder := range list.Folders {
			items = append(items, s.revocable(folder, "added folder", agentproto.PermissionParams{Folders: []string{folder}}))
		}
		switch {
		case err != nil:
			s.session.Report(err)
		case len(items) == 0:
			s.session.Say("There are no rules yet. An approval offers one, and /permissions RULE adds one.")
		default:
			s.menu("Allowed without asking: choose one to revoke", items...).searches = len(items) > menuRows
		}
	})
}

func (s *Stack) revocable(name, scope string, params agentproto.PermissionParams) item {
	name = text.Excerpt(name)
	return item{label: name, detail: scope, choose: func() {
		s.confirm("Revoke this?", name, "Revoke it", func() {
			s.session.ChangePermissions(agentproto.PermissionRemove, params, "Revoked "+name+".")
		})
	}}
}
