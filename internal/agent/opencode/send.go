package opencode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"magi/agentproto"
	"magi/internal/agent"
)

// titleLength is about what OpenCode's list of sessions shows.
const titleLength = 60

// toolsDelay outlasts the 100 ms for which the server sits on a new MCP server's
// tools. It sends no word when they are in, and a prompt before that lacks them.
const toolsDelay = 300 * time.Millisecond

// input is a prompt or, with a Name, a slash command.
type input struct {
	messageID string

	Name  string       `json:"name,omitempty"`
	Text  string       `json:"text"`
	Files []attachment `json:"files,omitempty"`
	// Resume, if false, leaves a prompt in the inbox until something else wakes the session.
	Resume *bool `json:"resume,omitempty"`
}

type attachment struct {
	URI  string `json:"uri"`
	Name string `json:"name"`
}

func (s *session) Send(ctx context.Context, turn agent.Turn) error {
	return s.do(ctx, func() error {
		inputs, err := s.inputsOf(turn)
		if err != nil {
			return err
		}
		if err := s.prepare(ctx, turn); err != nil {
			return err
		}
		woken := s.turn
		s.begin(turn.ID)
		if err = s.submitAll(ctx, turn.Preface, inputs); err != nil {
			_ = s.abort(ctx) // the first error is the one to tell
			s.turn = woken
		}
		return err
	})
}

func (s *session) inputsOf(turn agent.Turn) ([]input, error) {
	if len(turn.Messages) == 0 {
		return []input{{Text: agent.Continue}}, nil
	}
	inputs := make([]input, len(turn.Messages))
	for i, message := range turn.Messages {
		var err error
		if inputs[i], err = s.inputOf(message); err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

func (s *session) inputOf(message agentproto.Message) (input, error) {
	in := input{messageID: message.MessageID, Text: message.Text}
	if line, ok := strings.CutPrefix(message.Text, "/"); ok {
		end := strings.IndexFunc(line+" ", unicode.IsSpace)
		if hasCommand(s.offer.commands, line[:end]) {
			in.Name, in.Text = line[:end], strings.TrimSpace(line[end:])
		}
	}
	for _, path := range message.Images {
		image, err := agent.ReadImage(path)
		if err != nil {
			return in, err
		}
		in.Files = append(in.Files, attachment{URI: image.URL(), Name: filepath.Base(path)})
	}
	return in, nil
}

// prepare sets the server up for a turn.
func (s *session) prepare(ctx context.Context, turn agent.Turn) error {
	model := parseModel(cmp.Or(turn.Settings.Model, s.offer.defaultModel), turn.Settings.Effort)
	if err := s.addTools(ctx); err != nil {
		return err
	}
	if stored := s.toCopy; stored != nil {
		s.toCopy = nil
		if err := s.takeUp(ctx, *stored, ""); err != nil {
			return err
		}
	}
	if s.main == "" {
		if err := s.create(ctx, titleOf(turn)); err != nil {
			return err
		}
	}
	if model != s.model {
		request := struct {
			Model modelRef `json:"model"`
		}{model}
		if err := s.server.post(ctx, sessionPath(s.main, "model"), request); err != nil {
			return err
		}
		s.model, s.contextWindow = model, s.offer.contextWindow(model)
	}
	s.access = turn.Settings.Access
	if err := s.setPersona(ctx); err != nil {
		return err
	}
	s.await(ctx, time.Until(s.toolsReadyAt), func() bool { return false })
	return nil
}

func titleOf(turn agent.Turn) string {
	if len(turn.Messages) == 0 {
		return "magi"
	}
	line, _, _ := strings.Cut(strings.TrimSpace(turn.Messages[0].Text), "\n")
	return fmt.Sprintf("magi: %.*s", titleLength, line)
}

// addTools adds magi's MCP server to the folder, in a server that has no other conversation.
func (s *session) addTools(ctx context.Context) error {
	if s.toolsAdded || len(s.tools.Command) == 0 {
		return nil
	}
	var request struct {
		Config struct {
			Type    string   `json:"type"`
			Command []string `json:"command"`
			// CodeMode would hide the tools behind one that runs scripts.
			CodeMode bool `json:"codemode"`
		} `json:"config"`
	}
	request.Config.Type, request.Config.Command = "local", s.tools.Command
	err := s.server.call(ctx, http.MethodPut, s.server.here("/api/experimental/mcp/"+agent.ToolServerName), request, nil)
	s.toolsAdded, s.toolsReadyAt = err == nil, time.Now().Add(toolsDelay)
	return err
}

// create makes the conversation's session. With a title, the server spends no request on making one up.
func (s *session) create(ctx context.Context, title string) error {
	request := struct {
		Title    string   `json:"title"`
		Location location `json:"location"`
	}{title, location{s.cwd}}
	info, err := ask[sessionInfo](ctx, s.server, http.MethodPost, "/api/session", request)
	if err != nil {
		return err
	}
	s.bind(info.ID)
	s.emit(agent.Bound{Resume: info.ID})
	return nil
}

func (s *session) submitAll(ctx context.Context, preface string, inputs []input) error {
	if preface != "" && inputs[0].Name == "" {
		inputs[0].Text = preface + "\n\n" + inputs[0].Text
	} else if preface != "" {
		if err := s.park(ctx, s.main, synthetic{Text: preface}); err != nil {
			return err
		}
	}
	for i, in := range inputs {
		if in.Name == "" && i+1 < len(inputs) && inputs[i+1].Name == "" {
			in.Resume = new(false) // so that the model gets them together
		}
		if err := s.submit(ctx, in); err != nil {
			return err
		}
	}
	if !s.turn.unmarked {
		return nil
	}
	// A command does not say whether it prompted the model. This puts a mark
	// among the events, after all that it did.
	var mark struct {
		Metadata struct {
			Turn string `json:"magiTurn"`
		} `json:"metadata"`
	}
	mark.Metadata.Turn = s.newID("turn")
	return s.server.call(ctx, http.MethodPatch, sessionPath(s.main), mark, nil)
}

func (s *session) submit(ctx context.Context, in input) error {
	route, body := "prompt", any(in)
	switch in.Name {
	case "":
	case compactCommand:
		route, body = "compact", struct{}{}
	default:
		s.turn.commands, s.turn.unmarked = append(s.turn.commands, in.messageID), true
		s.model, s.persona = modelRef{}, "" // a command may choose its own
		return s.server.post(ctx, sessionPath(s.main, "command"), in)
	}
	item, err := ask[inboxItem](ctx, s.server, http.MethodPost, sessionPath(s.main, route), body)
	if err == nil {
		s.turn.pending[item.ID] = in.messageID
	}
	return err
}

// park leaves a message for a session's next step, without waking it.
func (s *session) park(ctx context.Context, sessionID string, message synthetic) error {
	return s.server.post(ctx, sessionPath(sessionID, "synthetic"), struct {
		synthetic
		Resume bool `json:"resume"`
	}{synthetic: message})
}

func (s *session) Steer(ctx context.Context, turnID string, message agentproto.Message) error {
	return s.do(ctx, func() error {
		if s.turn == nil || s.turn.id != turnID || s.turn.outcome != "" {
			return nil
		}
		in, err := s.inputOf(message)
		if err != nil || in.Name != "" { // a command could not be withdrawn, so it waits for the next turn
			return err
		}
		return s.submit(ctx, in)
	})
}

func (s *session) Withdraw(ctx context.Context, messageID string) bool {
	errTooLate := errors.New("the model has the message")
	return s.do(ctx, func() error {
		if inboxID := s.inboxID(messageID); inboxID != "" {
			if err := s.server.remove(ctx, sessionPath(s.main, "inbox", inboxID)); err != nil {
				return err
			}
			// The answer is the same if it was too late. The events tell.
			s.await(ctx, eventTimeout, func() bool { return s.inboxID(messageID) == "" })
		}
		if s.taken[messageID] {
			return errTooLate
		}
		return nil
	}) == nil
}

// inboxID returns where a message waits, or "".
func (s *session) inboxID(messageID string) string {
	if s.turn != nil {
		for inboxID, id := range s.turn.pending {
			if id == messageID {
				return inboxID
			}
		}
	}
	return ""
}
