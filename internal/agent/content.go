package agent

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"magi/agentproto"
)

// Continue is the prompt for a Turn without messages, for an agent that cannot
// go on from its history without one.
const Continue = "Continue from where you were cut off."

// Image is an image, ready to be sent.
type Image struct{ MediaType, Base64 string }

// ReadImage reads one of a message's images.
func ReadImage(path string) (Image, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Image{}, fmt.Errorf("attach the image: %w", err)
	}
	return Image{MediaType: http.DetectContentType(data), Base64: base64.StdEncoding.EncodeToString(data)}, nil
}

// URL returns the image as a data URL.
func (i Image) URL() string { return "data:" + i.MediaType + ";base64," + i.Base64 }

// Change describes a file going from one text to another.
func Change(path string, kind agentproto.ChangeKind, before, after string) agentproto.FileChange {
	return ChangeFromPatch(path, kind, udiff.Unified("a", "b", before, after))
}

// ChangeFromPatch describes the unified diff of one file, with or without a header.
func ChangeFromPatch(path string, kind agentproto.ChangeKind, patch string) agentproto.FileChange {
	change := agentproto.FileChange{Path: path, Kind: kind}
	if start := strings.Index("\n"+patch, "\n@@"); start >= 0 {
		change.Diff = patch[start:]
	}
	for line := range strings.Lines(change.Diff) {
		switch line[0] {
		case '+':
			change.Added++
		case '-':
			change.Removed++
		}
	}
	return change
}

// TodoState reads the status of a to-do, as agents word it.
func TodoState(status string) agentproto.TodoState {
	switch status {
	case "in_progress", "inProgress":
		return agentproto.TodoActive
	case "completed":
		return agentproto.TodoDone
	default:
		return agentproto.TodoPending
	}
}

// OwnSubject is the Subject of a call of one of magi's tools: its prompt, if it
// has one. The call's Name is the tool's, without what the agent puts before it.
func OwnSubject(name string, arguments []byte) string {
	return cmp.Or(Decode[struct{ Prompt string }](arguments).Prompt, name)
}
