package backend

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"slices"

	"magi/agentproto"
	"magi/internal/workspace"
)

// maxCapabilities is the most that version 1 lets a client require.
const maxCapabilities = 16

func (b *backend) initialize(ctx context.Context, p agentproto.InitializeParams) (result agentproto.InitializeResult, err error) {
	for _, r := range plainRoutes() {
		result.Capabilities = append(result.Capabilities, r.name)
	}
	extended := slices.Contains(p.RequiredCapabilities, agentproto.CapabilityHost)
	if extended {
		result.Capabilities = append(result.Capabilities, agentproto.CapabilityHost)
		result.Host = &agentproto.HostInfo{
			Version: b.Version, Limits: agentproto.ExtendedLimits(),
			Folder: b.Folder, Home: os.Getenv("HOME"), ConfigPath: b.Home.ConfigFile, StateDir: b.Home.StateDir,
		}
	}
	if len(p.RequiredCapabilities) > maxCapabilities {
		return result, agentproto.Errorf(agentproto.CodeInvalidParams, "at most %d capabilities may be required", maxCapabilities)
	}
	for _, name := range p.RequiredCapabilities {
		if !slices.Contains(result.Capabilities, name) {
			return result, agentproto.Errorf(agentproto.CodeUnsupportedCapability, "there is no capability %q", name)
		}
	}
	b.extended, result.Limits = extended, agentproto.PlainLimits()
	result.Status, err = b.status(ctx, agentproto.Empty{})
	return result, err
}

func (b *backend) status(ctx context.Context, _ agentproto.Empty) (agentproto.Status, error) {
	state, err := b.state(ctx)
	contextID := sha256.Sum256([]byte(b.Home.StateDir + "\x00" + b.Folder))
	status := agentproto.Status{
		State:     state.Activity(),
		Readiness: "ready",
		ContextID: hex.EncodeToString(contextID[:]),
		Provider:  state.Selection.Provider,
		Model:     state.Selection.Model,
		SessionID: orNull(b.attached.id),
		RunID:     orNull(b.openRun(state)),
		Selection: state.Selection,
	}
	if status.RunID != nil && status.State == agentproto.Idle {
		status.State = agentproto.Running
	}
	if b.extended {
		cwd := cmp.Or(state.Origin.Cwd, b.Folder)
		status.Host = &agentproto.HostStatus{Branch: workspace.Branch(cwd), Worktree: b.worktreeAt(cwd)}
	}
	return status, err
}

// openRun returns the run that is open. For a plain client, that lasts until
// it has been sent run.finished.
func (b *backend) openRun(state agentproto.State) string {
	if state.Run != nil {
		return state.Run.RunID
	}
	return b.plain.runID
}

// refuseIfBusy keeps a plain client from changing anything during a run.
func (b *backend) refuseIfBusy(ctx context.Context) error {
	if b.extended || b.attached.link == nil {
		return nil
	}
	state, err := b.state(ctx)
	if err == nil && (b.openRun(state) != "" || state.Stopping) {
		err = agentproto.Errorf(agentproto.CodeBusy, "a run is open")
	}
	return err
}

func (b *backend) shutdown(context.Context, agentproto.Empty) (agentproto.ShutdownResult, error) {
	b.slow.Wait() // this answer must be the last frame
	b.stopping = true
	return agentproto.ShutdownResult{State: "stopping"}, nil
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
