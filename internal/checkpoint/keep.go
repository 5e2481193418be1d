package checkpoint

import (
	"context"
	"slices"

	"magi/agentproto"
	"magi/internal/snapshot"
)

// Keep does or previews the merge of an attempt of one of the session's races. If the race tried
// a run again, what that run changed is taken back in the same step.
// With a conflict in either part, nothing is done.
func (s Session) Keep(ctx context.Context, pos int64, attempt Session, again string, preview bool) (agentproto.MergeResult, *agentproto.Rewound, error) {
	t, err := s.timeline(ctx)
	if err != nil {
		return agentproto.MergeResult{}, nil, err
	}
	if slices.ContainsFunc(t.standing, func(done step) bool { return done.rewind.Kept == attempt.ID }) {
		return agentproto.MergeResult{}, nil, agentproto.Errorf(agentproto.CodeInvalidParams, "that attempt was kept already; undo that first")
	}
	params := agentproto.RewindParams{RunID: again, Files: again != "", Preview: true}
	rewind, merge, _, err := s.RewindAndMerge(ctx, pos, params, attempt)
	for _, path := range rewind.LeftAlone {
		if rewind.Reasons[path] == snapshot.NotHeld {
			merge.Notes = append(merge.Notes, path+" stays as it is: "+snapshot.NotHeld+".")
		} else if !slices.Contains(merge.Conflicts, path) {
			merge.Conflicts = append(merge.Conflicts, path)
		}
	}
	if again != "" {
		merge.Notes = append(append(merge.Notes, "The first attempt's changes are taken back."), rewind.Notes...)
		merge.UpdatePrompt = "" // that would bring the first attempt into the worktree
	}
	if err != nil || preview || len(merge.Conflicts) > 0 {
		return merge, nil, err
	}
	params.Preview = false
	_, done, event, err := s.RewindAndMerge(ctx, pos, params, attempt)
	if event != nil {
		event.Kept = attempt.ID
	}
	done.Notes = merge.Notes
	return done, event, err
}

// Unkeep takes back the keeping of an attempt, if no rewind stands in the way.
func (s Session) Unkeep(ctx context.Context, pos int64, attemptID string, preview bool) (agentproto.MergeResult, *agentproto.Rewound, error) {
	t, err := s.timeline(ctx)
	if err != nil {
		return agentproto.MergeResult{}, nil, err
	}
	if n := len(t.standing); n == 0 || t.standing[n-1].rewind.Kept != attemptID {
		return agentproto.MergeResult{}, nil, agentproto.Errorf(agentproto.CodeNotFound, "there is no merge of that attempt to undo")
	}
	undone, event, err := s.Rewind(ctx, pos, agentproto.RewindParams{Undo: true, Preview: preview})
	result := agentproto.MergeResult{Into: s.Origin.Cwd, Files: undone.Files, Notes: undone.Notes}
	for _, path := range undone.LeftAlone {
		result.Notes = append(result.Notes, path+" stays as it is: "+undone.Reasons[path]+".")
	}
	return result, event, err
}
