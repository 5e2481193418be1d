package acp

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/permission"
	"magi/internal/savefile"
)

// A gate holds a call that the agent is about to make without having asked, for
// an agent that gives a way to do so. The call is the one that find picks. It
// may go ahead unless there is an error, which is for the model.
type gate func(ctx context.Context, find func(id string, c *call) bool, check agent.Check) error

func (s *session) gate(ctx context.Context, find func(id string, c *call) bool, check agent.Check) error {
	answer, ok := s.awaitAnswer(ctx, func(t *translator) *question {
		q := &question{Check: check, call: new(call), answer: make(chan agentproto.Answer, 1)}
		for id, c := range t.calls {
			if c != finishedCall && find(id, c) {
				q.call = c
			}
		}
		if q.call.approved && check.Guard != permission.OwnChecks {
			q.answer <- agentproto.Answer{Decision: agentproto.Allow}
		} else {
			t.pose(q)
		}
		return q
	})
	if !ok || !allows(answer) {
		return errors.New("the user declined this. " + answer.Reason)
	}
	return nil
}

// writeFile writes a file in the agent's place. That shows the gate the edits
// which the agent's mode or the person's rules let through.
func (s *session) writeFile(ctx context.Context, r sdk.WriteTextFileRequest) (any, *sdk.RequestError) {
	path := s.t.absolute(r.Path)
	kind := agentproto.FileModified
	before, err := os.ReadFile(path)
	if err != nil {
		kind = agentproto.FileAdded
	}
	edit := agentproto.Approval{Kind: agentproto.AskEdit, Subject: path, Changes: []agentproto.FileChange{agent.Change(path, kind, string(before), r.Content)}}
	err = s.gate(ctx, func(_ string, c *call) bool {
		return c.Kind == agentproto.ToolEdit && slices.ContainsFunc(c.paths, func(named string) bool { return sameFile(named, path) })
	}, agent.Check{Call: edit, Guard: permission.OwnRule})
	if err == nil {
		err = save(path, r.Content)
	}
	if err != nil {
		return nil, &sdk.RequestError{Code: codeInternalError, Message: err.Error()}
	}
	return sdk.WriteTextFileResponse{}, nil
}

// save reads the file again, since it may have changed while the edit waited.
func save(path, text string) error {
	before, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return savefile.Create(path, text)
	case err != nil:
		return err
	default:
		return savefile.Replace(path, string(before), text)
	}
}

var patchedFile = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$`)
})

// editIn reads the arguments of an edit tool, as a hook is given them.
func editIn(arguments []byte) (edit agentproto.Approval, ok bool) {
	in := agent.Decode[struct {
		Path, Content, Input string
		FilePath             string `json:"file_path"`
		NotebookPath         string `json:"notebook_path"`
		FileText             string `json:"file_text"`
		OldStr               string `json:"old_str"`
		NewStr               string `json:"new_str"`
		OldString            string `json:"old_string"`
		NewString            string `json:"new_string"`
	}](arguments)
	edit.Kind = agentproto.AskEdit
	if path := cmp.Or(in.Path, in.FilePath, in.NotebookPath); path != "" {
		before, after := cmp.Or(in.OldStr, in.OldString), cmp.Or(in.NewStr, in.NewString, in.Content, in.FileText)
		edit.Changes = append(edit.Changes, agent.Change(path, agentproto.FileModified, before, after))
	}
	edit.Detail = cmp.Or(agent.Decode[string](arguments), in.Input) // a patch
	for _, match := range patchedFile().FindAllStringSubmatch(edit.Detail, -1) {
		edit.Changes = append(edit.Changes, agentproto.FileChange{Path: strings.TrimSpace(match[1]), Kind: agentproto.FileModified})
	}
	if len(edit.Changes) == 0 {
		return edit, false
	}
	edit.Subject = edit.Changes[0].Path
	return edit, true
}

// sameFile compares paths whose ends need not exist.
func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(first, second)
	}
	return a == b || filepath.Base(a) == filepath.Base(b) && sameFile(filepath.Dir(a), filepath.Dir(b))
}
