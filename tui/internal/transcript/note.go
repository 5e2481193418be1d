package transcript

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"magi/agentproto"
	"magi/internal/names"
	"magi/internal/plaintext"
	"magi/tui/internal/keys"
	"magi/tui/internal/markdown"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

// noteRows is how much of a long remark, such as an agent's dying words, shows while it is folded.
const noteRows = 6

// A note is a remark about the conversation. All its strings but mark and status are untrusted.
type note struct {
	mark    string
	title   string
	named   func(names.Catalog) string // gives a title that names agents
	style   theme.Style
	oneLine bool   // the title is cut off instead of wrapped
	status  string // at the right of a title on one line
	detail  string // dim, under the title
	advice  string // what to do next
	limit   bool   // it tells of one

	files []agentproto.FileChange // named in the title, and listed when open
	brief *markdown.Doc           // shown when open
}

func (n *note) hidden() bool { return false }

func (n *note) texts() []string {
	texts := []string{n.title, n.detail}
	for _, file := range n.files {
		texts = append(texts, file.Path)
	}
	if n.brief != nil {
		texts = append(texts, n.brief.Source())
	}
	return texts
}

func (n *note) document(open bool) (doc *markdown.Doc, aside bool) {
	if !open {
		return nil, false
	}
	return n.brief, true
}

func (n *note) draw(l look) []string {
	if n.named != nil {
		n.title = n.named(l.Catalog)
	}
	inner := l.indented()
	var rows []string
	if n.oneLine {
		title, status := n.title, n.status
		if !l.open {
			title += n.fileNames(l)
			if n.brief != nil {
				status = theme.Muted.Render("brief" + theme.Separator + keys.Expand.Name())
			}
		}
		rows = []string{text.Spread(n.style.Render(text.Excerpt(title)), status, inner.width)}
	} else {
		rows = prose(n.title, inner, noteRows, n.style)
	}
	if l.open {
		for _, file := range n.files {
			rows = append(rows, fileRow(file, inner))
		}
	}
	if n.detail != "" {
		rows = append(rows, prose(n.detail, inner, noteRows, theme.Muted)...)
	}
	if n.advice != "" {
		inner.open = true
		rows = append(rows, prose(n.advice, inner, 0, theme.Plain)...)
	}
	return text.Hang(rows, n.mark+" ", indent)
}

func (n *note) fileNames(l look) string {
	names, separator := "", ": "
	for _, file := range n.files {
		if len(names) > text.RowBytes {
			break
		}
		names, separator = names+separator+l.relative(file.Path), ", "
	}
	return names
}

const (
	againMark   = "↻"
	rewindMark  = "↶"
	handoffMark = "→"
	filesMark   = "±"
	noticeMark  = "·"
)

// aside is a note that is all dim.
func aside(mark, title string) *note {
	return &note{mark: theme.Muted.Render(mark), title: title, style: theme.Muted}
}

// naming gives the note a title that follows the catalog, which may come after the event.
func (n *note) naming(title func(names.Catalog) string) *note {
	n.named, n.title = title, title(nil)
	return n
}

// Each of the functions below returns nil for an event that needs no remark.

func startNote(run, last agentproto.RunStarted) *note {
	switch {
	case run.Cause == agentproto.CauseWake && run.Reason != "":
		return aside(againMark, "The agent went on by itself: "+run.Reason)
	case run.Cause == agentproto.CauseWake:
		return aside(againMark, "The agent went on by itself")
	case run.Cause == agentproto.CauseRetry:
		return aside(againMark, "Trying again")
	case run.Provider == last.Provider && run.Model != last.Model && run.Model != "" && !last.Imported:
		// Another provider gets a hand-off, and an imported run names no model.
		return aside(handoffMark, "").naming(func(c names.Catalog) string { return "Now on " + c.Model(run.Provider, run.Model) })
	}
	return nil
}

func finishNote(run agentproto.RunFinished) *note {
	switch run.Outcome {
	case agentproto.Completed:
		if run.Persistence == "" || run.Persistence == "durable" {
			return nil
		}
		return noticeNote(agentproto.Notice{Warning: true, Text: "The backend may not have saved this turn. /copy keeps the answer."})
	case agentproto.Cancelled:
		return aside(theme.Stopped, "Interrupted")
	default:
		return failureNote(run)
	}
}

func failureNote(run agentproto.RunFinished) *note {
	var failure agentproto.Failure
	if run.Failure != nil {
		failure = *run.Failure
	} else if run.ErrorCode != nil {
		failure.Message = "The turn failed (" + string(*run.ErrorCode) + ")."
	}
	title, detail, _ := strings.Cut(strings.TrimSpace(failure.Message), "\n")
	return &note{
		mark: stateMark(agentproto.WorkFailed), style: theme.Failure,
		title:  cmp.Or(title, "The turn failed."),
		detail: strings.Trim(detail, "\r\n"),
		advice: cmp.Or(failure.Advice, "Send a message to try again, or pick another model with /model."),
	}
}

// limitNote is the record of a limit. The countdown and its choices are not the transcript's.
func limitNote(limit agentproto.Limit, at time.Time) *note {
	title := " reached its usage limit"
	switch limit.Class {
	case agentproto.FailureOverloaded:
		title = " was overloaded"
	case agentproto.FailureConnection:
		title = " could not be reached"
	default:
	}
	if !limit.ResetAt.IsZero() {
		title += theme.Separator + "resets " + text.Clock(limit.ResetAt, at)
	}
	n := &note{mark: theme.Warning.Render(theme.Attention), detail: limit.Message, limit: true}
	return n.naming(func(c names.Catalog) string { return c.Provider(limit.Provider) + title })
}

func resumeNote(resumed agentproto.RunResumed, at time.Time) *note {
	return aside(againMark, "").naming(func(c names.Catalog) string {
		title := "Resumed"
		if resumed.Provider != "" {
			title += " on " + c.Provider(resumed.Provider)
		}
		if !at.IsZero() {
			title += " " + text.Clock(at, at)
		}
		return title
	})
}

func stopNote(stop agentproto.StopFinished) *note {
	n := &note{mark: theme.Stopped, title: "Stopped", style: theme.Title}
	for _, name := range stop.Stopped {
		n.detail += "ended: " + text.Excerpt(name) + "\n"
	}
	for _, name := range stop.Kept {
		n.detail += "left running, since your own command detached it: " + text.Excerpt(name) + "\n"
	}
	if stop.Inexact {
		n.title = "Stopped all that magi could trace"
	}
	if len(stop.Survivors) == 0 {
		return n
	}
	n.mark, n.style = theme.Warning.Render(theme.Attention), theme.Warning|theme.Bold
	n.title = "Stop could not end everything"
	var pids []string
	for _, p := range stop.Survivors {
		n.advice += fmt.Sprintf("Still running: %s (pid %d)\n", text.Excerpt(p.Command), p.Pid)
		pids = append(pids, strconv.Itoa(p.Pid))
	}
	n.advice += "Try, as the user it runs as: kill -9 " + strings.Join(pids, " ")
	return n
}

func taskNote(task agentproto.Task) *note {
	if task.State == agentproto.WorkRunning {
		return nil
	}
	kind := "Task"
	if task.Attempt {
		kind, task.LastLine, task.ExitCode = "Attempt", task.Report, nil
	}
	return &note{
		mark: stateMark(task.State), title: kind + " ended: " + task.Command, oneLine: true,
		status: text.Join(ending(task.State, task.ExitCode), elapsed(task.StartedAt, task.EndedAt)),
		detail: text.Excerpt(task.LastLine),
	}
}

func forkNote(forked agentproto.Forked) *note {
	switch {
	case forked.KeptBy != "":
		return aside(handoffMark, "This attempt was kept. Its conversation goes on here, in the original folder.")
	case forked.Attempt:
		return aside(handoffMark, "The attempt begins here.")
	}
	return aside(handoffMark, fmt.Sprintf("Forked from the session %.8s.", forked.From))
}

func raceNote(race agentproto.RaceStarted) *note {
	n := aside(handoffMark, "Race, which /race shows: "+race.Text)
	n.oneLine = true
	return n
}

func handoffNote(handoff agentproto.Handoff) *note {
	n := &note{mark: theme.Accent.Render(handoffMark), oneLine: true, brief: new(markdown.Doc)}
	n.brief.Append(handoff.Brief)
	return n.naming(func(c names.Catalog) string {
		switch to := c.Provider(handoff.To); handoff.From {
		case handoff.To:
			return to + " began a new session from a brief"
		case "":
			return "Handed over to " + to
		default:
			return "Handed over from " + c.Provider(handoff.From) + " to " + to
		}
	})
}

func checkpointNote(checkpoint agentproto.Checkpoint) *note {
	skipped := ""
	if len(checkpoint.Skipped) > 0 {
		skipped = "Too large for the checkpoint: " + strings.Join(checkpoint.Skipped, ", ")
	}
	switch {
	case len(checkpoint.Files) > 0:
		n := filesNote(filesMark, "Changed "+plaintext.Count(len(checkpoint.Files), "file"), checkpoint.Files)
		n.detail = skipped
		return n
	case skipped != "" && checkpoint.After != "":
		return aside(noticeMark, skipped)
	}
	return nil
}

func filesNote(mark, title string, files []agentproto.FileChange) *note {
	n := aside(mark, title)
	n.oneLine, n.files, n.status = true, files, Counts(files...)
	return n
}

func rewindNote(rewound agentproto.Rewound) *note {
	files := plaintext.Count(len(rewound.Files), "file")
	title := "Rewound " + files
	switch {
	case rewound.Undone:
		title = "Undid the rewind"
	case rewound.Kept != "":
		title = "Kept an attempt, which changed " + files
	case rewound.Conversation && len(rewound.Files) > 0:
		title = "Rewound the conversation and " + files
	case rewound.Conversation:
		title = "Rewound the conversation"
	}
	return filesNote(rewindMark, title, rewound.Files)
}

func mergeNote(merged agentproto.Merged) *note {
	size := plaintext.Count(len(merged.Files), "file")
	if merged.Commits > 0 {
		size = plaintext.Count(merged.Commits, "commit") + " and " + size
	}
	if merged.Undone {
		return filesNote(rewindMark, "Undid the merge", merged.Files)
	}
	return filesNote(filesMark, "Merged "+size+" into "+cmp.Or(merged.Branch, merged.Into), merged.Files)
}

func noticeNote(notice agentproto.Notice) *note {
	if notice.Warning {
		return &note{mark: theme.Warning.Render(theme.Attention), title: text.Sentence(notice.Text)}
	}
	return aside(noticeMark, notice.Text)
}

func unknownNote(unknown agentproto.Unknown) *note {
	n := aside(noticeMark, "Unknown event: "+unknown.Name)
	n.oneLine = true
	return n
}
