package session

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"fmt"

	"github.com/google/uuid"

	"magi/agentproto"
)

// A batch of events ends at either bound, so that a reader far behind catches
// up in flat memory, and a page of history is quick to send and draw.
const (
	batchEvents = 512
	batchBytes  = 512 << 10
)

const eventsAfter = "SELECT " + eventColumns + " FROM events WHERE session = (SELECT key FROM sessions WHERE id = ?) AND pos > ? ORDER BY pos"

// Events returns the next events past a position, and reports whether more follow.
func (s *Store) Events(ctx context.Context, id string, after int64) (events []agentproto.Event, more bool, err error) {
	// A batch is soon read, and watching ctx meanwhile would take two goroutines.
	rows, err := s.eventsAfter.QueryContext(context.WithoutCancel(ctx), id, after)
	if err != nil {
		return nil, false, err
	}
	batch, more, err := readBatch(rows, batchEvents)
	for _, row := range batch {
		events = append(events, row.event(id))
	}
	return events, more, err
}

// readBatch returns the first events of rows, which it closes.
func readBatch(rows *sql.Rows, limit int) (batch []eventRow, more bool, err error) {
	defer rows.Close()
	for size := 0; rows.Next(); {
		if len(batch) == limit || size >= batchBytes {
			return batch, true, nil
		}
		row, err := scanEvent(rows)
		if err != nil {
			return nil, false, err
		}
		size += len(row.data)
		batch = append(batch, row)
	}
	return batch, false, rows.Err()
}

const eventColumns = "pos, run_id, at, name, item, data"

type eventRow struct {
	pos, at     int64
	runID, name string
	item        sql.NullString
	data        []byte
}

func scanEvent(rows *sql.Rows) (row eventRow, err error) {
	err = rows.Scan(&row.pos, &row.runID, &row.at, &row.name, &row.item, &row.data)
	return row, err
}

func (r eventRow) event(sessionID string) agentproto.Event {
	payload := agentproto.DecodePayload(r.name, r.data)
	switch data := payload.(type) {
	case agentproto.InputPersisted:
		data.Revision, data.Durable = Revision(sessionID, r.pos), true
		payload = data
	case agentproto.RunFinished:
		data.Revision, data.Persistence = Revision(sessionID, r.pos), "durable"
		payload = data
	}
	return agentproto.Event{SessionID: sessionID, RunID: r.runID, Pos: r.pos, At: fromMillis(r.at), Data: payload}
}

// Revision names a session's history as of a position. The protocol wants a
// UUID; this one carries the position, so that no table of them is needed.
func Revision(sessionID string, pos int64) string {
	hash := sha256.Sum256(fmt.Appendf(nil, "%s@%d", sessionID, pos))
	var revision uuid.UUID
	copy(revision[:], hash[:])
	binary.BigEndian.PutUint64(revision[8:], uint64(pos)|0x80<<56) //nolint:gosec // positions are not negative
	revision[6] = revision[6]&0x0f | 0x40
	return revision.String()
}

// Position is the inverse of [Revision]. It fails for any other text.
func Position(sessionID, revision string) (int64, error) {
	parsed, _ := uuid.Parse(revision)                               // checked below
	pos := int64(binary.BigEndian.Uint64(parsed[8:]) & (1<<56 - 1)) //nolint:gosec // 56 bits fit
	if Revision(sessionID, pos) != revision {
		return 0, agentproto.Errorf(agentproto.CodeStaleRevision, "%q is not a revision of this session", revision)
	}
	return pos, nil
}
