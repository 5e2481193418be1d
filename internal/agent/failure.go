package agent

import (
	"errors"
	"time"

	"magi/agentproto"
	"magi/internal/failure"
)

// Classify reads a provider's error: never an answer or a tool's output. Status
// is its HTTP status, or 0. A driver that has a structured class or reset time
// sets them over the result, and for a login error sets LoginAdvice.
func Classify(text string, status int) *agentproto.Failure {
	found := failure.Classify(text, status, time.Now())
	class := agentproto.FailureClass(found.Class)
	if found.Class == failure.Other && failure.Dropped(text) {
		class = agentproto.FailureConnection
	}
	return &agentproto.Failure{Class: class, Message: text, ResetAt: found.ResetAt}
}

// FailureError is an error whose class is known.
type FailureError struct{ agentproto.Failure }

func (e *FailureError) Error() string { return e.Message }

// FailureOf returns the failure in err's chain, or one of the class "other".
func FailureOf(err error) *agentproto.Failure {
	if known, ok := errors.AsType[*FailureError](err); ok {
		return &known.Failure
	}
	return &agentproto.Failure{Class: agentproto.FailureOther, Message: err.Error()}
}

// LoginAdvice is the Advice of a login error that a command mends, if one is known.
func LoginAdvice(command string) string {
	if command == "" {
		return ""
	}
	return "Run `" + command + "`, then try again."
}
