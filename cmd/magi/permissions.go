package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"magi/agentproto"
	"magi/internal/permission"
)

// ruleLine is a line of `magi permissions --json`. Rule is what `rm` and --allow take.
type ruleLine struct {
	Rule    string              `json:"rule"`
	Kind    agentproto.RuleKind `json:"kind"`
	Pattern string              `json:"pattern"`
	Scope   agentproto.Scope    `json:"scope"`
}

func (a *app) permissionsCommand() *cobra.Command {
	var asJSON bool
	var sessionID string
	cmd := a.hostClient(&cobra.Command{
		Use: "permissions", Short: "List what is allowed here without asking", Args: cobra.NoArgs,
	}, func(ctx context.Context, c *agentproto.Client, _ []string) error {
		list, err := agentproto.PermissionList.Call(ctx, c, agentproto.SessionParams{SessionID: sessionID})
		switch {
		case err != nil:
			return err
		case asJSON:
			return jsonLines(a.stdout, list.Rules, func(r agentproto.ScopedRule) ruleLine {
				return ruleLine{Rule: r.String(), Kind: r.Kind, Pattern: r.Pattern, Scope: r.Scope}
			})
		case len(list.Rules)+len(list.Folders) == 0:
			fmt.Fprintln(a.stderr, "There are no rules here. An approval offers to keep one.")
			return nil
		}
		rows := table{out: a.stdout}
		rows.row("SCOPE", "RULE")
		for _, rule := range list.Rules {
			rows.row(string(rule.Scope), rule.String())
		}
		for _, folder := range list.Folders {
			rows.row("added folder", folder)
		}
		return rows.flush()
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each rule")
	cmd.PersistentFlags().StringVar(&sessionID, "session", "", "include the rules of the session `ID`")

	cmd.AddCommand(a.hostClient(&cobra.Command{
		Use: "rm RULE", Short: "Take back a rule, also for sessions that are running",
		Example: `  magi permissions rm 'make test *'`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one rule, in quotes, as `magi permissions` lists it")
			}
			return nil
		},
	}, func(ctx context.Context, c *agentproto.Client, args []string) error {
		rule, err := permission.ParseRule(args[0])
		if command, ok := strings.CutPrefix(args[0], string(agentproto.RuleExact)+":"); ok { // it can be listed, but not written
			rule, err = agentproto.Rule{Kind: agentproto.RuleExact, Pattern: command}, nil
		}
		if err != nil {
			return misuseError{err}
		}
		_, err = agentproto.PermissionRemove.Call(ctx, c, agentproto.PermissionParams{SessionID: sessionID, Rules: []agentproto.Rule{rule}})
		return err
	}))
	return cmd
}

func parseRules(texts []string) (rules []agentproto.Rule, err error) {
	for _, text := range texts {
		rule, err := permission.ParseRule(text)
		if err != nil {
			return nil, fmt.Errorf("--allow: %w", err)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// absoluteFolders reads relative paths as the person's shell does, since a
// session may work elsewhere, as in a worktree. The backend expands a ~.
func absoluteFolders(typed []string) (folders []string, err error) {
	for _, path := range typed {
		if path != "" && !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
			here, err := folder()
			if err != nil {
				return nil, err
			}
			path = here + "/" + path
		}
		folders = append(folders, path)
	}
	return folders, nil
}
