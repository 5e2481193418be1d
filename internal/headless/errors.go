package headless

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"magi/agentproto"
	"magi/internal/permission"
	"magi/internal/plaintext"
)

// ErrStopped is a run that was stopped, and ErrUnfinished one that goes on.
var (
	ErrStopped    = errors.New("stopped")
	ErrUnfinished = errors.New("not finished yet")
)

// FailedError is a run that failed.
type FailedError struct{ agentproto.Failure }

func (e *FailedError) Error() string {
	text := cmp.Or(e.Message, "the run failed: "+string(e.Class))
	switch e.Class {
	case agentproto.FailureUsageLimit, agentproto.FailureOverloaded:
		if now := time.Now(); e.ResetAt.After(now) {
			text += fmt.Sprintf("\nThe limit resets at %s, in %s.", Clock(e.ResetAt, now), e.ResetAt.Sub(now).Round(time.Second))
		}
		return "rate-limited: " + text + "\nWith --wait, magi sits it out."
	case agentproto.FailureInterrupted:
		return "interrupted: " + text
	default:
		return strings.TrimSpace(text + "\n" + e.Advice)
	}
}

// UnattendedError is a run that completed without something that needed a person.
type UnattendedError struct{ Needed []agentproto.Needed }

func (e *UnattendedError) Error() string {
	lines := []string{fmt.Sprintf("declined %s because nobody was there to ask.", plaintext.Count(len(e.Needed), "action"))}
	for _, needed := range e.Needed {
		if advice := "  " + permission.Advice(needed); !slices.Contains(lines, advice) {
			lines = append(lines, advice)
		}
	}
	return strings.Join(lines, "\n")
}

// outcomeError says how a run ended. Its advice names the session, if it speaks of the
// interface's slash commands.
func outcomeError(sessionID string, outcome agentproto.Outcome, failure *agentproto.Failure, needed []agentproto.Needed) error {
	switch outcome {
	case agentproto.Completed:
		if len(needed) > 0 {
			return &UnattendedError{needed}
		}
		return nil
	case agentproto.Cancelled:
		return ErrStopped
	default:
		failed := &FailedError{*cmp.Or(failure, &agentproto.Failure{Class: agentproto.FailureOther})}
		if slashCommand().MatchString(failed.Advice) {
			failed.Advice += fmt.Sprintf("\nThose commands are for `magi attach %s`.", sessionID)
		}
		return failed
	}
}

var slashCommand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(` /[a-z]+[ ,.]`) })
