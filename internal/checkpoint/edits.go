package checkpoint

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"magi/internal/snapshot"
)

// heldEdit is what one call of an edit tool did to one file, as seen just before and after it.
type heldEdit struct {
	ToolID string          `json:"tool_id"`
	Change snapshot.Change `json:"change"`
	// Done is set once Change has its To. Overlaps is set if it began before another edit of the file was done.
	Done     bool `json:"done,omitempty"`
	Overlaps bool `json:"overlaps,omitempty"`
}

// Hold records files, given by their real paths, that a call of an edit tool is about to change.
// Before is the run's checkpoint, if an earlier host took that.
func (r *Recorder) Hold(ctx context.Context, before, toolID string, files []string) error {
	return r.updateHeld(ctx, before, func(store *snapshot.Store, root string, held []heldEdit) ([]heldEdit, error) {
		var paths []string
		for _, file := range files {
			if file != "" {
				paths = append(paths, pathFrom(root, file))
			}
		}
		versions, err := store.Read(ctx, root, paths)
		// A call comes twice if its agent asks after the gate, and the file may have been saved meanwhile.
		held = slices.DeleteFunc(held, func(e heldEdit) bool { return e.ToolID == toolID && toolID != "" && !e.Done })
		for p, version := range versions {
			overlaps := slices.ContainsFunc(held, func(e heldEdit) bool { return e.Change.Path == p && !e.Done })
			held = append(held, heldEdit{ToolID: toolID, Change: snapshot.Change{Path: p, From: version}, Overlaps: overlaps})
		}
		return held, err
	})
}

// Edited records the files of a call that was given to Hold, now that it has ended.
func (r *Recorder) Edited(ctx context.Context, toolID string) error {
	return r.updateHeld(ctx, "", func(store *snapshot.Store, root string, held []heldEdit) ([]heldEdit, error) {
		open := map[string]int{} // the index of each of the call's files
		for i, e := range held {
			if e.ToolID == toolID && !e.Done {
				open[e.Change.Path] = i
			}
		}
		versions, err := store.Read(ctx, root, slices.Collect(maps.Keys(open)))
		for p, version := range versions {
			held[open[p]].Change.To, held[open[p]].Done = version, true
		}
		return held, err
	})
}

func (r *Recorder) updateHeld(ctx context.Context, before string, update func(store *snapshot.Store, root string, held []heldEdit) ([]heldEdit, error)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	before = cmp.Or(r.before, before)
	if before == "" {
		return nil
	}
	store, err := r.openStore(ctx, nil)
	if err != nil {
		return err
	}
	defer store.Close()
	if err := r.loadLatest(ctx, store, before); err != nil {
		return err
	}
	held, err := update(store, r.latest.before.Root(r.Origin.Cwd), slices.Clone(r.latest.held))
	if err != nil || slices.Equal(held, r.latest.held) {
		return err
	}
	versions := make([]snapshot.Change, len(held))
	for i, e := range held {
		versions[i] = e.Change
	}
	commit, err := store.Write(ctx, held, versions)
	if err != nil {
		return err
	}
	r.latest.held = held
	return store.Keep(r.ref(before, heldName), commit)
}

// exactEdits returns the changes that some calls made to a file, if each was seen alone from start to end.
func exactEdits(held []heldEdit, p string, toolIDs []string) (changes []snapshot.Change, ok bool) {
	for _, e := range held {
		if e.Change.Path != p || !slices.Contains(toolIDs, e.ToolID) {
			continue
		}
		// One that changed nothing may have been reported before it was written.
		if !e.Done || e.Overlaps || e.Change.From == e.Change.To {
			return nil, false
		}
		changes = append(changes, e.Change)
	}
	return changes, len(changes) == len(toolIDs)
}
