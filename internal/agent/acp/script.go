package acp

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// commandsIn returns the text of each simple command in a script, nested ones
// too, which is what agents match their rules against. It is nil for a script that cannot be parsed.
func commandsIn(script string) (commands []string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	for node := range syntax.Preorder(file) {
		statement, ok := node.(*syntax.Stmt)
		if !ok {
			continue
		}
		switch statement.Cmd.(type) {
		case *syntax.CallExpr, *syntax.DeclClause, nil:
		default:
			if len(statement.Redirs) == 0 {
				continue
			}
		}
		end := statement.End().Offset()
		if statement.Semicolon.IsValid() {
			end = statement.Semicolon.Offset()
		}
		text := strings.TrimSpace(script[statement.Pos().Offset():end])
		if statement.Negated {
			text = strings.TrimSpace(strings.TrimPrefix(text, "!"))
		}
		commands = append(commands, text)
	}
	return commands
}
