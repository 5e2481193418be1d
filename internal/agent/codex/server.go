package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
)

// receiptGrace bounds an interrupt's wait for Codex to acknowledge the prompt.
// That takes milliseconds, unless a hook or a compaction comes first.
const receiptGrace = time.Second

// server is a running `codex app-server`. It implements agent.Agent.
type server struct {
	process *proc.Process
	cwd     string
	outbox  *agent.Outbox[outgoing]
	running sync.WaitGroup

	forecaster    forecaster // fixed once Codex is greeted
	stopForecasts context.CancelFunc

	ended chan struct{} // closed when nothing more will be read
	cause error         // set before ended closes

	mu           sync.Mutex
	conversation *conversation
	grace        *time.Timer
}

func launch(spec agent.Spec, opts agent.Options) (*server, error) {
	process, err := opts.Group.Start(spec.Run(opts.Cwd, []string{"app-server", "-c", gateHook}))
	if err != nil {
		return nil, err
	}
	s := &server{
		process: process, cwd: opts.Cwd, outbox: agent.NewOutbox[outgoing](), ended: make(chan struct{}),
		forecaster: forecaster{spec: spec, group: opts.Group},
	}
	s.conversation = newConversation(opts.Emit, s.outbox.Put, spec.Getenv("SHELL"))
	forecasts, stop := context.WithCancel(context.Background())
	s.stopForecasts = stop
	s.conversation.foresee = func(command gatedCall, then func(forecast)) {
		s.running.Go(func() {
			f := s.forecaster.foresee(forecasts, command)
			_ = s.do(func(*conversation) { then(f) }) // the host hears of an exit anyway
		})
	}
	s.running.Go(s.read)
	s.running.Go(func() { s.outbox.Drain(process.Stdin, s.ended) })
	return s, nil
}

func (s *server) read() {
	err := agent.ReadLines("codex", s.process, func(line []byte) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.conversation.receive(line)
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cause = err
	close(s.ended)
	s.conversation.exited(err)
}

// do runs step on the conversation, unless Codex has ended.
func (s *server) do(step func(*conversation)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cause == nil {
		step(s.conversation)
	}
	return s.cause
}

// ask sends a request and waits for its result.
func ask[Result any](ctx context.Context, s *server, method string, params any) (result Result, err error) {
	type reply struct {
		result json.RawMessage
		err    error
	}
	replies := make(chan reply, 1)
	if err := s.do(func(c *conversation) {
		c.rpc.call(method, params, func(result json.RawMessage, err error) { replies <- reply{result, err} })
	}); err != nil {
		return result, err
	}
	select {
	case r := <-replies:
		return agent.Decode[Result](r.result), r.err
	case <-s.ended:
		return result, s.cause
	case <-ctx.Done():
		return result, errors.Join(errors.New("codex did not answer "+method), ctx.Err())
	}
}

func (s *server) Send(_ context.Context, turn agent.Turn) error {
	if err := cmp.Or(checkImages(turn.Messages...), s.conversation.sandboxes.check(turn.Settings.Mode)); err != nil {
		return err
	}
	return s.do(func(c *conversation) { c.send(turn) })
}

// SetAccess implements agent.AccessSetter.
func (s *server) SetAccess(_ context.Context, access agent.Access) error {
	if err := s.conversation.sandboxes.check(access.Mode); err != nil {
		return err
	}
	return s.do(func(c *conversation) { c.setAccess(access) })
}

// Gated implements agent.Gated. Modes are withheld just when Codex does not run the hook.
func (s *server) Gated() bool { return len(s.conversation.sandboxes.withheld) == 0 }

func (s *server) Steer(_ context.Context, turnID string, message agentproto.Message) error {
	if err := checkImages(message); err != nil {
		return err
	}
	return s.do(func(c *conversation) { c.steer(turnID, message) })
}

func (s *server) Withdraw(_ context.Context, messageID string) (inTime bool) {
	_ = s.do(func(c *conversation) { inTime = c.withdraw(messageID) }) // the host hears of an exit anyway
	return inTime
}

func (s *server) Interrupt(context.Context) error {
	return s.do(func(c *conversation) {
		c.interrupt()
		if t := c.turn; t != nil && t.prompt != "" {
			s.stopGrace()
			s.grace = time.AfterFunc(receiptGrace, func() {
				_ = s.do(func(c *conversation) { c.hurry(t) }) // the host hears of an exit anyway
			})
		}
	})
}

func (s *server) stopGrace() {
	if s.grace != nil {
		s.grace.Stop()
	}
}

func (s *server) Answer(_ context.Context, approvalID string, answer agentproto.Answer) error {
	return s.do(func(c *conversation) { c.answer(approvalID, answer) })
}

func (s *server) KillTask(_ context.Context, taskID string) error {
	return s.do(func(c *conversation) { c.killTask(taskID) })
}

// Close ends the turns and commands before it closes stdin, so that the history
// records them as interrupted.
func (s *server) Close(ctx context.Context) {
	s.stopForecasts()
	quiet := make(chan struct{})
	_ = s.do(func(c *conversation) { c.close(func() { close(quiet) }) }) // if it has ended, so has the wait
	select {
	case <-quiet:
	case <-s.ended:
	case <-ctx.Done():
	}
	_ = s.process.Stdin.Close()
	select {
	case <-s.ended:
	case <-ctx.Done():
	}
	s.mu.Lock()
	s.stopGrace()
	cutShort := s.conversation.hasCommands() || s.conversation.placeholdersLeft
	s.mu.Unlock()
	if cutShort || ctx.Err() != nil {
		s.process.Kill()
	}
	_ = s.process.Stdout.Close()
	s.running.Wait()
	if cutShort {
		s.conversation.placeholders.remove()
	}
}
