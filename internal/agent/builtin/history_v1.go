package builtin

import (
	"encoding/json"
	"fmt"

	"magi/internal/agent/builtin/chat"
	"magi/internal/agent/builtin/modelapi"
)

// firstRecord is the part of a record with no version that has changed since.
// It held calls and reasoning as Chat Completions sends them.
type firstRecord struct {
	Messages []struct {
		Calls []struct {
			Function struct{ Name, Arguments string }
			Extra    json.RawMessage `json:"extra_content"`
		}
		ReasoningContent string `json:"reasoning_content"`
		Reasoning        string
	}
}

// decodeRecord reads a record of any version so far. Old ones stay as they are
// in the file, because a mark is an offset in it.
func decodeRecord(line []byte) (r record, err error) {
	if err := json.Unmarshal(line, &r); err != nil || r.Version == recordVersion {
		return r, err
	}
	if r.Version != 0 {
		return r, fmt.Errorf("a record has the unknown version %d", r.Version)
	}
	var first firstRecord
	if err := json.Unmarshal(line, &first); err != nil {
		return r, err
	}
	for i, old := range first.Messages {
		m := &r.Messages[i]
		var extras []json.RawMessage
		for j, call := range old.Calls {
			m.Calls[j] = chat.Call{ID: m.Calls[j].ID, Name: call.Function.Name, Arguments: call.Function.Arguments}
			extras = append(extras, call.Extra)
		}
		m.Echo = modelapi.CompletionsEcho(old.ReasoningContent, old.Reasoning, extras)
	}
	return r, nil
}
