package codex

import (
	"encoding/json"
	"strconv"
)

// incoming is a reply, a request or a notification. Each side counts its own
// requests, so only Method tells the first two apart.
type incoming struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *refusal
}

type outgoing struct {
	ID     json.RawMessage `json:"id,omitempty"`
	Method string          `json:"method,omitempty"`
	Params any             `json:"params,omitempty"`
	Result any             `json:"result,omitempty"`
	Error  *refusal        `json:"error,omitempty"`
}

// refusal is an error reply. Codex gives nearly all of them the same code.
type refusal struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

const (
	methodNotFound = -32601
	internalError  = -32603
)

func (r *refusal) Error() string { return "codex: " + r.Message }

// rpc matches replies to requests. A reply's callback runs in the order of
// Codex's output, among the notifications.
type rpc struct {
	write   func(outgoing)
	count   int
	pending map[string]func(json.RawMessage, error)
}

// call sends a request. Done is nil if the reply does not matter.
func (r *rpc) call(method string, params any, done func(result json.RawMessage, err error)) {
	r.count++
	id := strconv.Itoa(r.count)
	if done != nil {
		r.pending[id] = done
	}
	r.write(outgoing{ID: json.RawMessage(id), Method: method, Params: params})
}

func (r *rpc) settle(reply incoming) {
	done, ok := r.pending[string(reply.ID)]
	if !ok {
		return
	}
	delete(r.pending, string(reply.ID))
	if reply.Error != nil {
		done(nil, reply.Error)
		return
	}
	done(reply.Result, nil)
}
