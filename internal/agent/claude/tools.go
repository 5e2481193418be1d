package claude

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/realpath"
)

// ownToolPrefix begins the names of magi's own tools.
const ownToolPrefix = "mcp__" + agent.ToolServerName + "__"

// call is a tool call that has no result yet.
type call struct {
	agentproto.Tool
	parent   *call
	input    toolInput
	declined bool
	// unawaited is set if it is to go to the background as soon as it can.
	unawaited bool
	// These are known once the call has come to the gate.
	dir           string
	leavesSandbox bool
	effect        agentproto.ToolEffect
}

// toolInput has the arguments that magi shows, of all tools.
type toolInput struct {
	Command     string `json:"command"`
	Description string `json:"description"`
	Pattern     string `json:"pattern"`
	Query       string `json:"query"`
	URL         string `json:"url"`
	Skill       string `json:"skill"`
	Prompt      string `json:"prompt"`
	Plan        string `json:"plan"`
	Isolation   string `json:"isolation"`
	Unsandboxed bool   `json:"dangerouslyDisableSandbox"`

	Path         string `json:"path"`
	FilePath     string `json:"file_path"`
	NotebookPath string `json:"notebook_path"`
	Content      string `json:"content"`
	OldString    string `json:"old_string"`
	NewString    string `json:"new_string"`
	NewSource    string `json:"new_source"`
	ReplaceAll   bool   `json:"replace_all"`

	Questions []struct {
		Question    string              `json:"question"`
		Header      string              `json:"header"`
		MultiSelect bool                `json:"multiSelect"`
		Options     []agentproto.Option `json:"options"`
	} `json:"questions"`

	todo
	TodoID string `json:"taskId"`
	Todos  []struct {
		Content string `json:"content"`
		Status  string `json:"status"`
	} `json:"todos"`
}

func (in toolInput) file() string { return cmp.Or(in.FilePath, in.NotebookPath) }

// toolResult has the structured results that magi shows, of all tools.
type toolResult struct {
	Interrupted bool `json:"interrupted"`
	// Interpretation explains an exit code other than 0 that is no error, such as grep's.
	Interpretation string `json:"returnCodeInterpretation"`
	OutputPath     string `json:"backgroundOutputPath"`

	Type  string `json:"type"`
	Patch []struct {
		OldStart int      `json:"oldStart"`
		OldLines int      `json:"oldLines"`
		NewStart int      `json:"newStart"`
		NewLines int      `json:"newLines"`
		Lines    []string `json:"lines"`
	} `json:"structuredPatch"`

	Todo  todo   `json:"task"`
	Todos []todo `json:"tasks"`
}

func describe(name string, in toolInput) (kind agentproto.ToolKind, subject string) {
	switch name {
	case "Bash", "PowerShell", "Monitor":
		return agentproto.ToolCommand, cmp.Or(in.Command, in.Description)
	case "Read":
		return agentproto.ToolRead, in.FilePath
	case "Edit", "Write", "NotebookEdit":
		return agentproto.ToolEdit, in.file()
	case "Grep", "Glob", "WebSearch":
		return agentproto.ToolSearch, cmp.Or(in.Pattern, in.Query)
	case "WebFetch":
		return agentproto.ToolFetch, in.URL
	case "Agent", "Task":
		return agentproto.ToolSubagent, cmp.Or(in.Description, in.Prompt)
	case "Skill":
		return agentproto.ToolOther, "/" + in.Skill
	default:
		return agentproto.ToolOther, strings.Replace(strings.TrimPrefix(name, "mcp__"), "__", ": ", 1)
	}
}

// shown is false for the tools that keep the checklist, which shows instead, and that load other tools.
func (c *call) shown() bool { return !keepsTodos(c.Name) && c.Name != "ToolSearch" }

func (t *translator) onToolUse(b block, parentID string) {
	if t.calls[b.ID] != nil { // the gate saw it first
		return
	}
	c := &call{parent: t.calls[parentID], input: agent.Decode[toolInput](b.Input)}
	c.Tool = agentproto.Tool{ToolID: b.ID, ParentID: parentID, Name: b.Name, State: agentproto.WorkRunning}
	c.Kind, c.Subject = describe(b.Name, c.input)
	if name, own := strings.CutPrefix(b.Name, ownToolPrefix); own {
		c.Name, c.Subject = name, agent.OwnSubject(name, b.Input)
	}
	t.calls[b.ID] = c
	if c.shown() {
		t.emit(c.Tool)
	}
}

// onToolResults ignores the other user frames, which the CLI writes for the model.
func (t *translator) onToolResults(f messageFrame) {
	for _, b := range f.Message.Content {
		c := t.calls[b.ToolUseID]
		if b.Type != "tool_result" || c == nil {
			continue
		}
		delete(t.calls, b.ToolUseID)
		if !c.shown() {
			if keepsTodos(c.Name) && !b.IsError {
				t.updateTodos(c, f.Result)
			}
			continue
		}
		if task := t.backgroundTaskOf(c.ToolID); task != nil {
			t.follow(task, f.Result.OutputPath)
			c.State = agentproto.WorkBackground
		} else {
			c.finish(b, f, t.turn != nil && t.turn.interrupted && t.owner(c) == nil)
		}
		t.emit(c.Tool)
	}
}

func (c *call) finish(result block, f messageFrame, interrupted bool) {
	text := result.Content.text()
	killed := len(f.ResultMeta) > 0 && f.ResultMeta[0].StopKind == "user-rejected" // with its subagent
	switch {
	case c.declined:
		c.State = agentproto.WorkDeclined
	case killed, f.Result.Interrupted, interrupted && result.IsError:
		c.State = agentproto.WorkStopped
	case result.IsError:
		c.State = agentproto.WorkFailed
		c.Output = strings.TrimSuffix(strings.TrimPrefix(text, "<tool_use_error>"), "</tool_use_error>")
		if c.Kind == agentproto.ToolCommand {
			c.ExitCode, c.Output = cutExitCode(c.Output)
		}
	case f.Result.OutputPath != "": // its task has ended already
		c.State = agentproto.WorkBackground
	case c.Kind == agentproto.ToolEdit:
		c.State, c.Changes = agentproto.WorkCompleted, []agentproto.FileChange{c.change(f.Result)}
	default:
		c.State, c.Output = agentproto.WorkCompleted, text
		if c.Kind == agentproto.ToolCommand && f.Result.Interpretation == "" {
			c.ExitCode = new(0)
		}
		if text == "(Bash completed with no output)" {
			c.Output = ""
		}
	}
}

func cutExitCode(text string) (code *int, output string) {
	first, rest, _ := strings.Cut(text, "\n")
	if digits, ok := strings.CutPrefix(first, "Exit code "); ok {
		if n, err := strconv.Atoi(digits); err == nil {
			return &n, rest
		}
	}
	return nil, text
}

// change describes an edit that was made. A subagent's comes with no patch.
func (c *call) change(result toolResult) agentproto.FileChange {
	if result.Type == "create" {
		return agent.Change(c.Subject, agentproto.FileAdded, "", c.input.Content)
	}
	if len(result.Patch) == 0 && len(c.Changes) > 0 {
		return c.Changes[0]
	}
	var patch strings.Builder
	for _, h := range result.Patch {
		fmt.Fprintf(&patch, "@@ -%d,%d +%d,%d @@\n%s\n", h.OldStart, h.OldLines, h.NewStart, h.NewLines, strings.Join(h.Lines, "\n"))
	}
	return agent.ChangeFromPatch(c.Subject, agentproto.FileModified, patch.String())
}

// preview works out what an edit would do, since the CLI asks with the arguments alone.
func preview(name, path string, in toolInput) agentproto.FileChange {
	kind := agentproto.FileModified
	before, exists := agent.ReadText(path)
	if !exists {
		kind = agentproto.FileAdded
	}
	switch name {
	case "Write":
		return agent.Change(path, kind, before, in.Content)
	case "NotebookEdit":
		return agent.Change(path, kind, "", in.NewSource+"\n")
	}
	before = strings.ReplaceAll(before, "\r\n", "\n") // as the CLI matches
	if in.OldString == "" || !strings.Contains(before, in.OldString) {
		// The CLI is more lenient, as with curly quotes. The two texts still say what changes.
		return agent.Change(path, kind, in.OldString, in.NewString)
	}
	count := 1
	if in.ReplaceAll {
		count = -1
	}
	return agent.Change(path, kind, before, strings.Replace(before, in.OldString, in.NewString, count))
}

// absolute resolves a path as the CLI does.
func (t *translator) absolute(dir, path string) string {
	return realpath.Absolute(dir, realpath.ExpandHome(strings.TrimSpace(path), t.spec.Getenv("HOME")))
}
