package checkpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"magi/agentproto"
	"magi/internal/snapshot"
)

// intent is the rewind or merge that a session last began. It is written before any file is
// touched. If the log does not have it when the next host starts, it was cut short.
type intent struct {
	Store  snapshot.Location `json:"store"`
	Root   string            `json:"root"`
	Record string            `json:"record"`
	// Pos is where the log ended. The same record may have been carried out before.
	Pos int64 `json:"log_seq"`
}

func (s Session) intentFile() string {
	return filepath.Join(s.Home.SessionDir(s.ID), "changing-files.json")
}

// carryOut makes a record's changes below root, all or none, and returns the record's name.
func (s Session) carryOut(ctx context.Context, store *snapshot.Store, root string, rec record) (string, error) {
	state, err := s.Log.State(ctx, s.ID)
	if err != nil {
		return "", err
	}
	commit, err := s.keep(ctx, store, "", rec)
	if err != nil {
		return "", err
	}
	data, err := json.Marshal(intent{store.Location, root, commit, state.Pos})
	if err == nil {
		err = os.MkdirAll(s.Home.SessionDir(s.ID), 0o700)
	}
	if err == nil {
		err = renameio.WriteFile(s.intentFile(), data, 0o600)
	}
	if err != nil {
		return "", err
	}

	ctx = context.WithoutCancel(ctx) // stopping would take as long, since it must be taken back
	if rec.Landing != nil {
		err = rec.Landing.Make(ctx, store)
		defer rec.Landing.Refresh(ctx)
	}
	if err == nil {
		err = store.Apply(ctx, root, rec.Folder, rec.Changes)
	}
	if err == nil {
		return commit, nil
	}
	if undoErr := s.takeBack(ctx, store, root, rec); undoErr != nil && undoErr.Error() != err.Error() {
		return "", fmt.Errorf("%w; and what was done could not all be taken back: %w", err, undoErr)
	}
	return "", fmt.Errorf("nothing was changed: %w", err)
}

// takeBack reverts as much of a record as was carried out. It is tried only once, since
// the person may do the same by hand later.
func (s Session) takeBack(ctx context.Context, store *snapshot.Store, root string, rec record) error {
	err := store.Revert(ctx, root, rec.Folder, rec.Changes)
	if rec.Landing != nil {
		err = errors.Join(err, rec.Landing.Reverse().Make(ctx, store))
	}
	return errors.Join(err, os.Remove(s.intentFile()))
}

// Recover takes back a rewind or a merge that a crash cut short, and reports whether there was one.
func (s Session) Recover(ctx context.Context) (bool, error) {
	data, err := os.ReadFile(s.intentFile())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	var begun intent
	if err := errors.Join(err, json.Unmarshal(data, &begun)); err != nil {
		return false, err
	}
	rewinds, err := s.Log.Rewinds(ctx, s.ID)
	if err != nil {
		return false, err
	}
	merges, err := s.Log.Merges(ctx, s.ID)
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(append(rewinds, merges...), func(event agentproto.Event) bool { return event.Pos > begun.Pos }) {
		return false, os.Remove(s.intentFile())
	}

	store, err := begun.Store.Open(ctx)
	if err != nil {
		return false, err
	}
	defer store.Close()
	records, err := snapshot.Records[record](ctx, store, begun.Record)
	if err != nil {
		return false, errors.Join(err, os.Remove(s.intentFile()))
	}
	return true, s.takeBack(ctx, store, begun.Root, records[0])
}
