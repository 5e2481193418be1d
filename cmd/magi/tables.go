package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"magi/agentproto"
	"magi/internal/headless"
	"magi/internal/plaintext"
)

// shortID is enough of an id to be unique among thousands.
func shortID(id string) string { return line(id[:min(len(id), 8)]) }

// line makes text safe for one cell of a terminal.
func line(text string) string { return plaintext.Line(text) }

// table aligns the rows that fill adds.
func table(out io.Writer, fill func(row func(cells ...string))) error {
	buffered := bufio.NewWriter(out)
	aligned := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	fill(func(cells ...string) {
		for i, cell := range cells {
			cells[i] = line(cell)
		}
		fmt.Fprintln(aligned, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
	})
	return cmp.Or(aligned.Flush(), buffered.Flush())
}

// jsonLines writes a line for each item.
func jsonLines[T, L any](out io.Writer, items []T, lineOf func(T) L) error {
	buffered := bufio.NewWriter(out)
	encoder := json.NewEncoder(buffered)
	for _, item := range items {
		if err := encoder.Encode(lineOf(item)); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// sessionLine is a line of `magi ls --json`. Its keys are a contract.
type sessionLine struct {
	SessionID string              `json:"session_id"`
	Title     string              `json:"title"`
	Cwd       string              `json:"cwd"`
	Provider  string              `json:"provider"`
	Model     string              `json:"model"`
	State     agentproto.Activity `json:"state"`
	Tasks     int                 `json:"tasks"`
	ResetAt   *time.Time          `json:"reset_at"`
	UpdatedAt *time.Time          `json:"updated_at"`
	ParentID  string              `json:"parent_id,omitempty"`
	// Unarmed marks a limited session that will not resume until it is opened.
	Unarmed bool `json:"unarmed,omitempty"`
}

func sessionLineOf(entry agentproto.SessionEntry) sessionLine {
	seconds := func(t time.Time) *time.Time {
		if t.IsZero() {
			return nil
		}
		return new(t.Round(time.Second))
	}
	summary := cmp.Or(entry.Host, &agentproto.Summary{State: agentproto.Idle})
	return sessionLine{
		SessionID: entry.SessionID, Title: entry.Title, Cwd: summary.Cwd, Provider: summary.Provider, Model: summary.Model,
		State: summary.State, Tasks: summary.Tasks, ResetAt: seconds(summary.ResetAt), UpdatedAt: seconds(summary.UpdatedAt),
		ParentID: summary.ParentID, Unarmed: summary.State == agentproto.Limited && !summary.Live,
	}
}

func writeSessionsJSON(out io.Writer, entries []agentproto.SessionEntry) error {
	return jsonLines(out, entries, sessionLineOf)
}

func writeSessions(out io.Writer, entries []agentproto.SessionEntry, withFolder bool, now time.Time) error {
	return table(out, func(row func(...string)) {
		cells := func(id, state, model, updated, folder, title string) {
			if withFolder {
				row(id, state, model, updated, folder, title)
			} else {
				row(id, state, model, updated, title)
			}
		}
		cells("ID", "STATE", "MODEL", "UPDATED", "FOLDER", "TITLE")
		for _, entry := range entries {
			session := sessionLineOf(entry)
			if session.ParentID != "" {
				session.Title = "↳ " + session.Title
			}
			cells(shortID(session.SessionID), session.describe(now), strings.Trim(session.Provider+"/"+session.Model, "/"),
				ago(session.UpdatedAt, now), session.Cwd, session.Title)
		}
	})
}

func (s sessionLine) describe(now time.Time) string {
	text := string(s.State)
	if s.ResetAt != nil && s.ResetAt.After(now) {
		text += " until " + headless.Clock(*s.ResetAt, now)
	}
	if s.Unarmed {
		text += " (attach to resume)"
	}
	if s.Tasks > 0 {
		text += ", " + plaintext.Count(s.Tasks, "task")
	}
	return text
}

func ago(t *time.Time, now time.Time) string {
	if t == nil {
		return ""
	}
	switch age := now.Sub(*t); {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return fmt.Sprintf("%dm ago", int(age.Minutes()))
	case age < 24*time.Hour:
		return fmt.Sprintf("%dh ago", int(age.Hours()))
	}
	return t.Local().Format(time.DateOnly)
}

func writeHits(out io.Writer, hits []agentproto.SearchHit, asJSON bool) error {
	if asJSON {
		type hitLine struct {
			sessionLine
			Snippet string `json:"snippet"`
		}
		return jsonLines(out, hits, func(hit agentproto.SearchHit) hitLine { return hitLine{sessionLineOf(hit.SessionEntry), hit.Snippet} })
	}
	buffered := bufio.NewWriter(out)
	for _, hit := range hits {
		fmt.Fprintf(buffered, "%s  %s\n          %s\n", shortID(hit.SessionID), line(hit.Title), line(hit.Snippet))
	}
	return buffered.Flush()
}
