//go:build agents

package opencode

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/agent/acp"
	"magi/internal/testkit/agents"
	dt "magi/internal/testkit/drivertest"
	ms "magi/internal/testkit/modelserver"
)

// rig adds to a trial what only these tests need.
type rig struct {
	*dt.Trial
	t *testing.T
}

func newRig(t *testing.T, which agents.Agent, replies ...ms.Reply) *rig {
	r := &rig{dt.New(t, which, func(spec agent.Spec) agent.Driver { return New(spec, acp.NewOpenCode1) }), t}
	r.Script(replies...)
	return r
}

func (r *rig) session() *session { return r.Agent.(*session) }

// nextCall returns the next call that comes to the gate, and allowNext lets it through.
func (r *rig) nextCall() agentproto.Approval {
	r.t.Helper()
	return dt.Next[agent.Check](r.Events).Call
}

func (r *rig) allowNext() agentproto.Approval {
	r.t.Helper()
	call := r.nextCall()
	r.Allow(call)
	return call
}

// configure adds members to the person's settings.
func (r *rig) configure(members string) {
	path := filepath.Join(r.Home, ".config", "opencode", "opencode.json")
	text, err := os.ReadFile(path)
	r.Check(err)
	r.Check(os.WriteFile(path, append([]byte("{"+members+","), text[1:]...), 0o600))
}

// task waits for a task of the given kind to reach a state.
func (r *rig) task(kind agentproto.TaskKind, state agentproto.WorkState) (found agentproto.Task) {
	r.t.Helper()
	r.Eventually(fmt.Sprintf("a %s task that is %s", kind, state), func() bool {
		return slices.ContainsFunc(dt.Seen[agentproto.Task](r.Events), func(task agentproto.Task) bool {
			found = task
			return task.Kind == kind && task.State == state
		})
	})
	return found
}

func (r *rig) taskSays(text string) {
	r.t.Helper()
	r.Eventually("a task to say "+text, func() bool {
		return slices.ContainsFunc(dt.Seen[agent.TaskOutput](r.Events), func(o agent.TaskOutput) bool { return strings.Contains(o.Text, text) })
	})
}

// waitForFile is a command that runs until touch is called.
const waitForFile = "echo waiting; until [ -e go ]; do sleep 0.05; done; echo finished"

func (r *rig) touch() { r.Check(os.WriteFile(filepath.Join(r.Dir, "go"), nil, 0o600)) }

// recordAs saves the events from now until the server ends.
func (r *rig) recordAs(name string) {
	if !*dt.Recording {
		return
	}
	r.Check(r.Start())
	body, err := r.session().server.request(context.Background(), http.MethodGet, "/api/event", nil)
	r.Check(err)
	events := make(chan []byte)
	go func() {
		defer body.Close()
		var lines []byte
		for scanner := bufio.NewScanner(body); scanner.Scan(); {
			if data, ok := bytes.CutPrefix(scanner.Bytes(), []byte("data: ")); ok && json.Valid(data) {
				lines = append(append(lines, data...), '\n')
			}
		}
		events <- bytes.ReplaceAll(lines, []byte(r.Root), []byte("/box"))
	}()
	r.t.Cleanup(func() {
		r.Stop()
		if lines := <-events; !r.t.Failed() {
			r.Check(os.WriteFile(filepath.Join("testdata", name+".jsonl"), lines, 0o644))
		}
	})
}
