package transcript

import (
	"encoding/json"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"magi/agentproto"
	"magi/internal/names"
	"magi/internal/plaintext"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

// What a folded call shows under its line.
const (
	tailRows   = 4  // of output, while it runs or if it failed
	shellRows  = 20 // of output, for the person's own command: that is what they ran it for
	diffRowCap = 12 // of an edit
	childRows  = 3  // of a running subagent's latest calls
)

// A tool is a tool call. Its output or approval may come first, and it is hidden until then.
type tool struct {
	agentproto.Tool
	output   output
	approval *approval
	children []*block
	lookup   lookup
}

func (c *tool) update(data agentproto.Tool) {
	if data.Output != "" {
		c.output.text.Reset()
	} else {
		data.Output = c.Output
	}
	c.Tool, c.lookup = data, classify(data)
}

// join takes in what later events said of the call, whose block is b.
func (c *tool) join(rest *tool, b *block) {
	if !rest.hidden() {
		c.update(rest.Tool)
	}
	c.output.append(rest.output.String(), false)
	if rest.approval != nil {
		c.approval, rest.approval.call = rest.approval, b
	}
	for _, child := range rest.children {
		child.parent = b
		if !child.hidden() {
			c.children = append(c.children, child)
		}
	}
}

func (c *tool) hidden() bool { return c.State == "" }

func (c *tool) texts() []string {
	texts := []string{c.Subject, c.Output, c.output.String()}
	for _, change := range c.Changes {
		texts = append(texts, change.Diff)
	}
	return texts
}

func (c *tool) printed() string { return c.Output + c.output.String() }

func (c *tool) waiting() bool {
	return c.State == agentproto.WorkRunning && c.approval != nil && c.approval.outcome == nil
}

func (c *tool) permitted() bool {
	return c.approval == nil || c.approval.outcome != nil && c.approval.granted()
}

func (c *tool) running() bool { return c.State == agentproto.WorkRunning && !c.waiting() }

func (c *tool) animated() bool {
	if slices.ContainsFunc(c.children, (*block).waiting) {
		return false
	}
	return c.running() || slices.ContainsFunc(c.children, (*block).animated)
}

func (b *block) waiting() bool {
	call, ok := b.item.(*tool)
	return ok && call.waiting()
}

func (c *tool) draw(l look) []string {
	inner := l.indented()
	verb, status := c.verb(), c.status(l)
	if c.writesPlan(l) && !l.open {
		return []string{c.mark(l.now) + " " + theme.Title.Render("Wrote the plan")}
	}
	left := c.mark(l.now) + " " + theme.Title.Render(verb)
	subject, room := c.subject(l), l.width-text.Width(left+" "+indent+status)
	cut := text.Width(subject) > room || c.Kind == agentproto.ToolCommand && subject != c.Subject || strings.Contains(c.Subject, "\n")
	if c.Kind == agentproto.ToolRead || c.Kind == agentproto.ToolEdit {
		subject = text.TruncateLeft(subject, max(room, l.width/3)) // the file's name says the most
	}
	if subject != "" && subject != verb {
		left += " " + subject
	}
	rows := []string{text.Spread(left, status, l.width)}
	var body []string
	if l.open && cut {
		body = Output(c.Subject, inner.width)
	}
	if c.approval != nil {
		body = append(body, c.approval.reason(inner)...)
	}
	body = append(body, c.calls(inner)...)
	body = append(body, c.diffs(inner)...)
	body = append(body, c.outputRows(inner)...)
	return append(rows, hang(body)...)
}

func (c *tool) mark(now time.Time) string {
	switch {
	case c.waiting():
		return theme.Warning.Render("?")
	case c.State == agentproto.WorkRunning && now.IsZero():
		return theme.Accent.Render(theme.Running)
	case c.State == agentproto.WorkRunning:
		return theme.Accent.Render(theme.Spinner(now))
	}
	return stateMark(c.State)
}

func stateMark(state agentproto.WorkState) string {
	switch state {
	case agentproto.WorkCompleted, agentproto.WorkBackground: // the task panel tells the rest
		return theme.Success.Render(theme.Done)
	case agentproto.WorkFailed:
		return theme.Failure.Render(theme.Failed)
	case agentproto.WorkDeclined:
		return theme.Warning.Render(theme.Failed)
	default:
		return theme.Muted.Render(theme.Stopped)
	}
}

// verbs name a kind of call before it is done, while it is, and after.
type verbs struct{ plain, doing, done string }

// delegateTool is magi's own, and the same for every agent.
const delegateTool = "delegate_task"

func (c *tool) verbs() verbs {
	if c.Name == delegateTool {
		return verbs{"Delegate", "Delegating", "Delegated"}
	}
	switch c.Kind {
	case agentproto.ToolCommand:
		if c.ByPerson {
			return verbs{"!", "!", "!"}
		}
		return verbs{"Run", "Running", "Ran"}
	case agentproto.ToolRead:
		return verbs{"Read", "Reading", "Read"}
	case agentproto.ToolEdit:
		switch {
		case len(c.Changes) == 1 && c.Changes[0].Kind == agentproto.FileAdded:
			return verbs{"Create", "Creating", "Created"}
		case len(c.Changes) == 1 && c.Changes[0].Kind == agentproto.FileDeleted:
			return verbs{"Delete", "Deleting", "Deleted"}
		}
		return verbs{"Edit", "Editing", "Edited"}
	case agentproto.ToolSearch:
		return verbs{"Search", "Searching", "Searched"}
	case agentproto.ToolFetch:
		return verbs{"Fetch", "Fetching", "Fetched"}
	case agentproto.ToolSubagent:
		return verbs{"Subagent", "Subagent", "Subagent"}
	default:
		name := text.Excerpt(names.Tool(c.Name))
		return verbs{name, name, name}
	}
}

// verb never says that something was done which was not.
func (c *tool) verb() string {
	forms := c.verbs()
	switch {
	case c.running():
		return forms.doing
	case c.State == agentproto.WorkBackground && c.Kind == agentproto.ToolCommand && !c.ByPerson:
		return "Started"
	case c.State == agentproto.WorkCompleted, c.Kind == agentproto.ToolCommand && c.started():
		return forms.done
	}
	return forms.plain
}

// started reports whether a command is known to have run. One that failed with no exit code may
// have been blocked, as by a rule or a hook of the agent's.
func (c *tool) started() bool {
	return c.State != agentproto.WorkDeclined && c.permitted() && (c.State != agentproto.WorkFailed || c.ExitCode != nil)
}

// writesPlan reports whether the call wrote the agent's own plan file, whose text an approval shows.
func (c *tool) writesPlan(l look) bool {
	return c.Kind == agentproto.ToolEdit && c.State == agentproto.WorkCompleted && len(c.Changes) == 1 &&
		strings.HasPrefix(l.relative(c.Subject), "~/.") && path.Base(path.Dir(c.Subject)) == "plans" && path.Ext(c.Subject) == ".md"
}

func (c *tool) subject(l look) string {
	if c.Kind == agentproto.ToolCommand {
		command := strings.TrimPrefix(c.Subject, "cd "+l.Folder+" && ")
		if c.ByPerson || strings.Contains(command, "cd ") { // a shortened path would then name another file
			return text.Excerpt(command)
		}
		return l.relative(text.Excerpt(command))
	}
	var task struct{ Prompt string }
	if c.Name == delegateTool && json.Unmarshal([]byte(c.Subject), &task) == nil { // its arguments, as some agents give them
		return text.Excerpt(task.Prompt)
	}
	subject := c.Subject
	if c.Kind == agentproto.ToolOther {
		_, subject = names.Call(c.Tool)
	}
	return l.relative(text.Excerpt(subject))
}

func (c *tool) status(l look) string {
	if c.waiting() {
		return theme.Warning.Render("waiting for you")
	}
	var allowed, calls, counts string
	start := c.StartedAt
	if c.approval != nil && c.approval.outcome != nil {
		allowed = c.approval.allowed()
		if c.approval.resolvedAt.After(start) {
			start = c.approval.resolvedAt // the person's time is not the tool's
		}
	}
	if len(c.children) > 0 {
		calls = plaintext.Count(len(c.children), "call")
	}
	if c.State == agentproto.WorkCompleted {
		counts = Counts(c.Changes...)
	}
	end := c.EndedAt
	if c.State == agentproto.WorkRunning {
		end = l.now
	}
	return text.Join(theme.Muted.Render(allowed), theme.Muted.Render(calls), counts, ending(c.State, c.ExitCode), elapsed(start, end))
}

// ending says how a call or a task ended, unless it simply succeeded.
func ending(state agentproto.WorkState, exitCode *int) string {
	switch {
	case state == agentproto.WorkBackground:
		return theme.Muted.Render("in the background")
	case state == agentproto.WorkDeclined, state == agentproto.WorkStopped, state == agentproto.WorkInterrupted:
		return theme.Muted.Render(string(state))
	case exitCode != nil && *exitCode != 0:
		return theme.Failure.Render("exit " + strconv.Itoa(*exitCode))
	case state == agentproto.WorkFailed:
		return theme.Failure.Render("failed")
	}
	return ""
}

// elapsed says nothing of less than a second.
func elapsed(start, end time.Time) string {
	if start.IsZero() || end.Sub(start) < time.Second {
		return ""
	}
	return theme.Muted.Render(text.Duration(end.Sub(start)))
}

// calls draws a subagent's own calls: all when open, and the latest while it works.
func (c *tool) calls(l look) []string {
	shown := c.children
	if !l.open {
		if c.State != agentproto.WorkRunning && !c.animated() {
			return nil
		}
		shown = shown[max(0, len(shown)-childRows):]
	}
	var rows []string
	for _, child := range shown {
		drawn := child.head(l)
		if !l.open {
			drawn = drawn[:min(1, len(drawn))]
		}
		rows = append(rows, drawn...)
	}
	return rows
}

func (c *tool) diffs(l look) []string {
	limit := diffRowCap
	if l.open {
		limit = math.MaxInt
	} else if c.State != agentproto.WorkCompleted {
		return nil
	}
	var rows []string
	hidden := 0
	for _, change := range c.Changes {
		if len(c.Changes) > 1 && len(rows) < limit {
			rows = append(rows, fileRow(change, l))
		}
		diff, more := hunks(change.Diff, l.width, limit-len(rows), stripLine)
		rows, hidden = append(rows, diff...), hidden+more
	}
	if hidden > 0 {
		rows = append(rows, folded(plaintext.Count(hidden, "more line")))
	}
	return rows
}

func fileRow(change agentproto.FileChange, l look) string {
	return text.Spread(text.Excerpt(l.relative(change.Path)), Size(change), l.width)
}

func (c *tool) outputRows(l look) []string {
	width := l.indented().width
	var rows []string
	switch {
	case l.open:
		rows = Output(c.printed(), width)
	case c.ByPerson:
		last, earlier := tail(c.printed(), width, shellRows)
		if earlier > 0 {
			rows = []string{folded(plaintext.Count(earlier, "earlier line"))}
		}
		rows = append(rows, last...)
	case c.State == agentproto.WorkRunning, c.State == agentproto.WorkFailed:
		rows, _ = tail(c.printed(), width, tailRows)
		rows = styled(rows, theme.Muted)
	}
	bar := theme.Muted.Render(theme.Bar) + " "
	return text.Hang(rows, bar, bar)
}
