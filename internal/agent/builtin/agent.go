package builtin

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/agent/builtin/chat"
)

// model is an endpoint, or the demo's script. Its errors are *agent.FailureError
// where the class is known.
type model interface {
	Complete(ctx context.Context, request chat.Request, onDelta func(chat.Delta)) (chat.Reply, error)
	// Window is the size of a model's context in tokens, or 0 if that is not known.
	Window(ctx context.Context, model string) int64
	Close()
}

// loop is a running built-in agent.
type loop struct {
	model   model
	spec    agent.Spec
	opts    agent.Options
	emit    func(agentproto.Payload)
	tools   []tool
	history *history
	inbox   *inbox
	tasks   sync.Map // task id to its context.CancelFunc
	lastID  atomic.Int64
	// resultBytes is the most that a call of the present reply may add to the context.
	resultBytes int

	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func start(m model, spec agent.Spec, opts agent.Options) (agent.Agent, error) {
	if opts.ForkAt != "" {
		fork, err := forkHistory(opts.Dir, opts.Resume, opts.ForkAt)
		if err != nil {
			return nil, err
		}
		opts.Resume = fork
	}
	h, err := openHistory(opts.Dir, opts.Resume)
	if err != nil {
		return nil, err
	}
	l := &loop{model: m, spec: spec, opts: opts, emit: opts.Emit, history: h, inbox: newInbox(opts.Settings)}
	l.tools = l.toolbox()
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.emit(agent.Bound{Resume: h.file.name})
	l.running.Go(l.work)
	return l, nil
}

// Gated implements agent.Gated.
func (*loop) Gated() bool { return true }

func (l *loop) newID(kind string) string { return kind + "-" + strconv.FormatInt(l.lastID.Add(1), 10) }

func (l *loop) Send(_ context.Context, t agent.Turn) error {
	if l.ctx.Err() != nil {
		return errors.New("the agent is closed")
	}
	inputs := make([]input, len(t.Messages))
	for i, message := range t.Messages {
		in, err := inputOf(message)
		if err != nil {
			return err
		}
		inputs[i] = in
	}
	if t.Preface != "" {
		if len(inputs) == 0 {
			inputs = []input{{}}
		}
		inputs[0].preface = t.Preface
	}
	l.inbox.send(l.ctx, t, inputs)
	return nil
}

func (l *loop) Steer(_ context.Context, turnID string, message agentproto.Message) error {
	in, err := inputOf(message)
	if err == nil {
		l.inbox.steer(turnID, in)
	}
	return err
}

func (l *loop) Withdraw(_ context.Context, messageID string) bool { return l.inbox.withdraw(messageID) }

// SetAccess implements agent.AccessSetter. The next request's instructions tell of the change.
func (l *loop) SetAccess(_ context.Context, access agent.Access) error {
	l.inbox.setAccess(access)
	return nil
}

func (l *loop) Interrupt(context.Context) error {
	l.inbox.interrupt()
	return nil
}

func (l *loop) Answer(_ context.Context, approvalID string, answer agentproto.Answer) error {
	l.inbox.answer(approvalID, answer)
	return nil
}

func (l *loop) KillTask(_ context.Context, taskID string) error {
	if cancel, ok := l.tasks.Load(taskID); ok {
		cancel.(context.CancelFunc)()
	}
	return nil
}

func (l *loop) Close(context.Context) {
	l.cancel()
	l.running.Wait()
}

// work runs turns until the agent is closed.
func (l *loop) work() {
	defer l.shutDown()
	for {
		select {
		case <-l.inbox.ready:
		case <-l.ctx.Done():
		}
		if t, ok := l.inbox.current(); ok {
			l.runTurn(t)
			l.history.file.sync()
		}
		if l.ctx.Err() != nil {
			return
		}
	}
}

// shutDown saves the news of tasks that the model has not had yet.
func (l *loop) shutDown() {
	inputs, _ := l.inbox.take()
	for _, in := range inputs {
		if in.id == "" && in.message.Role != "" {
			l.history.answerOpenCalls()
			l.history.add(in.message)
		}
	}
	l.history.file.close()
	l.model.Close()
}
