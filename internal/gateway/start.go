package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"magi/agentproto"
	"magi/internal/client"
)

// actionTimeout bounds starting or stopping a run, which may have to start a host and
// ask an agent for its models.
const actionTimeout = time.Minute

// disconnectPolicy says what becomes of a run when the request that started it ends.
type disconnectPolicy string

const (
	holdRun   disconnectPolicy = "hold"
	cancelRun disconnectPolicy = "cancel"
)

// startRequest is the body of POST /stream.
type startRequest struct {
	Prompt       string           `json:"prompt"`
	SessionID    string           `json:"session_id"`
	Model        string           `json:"model"`
	Effort       string           `json:"effort"`
	Mode         string           `json:"mode"`
	OnDisconnect disconnectPolicy `json:"on_disconnect"`
	CallbackURL  string           `json:"callback_url"`
}

// check refuses what it can before a session is made or changed.
func (r startRequest) check() error {
	switch limit := agentproto.ExtendedLimits().PromptBytes; {
	case strings.TrimSpace(r.Prompt) == "":
		return invalid(`the body needs a "prompt" with some text in it`)
	case len(r.Prompt) > limit:
		return agentproto.Errorf(agentproto.CodeLimitExceeded, "the prompt is over %d MiB: put the text in a file, and name the file", limit>>20)
	case r.OnDisconnect != "" && r.OnDisconnect != holdRun && r.OnDisconnect != cancelRun:
		return invalid(`"on_disconnect" is %.40q: use %q or %q`, r.OnDisconnect, holdRun, cancelRun)
	}
	if r.CallbackURL != "" {
		if err := checkCallbackURL(r.CallbackURL); err != nil {
			return err
		}
	}
	_, err := r.options()
	return err
}

func (r startRequest) options() (client.Options, error) {
	opts := client.Options{SessionID: r.SessionID, OnlyIdle: true}
	opts.Effort = r.Effort
	return opts.With(r.Model, r.Mode)
}

// backend is the connection through which one POST starts its run.
type backend struct {
	conn     *agentproto.Client // nil until it is needed
	draining sync.WaitGroup
}

// drain drops the events, which would pile up: a stream reads them from the log, at its client's pace.
func (b *backend) drain(ctx context.Context) {
	conn := b.conn
	b.draining.Go(func() {
		for gone := error(nil); gone == nil; {
			_, gone = conn.Next(context.WithoutCancel(ctx))
		}
	})
}

func (b *backend) close() {
	if b.conn != nil {
		_ = b.conn.Close() // nothing is left to say
		b.draining.Wait()
		b.conn = nil
	}
}

// fingerprint tells a retry from another request with the same key, without keeping the prompt.
func (r startRequest) fingerprint() string {
	fields := []string{r.Prompt, r.SessionID, r.Model, r.Effort, r.Mode, string(cmp.Or(r.OnDisconnect, holdRun))}
	if r.CallbackURL != "" { // stored fingerprints were made without it
		fields = append(fields, r.CallbackURL)
	}
	return digest(fmt.Sprintf("%q", fields))
}

// streamID derives the id from the idempotency key, so that a retry arrives at the
// same stream on any gateway.
func streamID(key string) string { return digest(cmp.Or(key, rand.Text())) }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:sha256.Size/2])
}

var errKeyReused error = &agentproto.Error{
	Code:    codeKeyReused,
	Message: "this Idempotency-Key was used for another request: use a new key for a new request",
}

// start returns the stream with this id, starting its run unless some gateway has.
func (g *gateway) start(ctx context.Context, backend *backend, id string, request startRequest) (source, error) {
	// A client that leaves now must not cut this off between starting a run and recording it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), actionTimeout)
	defer cancel()
	unlock, err := g.index.lock(ctx, id)
	if err != nil {
		return nil, err
	}
	defer unlock()

	fingerprint := request.fingerprint()
	rec, found, err := g.settle(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case found && rec.request != fingerprint:
		return nil, errKeyReused
	case !found:
		ours, theirs, err := g.mirror.claim(ctx, id, fingerprint)
		defer ours.release(ctx)
		switch {
		case err != nil:
			return nil, err
		case theirs != nil && theirs.Request != fingerprint:
			return nil, errKeyReused
		case theirs != nil:
			return theirs, nil
		}
		rec, err = g.startRun(ctx, backend, ours, record{id: id, request: fingerprint}, request)
		if err != nil {
			return nil, err
		}
	}
	g.mirror.add(rec)
	return g.local(ctx, rec)
}

// startRun records its intent before it sends the prompt. After a crash in between,
// a retry can then look in the log for whether the prompt arrived.
func (g *gateway) startRun(ctx context.Context, backend *backend, claim *claim, rec record, request startRequest) (_ record, err error) {
	wanted, err := g.courier.intend(request.CallbackURL)
	if err != nil {
		return rec, err
	}
	opts, err := request.options()
	if err == nil {
		backend.conn, err = g.Connect(ctx)
	}
	if err != nil {
		return rec, err
	}
	defer backend.drain(ctx)
	session := client.New(backend.conn, opts)
	if err := session.Attach(ctx); err != nil {
		return rec, err
	}
	rec.sessionID = session.ID
	if err := g.index.begin(ctx, rec, wanted); err != nil {
		return rec, err
	}
	if wanted.url != "" {
		defer g.courier.wake()
	}
	claim.keep(ctx, rec.sessionID)
	turn, err := session.Start(ctx, request.Prompt, agentproto.TurnOptions{MessageID: rec.messageID(), CancelOnDisconnect: request.OnDisconnect == cancelRun})
	rec.runID = turn.RunID
	switch code := agentproto.CodeOf(err); {
	case code != "" && code != agentproto.CodeFailed: // refused, so the key is free for a mended request
		return rec, errors.Join(err, g.forget(ctx, rec))
	case err != nil: // of unknown fate
		return rec, err
	}
	if err := g.index.put(ctx, rec); err != nil {
		return rec, fmt.Errorf("the run has started in session %s, but its stream could not be recorded: %w", rec.sessionID, err)
	}
	return rec, nil
}

// messageID names the stream's prompt, so that the log can be asked whether it arrived.
func (r record) messageID() string { return uuid.NewSHA1(uuid.Nil, []byte(r.id)).String() }

// runOf returns the run that took the stream's prompt, or "" if none has.
func (g *gateway) runOf(ctx context.Context, rec record) (string, error) {
	return g.Log.RunOf(ctx, rec.sessionID, rec.messageID())
}
