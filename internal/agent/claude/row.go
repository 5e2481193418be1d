package claude

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"magi/internal/agent"
)

// row is a line of a transcript. Most of its bytes are output that is stored twice, and most rows
// are not messages, so fields are picked out of it: decoding each row would take several times as long.
type row struct{ gjson.Result }

// saying is what a user row holds. The CLI writes much in the person's name.
type saying int

const (
	saidNothing saying = iota
	saidPrompt
	saidCommand // a slash command, which the model may never have seen
	saidShell
	saidShellOutput
	saidResults
	saidStop
)

func (r row) kind() string { return r.Get("type").Str }

func (r row) at() time.Time { return r.Get("timestamp").Time() }

func (r row) isMessage() bool {
	kind := r.kind()
	return (kind == "user" || kind == "assistant") && !r.Get("isSidechain").Bool()
}

func (r row) said() (saying, string) {
	content := r.Get("message.content")
	switch {
	case r.Get("message.role").Str != "user":
		return saidNothing, ""
	case content.Get("0.type").Str == "tool_result":
		return saidResults, ""
	case r.Get("isMeta").Bool(), r.Get("isCompactSummary").Bool():
		return saidNothing, ""
	}
	text := wordsOf(content)
	opens := func(tag string) bool { return strings.HasPrefix(text, "<"+tag) }
	switch {
	case text == "", opens("local-command-"), opens("task-notification>"):
		return saidNothing, ""
	case strings.HasPrefix(text, "[Request interrupted by user"):
		return saidStop, ""
	case opens("command-name>"), opens("command-message>"):
		return saidCommand, strings.TrimSpace(inside(text, "command-name") + " " + inside(text, "command-args"))
	case opens("bash-input>"):
		return saidShell, inside(text, "bash-input")
	case opens("bash-stdout>"):
		return saidShellOutput, inside(text, "bash-stdout") + inside(text, "bash-stderr")
	}
	return saidPrompt, text
}

// wordsOf returns what a person wrote, less what the CLI or an editor added.
func wordsOf(content gjson.Result) string {
	var parts []string
	for _, b := range blocksOf(content) {
		switch {
		case b.Type == "image":
			parts = append(parts, agent.ImageWord)
		case b.Text != "" && !strings.HasPrefix(b.Text, "<system-reminder>") && !strings.HasPrefix(b.Text, "<ide_"):
			parts = append(parts, b.Text)
		}
	}
	return strings.TrimSpace(strings.Join(parts, "\n"))
}

func inside(text, tag string) string {
	_, rest, _ := strings.Cut(text, "<"+tag+">")
	inner, _, _ := strings.Cut(rest, "</"+tag+">")
	return inner
}

func blocksOf(value gjson.Result) (blocks content) {
	if value.Type == gjson.String {
		return content{{Type: "text", Text: value.Str}}
	}
	for _, item := range value.Array() {
		var b block
		for key, field := range item.ForEach {
			switch key.Str {
			case "type":
				b.Type = field.Str
			case "text":
				b.Text = field.Str
			case "thinking":
				b.Thinking = field.Str
			case "id":
				b.ID = field.Str
			case "name":
				b.Name = field.Str
			case "input":
				b.Input = json.RawMessage(field.Raw)
			case "tool_use_id":
				b.ToolUseID = field.Str
			case "is_error":
				b.IsError = field.Bool()
			case "content":
				b.Content = content{{Text: resultText(field)}}
			}
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func resultText(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	var texts content
	for _, text := range value.Get("#.text").Array() {
		texts = append(texts, block{Text: text.Str})
	}
	return texts.text()
}

// frame returns a message as the CLI would have streamed it.
func (r row) frame() (f messageFrame) {
	message := r.Get("message")
	f.Message.Model, f.Message.Content = message.Get("model").Str, blocksOf(message.Get("content"))
	if usage := message.Get("usage"); usage.Exists() {
		_ = json.Unmarshal([]byte(usage.Raw), &f.Message.Usage) // it only fills a gauge
	}
	if result := r.Get("toolUseResult"); result.IsObject() {
		f.Result = agent.Decode[toolResult]([]byte(result.Get("{interrupted,returnCodeInterpretation,type,structuredPatch,task,tasks}").Raw))
	}
	return f
}
