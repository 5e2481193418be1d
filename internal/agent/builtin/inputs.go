package builtin

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/agent/builtin/chat"
)

// attachedResults is how many tools' results the files of one prompt may amount to.
const attachedResults = 2

// input is something for the model that is not yet in the history.
type input struct {
	id      string // of the host's message; empty for news of a task
	preface string
	message chat.Message // has no role if there is only a preface
	files   []string     // that the message names with @
	quiet   bool         // worth no request of its own
}

func inputOf(message agentproto.Message) (input, error) {
	in := input{id: message.MessageID, message: userMessage(message.Text), files: message.Files}
	for _, path := range message.Images {
		image, err := agent.ReadImage(path)
		if err != nil {
			return input{}, err
		}
		in.message.Images = append(in.message.Images, image.URL())
	}
	return in, nil
}

// compactFocus reports whether the input is /compact, and returns what follows it.
func (in input) compactFocus() (string, bool) {
	rest, ok := strings.CutPrefix(strings.TrimSpace(in.message.Text), "/"+compactCommand.Name)
	return strings.TrimSpace(rest), ok && (rest == "" || unicode.IsSpace(rune(rest[0])))
}

// takeInputs moves what is waiting into the history, and carries out /compact.
// Working says whether the model has something to answer already. The result
// says whether /compact was all that was asked for.
func (l *loop) takeInputs(ctx context.Context, inputs []input, settings agent.Settings, working bool) (onlyCompacted bool, err error) {
	for _, in := range inputs {
		if in.preface != "" {
			l.history.add(userMessage(in.preface))
		}
		focus, isCompact := in.compactFocus()
		switch {
		case isCompact:
			onlyCompacted = true
			err = l.compactOnRequest(ctx, settings, focus, working)
			if ctx.Err() == nil && passes(err) {
				continue // not taken, so the host sends it again after the wait
			}
		case l.history.inputIDs[in.id]: // the last host died before it could note that
			working = true
		case in.message.Role != "":
			in.message.Text += l.attach(ctx, in.files, settings.Model)
			l.history.write(record{Messages: []chat.Message{in.message}, InputID: in.id})
			working = working || !in.quiet
		}
		if in.id != "" {
			l.emit(agent.Taken{MessageID: in.id})
		}
	}
	return onlyCompacted && !working, err
}

// passes reports whether the host waits out a failure and tries again.
func passes(err error) bool {
	if err == nil {
		return false
	}
	class := agent.FailureOf(err).Class
	return class == agentproto.FailureUsageLimit || class == agentproto.FailureOverloaded || class == agentproto.FailureConnection
}

// attach returns the text of files, as read would. One that is not text, or for
// which there is no room, stays a name that the model can follow up.
func (l *loop) attach(ctx context.Context, paths []string, model string) string {
	if len(paths) == 0 {
		return ""
	}
	var b strings.Builder
	limit := l.resultLimit(ctx, model)
	for _, path := range paths {
		if b.Len() > (attachedResults-1)*limit {
			break
		}
		if text, err := l.show(ctx, path, span{first: 1, bytes: limit}); err == nil {
			fmt.Fprintf(&b, "\n\n[magi] The file %s:\n<file>\n%s\n</file>", path, strings.TrimSuffix(text, "\n"))
		}
	}
	return b.String()
}
