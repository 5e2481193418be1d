package session

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"reflect"
	"sync"

	"magi/agentproto"
)

// foldRevision must be raised when State.Apply comes to fold stored events
// differently. A change to State's fields is noticed without it.
const foldRevision = 1

// snapshot is a state as it is stored. The version lies beside the state's own
// fields, so an older host that replaces the snapshot also removes the version.
type snapshot struct {
	Version uint32 `json:"snapshot_version"`
	agentproto.State
}

var snapshotVersion = sync.OnceValue(func() uint32 { return versionOf(reflect.TypeFor[agentproto.State]()) })

func versionOf(state reflect.Type) uint32 {
	hash := crc32.NewIEEE()
	fmt.Fprint(hash, foldRevision)
	describe(hash, state, map[reflect.Type]bool{})
	return hash.Sum32()
}

// describe writes the names and kinds of all that a type holds.
func describe(out io.Writer, t reflect.Type, seen map[reflect.Type]bool) {
	fmt.Fprint(out, t.Kind(), " ")
	switch kind := t.Kind(); {
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
		describe(out, t.Elem(), seen)
	case kind == reflect.Struct && !seen[t]:
		seen[t] = true
		for field := range t.Fields() {
			if field.IsExported() {
				fmt.Fprint(out, field.Name, field.Tag, " ")
				describe(out, field.Type, seen)
			}
		}
	}
}

// State returns where a session stands.
func (s *Store) State(ctx context.Context, id string) (agentproto.State, error) {
	state, _, err := s.fold(ctx, id)
	return state, err
}

// fold applies the events that follow the snapshot, and returns the snapshot's
// position too. If that is damaged or of another version, it applies them all.
func (s *Store) fold(ctx context.Context, id string) (state agentproto.State, snapshotPos int64, err error) {
	var text []byte
	err = s.db.QueryRowContext(ctx, "SELECT state FROM sessions LEFT JOIN snapshots ON session = key WHERE id = ?", id).Scan(&text)
	if errors.Is(err, sql.ErrNoRows) {
		return state, 0, unknownSession(id)
	}
	if err != nil {
		return state, 0, err
	}
	var stored snapshot
	if json.Unmarshal(text, &stored) == nil && stored.Version == snapshotVersion() {
		state, snapshotPos = stored.State, stored.Pos
	}
	for more := true; more; {
		var events []agentproto.Event
		events, more, err = s.Events(ctx, id, state.Pos)
		for _, event := range events {
			state.Apply(event)
		}
	}
	return state, snapshotPos, err
}

func (l *Log) saveSnapshot(ctx context.Context, tx *sql.Tx) error {
	text, err := json.Marshal(snapshot{Version: snapshotVersion(), State: l.state})
	if err != nil {
		return err
	}
	l.snapshotPos, l.snapshotDebt = l.state.Pos, len(text)
	_, err = tx.ExecContext(ctx, "INSERT OR REPLACE INTO snapshots (session, state) VALUES (?, ?)", l.key, string(text))
	return err
}
