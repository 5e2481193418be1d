package agentproto

import (
	"slices"
	"strings"
)

// Answers gathers what an agent said in one run, from the run's events or its history.
type Answers struct {
	messages []*answer
}

type answer struct {
	id    string
	text  strings.Builder
	whole bool
}

// Add takes the run's next event.
func (a *Answers) Add(data Payload) {
	switch data := data.(type) {
	case MessageDelta:
		if data.Kind == KindAnswer {
			a.message(data.MessageID).text.WriteString(data.Text)
		}
	case MessageReconcile:
		if data.Kind == KindAnswer {
			message := a.message(data.MessageID)
			if data.Part == 0 {
				message.text.Reset()
			}
			message.text.WriteString(data.Text)
			message.whole = !data.Partial
		}
	}
}

func (a *Answers) message(id string) *answer {
	for _, message := range slices.Backward(a.messages) {
		if message.id == id {
			return message
		}
	}
	a.messages = append(a.messages, &answer{id: id})
	return a.messages[len(a.messages)-1]
}

// Text returns a message as it stands.
func (a *Answers) Text(messageID string) string { return a.message(messageID).text.String() }

// Final returns the run's final message; the earlier ones were narration. Of a run
// that did not complete, that is as much of its last message as there is.
func (a *Answers) Final(outcome Outcome) (text string) {
	for _, message := range slices.Backward(a.messages) {
		switch {
		case strings.TrimSpace(message.text.String()) == "":
		case message.whole || outcome != Completed:
			return message.text.String()
		case text == "":
			text = message.text.String()
		}
	}
	return text
}
