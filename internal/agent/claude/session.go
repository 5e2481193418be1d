package claude

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
)

// abortWait is how long Close lets an interrupt put the partial answer into the
// history. It takes some 30 ms, and background commands run until it is over.
const abortWait = 100 * time.Millisecond

// session is a running CLI.
type session struct {
	process *proc.Process
	outbox  *agent.Outbox[any]
	running sync.WaitGroup
	ended   chan struct{} // closed when stdout has ended
	err     error         // why; set before ended closes

	// These are what the CLI was last told. Only the host's calls use them.
	model, effort string
	folders       []string

	mu      sync.Mutex
	t       *translator
	started bool // until then, the CLI's end is Start's error and not an event
}

// open starts the CLI and waits for its greeting.
func (d driver) open(ctx context.Context, opts agent.Options, args ...string) (*session, greeting, error) {
	process, err := opts.Group.Start(d.command(opts.Cwd, args))
	if err != nil {
		return nil, greeting{}, err
	}
	s := &session{process: process, outbox: agent.NewOutbox[any](), ended: make(chan struct{}), model: opts.Settings.Model}
	s.t = newTranslator(d.spec, opts, s.outbox.Put)
	first := initialize(s.t.refusesWorktrees)
	s.running.Go(func() { s.outbox.Drain(process.Stdin, s.ended) })
	s.running.Go(s.read)

	body, err := s.call(ctx, first)
	s.mu.Lock()
	if err == nil {
		err = s.err
	}
	if s.t.startErr != nil {
		err = s.t.startErr
	}
	s.started = err == nil
	s.mu.Unlock()
	if err != nil {
		s.kill()
		return nil, greeting{}, err
	}
	return s, agent.Decode[greeting](body), nil
}

func (s *session) read() {
	defer close(s.ended)
	err := agent.ReadLines(displayName, s.process, func(line []byte) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.t.handle(line)
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = err
	s.t.stopFollowing()
	if s.started && !s.t.closing {
		s.t.emit(agent.Exited{Err: err})
	}
}

// call makes a control request and waits for the reply.
func (s *session) call(ctx context.Context, r request) (json.RawMessage, error) {
	replied := make(chan reply, 1)
	s.mu.Lock()
	s.t.request(r, func(answer reply) { replied <- answer })
	s.mu.Unlock()
	select {
	case answer := <-replied:
		if answer.Subtype == "error" {
			return nil, errors.New(answer.Error)
		}
		return answer.Body, nil
	case <-s.ended:
		return nil, s.err
	case <-ctx.Done():
		return nil, fmt.Errorf("wait for %s: %w", displayName, ctx.Err())
	}
}

func (s *session) Send(ctx context.Context, turn agent.Turn) error {
	prompt, err := compose(turn.Preface, turn.Messages)
	if err != nil {
		return err
	}
	if err := s.apply(ctx, turn.Settings); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.t.askFolders()
	s.t.begin(turn.ID, prompt)
	s.t.askContextWindow()
	return nil
}

// apply tells the CLI of the settings that differ from its own.
func (s *session) apply(ctx context.Context, want agent.Settings) error {
	if want.Model != s.model && want.Model != "" {
		if _, err := s.call(ctx, request{Subtype: "set_model", Model: want.Model}); err != nil {
			// An unknown name is tried on the server, so this can be any of its errors.
			return &agent.FailureError{Failure: *agent.Classify(fmt.Sprintf("switch to the model %s: %v", want.Model, err), 0)}
		}
		s.model = want.Model
	}
	if want.Effort != s.effort {
		settings := flagSettings{Effort: json.RawMessage("null")}
		if want.Effort != "" {
			settings.Effort, _ = json.Marshal(want.Effort) // a string always encodes
		}
		if _, err := s.call(ctx, request{Subtype: "apply_flag_settings", Settings: &settings}); err != nil {
			return fmt.Errorf("set the effort: %w", err)
		}
		s.effort = want.Effort
	}
	return s.SetAccess(ctx, want.Access)
}

// SetAccess implements agent.AccessSetter.
func (s *session) SetAccess(ctx context.Context, want agent.Access) error {
	if !slices.Equal(want.Folders, s.folders) {
		settings := flagSettings{Permissions: &flagPermissions{Folders: append([]string{}, want.Folders...)}}
		if _, err := s.call(ctx, request{Subtype: "apply_flag_settings", Settings: &settings}); err != nil {
			return fmt.Errorf("add the folders: %w", err)
		}
		s.folders = want.Folders
	}

	mode := modeFor(want.Mode)
	s.mu.Lock()
	current := s.t.mode // the model enters and leaves plan mode too
	s.t.mode, s.t.sessionMode = mode, want.Mode
	s.t.renewHooks()
	s.mu.Unlock()
	if mode != current {
		if _, err := s.call(ctx, request{Subtype: "set_permission_mode", Mode: mode}); err != nil {
			s.mu.Lock()
			s.t.mode = current
			s.mu.Unlock()
			return fmt.Errorf("set the mode: %w", err)
		}
	}
	return nil
}

func (s *session) Steer(_ context.Context, turnID string, message agentproto.Message) error {
	prompt, err := compose("", []agentproto.Message{message})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.t.steer(turnID, prompt)
	return nil
}

func (s *session) Withdraw(ctx context.Context, messageID string) bool {
	withdrawn := make(chan bool, 1)
	s.mu.Lock()
	s.t.withdraw(messageID, func(inTime bool) { withdrawn <- inTime })
	s.mu.Unlock()
	select {
	case inTime := <-withdrawn:
		return inTime
	case <-s.ended:
	case <-ctx.Done():
	}
	return false
}

func (s *session) Interrupt(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.t.interrupt()
	return nil
}

func (s *session) Answer(_ context.Context, approvalID string, answer agentproto.Answer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.t.answer(approvalID, answer)
	return nil
}

// Gated implements agent.Gated.
func (*session) Gated() bool { return true }

// Background implements agent.Backgrounder.
func (s *session) Background(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.t.stopAwaiting()
	return nil
}

func (s *session) KillTask(ctx context.Context, taskID string) error {
	s.mu.Lock()
	s.t.markKilled(taskID)
	s.mu.Unlock()
	_, err := s.call(ctx, request{Subtype: "stop_task", TaskID: taskID})
	return err
}

// Close uses SIGTERM, on which the CLI kills its commands and saves the
// session. At the end of its input it would go on working.
func (s *session) Close(ctx context.Context) {
	s.mu.Lock()
	aborted := s.t.beginClosing()
	s.mu.Unlock()
	select {
	case <-aborted:
	case <-s.ended:
	case <-time.After(abortWait):
	}
	_ = s.process.Signal(syscall.SIGTERM) // if the keeper cannot, the host kills the group
	select {
	case <-s.process.Done():
	case <-ctx.Done():
	}
	s.release()
}

// kill ends a CLI that has no conversation to save.
func (s *session) kill() {
	s.process.Kill()
	s.release()
}

func (s *session) release() {
	_ = s.process.Stdin.Close()
	_ = s.process.Stdout.Close()
	s.running.Wait()
}
