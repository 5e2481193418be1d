package acp

import (
	"bytes"
	"io"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"
)

// stdin tells what the SDK does not: that a write failed, and when a prompt
// has been written. A cancellation that went first would cancel nothing.
type stdin struct {
	pipe          io.Writer
	broken        atomic.Bool
	promptWritten chan struct{}
}

func (in *stdin) Write(frame []byte) (int, error) {
	n, err := in.pipe.Write(frame)
	if err != nil {
		in.broken.Store(true)
	}
	if head, _, _ := bytes.Cut(frame, []byte(`"params"`)); bytes.Contains(head, []byte(sdk.AgentMethodSessionPrompt)) {
		select {
		case in.promptWritten <- struct{}{}:
		default:
		}
	}
	return n, err
}

// stdout ends at a prompt to log in, after which the agent would wait for a person.
type stdout struct {
	io.ReadCloser
	loginPrompt string // emptied by the reader once the protocol has begun
	wantsLogin  bool
}

func (out *stdout) Read(p []byte) (int, error) {
	n, err := out.ReadCloser.Read(p)
	if out.loginPrompt != "" && bytes.Contains(p[:n], []byte(out.loginPrompt)) {
		out.wantsLogin = true
		return 0, io.EOF
	}
	return n, err
}
