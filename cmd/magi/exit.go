package main

import (
	"errors"
	"fmt"

	"magi/agentproto"
	"magi/internal/headless"
)

// The exit codes are a contract.
const (
	exitDone       = 0
	exitFailed     = 1
	exitMisuse     = 2
	exitUnfinished = 3
	exitUnattended = 4
	exitLimited    = 75
	exitTimedOut   = 124
	exitStopped    = 130
)

var errTimedOut = errors.New("timed out")

// misuseError is a mistake on the command line.
type misuseError struct{ error }

func (e misuseError) Unwrap() error { return e.error }

func misusef(format string, args ...any) error { return misuseError{fmt.Errorf(format, args...)} }

func exitCode(err error) int {
	if _, ok := errors.AsType[misuseError](err); ok {
		return exitMisuse
	}
	if failed, ok := errors.AsType[*headless.FailedError](err); ok {
		if failed.Class == agentproto.FailureUsageLimit || failed.Class == agentproto.FailureOverloaded {
			return exitLimited
		}
	}
	if _, ok := errors.AsType[*headless.UnattendedError](err); ok {
		return exitUnattended
	}
	switch code := agentproto.CodeOf(err); {
	case err == nil:
		return exitDone
	case errors.Is(err, errTimedOut):
		return exitTimedOut
	case errors.Is(err, headless.ErrStopped):
		return exitStopped
	case errors.Is(err, headless.ErrUnfinished):
		return exitUnfinished
	case code == agentproto.CodeLimited:
		return exitLimited
	case code == agentproto.CodeUnknownModel, code == agentproto.CodeUnknownEffort,
		code == agentproto.CodeInvalidParams, code == agentproto.CodeLimitExceeded:
		return exitMisuse
	}
	return exitFailed
}
