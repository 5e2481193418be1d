package modelapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxErrorBytes holds any real error, and cuts a gateway's web page short.
	maxErrorBytes = 4 << 10
	// maxErrorDepth is enough for an error that has passed through two gateways.
	maxErrorDepth = 12
)

// APIError is a refusal by the server. Status is 0 if it came inside a stream
// and named none.
type APIError struct {
	Status int
	Header http.Header
	// Message is for a person. Body is all that the server said, codes included.
	Message, Body string
}

func (e *APIError) Error() string {
	if e.Status == 0 {
		return e.Message
	}
	return fmt.Sprintf("HTTP %d: %s", e.Status, cmp.Or(e.Message, http.StatusText(e.Status)))
}

// Mentions reports whether the server used any of the words, which are in lower case.
func (e *APIError) Mentions(words ...string) bool {
	body := strings.ToLower(e.Body)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(body, word) })
}

// Passing reports whether the vendors' own SDKs would try the request again.
func (e *APIError) Passing() bool {
	if advice, err := strconv.ParseBool(e.Header.Get("X-Should-Retry")); err == nil {
		return advice
	}
	if e.Status == 0 {
		return e.Mentions("server_error", "server error", "api_error", "internal", "upstream", "timeout", "try again", "retry")
	}
	return e.Status == http.StatusRequestTimeout || e.Status == http.StatusConflict ||
		e.Status >= http.StatusInternalServerError && !e.Mentions(outOfMemory...)
}

// ConnectionError is a request that got no whole reply.
type ConnectionError struct {
	Host string
	Err  error
}

func (e *ConnectionError) Error() string {
	return fmt.Sprintf("the connection to %s failed: %v", e.Host, e.Err)
}

func (e *ConnectionError) Unwrap() error { return e.Err }

// Unreachable reports whether err is a failure to connect to the server or its proxy.
func Unreachable(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && (failed.Op == "dial" || failed.Op == "proxyconnect")
}

func newAPIError(body string) *APIError {
	cut := func(s string) string {
		return strings.TrimSpace(strings.ToValidUTF8(s[:min(len(s), maxErrorBytes)], ""))
	}
	e := new(APIError)
	e.Message, e.Body = cut(cmp.Or(e.read([]byte(body), 0), body)), cut(body)
	if _, title, ok := strings.Cut(e.Message, "<title>"); ok {
		e.Message, _, _ = strings.Cut(title, "</title>")
	}
	return e
}

// read finds the message in the shapes that servers give their errors, which
// gateways nest and quote. It sets Status to the outermost that is named.
func (e *APIError) read(data []byte, depth int) string {
	var text string
	var list []json.RawMessage
	var object struct {
		Error, Message, Detail, Msg json.RawMessage
		Loc                         []any // the field that a validator refuses
		Code                        json.RawMessage
		Metadata                    struct{ Raw json.RawMessage } // OpenRouter's: what the provider said
	}
	inner := func(data []byte) string { return e.read(data, depth+1) }
	switch {
	case len(data) == 0 || depth > maxErrorDepth:
		return ""
	case json.Unmarshal(data, &text) == nil:
		return cmp.Or(inner([]byte(text)), text)
	case json.Unmarshal(data, &list) == nil && len(list) > 0:
		return inner(list[0])
	}
	lenient(data, &object)
	if code, _ := strconv.Atoi(strings.Trim(string(object.Code), `"`)); e.Status == 0 && code >= http.StatusBadRequest && code < 600 {
		e.Status = code
	}
	message := cmp.Or(inner(object.Error), inner(object.Message), inner(object.Detail), inner(object.Msg))
	if len(object.Loc) > 0 {
		message += fmt.Sprint(": ", object.Loc[len(object.Loc)-1])
	}
	if cause := inner(object.Metadata.Raw); cause != "" {
		message += ": " + cause
	}
	return message
}

// lenient decodes what it can. A field of another type than expected stays empty.
func lenient(data []byte, into any) { _ = json.Unmarshal(data, into) }

// present reports whether a JSON field has a value.
func present(field json.RawMessage) bool { return len(field) > 0 && string(field) != "null" }
