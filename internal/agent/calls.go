package agent

import (
	"io"
	"os"
	"strings"
	"unicode"

	"magi/agentproto"
)

// maxPreviewBytes bounds the file that is read to show an edit before it is made.
const maxPreviewBytes = 16 << 20

// ReadText returns what it can of a file's text. It opens only a regular file: a pipe would block.
func ReadText(path string) (text string, exists bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return "", err == nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", true
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxPreviewBytes)) // what was read is all that can be shown
	return string(data), true
}

// ToolName writes an agent's mcp__server__tool as magi's rules do, server.tool.
func ToolName(name string) string {
	if rest, ok := strings.CutPrefix(name, "mcp__"); ok {
		return strings.Replace(rest, "__", ".", 1)
	}
	return name
}

// ListedTool is a tool as its MCP server describes it.
type ListedTool struct {
	Server, Name string
	ReadOnly     bool
}

// EffectOf returns what the servers say of the tool that ToolName gave a name. Agents replace the punctuation in those.
func EffectOf(name string, listed []ListedTool) (effect agentproto.ToolEffect) {
	plain := func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}
	for _, tool := range listed {
		if strings.Map(plain, tool.Server+"."+tool.Name) != strings.Map(plain, name) {
			continue
		}
		if !tool.ReadOnly {
			return ""
		}
		effect = agentproto.EffectReads
	}
	return effect
}

// Refusal is what a model is told of a call that was declined. The reason may be empty.
func Refusal(reason string) string { return strings.TrimSpace("The user declined this. " + reason) }
