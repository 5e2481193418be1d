package claude

import (
	"cmp"

	"magi/agentproto"
)

// textBlock is an answer or a piece of reasoning that came in deltas.
type textBlock struct {
	id    string
	index int
	kind  agentproto.MessageKind
	whole bool
}

func (t *translator) onStream(f streamFrame) {
	if f.ParentID != "" {
		return
	}
	switch delta := f.Event.Delta; {
	case f.Abandoned != nil: // the stream broke, and the CLI asks again
		for _, b := range t.text {
			if b.index >= f.Abandoned.FromIndex {
				t.emit(agentproto.MessageReconcile{MessageID: b.id, Kind: b.kind})
			}
		}
		t.text = nil
	case f.Event.Type == "message_start":
		t.working()
		t.text = nil
	case delta.Text != "":
		t.onDelta(f.Event.Index, agentproto.KindAnswer, delta.Text)
	case delta.Thinking != "":
		t.onDelta(f.Event.Index, agentproto.KindReasoning, delta.Thinking)
	}
}

func (t *translator) onDelta(index int, kind agentproto.MessageKind, text string) {
	b := t.openBlock(kind)
	if b == nil || b.index != index {
		t.text = append(t.text, textBlock{id: t.newID("text-"), index: index, kind: kind})
		b = &t.text[len(t.text)-1]
	}
	t.emit(agentproto.MessageDelta{MessageID: b.id, Kind: kind, Text: text})
}

// openBlock returns the block being streamed, if it is of that kind.
func (t *translator) openBlock(kind agentproto.MessageKind) *textBlock {
	if n := len(t.text); n > 0 && !t.text[n-1].whole && t.text[n-1].kind == kind {
		return &t.text[n-1]
	}
	return nil
}

func (t *translator) onAssistant(f messageFrame) {
	if f.ParentID != "" {
		t.onSubagent(f)
		return
	}
	t.working()
	if f.IsAPIError { // the result repeats its text
		t.work.apiError = f.apiError
		return
	}
	t.work.lastFrame = f.UUID
	for _, b := range f.Message.Content {
		switch b.Type {
		case "text":
			t.reconcile(agentproto.KindAnswer, b.Text, f)
		case "thinking":
			t.reconcile(agentproto.KindReasoning, b.Thinking, f)
		case "tool_use":
			t.onToolUse(b, "")
		}
	}
	u := f.Message.Usage
	if tokens := u.Input + u.CacheRead + u.CacheCreation + u.Output; tokens > 0 {
		t.emit(agentproto.Usage{ContextTokens: tokens})
	}
}

// reconcile gives a block's whole text. A retry, or a slash command, has no deltas before it.
func (t *translator) reconcile(kind agentproto.MessageKind, text string, f messageFrame) {
	var id string
	if b := t.openBlock(kind); b != nil {
		id, b.whole = b.id, true
	} else if text == "" {
		return
	}
	t.emit(agentproto.MessageReconcile{
		MessageID: cmp.Or(id, t.newID("text-")), Kind: kind, Text: text, Partial: f.Aborted, Local: f.Message.Model == "<synthetic>",
	})
}

// onSubagent shows a subagent's calls below the call that started it, and its words as output.
func (t *translator) onSubagent(f messageFrame) {
	for _, b := range f.Message.Content {
		if b.Type == "tool_use" {
			t.onToolUse(b, f.ParentID)
		} else if b.Text == "" {
			continue
		} else if task := t.backgroundTaskOf(f.ParentID); task != nil {
			t.emit(taskLine(task.TaskID, b.Text))
		} else if t.calls[f.ParentID] != nil {
			t.emit(agentproto.ToolOutput{ToolID: f.ParentID, Text: b.Text + "\n"})
		}
	}
}
