package machine

import (
	"slices"
	"strings"

	"github.com/google/uuid"

	"magi/agentproto"
	"magi/internal/clip"
	"magi/internal/plaintext"
)

// openMessage is a message that has not been reconciled since its last delta.
type openMessage struct {
	id    string
	kind  agentproto.MessageKind
	text  strings.Builder
	parts int
	// lastPart is where in text the latest delta began.
	lastPart int
}

// messageID turns an agent's id into a UUID, as the protocol wants.
func messageID(from AgentID, kind agentproto.MessageKind, id string) string {
	return uuid.NewSHA1(uuid.Nil, []byte(Qualify(from, string(kind)+":"+id))).String()
}

func (m *Machine) addText(from AgentID, delta agentproto.MessageDelta) {
	id := messageID(from, delta.Kind, delta.MessageID)
	i := slices.IndexFunc(m.messages, func(o *openMessage) bool { return o.id == id })
	if delta.Text == "" || i >= 0 && m.messages[i].text.Len() > clip.MessageBytes {
		return
	}
	if i < 0 {
		i = len(m.messages)
		m.messages = append(m.messages, &openMessage{id: id, kind: delta.Kind})
	}
	m.progress(from, false)
	message := m.messages[i]
	start := message.text.Len()
	message.text.WriteString(delta.Text)

	// Deltas that are stored together become one. The first stays apart,
	// because it is stored at once.
	if n := len(m.events); n > 0 {
		if last, ok := m.events[n-1].Data.(agentproto.MessageDelta); ok && last.MessageID == id && last.Part > 0 {
			last.Text = message.text.String()[message.lastPart:]
			m.events[n-1].Data = last
			return
		}
	}
	m.emit(agentproto.MessageDelta{MessageID: id, Kind: delta.Kind, Part: message.parts, Text: delta.Text})
	message.parts, message.lastPart = message.parts+1, start
}

func (m *Machine) reconcile(from AgentID, whole agentproto.MessageReconcile) {
	whole.MessageID = messageID(from, whole.Kind, whole.MessageID)
	m.messages = slices.DeleteFunc(m.messages, func(o *openMessage) bool { return o.id == whole.MessageID })
	if whole.Text != "" {
		m.progress(from, !whole.Partial && whole.Kind == agentproto.KindAnswer)
	}
	m.emitWhole(whole)
}

func (m *Machine) closeMessages(partial bool) {
	for _, message := range m.messages {
		m.emitWhole(agentproto.MessageReconcile{MessageID: message.id, Kind: message.kind, Partial: partial, Text: message.text.String()})
	}
	m.messages = nil
}

func (m *Machine) emitWhole(whole agentproto.MessageReconcile) {
	cut := len(whole.Text) > clip.MessageBytes
	whole.Part, whole.LastPart, whole.Text = 0, true, plaintext.Head(whole.Text, clip.MessageBytes)
	m.emit(whole)
	if cut {
		m.notify("That message was longer than 8 MiB; the rest of it was not kept.")
	}
}
