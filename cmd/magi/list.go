package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"magi/agentproto"
	"magi/internal/client"
	"magi/internal/headless"
	"magi/internal/plaintext"
)

// screenfulSessions is how many a terminal is shown unasked. More would only push the newest out of sight.
const screenfulSessions = 50

func (a *app) listCommand() *cobra.Command {
	var all, asJSON bool
	var limit int
	cmd := &cobra.Command{
		Use: "ls", Short: "List this folder's sessions", Args: cobra.NoArgs, SuggestFor: []string{"list", "sessions"},
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list the sessions of every folder")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON Lines")
	cmd.Flags().IntVarP(&limit, "limit", "n", 0, fmt.Sprintf("list only the `N` newest, or with 0 all (default: all, but %d at a terminal)", screenfulSessions))
	return a.client(cmd, func(ctx context.Context, c *agentproto.Client, _ []string) error {
		if limit < 0 {
			return misusef("-n is %d; give a number of sessions, or 0 for all", limit)
		}
		capped := !cmd.Flags().Changed("limit") && !asJSON && isTerminal(a.stdout)
		if capped {
			limit = screenfulSessions
		}
		rows := table{out: a.stdout}
		more, err := listSessions(ctx, c, all, cmp.Or(limit, math.MaxInt), func(page []agentproto.SessionEntry) error {
			if asJSON {
				return jsonLines(a.stdout, page, sessionLineOf)
			}
			return writeSessions(&rows, page, all)
		})
		switch {
		case err != nil || asJSON:
		case more && capped:
			fmt.Fprintf(a.stderr, "These are the %d newest. Add `-n 0` for the rest.\n", limit)
		case len(rows.widths) > 0:
		case all:
			fmt.Fprintln(a.stderr, "No sessions yet. `magi` starts one.")
		default:
			fmt.Fprintln(a.stderr, "No sessions here yet. `magi` starts one, and `magi ls --all` lists every folder's.")
		}
		return err
	})
}

// listSessions passes the newest sessions to use, a page at a time, and reports whether there are more.
func listSessions(ctx context.Context, c *agentproto.Client, all bool, limit int, use func([]agentproto.SessionEntry) error) (more bool, err error) {
	for page, err := range client.Pages(ctx, c, agentproto.ListOptions{All: all}, limit) {
		if err == nil {
			err = use(page.Entries[:min(limit, len(page.Entries))])
		}
		limit -= len(page.Entries)
		if err != nil || limit <= 0 {
			return limit < 0 || page.NextCursor != nil, err
		}
	}
	return false, nil
}

func (a *app) searchCommand() *cobra.Command {
	var asJSON bool
	var limit int
	most := agentproto.ExtendedLimits().PageEntries
	cmd := a.hostClient(&cobra.Command{
		Use:   "search WORDS...",
		Short: "Search the text of every conversation",
		Long: `Search the titles, prompts, answers and commands of every session, in every folder.
A match has all the words, in any case. Quotes and operators are just text.`,
		Args: func(_ *cobra.Command, args []string) error {
			if strings.TrimSpace(strings.Join(args, "")) == "" {
				return errors.New("give the words to search for")
			}
			if limit < 1 || limit > most {
				return fmt.Errorf("-n is %d; it may be 1 to %d", limit, most)
			}
			return nil
		},
	}, func(ctx context.Context, c *agentproto.Client, args []string) error {
		found, err := agentproto.SessionSearch.Call(ctx, c, agentproto.SearchParams{Query: strings.Join(args, " "), Limit: limit})
		if err == nil {
			err = writeHits(a.stdout, found.Hits, asJSON)
		}
		switch {
		case err != nil:
		case len(found.Hits) == 0:
			fmt.Fprintln(a.stderr, "No conversation has those words.")
		case len(found.Hits) == limit:
			fmt.Fprintln(a.stderr, "Older sessions may match too. Add words, or raise -n.")
		}
		return err
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON Lines")
	cmd.Flags().IntVarP(&limit, "limit", "n", screenfulSessions, "show at most `N` sessions, the newest")
	return cmd
}

// shortID is enough of an id to be unique among thousands.
func shortID(id string) string { return line(id[:min(len(id), 8)]) }

// sessionLine is a line of `magi ls --json`. Its keys are a contract.
type sessionLine struct {
	SessionID string               `json:"session_id"`
	Title     string               `json:"title"`
	Cwd       string               `json:"cwd"`
	Provider  string               `json:"provider"`
	Model     string               `json:"model"`
	State     agentproto.Activity  `json:"state"`
	Tasks     int                  `json:"tasks"`
	ResetAt   *time.Time           `json:"reset_at"`
	UpdatedAt *time.Time           `json:"updated_at"`
	ParentID  string               `json:"parent_id,omitempty"`
	Worktree  *agentproto.Worktree `json:"worktree,omitempty"`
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
		SessionID: entry.SessionID, Title: entry.Title, Cwd: summary.Cwd, Worktree: summary.Worktree, Provider: summary.Provider, Model: summary.Model,
		State: summary.State, Tasks: summary.Tasks, ResetAt: seconds(summary.ResetAt), UpdatedAt: seconds(summary.UpdatedAt),
		ParentID: summary.ParentID, Unarmed: summary.State == agentproto.Limited && !summary.Live,
	}
}

// writeSessions adds a page of sessions to a table, and writes it.
func writeSessions(t *table, entries []agentproto.SessionEntry, withFolder bool) error {
	row := func(id, state, model, updated, folder, title string) {
		if withFolder {
			t.row(id, state, model, updated, folder, title)
		} else {
			t.row(id, state, model, updated, title)
		}
	}
	if len(t.widths) == 0 && len(entries) > 0 {
		row("ID", "STATE", "MODEL", "UPDATED", "FOLDER", "TITLE")
	}
	now := time.Now()
	for _, entry := range entries {
		session := sessionLineOf(entry)
		if session.ParentID != "" {
			session.Title = "↳ " + session.Title
		}
		if tree := session.Worktree; tree != nil && withFolder {
			session.Cwd = "worktree " + tree.String()
		} else if tree != nil {
			session.Title = "[" + tree.String() + "] " + session.Title
		}
		row(shortID(session.SessionID), session.describe(now), strings.Trim(session.Provider+"/"+session.Model, "/"),
			ago(session.UpdatedAt, now), session.Cwd, session.Title)
	}
	return t.flush()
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
