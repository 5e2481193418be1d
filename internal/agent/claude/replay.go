package claude

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/failure"
	"magi/internal/plaintext"
)

// Replay implements agent.Archive.
func (d driver) Replay(ctx context.Context, from agent.Reading, id string, tell agent.Tell) error {
	paths, err := d.transcripts(from.Folder)
	i := slices.IndexFunc(paths, func(path string) bool { return idOf(path) == id })
	if i < 0 {
		return cmp.Or(err, agent.ErrSessionLost)
	}
	file, err := os.Open(paths[i])
	if err != nil {
		return err
	}
	defer file.Close()
	return replayFile(ctx, file, from.Folder, tell)
}

// replayFile reads a transcript twice: for the shape of its tree, and then for the branch that it ends on.
// The CLI only appends, so rows that it writes meanwhile do no harm.
func replayFile(ctx context.Context, file io.ReaderAt, cwd string, tell agent.Tell) error {
	nodes, damaged, err := readTree(ctx, io.NewSectionReader(file, 0, 1<<62))
	if err != nil {
		return err
	}
	p := &player{tell: tell}
	p.translator = newTranslator(agent.Spec{}, agent.Options{Cwd: cwd, Emit: p.say}, func(any) {})
	var line []byte
	for _, n := range liveBranch(nodes) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if n.shown {
			line = readAt(file, line, n.offset, n.size)
			p.play(row{gjson.ParseBytes(line)}, n.id)
		}
	}
	p.endTurn()
	if damaged > 0 {
		p.say(agentproto.Notice{Warning: true, Text: "Left out of this import: " + plaintext.Count(damaged, "row") +
			" that magi cannot read. The file is cut short, damaged, or from a newer " + displayName + "."})
	}
	return nil
}

// node is a row that has a place in the tree. Going back to an earlier prompt starts a new branch.
type node struct {
	id     string
	parent int // an earlier node, or -1
	offset int64
	size   int

	message, prompt, shown bool
}

func readTree(ctx context.Context, file io.Reader) (nodes []node, damaged int, err error) {
	reader, index := bufio.NewReaderSize(file, 1<<20), map[string]int{}
	for offset := int64(0); err == nil; {
		var line string
		line, err = reader.ReadString('\n')
		err = cmp.Or(ctx.Err(), err)
		n := node{parent: -1, offset: offset, size: len(line)}
		offset += int64(len(line))

		r := row{gjson.Parse(line)}
		if !r.IsObject() || !gjson.Valid(line) {
			damaged += min(1, len(strings.TrimSpace(line)))
			continue
		}
		if n.id = strings.Clone(r.Get("uuid").Str); n.id == "" || r.Get("isSidechain").Bool() {
			continue
		}
		parent := r.Get("parentUuid").Str
		if parent == "" { // a compaction starts the agent's history anew
			parent = r.Get("logicalParentUuid").Str
		}
		if i, known := index[parent]; known {
			n.parent = i
		} else if parent != "" { // its row is lost
			n.parent = len(nodes) - 1
		}
		switch r.kind() {
		case "user", "assistant":
			kind, _ := r.said()
			n.message, n.shown, n.prompt = true, true, kind == saidPrompt || kind == saidCommand
		case "attachment":
			n.shown = r.Get("attachment.type").Str == "queued_command"
		case "system":
			n.shown = r.Get("subtype").Str == "compact_boundary"
		case "progress":
		default:
			damaged++
		}
		index[n.id] = len(nodes)
		nodes = append(nodes, n)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return nodes, damaged, err
}

// liveBranch drops the prompts that the last message does not descend from, with all that followed
// them. Other side branches stay: calls that ran together hang beside each other.
func liveBranch(nodes []node) (branch []node) {
	live, last := make([]bool, len(nodes)), len(nodes)-1
	for last >= 0 && !nodes[last].message {
		last--
	}
	for i := last; i >= 0; i = nodes[i].parent {
		live[i] = true
	}
	for i, n := range nodes {
		live[i] = live[i] || !n.prompt && n.parent >= 0 && live[n.parent]
		if live[i] {
			branch = append(branch, n)
		}
	}
	return branch
}

// player passes stored messages through the translator, and finds the turns among them.
type player struct {
	*translator
	tell agent.Tell
	at   time.Time

	// ended is the open turn, as it would end now.
	ended *agent.TurnEnded
	// command becomes a prompt if the model answers it.
	command string
	shell   agentproto.Tool
}

func (p *player) say(data agentproto.Payload) { p.tell(p.at, data) }

func (p *player) play(r row, id string) {
	kind, text := r.said()
	if kind == saidPrompt || kind == saidShell || p.command != "" && r.Get("message.role").Str == "assistant" {
		p.endTurn()
	}
	p.at = r.at()
	switch r.kind() {
	case "system":
		p.say(agentproto.Notice{Text: "The conversation was compacted."})
	case "attachment":
		if text := wordsOf(r.Get("attachment.prompt")); p.ended != nil && text != "" && !strings.HasPrefix(text, "<task-notification>") {
			p.say(agentproto.InputPersisted{Message: agentproto.Message{Text: text}, Steered: true})
		}
	case "assistant":
		p.playAnswer(r, id)
	default:
		p.playUser(r, id, kind, text)
	}
}

func (p *player) playUser(r row, id string, kind saying, text string) {
	switch kind {
	case saidPrompt:
		p.beginTurn(text)
	case saidCommand:
		p.command = text
		return
	case saidShell:
		p.shell = agentproto.Tool{ToolID: id, Kind: agentproto.ToolCommand, Subject: text, State: agentproto.WorkCompleted, ByPerson: true}
	case saidShellOutput:
		if p.shell.Output = text; p.shell.ToolID != "" {
			p.say(p.shell)
		}
	case saidResults:
		f := r.frame()
		for _, result := range f.Message.Content {
			invalid := strings.HasPrefix(result.Content.text(), "<tool_use_error>") // it never reached the person
			if c := p.calls[result.ToolUseID]; c != nil && !invalid {
				p.sayExchange(c, r.Get("toolUseResult"), answerIn(result))
			}
		}
		p.onToolResults(f)
	case saidStop:
		if p.ended != nil {
			p.ended.Outcome, p.ended.Failure = agentproto.Cancelled, nil
		}
	case saidNothing:
		if !r.Get("isCompactSummary").Bool() { // no place before that can be copied any more
			return
		}
	}
	if p.ended != nil {
		p.ended.Mark = id
	}
}

// answerIn reads what the person made of a call from its result.
func answerIn(result block) agentproto.Answer {
	if !result.IsError {
		return agentproto.Answer{Decision: agentproto.Allow}
	}
	_, reason, _ := strings.Cut(result.Content.text(), "the user said:")
	return agentproto.Answer{Decision: agentproto.Decline, Reason: strings.TrimSpace(reason)}
}

// sayExchange tells a call that put a plan or questions to the person as that exchange, under the call's id.
func (p *player) sayExchange(c *call, result gjson.Result, answer agentproto.Answer) {
	exchange := agentproto.ApprovalResolved{ApprovalID: c.ToolID, Answer: answer}
	switch c.Name {
	case "ExitPlanMode":
		exchange.Kind, exchange.Plan = agentproto.AskPlan, cmp.Or(result.Get("plan").Str, c.input.Plan)
	case "AskUserQuestion":
		answers := result.Get("answers").Map()
		for _, q := range c.input.Questions {
			if chosen, answered := answers[q.Question]; answered {
				exchange.Kind = agentproto.AskQuestion
				exchange.Questions = append(exchange.Questions, agentproto.Question{Header: q.Header, Text: q.Question})
				exchange.Answers = append(exchange.Answers, []string{chosen.String()})
			}
		}
	}
	if exchange.Exchange() != "" {
		delete(p.calls, c.ToolID)
		p.say(exchange)
	}
}

func (p *player) playAnswer(r row, id string) {
	f := r.frame()
	failed := r.Get("isApiErrorMessage").Bool()
	if f.Message.Model == "<synthetic>" && !failed { // a filler that keeps the roles alternating
		return
	}
	if p.ended == nil {
		p.beginTurn(p.command)
	}
	if failed {
		p.ended.Outcome, p.ended.Failure = agentproto.Failed, p.failureIn(r, f.Message.Content.text())
		return
	}
	p.onAssistant(f)
	*p.ended = agent.TurnEnded{Outcome: agentproto.Completed, Mark: id}
}

func (p *player) failureIn(r row, text string) *agentproto.Failure {
	status := int(r.Get("apiErrorStatus").Int())
	p.work.apiError = agent.Decode[apiError]([]byte(r.Get(`{error,"api_error_params":apiErrorParams}`).Raw))
	found := p.failureOf(resultFrame{Result: text, APIStatus: status, APIError: r.Get("apiError").Str})
	if p.work.apiError.Params.Limit.ResetsAt == 0 { // "resets 6pm" was said then, not now
		found.ResetAt = failure.Classify(text, status, p.at).ResetAt
	}
	return found
}

func (p *player) beginTurn(prompt string) {
	p.ended, p.command = &agent.TurnEnded{Outcome: agentproto.Cancelled}, ""
	p.say(agent.Prompted(prompt))
}

func (p *player) endTurn() {
	if p.ended != nil {
		for _, c := range p.calls { // its own terminal may still be asking
			p.sayExchange(c, gjson.Result{}, agentproto.Answer{Decision: agentproto.Withdrawn})
		}
		p.say(*p.ended)
	}
	p.ended = nil
	clear(p.calls)
}
