package gateway

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"magi/agentproto"
)

// source is a stream to read: from this machine's log, or from another's copy in Redis.
type source interface {
	// follow sends the events past a position, until the run has finished. While
	// nothing happens it sends an empty batch now and then.
	follow(ctx context.Context, after int64, send func([]frame) error) error
	// result returns the body of the result, or nil while the run is open.
	result(ctx context.Context) ([]byte, error)
}

// handler returns an error only if it has not begun its reply.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		writeError(w, r, err)
	}
}

// methods are the handlers of one path. The mux could pick among them, but would refuse in plain text.
type methods map[string]handler

func (m methods) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	method := r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	if h, ok := m[method]; ok {
		h.ServeHTTP(w, r)
		return
	}
	allowed := strings.Join(slices.Sorted(maps.Keys(m)), ", ")
	w.Header().Set("Allow", allowed)
	writeError(w, r, agentproto.Errorf(codeWrongMethod, "this route takes %s", allowed))
}

func (g *gateway) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/stream", methods{http.MethodPost: g.postStream})
	mux.Handle("/stream/{id}", methods{http.MethodGet: g.getStream, http.MethodDelete: g.deleteStream})
	mux.Handle("/stream/{id}/result", methods{http.MethodGet: g.getResult})
	mux.Handle("/stream/{id}/callback", methods{http.MethodGet: g.getCallback})
	mux.Handle("/stream/{id}/approvals", methods{http.MethodGet: g.getApprovals})
	mux.Handle("/stream/{id}/approvals/{approval}", methods{http.MethodPost: g.postAnswer})
	mux.Handle("/", handler(func(http.ResponseWriter, *http.Request) error {
		return agentproto.Errorf(agentproto.CodeNotFound, "there is no such route: POST /stream starts a run")
	}))

	return handler(func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if !g.authorized(r) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			w.Header().Set("Connection", "close")
			return agentproto.Errorf(codeUnauthorized, "send the gateway's token in the header \"Authorization: Bearer TOKEN\"")
		}
		select {
		case g.slots <- struct{}{}:
			defer func() { <-g.slots }()
		default:
			return agentproto.Errorf(codeUnavailable, "%d requests are in progress: close some streams, or try again shortly", maxRequests)
		}
		mux.ServeHTTP(w, r)
		return nil
	})
}

func (g *gateway) authorized(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Hashes have one length, so the comparison tells nothing of the token's.
	got, want := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(g.Token))
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

func (g *gateway) postStream(w http.ResponseWriter, r *http.Request) error {
	var request startRequest
	if err := readJSON(w, r, &request); err != nil {
		return err
	}
	if err := request.check(); err != nil {
		return err
	}
	after, err := lastEventID(r)
	if err != nil {
		return err
	}
	async := strings.Contains(r.Header.Get("Prefer"), "respond-async")
	if async && request.OnDisconnect == cancelRun {
		return invalid(`"Prefer: respond-async" disconnects at once, so "on_disconnect" cannot be %q: leave one of them out`, cancelRun)
	}
	backend := new(backend)
	defer backend.close()
	id := streamID(r.Header.Get("Idempotency-Key"))
	stream, err := g.start(r.Context(), backend, id, request)
	if err != nil {
		return err
	}
	if async {
		w.Header().Set(streamHeader, id)
		w.Header().Set("Location", "/stream/"+id)
		return writeJSON(w, http.StatusAccepted, struct {
			ID string `json:"stream_id"`
		}{id})
	}
	// Kept open, the backend is how the host learns of a disconnection, even one that
	// is this process dying.
	if request.OnDisconnect != cancelRun {
		backend.close()
	}
	writeEvents(w, r, id, stream, after)
	return nil
}

func (g *gateway) getStream(w http.ResponseWriter, r *http.Request) error {
	after, err := lastEventID(r)
	if err != nil {
		return err
	}
	return g.withStream(r, func(stream source) error {
		writeEvents(w, r, r.PathValue("id"), stream, after)
		return nil
	})
}

func lastEventID(r *http.Request) (int64, error) {
	header := r.Header.Get("Last-Event-ID")
	if header == "" {
		return 0, nil
	}
	after, err := strconv.ParseInt(header, 10, 64)
	if err != nil || after < 0 {
		return 0, invalid("Last-Event-ID is %.40q: send the id of an event of this stream, or leave it out", header)
	}
	return after, nil
}

func (g *gateway) getResult(w http.ResponseWriter, r *http.Request) error {
	return g.withStream(r, func(stream source) error {
		body, err := stream.result(r.Context())
		switch {
		case err != nil:
			return err
		case body == nil:
			writeBody(w, http.StatusAccepted, []byte(`{"status":"running"}`))
		default:
			writeBody(w, http.StatusOK, body)
		}
		return nil
	})
}

func (g *gateway) getCallback(w http.ResponseWriter, r *http.Request) error {
	return g.withOwnStream(r, func(stream local) error {
		state, err := g.index.callback(r.Context(), stream.id)
		if err != nil {
			return err
		}
		if address, err := url.Parse(state.URL); err == nil && address.User != nil {
			state.URL = address.Redacted()
		}
		return writeJSON(w, http.StatusOK, state)
	})
}

func (g *gateway) deleteStream(w http.ResponseWriter, r *http.Request) error {
	return g.withOwnStream(r, func(stream local) error {
		stopped, err := call(r.Context(), stream, agentproto.TurnCancel, agentproto.RunParams{SessionID: stream.sessionID, RunID: stream.runID})
		if err != nil {
			return err
		}
		return writeJSON(w, http.StatusOK, stopped.Host)
	})
}

func (g *gateway) getApprovals(w http.ResponseWriter, r *http.Request) error {
	return g.withOwnStream(r, func(stream local) error {
		approvals, err := stream.approvals(r.Context())
		if err != nil {
			return err
		}
		return writeJSON(w, http.StatusOK, struct {
			Approvals []agentproto.Approval `json:"approvals"`
		}{approvals})
	})
}

func (g *gateway) postAnswer(w http.ResponseWriter, r *http.Request) error {
	return g.withOwnStream(r, func(stream local) error {
		params := agentproto.ApprovalAnswerParams{SessionID: stream.sessionID, ApprovalID: r.PathValue("approval")}
		if err := readJSON(w, r, &params.Answer); err != nil {
			return err
		}
		done, err := call(r.Context(), stream, agentproto.ApprovalAnswer, params)
		if err != nil {
			return err
		}
		return writeJSON(w, http.StatusOK, done)
	})
}

// withStream finds the stream that the request names, here or in Redis.
func (g *gateway) withStream(r *http.Request, use func(source) error) error {
	ctx, id := r.Context(), r.PathValue("id")
	record, found, err := g.index.find(ctx, id)
	if err != nil {
		return err
	}
	if found && record.runID != "" {
		stream, err := g.local(ctx, record)
		if err != nil {
			return err
		}
		return use(stream)
	}
	if !found && g.Redis != nil {
		stream, err := g.Redis.find(ctx, id)
		if err != nil {
			return err
		}
		return use(stream)
	}
	return errNoStream
}

// withOwnStream is withStream for what only the run's own machine can do.
func (g *gateway) withOwnStream(r *http.Request, use func(local) error) error {
	return g.withStream(r, func(stream source) error {
		if other, ok := stream.(*remote); ok {
			return agentproto.Errorf(codeNotOwner, "this run belongs to the gateway on %s: ask there for Stop, approvals and its callback", other.Owner)
		}
		return use(stream.(local))
	})
}
