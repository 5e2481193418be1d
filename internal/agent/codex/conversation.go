package codex

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
)

// conversation translates between one Codex process and the host. It is not
// safe for concurrent use.
type conversation struct {
	emit func(agentproto.Payload)
	rpc  rpc
	now  func() time.Time

	placeholders placeholders
	// placeholdersLeft is set once a command was killed, until they are removed.
	placeholdersLeft bool

	shell    string // the user's
	cwd      string
	defaults config

	sandboxes sandboxes
	access    turnAccess // as last sent
	nextReach reach      // of the main thread's next turn, by Codex's own account
	// foresee calls then, at once or later, with what Codex will make of a command.
	foresee func(command gatedCall, then func(forecast))

	// main is nil until the thread is open. Every other thread is a subagent's.
	main    *thread
	threads []*thread
	bound   bool
	// unnamed is set if the thread has neither a name nor a first message, and title is the name that it is to get.
	unnamed bool
	title   string

	turn     *turn // the host's, or nil between turns
	settings agent.Settings
	goal     goal
	// halted lasts from an interrupt to the next prompt.
	halted bool

	approvals []*approval
	limits    limits
	said      map[string]bool // warnings, which Codex repeats with every turn
	count     int             // of the ids given out

	closing bool
	onQuiet func()
}

// thread is a line of work in Codex, which runs one turn at a time.
type thread struct {
	id       string
	running  string // the id of Codex's turn, if there is one
	finished turnInfo
	// interrupting is set from the request until the turn's end.
	interrupting bool
	reach        reach

	// messages are magi's ids for the items being streamed.
	messages map[string]message
	calls    []*call
	total    *tokens

	subagent // zero for the main thread
}

func newConversation(emit func(agentproto.Payload), write func(outgoing), shell string) *conversation {
	return &conversation{
		emit: emit, now: time.Now, placeholders: placeholders{}, shell: shell, said: map[string]bool{},
		rpc: rpc{write: write, pending: map[string]func(json.RawMessage, error){}},
	}
}

func (c *conversation) opened(result threadResult, defaults config, choices sandboxes) {
	c.main, c.cwd, c.defaults, c.sandboxes = c.thread(result.Thread.ID), result.Cwd, defaults, choices
	c.unnamed = result.Thread.Name == "" && result.Thread.Preview == ""
	profile := result.ActivePermissionProfile.ID
	c.nextReach = reachOf(result.Sandbox, profile)
	c.sandboxes.own, c.sandboxes.ownReach = sandbox{Profile: profile}, c.nextReach
	if profile == "" {
		c.sandboxes.own.Policy = result.Sandbox
	}
	if folders := agent.Decode[struct{ WritableRoots []string }](result.Sandbox).WritableRoots; len(folders) > 0 {
		c.placeholders.watch(folders...)
		c.emit(agent.Folders{Paths: folders})
	}
}

// thread accepts any id, since nothing announces a subagent's thread.
func (c *conversation) thread(id string) *thread {
	if i := slices.IndexFunc(c.threads, func(t *thread) bool { return t.id == id }); i >= 0 {
		return c.threads[i]
	}
	t := &thread{id: id, reach: nowhere, messages: map[string]message{}}
	c.threads = append(c.threads, t)
	return t
}

// newID is used in place of item ids, which some models repeat.
func (c *conversation) newID() string {
	c.count++
	return strconv.Itoa(c.count)
}

func (c *conversation) receive(line []byte) {
	switch frame := agent.Decode[incoming](line); {
	case frame.Method == "":
		c.rpc.settle(frame)
	case frame.ID != nil:
		c.requested(frame)
	default:
		c.notified(frame.Method, agent.Decode[notification](frame.Params))
	}
	// While there is work, the placeholders may be guarding another command.
	if c.placeholdersLeft && !c.hasCommands() && !slices.ContainsFunc(c.threads, func(t *thread) bool { return t.running != "" }) {
		c.placeholdersLeft = false
		c.placeholders.remove()
	}
	c.windDown()
}

func (c *conversation) notified(method string, n notification) {
	switch method {
	case "account/rateLimits/updated":
		if windows := c.limits.update(n.RateLimits); len(windows) > 0 {
			c.emit(agentproto.Usage{Windows: windows})
		}
	case "warning":
		c.warn(n.Message)
	case "configWarning":
		if !strings.Contains(n.Summary, "bundled bubblewrap") { // which works
			c.warn(strings.TrimSpace(n.Summary + "\n" + n.Details))
		}
	case "mcpServer/startupStatus/updated":
		if n.Status == statusFailed && !c.said[n.Name] { // each turn tries again, and may fail in other words
			c.said[n.Name] = true
			c.emit(agent.FailedServer(displayName, n.Name))
		}
	case "model/rerouted":
		c.warn("Codex answers with " + n.ToModel + " in place of " + n.FromModel + ".")
	case "serverRequest/resolved":
		if n.RequestID != nil {
			c.resolved(n.RequestID)
		}
	case "thread/tokenUsage/updated": // a resumed thread's may come before it is open
		c.used(c.thread(n.ThreadID), n.TokenUsage)
	default:
		if c.main != nil && n.ThreadID != "" {
			c.notifiedOn(c.thread(n.ThreadID), method, n)
		}
	}
}

func (c *conversation) notifiedOn(t *thread, method string, n notification) {
	switch method {
	case "turn/started":
		c.turnStarted(t, n.Turn)
	case "turn/completed":
		c.turnCompleted(t, n.Turn)
	case "item/started":
		c.itemStarted(t, n.Item)
	case "item/completed":
		c.itemCompleted(t, n)
	case "item/agentMessage/delta", "item/plan/delta":
		c.stream(t, n.ItemID, agentproto.KindAnswer, n.Delta)
	case "item/reasoning/summaryTextDelta", "item/reasoning/textDelta":
		c.stream(t, n.ItemID, agentproto.KindReasoning, n.Delta)
	case "item/reasoning/summaryPartAdded":
		if n.SummaryIndex > 0 {
			c.stream(t, n.ItemID, agentproto.KindReasoning, paragraph)
		}
	case "item/commandExecution/outputDelta":
		c.output(t, n.ItemID, n.Delta)
	case "item/commandExecution/terminalInteraction":
		c.typed(t, n.Stdin)
	case "hook/completed":
		c.hookCompleted(t, n.Run)
	case "thread/settings/updated":
		if t == c.main {
			c.nextReach = reachOf(n.ThreadSettings.SandboxPolicy, n.ThreadSettings.ActivePermissionProfile.ID)
		}
	case "turn/plan/updated":
		if t == c.main {
			c.emit(todosOf(n))
		}
	case "thread/goal/updated", "thread/goal/cleared":
		if t == c.main {
			c.goalChanged(n.Goal)
		}
	case "error": // one that is final comes again with the turn's end
		if n.WillRetry {
			c.retrying(t, n.Error)
		}
	}
}

func (c *conversation) warn(text string) {
	if text != "" && !c.said[text] {
		c.said[text] = true
		c.emit(agentproto.Notice{Text: text, Warning: true})
	}
}

// used takes the count that follows each step of a turn: a response from the
// model, and the calls in it. Codex repeats the last count after an error.
func (c *conversation) used(t *thread, usage tokenUsage) {
	before := t.total
	t.total = &usage.Total
	if t.running == "" {
		return
	}
	spent := usage.Last
	if before != nil {
		spent.InputTokens = max(0, usage.Total.InputTokens-before.InputTokens)
		spent.CachedInputTokens = max(0, usage.Total.CachedInputTokens-before.CachedInputTokens)
		spent.OutputTokens = max(0, usage.Total.OutputTokens-before.OutputTokens)
	}
	event := agentproto.Usage{InputTokens: spent.InputTokens, CachedTokens: spent.CachedInputTokens, OutputTokens: spent.OutputTokens}
	if t == c.main {
		event.ContextTokens, event.ContextWindow = usage.Last.TotalTokens, usage.ModelContextWindow
	}
	c.emit(event)
	if !t.interrupting {
		c.toBackground(t) // no other frame says that Codex stopped waiting for a command
		c.renewAccess()
	}
}

func (c *conversation) retrying(t *thread, cause turnError) {
	if t != c.main {
		c.report(t, cmp.Or(cause.AdditionalDetails, cause.Message)+"\n")
		return
	}
	c.eraseUnfinished(t)
	retry := retryOf(cause, c.now())
	if turn := c.turn; turn != nil && !turn.interrupted && turn.native == t.running && isLongLimit(cause, retry, c.now()) {
		turn.limit = failureOf(turnError{Message: retry.Reason, CodexErrorInfo: cause.CodexErrorInfo}, time.Time{}, c.now())
		c.interruptThread(t)
		return
	}
	c.emit(retry)
}

func (c *conversation) exited(err error) {
	if c.main != nil && !c.closing {
		c.emit(agent.Exited{Err: err})
	}
}

// close ends all work, and calls onQuiet once that is done.
func (c *conversation) close(onQuiet func()) {
	c.closing, c.onQuiet = true, onQuiet
	c.interrupt()
	c.hurry(c.turn)
	c.windDown()
}

// windDown takes the next step of closing. Turns end before what they may be
// waiting for, or its end would send them back to the model.
func (c *conversation) windDown() {
	if c.onQuiet == nil || c.turn != nil {
		return
	}
	quiet := len(c.rpc.pending) == 0
	for _, t := range c.threads {
		if t.running != "" {
			c.interruptThread(t)
			quiet = false
			continue
		}
		c.kill(t, slices.DeleteFunc(t.commands(), func(k *call) bool { return k.killed }))
	}
	if quiet && !c.hasCommands() {
		c.onQuiet()
		c.onQuiet = nil
	}
}
