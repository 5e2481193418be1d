package gateway

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	mathrand "math/rand/v2"
	"net/http"
	"time"

	"magi/agentproto"
)

// retryDelays follow each failed attempt in turn, and add up to a day. They count attempts rather
// than the time since the run's end, so a day with no gateway uses up none.
var retryDelays = []time.Duration{
	2 * time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 4 * time.Hour, 7 * time.Hour, 10 * time.Hour,
}

type callbackState string

const (
	callbackPending   callbackState = "pending"
	callbackDelivered callbackState = "delivered"
	callbackFailed    callbackState = "failed"
)

// A callback is the promise to POST a stream's result, and the body of GET /stream/{id}/callback.
// It holds nothing of the result, which each attempt reads from the log.
type callback struct {
	streamID string

	State         callbackState `json:"state"`
	URL           string        `json:"url"`
	WebhookID     string        `json:"webhook_id"`
	Attempts      int           `json:"attempts"`
	LastAttemptAt time.Time     `json:"last_attempt_at,omitzero"`
	LastStatus    int           `json:"last_status,omitempty"`
	LastError     string        `json:"last_error,omitempty"`
	NextAttemptAt time.Time     `json:"next_attempt_at,omitzero"`
}

var errNoCallback error = &agentproto.Error{
	Code:    agentproto.CodeNotFound,
	Message: `this stream has no callback: the POST that started it had no "callback_url"`,
}

// after returns the callback as it stands after an attempt that has just ended.
func (c callback) after(tried attempt, now time.Time) callback {
	c.LastAttemptAt, c.LastStatus, c.LastError, c.NextAttemptAt = tried.at, tried.status, tried.problem, time.Time{}
	switch {
	case tried.problem == "":
		c.State = callbackDelivered
	case tried.status == http.StatusGone || c.Attempts >= len(retryDelays):
		c.State = callbackFailed
	default:
		delay, next := retryDelays[c.Attempts], retryDelays[min(c.Attempts+1, len(retryDelays)-1)]
		delay += mathrand.N(delay / 10) //nolint:gosec // so that those which failed together do not return together
		c.NextAttemptAt = now.Add(max(delay, min(tried.retryAfter, next)))
	}
	c.Attempts++
	return c
}

// An intent is a callback that is yet to be stored. The zero value is none.
type intent struct{ url, courier string }

// begin records a new stream and its callback, both or neither.
func (x *index) begin(ctx context.Context, rec record, wanted intent) error {
	tx, err := x.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()               // does nothing after a commit
	_, err = tx.ExecContext(ctx, deleteRecord, rec.id) // an earlier one with no run, and so its callback
	if err == nil {
		_, err = tx.ExecContext(ctx, putRecord, rec.id, rec.request, rec.sessionID, rec.runID)
	}
	if err == nil && wanted.url != "" {
		_, err = tx.ExecContext(ctx, `INSERT INTO callbacks (stream_id, webhook_id, url, courier) VALUES (?, ?, ?, ?)`,
			rec.id, "msg_"+rand.Text(), wanted.url, wanted.courier)
	}
	if err != nil {
		return err
	}
	return tx.Commit()
}

func (x *index) callback(ctx context.Context, streamID string) (callback, error) {
	c := callback{streamID: streamID}
	var last, next int64
	err := x.db.QueryRowContext(ctx, `
		SELECT state, url, webhook_id, attempts, last_attempt_at, last_status, last_error, next_attempt_at
		FROM callbacks WHERE stream_id = ?`, streamID,
	).Scan(&c.State, &c.URL, &c.WebhookID, &c.Attempts, &last, &c.LastStatus, &c.LastError, &next)
	if errors.Is(err, sql.ErrNoRows) {
		return c, errNoCallback
	}
	c.LastAttemptAt, c.NextAttemptAt = fromMillis(last), fromMillis(next)
	return c, err
}

func (x *index) updateCallback(ctx context.Context, c callback) error {
	_, err := x.db.ExecContext(ctx, `
		UPDATE callbacks SET state = ?, attempts = ?, last_attempt_at = ?, last_status = ?, last_error = ?, next_attempt_at = ?
		WHERE stream_id = ? AND webhook_id = ?`,
		c.State, c.Attempts, toMillis(c.LastAttemptAt), c.LastStatus, c.LastError, toMillis(c.NextAttemptAt), c.streamID, c.WebhookID)
	return err
}

// A callbackKey names a callback. The stream's id alone would not: a new stream can have it once
// the session is deleted.
type callbackKey struct{ streamID, webhookID string }

// pendingCallbacks lists those that are still to be delivered, by courier.
func (x *index) pendingCallbacks(ctx context.Context) (map[string][]callbackKey, error) {
	rows, err := x.db.QueryContext(ctx, `SELECT courier, stream_id, webhook_id FROM callbacks WHERE state = 'pending'`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	pending := map[string][]callbackKey{}
	for rows.Next() {
		var courier string
		var key callbackKey
		if err := rows.Scan(&courier, &key.streamID, &key.webhookID); err != nil {
			return nil, err
		}
		pending[courier] = append(pending[courier], key)
	}
	return pending, rows.Err()
}

func (x *index) moveCallbacks(ctx context.Context, from, to string) error {
	_, err := x.db.ExecContext(ctx, `UPDATE callbacks SET courier = ? WHERE courier = ? AND state = 'pending'`, to, from)
	return err
}

func toMillis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func fromMillis(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}
