package builtin

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"magi/internal/agent"
	"magi/internal/agent/builtin/chat"
)

const (
	// bytesPerToken and imageTokens are rough, and serve where a server reports no usage.
	bytesPerToken = 4
	imageTokens   = 1500

	unfinishedCall = "This call was cut off. It may have run in part, or not at all."
)

// record is one line of the history file. A change is one line, so a crash
// keeps all of it or none.
type record struct {
	// Replace drops the messages before this record.
	Replace  bool           `json:"replace,omitempty"`
	Messages []chat.Message `json:"messages"`
	// Tokens is the size of the conversation up to here, if the server said.
	Tokens int64 `json:"tokens,omitempty"`
}

// history is the conversation as the model sees it, and the append-only file
// that brings it back. Memory holds only what follows the last Replace.
type history struct {
	name     string
	file     *os.File
	size     int64 // of the whole lines in the file
	messages []chat.Message
	// reported is the server's last count plus an estimate of what came since.
	reported, estimated int64
}

// openHistory opens the named conversation, or begins one if name is empty.
func openHistory(dir, name string) (*history, error) {
	flags := os.O_RDWR | os.O_APPEND
	if name == "" {
		name, flags = newHistoryName(), flags|os.O_CREATE|os.O_EXCL
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("open the conversation: %w", err)
	}
	file, err := os.OpenFile(filepath.Join(dir, filepath.Base(name)), flags, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, agent.ErrSessionLost
	}
	if err != nil {
		return nil, fmt.Errorf("open the conversation: %w", err)
	}
	h := &history{name: name, file: file}
	if err := h.load(); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("read the conversation: %w", err)
	}
	return h, nil
}

func newHistoryName() string { return "history-" + rand.Text() + ".jsonl" }

// mark names the conversation so far. The file only grows, so its size will do.
func (h *history) mark() string { return strconv.FormatInt(h.size, 10) }

// forkHistory copies a conversation up to a mark, and returns the copy's name.
func forkHistory(dir, name, mark string) (string, error) {
	size, err := strconv.ParseInt(mark, 10, 64)
	if err != nil {
		return "", agent.ErrSessionLost
	}
	original, err := os.Open(filepath.Join(dir, filepath.Base(name)))
	if err != nil {
		return "", fmt.Errorf("%w (%w)", agent.ErrSessionLost, err)
	}
	defer original.Close()
	name = newHistoryName()
	fork, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", fmt.Errorf("copy the conversation: %w", err)
	}
	_, err = io.CopyN(fork, original, size)
	if err = errors.Join(err, fork.Close()); err != nil {
		_ = os.Remove(fork.Name())
		return "", fmt.Errorf("%w (%w)", agent.ErrSessionLost, err)
	}
	return name, nil
}

func (h *history) load() error {
	lines := bufio.NewReader(h.file)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return h.file.Truncate(h.size) // a crash may have left half a line
		}
		if err != nil {
			return err
		}
		var r record
		if json.Unmarshal(line, &r) != nil {
			return agent.ErrSessionLost // the host can rebuild more than a damaged file holds
		}
		h.apply(r)
		h.size += int64(len(line))
	}
}

func (h *history) apply(r record) {
	if r.Replace {
		h.messages, h.reported, h.estimated = nil, 0, 0
	}
	h.messages = append(h.messages, r.Messages...)
	added := estimate(r.Messages)
	h.estimated += added
	h.reported += added
	if r.Tokens > 0 {
		h.reported = r.Tokens
	}
}

func (h *history) write(r record) error {
	line, err := json.Marshal(r)
	if err == nil {
		_, err = h.file.Write(append(line, '\n'))
	}
	if err != nil {
		_ = h.file.Truncate(h.size) // else the next line would join a broken one
		return fmt.Errorf("save the conversation: %w", err)
	}
	h.size += int64(len(line)) + 1
	h.apply(r)
	return nil
}

func (h *history) add(messages ...chat.Message) error {
	if len(messages) == 0 {
		return nil
	}
	return h.write(record{Messages: messages})
}

func (h *history) replace(messages []chat.Message) error {
	return h.write(record{Replace: true, Messages: messages})
}

// rewrite replaces every message with its edited copy.
func (h *history) rewrite(edit func(*chat.Message)) error {
	messages := slices.Clone(h.messages)
	for i := range messages {
		edit(&messages[i])
	}
	return h.replace(messages)
}

// settle answers the tool calls that an interrupt or a crash left open, since
// servers refuse a conversation that has one. Results are added in order.
func (h *history) settle() error {
	i := len(h.messages) - 1
	for i >= 0 && h.messages[i].Role == chat.Tool {
		i--
	}
	if i < 0 {
		return nil
	}
	calls, answered := h.messages[i].Calls, len(h.messages)-1-i
	var results []chat.Message
	for _, call := range calls[min(answered, len(calls)):] {
		results = append(results, chat.Message{Role: chat.Tool, CallID: call.ID, Text: unfinishedCall})
	}
	return h.add(results...)
}

// awaitsReply reports whether the model has something to answer.
func (h *history) awaitsReply() bool {
	return len(h.messages) > 0 && h.messages[len(h.messages)-1].Role != chat.Assistant
}

// tokens is the size of the conversation. The estimate is a floor, because a
// server that silently drops old messages reports only those that it kept.
func (h *history) tokens() int64 { return max(h.reported, h.estimated) }

func estimate(messages []chat.Message) int64 {
	var bytes, images int
	for _, m := range messages {
		bytes += len(m.Role) + len(m.Text) + len(m.Reasoning) + len(m.ReasoningContent)
		images += len(m.Images)
		for _, call := range m.Calls {
			bytes += len(call.Function.Arguments)
		}
	}
	return int64(bytes/bytesPerToken + images*imageTokens)
}

func userMessage(text string) chat.Message { return chat.Message{Role: chat.User, Text: text} }
