package acp

import (
	"context"
	"fmt"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"magi/agentproto"
	"magi/internal/agent"
)

const (
	// cancelAgain is how soon a cancellation is repeated. An agent that is still
	// preparing the turn has nothing to cancel, and may forget that it was asked.
	cancelAgain = 3 * time.Second
	// maxStderrRunes is enough of a line of stderr to hold an error.
	maxStderrRunes = 300
)

// patience is how long an agent may say nothing.
type patience struct {
	// prompted is the time after which the person is told. Few models think
	// for so long without a word, and a limit that is waited out takes longer.
	prompted time.Duration
	// unprompted is the time after which a turn that has no prompt is over.
	unprompted time.Duration
}

var usualPatience = patience{prompted: 30 * time.Second, unprompted: 2 * time.Second}

// supervise starts the goroutines that accompany a turn. The caller holds the lock.
func (s *session) supervise(turn *turn) {
	id := s.t.sessionID
	s.running.Go(func() { s.cancelWhenAsked(turn, id) })
	s.running.Go(func() {
		defer agent.Go(func(ctx context.Context) { s.dialect.observe(ctx, s) })()
		ticker := time.NewTicker(s.patience.unprompted / 4)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				s.noteSilence(turn)
			case <-turn.over:
				return
			case <-s.life.Done():
				return
			}
		}
	})
}

func (s *session) cancelWhenAsked(turn *turn, id sdk.SessionId) {
	steps := []<-chan struct{}{turn.interrupted, s.stdin.promptWritten}
	if turn.unprompted {
		steps = steps[:1]
	}
	for _, step := range steps {
		select {
		case <-step:
		case <-turn.over:
			return
		case <-s.life.Done():
			return
		}
	}
	s.cancel(id)
	close(turn.cancelled)
	for {
		select {
		case <-time.After(cancelAgain):
			s.cancel(id)
		case <-turn.over:
			return
		case <-s.life.Done():
			return
		}
	}
}

// cancel may fail to write, and then the reader finds the agent gone.
func (s *session) cancel(id sdk.SessionId) {
	_ = s.conn.SendNotification(context.Background(), sdk.AgentMethodSessionCancel, sdk.CancelNotification{SessionId: id})
}

// noteSilence ends a turn that has no other end, or tells of one that seems stuck:
// once, and again only if the agent has since written something else to stderr.
func (s *session) noteSilence(turn *turn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.t.turn != turn {
		return
	}
	if len(s.t.approvals) > 0 {
		turn.heard = time.Now()
	}
	silent := time.Since(turn.heard)
	if turn.unprompted && silent >= s.patience.unprompted && (!s.about.announcesIdle || turn.isInterrupted()) {
		s.t.rest()
	}
	if silent < s.patience.prompted || s.t.turn == nil || s.t.callIsRunning() {
		return
	}
	lastWords := lastLine(s.process.StderrTail())
	if turn.toldSilence && lastWords == turn.toldStderr {
		return
	}
	turn.toldSilence, turn.toldStderr, turn.heard = true, lastWords, time.Now()
	text := fmt.Sprintf("%s has been silent for %s. It may be thinking, or waiting out a limit.", s.about.name, silent.Truncate(time.Second))
	if lastWords != "" {
		text += fmt.Sprintf(" It last wrote to stderr: %.*s", maxStderrRunes, lastWords)
	}
	s.t.emit(agentproto.Notice{Text: text, Warning: true})
}

// lastLine passes over the indented lines of a stack trace, and the brace that ends a dump.
func lastLine(text string) (last string) {
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if len(trimmed) > 1 && (last == "" || strings.HasPrefix(line, trimmed)) {
			last = trimmed
		}
	}
	return last
}
