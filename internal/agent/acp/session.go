package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
)

// cancelWait is how long Close lets a cancelled turn end before the agent gets
// SIGTERM. Background commands run until it is over.
const cancelWait = 100 * time.Millisecond

// session is a running agent.
type session struct {
	dialect  dialect
	about    about
	opts     agent.Options
	patience patience
	process  *proc.Process
	stdin    *stdin
	conn     *sdk.Connection
	hello    sdk.InitializeResponse // set by open

	// life ends, with the reason as its cause, when the agent can no longer be heard.
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup

	mu      sync.Mutex
	t       *translator
	started bool // until then, the agent's end is Start's error and not an event
	closing bool
}

func (d driver) launch(ctx context.Context, opts agent.Options) (*session, error) {
	s := &session{dialect: d.newDialect(plain{d.spec}), opts: opts, patience: d.patience}
	s.about = s.dialect.about()
	s.t = newTranslator(s.dialect, opts)
	s.t.lastID, s.t.watch, s.t.supervise = d.lastID, s.watch, s.supervise
	command, err := s.dialect.prepare(ctx, opts, s.gate)
	if err == nil {
		s.process, err = opts.Group.Start(command)
	}
	if err != nil {
		s.dialect.close()
		return nil, err
	}
	process := s.process
	s.life, s.end = context.WithCancelCause(context.Background())
	s.stdin = &stdin{pipe: process.Stdin, promptWritten: make(chan struct{}, 1)}
	out := &stdout{ReadCloser: process.Stdout, loginPrompt: s.about.loginPrompt}
	process.Stdout = out
	fromAgent, toConn := io.Pipe()
	s.conn = sdk.NewConnection(s.serve, s.stdin, fromAgent)
	s.conn.SetLogger(slog.New(slog.DiscardHandler)) // it would log whole frames
	s.running.Go(func() {
		err := s.read(out, toConn)
		s.mu.Lock()
		s.end(err)
		if s.started && !s.closing {
			opts.Emit(agent.Exited{Err: context.Cause(s.life)})
		}
		s.mu.Unlock()
		_ = toConn.Close()
		<-s.conn.Done()
	})
	return s, nil
}

// maxRequestBytes is the longest line that the SDK reads.
const maxRequestBytes = 10<<20 - 1

// read translates updates as they come. The SDK would queue them, and it hangs
// up when a fast answer fills its queue; this way the agent waits instead.
func (s *session) read(out *stdout, conn io.Writer) error {
	var tooLong error
	err := agent.ReadLines(s.about.name, s.process, func(line []byte) {
		out.loginPrompt = ""
		switch m := agent.Decode[message](line); {
		case m.ID == nil && m.Method == sdk.ClientMethodSessionUpdate:
			s.mu.Lock()
			defer s.mu.Unlock()
			s.t.onUpdate(m.Params.SessionID, m.Params.Update)
		case m.ID == nil && m.Method != "$/cancel_request":
			s.mu.Lock()
			defer s.mu.Unlock()
			s.dialect.notified(s.t, m.Method, agent.Decode[struct{ Params json.RawMessage }](line).Params)
		case len(line) >= maxRequestBytes:
			tooLong = fmt.Errorf("%s sent a request of more than 10 MB", s.about.name)
			_ = s.process.Stdout.Close()
		default:
			_, _ = fmt.Fprintf(conn, "%s\n", line) // the connection reads until the pipe is closed
		}
	})
	if out.wantsLogin {
		return &agent.FailureError{Failure: agentproto.Failure{
			Class: agentproto.FailureAuth, Message: s.about.name + " is not logged in", Advice: s.about.adviceToLogIn(),
		}}
	}
	return cmp.Or(tooLong, err)
}

// call makes a request. If the agent has ended, the error says how.
func (s *session) call(ctx context.Context, method string, params any) (json.RawMessage, error) {
	reply, err := sdk.SendRequest[json.RawMessage](s.conn, ctx, method, params)
	if err == nil {
		return reply, nil
	}
	if s.stdin.broken.Load() { // the reader is about to learn why
		select {
		case <-s.life.Done():
		case <-ctx.Done():
		}
	}
	switch {
	case s.life.Err() != nil:
		return nil, context.Cause(s.life)
	case ctx.Err() != nil:
		return nil, fmt.Errorf("wait for %s: %w", s.about.name, ctx.Err())
	default:
		return nil, refusedError{&agent.FailureError{Failure: *failureOf(err, s.about)}}
	}
}

// refusedError is an error that the agent answered with.
type refusedError struct{ *agent.FailureError }

func (e refusedError) Unwrap() error { return e.FailureError }

func refused(err error) bool {
	_, ok := errors.AsType[refusedError](err)
	return ok
}

// open greets the agent, and begins or resumes the conversation.
func (s *session) open(ctx context.Context) error {
	body, err := s.call(ctx, sdk.AgentMethodInitialize, initializeRequest{sdk.ProtocolVersionNumber, s.about.capabilities})
	if err != nil {
		return err
	}
	s.hello = agent.Decode[sdk.InitializeResponse](body)
	if s.hello.ProtocolVersion != sdk.ProtocolVersionNumber {
		return fmt.Errorf("%s does not speak version %d of the Agent Client Protocol", s.about.name, sdk.ProtocolVersionNumber)
	}
	var reply sessionReply
	if s.opts.Resume == "" {
		reply, err = s.create(ctx)
	} else {
		reply, err = s.resume(ctx)
	}
	if err != nil {
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.started = true
	s.t.opened(reply)
	return context.Cause(s.life)
}

// addedFolders are for an agent that knows of such. Another asks about them, and the host answers.
func (s *session) addedFolders() []string {
	if s.hello.AgentCapabilities.SessionCapabilities.AdditionalDirectories == nil {
		return nil
	}
	return s.opts.Settings.Folders
}

func (s *session) toolServers() []sdk.McpServer {
	command := s.opts.Tools.Command
	if len(command) == 0 || s.about.toolsAtLaunch {
		return []sdk.McpServer{}
	}
	return []sdk.McpServer{{Stdio: &sdk.McpServerStdio{Name: agent.ToolServerName, Command: command[0], Args: command[1:], Env: []sdk.EnvVariable{}}}}
}

func (s *session) create(ctx context.Context) (sessionReply, error) {
	body, err := s.call(ctx, sdk.AgentMethodSessionNew, sdk.NewSessionRequest{Cwd: s.opts.Cwd, McpServers: s.toolServers(), AdditionalDirectories: s.addedFolders()})
	return agent.Decode[sessionReply](body), err
}

func (s *session) resume(ctx context.Context) (sessionReply, error) {
	method := sdk.AgentMethodSessionLoad
	if can := s.hello.AgentCapabilities; can.SessionCapabilities.Resume != nil {
		method = sdk.AgentMethodSessionResume // which replays no history
	} else if !can.LoadSession {
		return sessionReply{}, agent.ErrSessionLost
	}
	id := sdk.SessionId(s.opts.Resume)
	body, err := s.call(ctx, method, sdk.LoadSessionRequest{SessionId: id, Cwd: s.opts.Cwd, McpServers: s.toolServers(), AdditionalDirectories: s.addedFolders()})
	if refused(err) {
		// The protocol has no code for a missing session. If a new one fails too, the cause is another.
		if _, err := s.create(ctx); err != nil {
			return sessionReply{}, err
		}
		return sessionReply{}, lostError{agent.FailureOf(err)}
	}
	reply := agent.Decode[sessionReply](body)
	reply.SessionID = id
	return reply, err
}

// lostError is agent.ErrSessionLost, with the agent's reason.
type lostError struct{ reason *agentproto.Failure }

func (e lostError) Error() string { return agent.ErrSessionLost.Error() + ": " + e.reason.Message }
func (lostError) Unwrap() error   { return agent.ErrSessionLost }

// Steer is not in the protocol: a second prompt cancels the first.
func (*session) Steer(context.Context, string, agentproto.Message) error {
	return errors.ErrUnsupported
}

func (*session) Withdraw(context.Context, string) bool { return true }

// Close signals the commands together with the agent, which need not end them
// itself. Once the turn is cancelled, their end prompts nothing.
func (s *session) Close(context.Context) {
	s.mu.Lock()
	s.closing, s.t.prompted = true, false // so that nothing wakes it
	var turn *turn
	if s.life.Err() == nil { // or else what a cancellation did to the history could not be heard
		turn = s.t.interrupt()
	}
	s.mu.Unlock()
	if turn != nil {
		select {
		case <-turn.over:
		case <-time.After(cancelWait):
		}
	}
	s.kill()

	s.mu.Lock()
	defer s.mu.Unlock()
	if turn != nil && s.t.turn == turn && !turn.unprompted { // the reply came too late, and the next process must know what was kept
		s.t.end(promptReply{}, nil)
	}
}

func (s *session) kill() {
	s.process.Kill()
	_ = s.process.Stdin.Close()
	_ = s.process.Stdout.Close()
	s.dialect.close()
	s.running.Wait()
}
