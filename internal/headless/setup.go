// Package headless runs a turn without the interface, for `magi run` and
// `magi result`. Like the interface, it speaks only the protocol.
//
// While the person is being asked, one goroutine reads on, to see whether another client answers.
package headless

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"magi/agentproto"
)

// Setup says which session to work in, and how. Its zero value is a new
// session with the defaults.
type Setup struct {
	SessionID               string
	Latest                  bool
	Worktree                string
	Trust                   bool
	Provider, Model, Effort string
	Mode                    agentproto.Mode
}

// attach creates or opens the session, applies the settings, and returns its id.
func (s Setup) attach(ctx context.Context, c *agentproto.Client) (string, error) {
	if !c.Extended() && (s.Worktree != "" || s.Mode != "" || s.Trust) {
		return "", fmt.Errorf("--worktree, --mode and --trust need a backend that has %s", agentproto.CapabilityHost)
	}
	attached, err := s.open(ctx, c)
	id := attached.SessionID
	if err == nil && s.Trust {
		_, err = agentproto.FolderTrust.Call(ctx, c, agentproto.Empty{})
	}
	if err == nil && s.Mode != "" {
		_, err = agentproto.ModeSet.Call(ctx, c, agentproto.ModeSetParams{SessionID: id, Mode: s.Mode})
	}
	if err == nil && s.Provider+s.Effort != "" {
		_, err = c.Select(ctx, id, s.Provider, s.Model, s.Effort)
	}
	return id, err
}

func (s Setup) open(ctx context.Context, c *agentproto.Client) (_ agentproto.SessionResult, err error) {
	if s.Latest {
		if s.SessionID, err = latest(ctx, c); err != nil {
			return agentproto.SessionResult{}, err
		}
	}
	if s.SessionID != "" {
		return agentproto.SessionOpen.Call(ctx, c, agentproto.SessionOpenParams{SessionID: s.SessionID})
	}
	var params agentproto.SessionCreateParams
	if s.Worktree != "" {
		params.Host = &agentproto.CreateOptions{Worktree: s.Worktree}
	}
	return agentproto.SessionCreate.Call(ctx, c, params)
}

// latest returns the folder's latest session that a person started.
func latest(ctx context.Context, c *agentproto.Client) (string, error) {
	list, err := agentproto.SessionList.Call(ctx, c, agentproto.SessionListParams{})
	if err != nil {
		return "", err
	}
	for _, entry := range list.Entries {
		if entry.Host == nil || entry.Host.ParentID == "" {
			return entry.SessionID, nil
		}
	}
	return "", errors.New("this folder has no session to continue; leave out -c to start one")
}

// ReadPrompt reads a piped prompt. However it was saved, the same text gives
// the same prompt.
func ReadPrompt(r io.Reader) (string, error) {
	limit := agentproto.ExtendedLimits().PromptBytes
	mostRaw := int64(len("\r\n") * limit) // the limit is on the text, whatever its line ends
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder())), mostRaw+1))
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	switch {
	case err != nil:
		return "", fmt.Errorf("read the piped input: %w", err)
	case len(text) > limit:
		return "", fmt.Errorf("the piped input is over the limit of %d bytes; put it in a file and name that in the prompt", limit)
	case strings.ContainsRune(text, 0):
		return "", errors.New("the piped input has a NUL byte, so it is not text; to attach an image, name its path in the prompt")
	case !utf8.ValidString(text):
		return "", errors.New("the piped input is not UTF-8 text; convert it first, as with `iconv -f windows-1252 -t utf-8`")
	}
	return strings.TrimRight(text, " \t\n"), nil
}
