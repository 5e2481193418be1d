package agentproto

import (
	"errors"
	"fmt"
	"strings"
)

// Code says why a request was refused.
type Code string

// The error codes. docs/protocol.md says when each is given.
const (
	CodeInvalidJSON           Code = "invalid_json"
	CodeFrameTooLarge         Code = "frame_too_large"
	CodeJSONTooDeep           Code = "json_too_deep"
	CodeInvalidRequest        Code = "invalid_request"
	CodeUnsupportedVersion    Code = "unsupported_version"
	CodeDuplicateID           Code = "duplicate_id"
	CodeNotInitialized        Code = "not_initialized"
	CodeAlreadyInitialized    Code = "already_initialized"
	CodeUnknownMethod         Code = "unknown_method"
	CodeUnsupportedCapability Code = "unsupported_capability"
	CodeInvalidParams         Code = "invalid_params"
	CodeLimitExceeded         Code = "limit_exceeded"
	CodeBusy                  Code = "busy"
	CodeStaleRevision         Code = "stale_revision"
	CodeUnknownSession        Code = "unknown_session"
	CodeUnknownModel          Code = "unknown_model"
	CodeUnknownEffort         Code = "unknown_effort"
	CodeNotFound              Code = "not_found"
	CodeProviderUnavailable   Code = "provider_unavailable"
	CodeUntrusted             Code = "untrusted"
	CodeLimited               Code = "limited"
	CodeUncommittedWork       Code = "uncommitted_work"
	CodeStorageFailed         Code = "storage_failed"
	CodeFailed                Code = "failed"
)

// Error is a refused request. Plain clients are sent the code alone.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message,omitempty"`
}

// Errorf returns an [Error] whose message is fit to show to a person.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	if e.Message != "" {
		return e.Message
	}
	return "the backend refused: " + strings.ReplaceAll(string(e.Code), "_", " ")
}

// CodeOf returns the code of the [Error] in err's chain, or "" if there is none.
func CodeOf(err error) Code {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return ""
}

// ErrDisconnected is in the chain of every error that a [Client] returns
// because its backend is gone. The fate of a request that fails so is unknown.
var ErrDisconnected = errors.New("the backend is gone")
