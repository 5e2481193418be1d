package magitest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"

	"magi/agentproto"
	"magi/internal/config"
)

const (
	// raceLog begins the names of the files in which magi's processes report data races.
	raceLog = "race"
	// lifelineFD is above any descriptor that a process passes on to its children by number.
	lifelineFD = 99
	// shownLogBytes and shownEvents keep the report of a failure readable.
	shownLogBytes = 3 << 10
	shownEvents   = 200
)

// A lifeline is a pipe whose writing end magi's processes inherit from each other without knowing.
// It reaches its end when the last of them has exited, however it detached.
type lifeline struct{ read, write *os.File }

func newLifeline() (*lifeline, error) {
	read, write, err := os.Pipe()
	return &lifeline{read, write}, err
}

func (l *lifeline) extraFiles() []*os.File {
	const firstExtraFD = 3
	return append(make([]*os.File, lifelineFD-firstExtraFD), l.write)
}

func (l *lifeline) wait() error {
	defer l.read.Close()
	if err := errors.Join(l.write.Close(), l.read.SetReadDeadline(time.Now().Add(Patience))); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, l.read)
	return err
}

// A Process is a living process of the machine.
type Process struct {
	Pid, Parent int
	Command     string
}

// HostPids returns the process ids of the hosts that are running. A host is known by the id of one of
// this installation's sessions on its command line, so no other process can be among them.
func (m *Magi) HostPids() []int {
	var pids []int
	for _, p := range Processes() {
		id, isHost := strings.CutPrefix(p.Command, "magi host ")
		if !isHost || uuid.Validate(id) != nil {
			continue
		}
		if _, err := os.Stat(config.Home{StateDir: m.State}.SessionDir(id)); err == nil {
			pids = append(pids, p.Pid)
		}
	}
	return pids
}

// Restart closes every client and waits until magi's processes have all exited by themselves, as
// they do when nothing is pending. What follows runs in new ones.
func (m *Magi) Restart() {
	m.tb.Helper()
	m.closeClients()
	m.check(m.lifeline.wait())
	var err error
	m.lifeline, err = newLifeline()
	m.check(err)
}

func (m *Magi) closeClients() {
	for _, c := range m.clients {
		_ = c.Close() // it may be closed or killed already
	}
}

func (m *Magi) cleanUp() {
	m.closeClients()
	m.abort(errors.New("the test has ended"))
	m.ctx, m.abort = context.WithCancelCause(context.Background())
	defer m.abort(nil)

	if err := m.stopSessions(); err != nil {
		m.tb.Errorf("stop the sessions: %v", err)
	}
	if err := m.lifeline.wait(); err != nil {
		m.tb.Errorf("some of magi's processes did not exit (hosts: %v): %v", m.HostPids(), err)
		for _, pid := range m.HostPids() {
			_ = syscall.Kill(pid, syscall.SIGKILL) // its keeper ends the rest
		}
	}
	races, _ := filepath.Glob(filepath.Join(m.Root, raceLog+".*")) // the pattern is well formed
	for _, path := range races {
		m.tb.Errorf("magi has a data race:\n%s", tail(path))
	}
	if m.tb.Failed() {
		m.tb.Log(m.report())
	}
}

func (m *Magi) stopSessions() error {
	if len(m.HostPids()) == 0 {
		return nil
	}
	ctx := m.Context()
	cmd := m.Command("serve", "--stdio")
	cmd.Dir = m.Root // the test may have removed the project
	c, err := agentproto.Spawn(ctx, cmd)
	if err != nil {
		return err
	}
	defer c.Close()
	for params := (agentproto.SessionListParams{Host: &agentproto.ListOptions{All: true}}); ; {
		page, err := agentproto.SessionList.Call(ctx, c, params)
		if err != nil {
			return err
		}
		for _, entry := range page.Entries {
			if host := entry.Host; host.Live && (host.State != agentproto.Idle || host.Tasks > 0) {
				if _, err := agentproto.TurnCancel.Call(ctx, c, agentproto.RunParams{SessionID: entry.SessionID}); err != nil {
					return err
				}
			}
		}
		if page.NextCursor == nil {
			return nil
		}
		params.Cursor = *page.NextCursor
	}
}

func (m *Magi) report() string {
	var out strings.Builder
	for i, c := range m.clients {
		fmt.Fprintf(&out, "\n--- events of client %d\n", i+1)
		events := slices.Concat(c.Events, c.arrived)
		for _, event := range events[max(0, len(events)-shownEvents):] {
			data, _ := json.Marshal(event.Data) // it came from JSON
			fmt.Fprintf(&out, "%3d %s %.400s\n", event.Pos, event.Data.EventName(), data)
		}
	}
	out.WriteString("--- model requests\n")
	for i, request := range m.Model.Requests() {
		fmt.Fprintf(&out, "%3d %s/%s, ending in %s\n", i, request.Model, request.Effort, request.Last())
	}
	m.walkState(func(path string, entry fs.DirEntry) {
		if ext := filepath.Ext(path); entry.Type().IsRegular() && (ext == ".log" || ext == ".err") {
			fmt.Fprintf(&out, "--- %s\n%s", strings.TrimPrefix(path, m.State+"/"), tail(path))
		}
	})
	return out.String()
}

// walkState passes over what vanishes meanwhile, as the files of an exiting host do.
func (m *Magi) walkState(visit func(path string, entry fs.DirEntry)) {
	_ = filepath.WalkDir(m.State, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			visit(path, entry)
		}
		return nil
	})
}

func tail(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	return string(text[max(0, len(text)-shownLogBytes):])
}
