package builtin

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"magi/internal/agent"
	"magi/internal/agent/builtin/chat"
)

const (
	// bytesPerToken and imageTokens are rough, and serve where a server reports no usage.
	bytesPerToken = 4
	imageTokens   = 1500
	// recordVersion is that of the records written now. A file may begin with older ones.
	recordVersion = 2

	unfinishedCall = "This call was cut off. It may have run in part, or not at all."
)

// record is one line of the history file. A change is one line, so a crash
// keeps all of it or none.
type record struct {
	Version int `json:"version"`
	// Replace drops the messages before this record.
	Replace  bool           `json:"replace,omitempty"`
	Messages []chat.Message `json:"messages"`
	// Tokens is the size of the conversation up to here, if the server said.
	Tokens int64 `json:"tokens,omitempty"`
	// InputID is the host's id of the message.
	InputID string `json:"input_id,omitempty"`
	// Views are what the messages show of files, by real path.
	Views map[string]view `json:"views,omitempty"`
}

// history is the conversation as the model sees it. Memory holds only what
// follows the last Replace.
type history struct {
	file     *historyFile
	messages []chat.Message
	// reported is the server's last count plus an estimate of what came since.
	reported, estimated int64
	inputIDs            map[string]bool
	// views are what the model knows of files. newViews go into the next record.
	views, newViews map[string]view
}

// openHistory opens the named conversation, or begins one if name is empty.
func openHistory(dir, name string) (*history, error) {
	file, err := openHistoryFile(dir, name)
	if err != nil {
		return nil, err
	}
	h := &history{file: file, inputIDs: map[string]bool{}, views: map[string]view{}, newViews: map[string]view{}}
	err = file.load(func(line []byte) error {
		r, err := decodeRecord(line)
		if err != nil {
			return agent.ErrSessionLost // the host can rebuild more than a damaged file holds
		}
		h.apply(r)
		return nil
	})
	if err == nil && name != "" && len(h.messages) == 0 {
		err = agent.ErrSessionLost
	}
	if err != nil {
		file.close()
		return nil, fmt.Errorf("read the conversation: %w", err)
	}
	return h, nil
}

func (h *history) apply(r record) {
	if r.Replace {
		h.messages, h.reported, h.estimated = nil, 0, 0
		clear(h.views)
	}
	h.messages = append(h.messages, r.Messages...)
	maps.Copy(h.views, r.Views)
	if r.InputID != "" {
		h.inputIDs[r.InputID] = true
	}
	added := estimate(r.Messages)
	h.estimated += added
	h.reported += added
	if r.Tokens > 0 {
		h.reported = r.Tokens
	}
}

func (h *history) write(r record) {
	r.Version, r.Views = recordVersion, h.newViews
	line, _ := json.Marshal(r) // an Echo is JSON already, and the rest always encodes
	h.file.append(line)
	h.apply(r)
	clear(h.newViews)
}

func (h *history) add(messages ...chat.Message) {
	if len(messages) > 0 {
		h.write(record{Messages: messages})
	}
}

func (h *history) replace(messages []chat.Message) {
	h.write(record{Replace: true, Messages: messages})
}

// rewrite replaces every message with its edited copy.
func (h *history) rewrite(edit func(*chat.Message)) {
	messages := slices.Clone(h.messages)
	for i := range messages {
		edit(&messages[i])
	}
	h.replace(messages)
}

// answerOpenCalls answers the tool calls that an interrupt or a crash left open,
// since servers refuse a conversation that has one. Results are added in order.
func (h *history) answerOpenCalls() {
	i := len(h.messages) - 1
	for i >= 0 && h.messages[i].Role == chat.Tool {
		i--
	}
	if i < 0 {
		return
	}
	calls, answered := h.messages[i].Calls, len(h.messages)-1-i
	var results []chat.Message
	for _, call := range calls[min(answered, len(calls)):] {
		results = append(results, chat.Message{Role: chat.Tool, CallID: call.ID, Text: unfinishedCall})
	}
	h.add(results...)
}

// awaitsReply reports whether the model has something to answer.
func (h *history) awaitsReply() bool {
	if len(h.messages) == 0 {
		return false
	}
	last := h.messages[len(h.messages)-1]
	return last.Role != chat.Assistant && !isSummary(last)
}

// tokens is the size of the conversation. The estimate is a floor, because a
// server that silently drops old messages reports only those that it kept.
func (h *history) tokens() int64 { return max(h.reported, h.estimated) }

func estimate(messages []chat.Message) int64 {
	var bytes, images int
	for _, m := range messages {
		bytes += len(m.Role) + len(m.Text)
		images += len(m.Images)
		for _, call := range m.Calls {
			bytes += len(call.Arguments)
		}
	}
	return int64(bytes/bytesPerToken + images*imageTokens)
}

func userMessage(text string) chat.Message { return chat.Message{Role: chat.User, Text: text} }
