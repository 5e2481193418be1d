package session

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"strings"

	"magi/agentproto"
)

// Run says where in the log a run is. Last is 0 while it is open. Before and
// After are its checkpoints, where it has them.
type Run struct {
	ID, SessionID string
	First, Last   int64
	Before, After string
	// Waited is set if it met a usage limit.
	Waited bool
}

const runColumns = "runs.id, sessions.id, first_pos, last_pos, waited, before_commit, after_commit FROM runs JOIN sessions ON session = key"

func scanRun(rows *sql.Rows) (run Run, err error) {
	err = rows.Scan(&run.ID, &run.SessionID, &run.First, &run.Last, &run.Waited, &run.Before, &run.After)
	return run, err
}

// Run finds a run by its id alone.
func (s *Store) Run(ctx context.Context, runID string) (Run, error) {
	runs, err := query(ctx, s.db, scanRun, "SELECT "+runColumns+" WHERE runs.id = ?", runID)
	if err == nil && len(runs) == 0 {
		err = agentproto.Errorf(agentproto.CodeNotFound, "there is no run %q", runID)
	}
	if err != nil {
		return Run{}, err
	}
	return runs[0], nil
}

// Runs returns a session's runs, oldest first, less those that were rewound.
func (s *Store) Runs(ctx context.Context, id string) ([]Run, error) {
	runs, err := query(ctx, s.db, scanRun, "SELECT "+runColumns+" WHERE sessions.id = ? ORDER BY first_pos", id)
	rewound, _, rewindErr := s.LastRewind(ctx, id)
	return slices.DeleteFunc(runs, func(run Run) bool { return isCut(rewound.Cuts, run.First) }), errors.Join(err, rewindErr)
}

// RunOf returns the run that took a message, or "" if none has.
func (s *Store) RunOf(ctx context.Context, id, messageID string) (string, error) {
	var runID string
	err := s.db.QueryRowContext(ctx, `SELECT run_id FROM events INDEXED BY events_by_item
		WHERE session = (SELECT key FROM sessions WHERE id = ?) AND item = 'm' || ?`, id, messageID).Scan(&runID)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return runID, err
}

// FindRun returns the index of the run that ref names: by a unique prefix of
// its id, by its number counted from 1, or, if ref is empty, the last.
func FindRun(runs []Run, ref string) (int, error) {
	if len(runs) == 0 {
		return 0, agentproto.Errorf(agentproto.CodeNotFound, "the session has had no run yet")
	}
	if ref == "" {
		return len(runs) - 1, nil
	}
	if number, err := strconv.Atoi(ref); err == nil && number >= 1 && number <= len(runs) {
		return number - 1, nil
	}
	matches := func(run Run) bool { return strings.HasPrefix(run.ID, ref) }
	first := slices.IndexFunc(runs, matches)
	if first < 0 || slices.ContainsFunc(runs[first+1:], matches) {
		return 0, agentproto.Errorf(agentproto.CodeNotFound, "%q names no one run; give a run's id, or a number from 1 to %d", ref, len(runs))
	}
	return first, nil
}

// Result returns a run's final message, and how it ended.
func (s *Store) Result(ctx context.Context, run Run) (agentproto.RunResult, error) {
	result := agentproto.RunResult{RunID: run.ID}
	var answers agentproto.Answers
	q := HistoryQuery{AsOf: run.Last, After: run.First - 1, Limit: batchEvents, Uncut: true}
	for more := true; more; {
		var events []agentproto.Event
		var err error
		if events, more, err = s.History(ctx, run.SessionID, q); err != nil {
			return result, err
		}
		for _, event := range events {
			q.After = event.Pos
			if event.RunID != run.ID {
				continue
			}
			switch data := event.Data.(type) {
			case agentproto.RunStarted:
				result.StartedAt = event.At
			case agentproto.RunFinished:
				result.Outcome, result.Failure, result.FinishedAt = data.Outcome, data.Failure, event.At
			case agentproto.Tool:
				if !data.ByPerson {
					result.ToolCalls++
				}
			case agentproto.ApprovalResolved:
				if data.Needed != nil {
					result.Needed = append(result.Needed, *data.Needed)
				}
			}
			answers.Add(event.Data)
		}
	}
	result.Text = answers.Final(result.Outcome)
	return result, nil
}
