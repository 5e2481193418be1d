// Package standin puts a stand-in on PATH in place of an agent's program, to record what the agent
// and magi say to each other, to play the agent's part again without it, and to make it misbehave.
//
//	magi ◀── stdio, HTTP ──▶ process ◀──▶ relay ◀──▶ the real program      (live)
//	magi ◀── stdio, HTTP ──▶ process ◀──▶ player ◀── a recording           (replay)
//
// The program on PATH is the test binary itself (see Main). It only hands its standard streams to the
// test, where all the rest happens.
//
// A replay is strict: magi must send what was recorded and nothing else, apart from the ids that it
// makes up and the paths of the sandbox. Each of the agent's frames is played once everything that
// magi sent before it in the recording has been sent again. No clock is involved.
//
// Goroutines: one accepts programs, and each process has one per stream that it reads and per HTTP
// request. Close waits for them all.
package standin

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"magi/internal/testkit/agents"
)

// Config says what to stand in for.
type Config struct {
	// Link is the program's place on PATH.
	Link string
	// Root is the sandbox, and Project the folder in it where sessions run. A process that is started
	// anywhere else is a probe.
	Root, Project string
	// Names maps the other texts that differ between runs or machines to what a recording calls them.
	Names map[string]string
	// Fail is called, from any goroutine, when magi departs from the recording.
	Fail func(error)
}

// A cast provides the agent's side of each process.
type cast interface {
	// play returns the agent of a process that has just started.
	play(p *process, start entry) (agent, error)
	// mark notes that the test has come to a point, at which the agent says the given things.
	mark(name string, then ...entry)
}

// An agent takes what magi sends to one process, and answers through process.emit.
type agent interface {
	receive(entry)
	// close is called when the program is gone.
	close()
}

// StandIn stands in for one program throughout a test.
type StandIn struct {
	// Env must be in magi's environment.
	Env []string

	config   Config
	cast     cast
	listener *net.UnixListener
	running  sync.WaitGroup

	mu        sync.Mutex
	processes []*process
	hold      *hold
	novel     bool
}

// hold keeps back the agent's side from the moment that magi sends some text.
type hold struct {
	text           string
	sent, released chan struct{}
}

// For records the installed agent if tests are live, and otherwise plays the recording in file.
func For(subject agents.Agent, config Config, file, probeFile string) (*StandIn, error) {
	if !agents.Live {
		return fromRecording(config, file, probeFile)
	}
	path, err := subject.Path()
	if err != nil {
		return nil, err
	}
	// A recording gives nothing of this machine away.
	resolved, _ := filepath.EvalSymlinks(path)
	if prefix, _, ok := strings.Cut(resolved, "/node_modules/"); ok {
		config.Names[prefix] = "/opt/agent"
	}
	if host, err := os.Hostname(); err == nil {
		config.Names[`"`+host+`"`] = `"machine"`
	}
	return newLive(config, path)
}

// newLive stands in for the program at path, and records it.
func newLive(config Config, path string) (*StandIn, error) {
	s := &StandIn{config: config, Env: []string{programVariable + "=" + path}}
	s.cast = &recorder{standIn: s}
	return s, s.listen()
}

// fromRecording plays the recording in file. Probes come from the recording in probeFile, unless file has its own.
func fromRecording(config Config, file, probeFile string) (*StandIn, error) {
	recording, err := load(file)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(recording, track.probe) {
		shared, err := load(probeFile)
		if err != nil {
			return nil, err
		}
		recording = append(recording, slices.DeleteFunc(shared, track.session)...)
	}
	s := &StandIn{config: config}
	s.cast = newReplay(config, recording)
	return s, s.listen()
}

func (s *StandIn) listen() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(s.config.Link), os.Symlink(self, s.config.Link)); err != nil {
		return err
	}
	socket := filepath.Join(s.config.Root, "standin.sock")
	if s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: socket}); err != nil {
		return err
	}
	s.Env = append(s.Env, socketVariable+"="+socket)
	s.running.Go(func() {
		for {
			conn, err := s.listener.AcceptUnix()
			if err != nil {
				return
			}
			s.running.Go(func() { s.serve(conn) })
		}
	})
	return nil
}

func (s *StandIn) serve(conn *net.UnixConn) {
	p, start, err := accept(s, conn)
	if err != nil {
		_ = conn.Close()
		return // killed as it started
	}
	defer p.close()
	s.mu.Lock()
	s.processes = append(s.processes, p)
	s.mu.Unlock()
	if p.agent, err = s.cast.play(p, start); err != nil {
		s.config.Fail(err)
		return
	}
	close(p.ready)
	p.run()
}

// Mark names a point in the test, such as just before it lets the model go on. In a replay it waits
// for all that came before that point, and nothing that came after is played before it. A name must be used only once.
func (s *StandIn) Mark(name string) { s.cast.mark(name) }

// Say has the agent write lines that the real one never did: to its event stream if it has one, or
// else to stdout. Name is as for Mark.
func (s *StandIn) Say(name string, lines ...string) {
	entries := make([]entry, len(lines))
	for i, line := range lines {
		entries[i] = newEntry(stdout, []byte(line))
	}
	s.cast.mark(name, entries...)
}

// Complain has the agent write a line to stderr.
func (s *StandIn) Complain(line string) { s.cast.mark("complain", entry{Kind: stderr, Text: line}) }

// Crash has the agent die at once, with exit code 1.
func (s *StandIn) Crash() { s.cast.mark("crash", entry{Kind: exit, Code: 1}) }

// AddUnknownFields makes the agent's frames look like those of a later version, from now on.
func (s *StandIn) AddUnknownFields() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.novel = true
}

// HoldAfter silences the agent from the moment that magi sends it text, until release is called. Sent is
// closed at that moment.
func (s *StandIn) HoldAfter(text string) (sent <-chan struct{}, release func()) {
	h := &hold{text: text, sent: make(chan struct{}), released: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hold = h
	return h.sent, sync.OnceFunc(func() {
		s.Mark("release")
		close(h.released)
	})
}

func (s *StandIn) noteSent(e entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h := s.hold; h != nil && !closed(h.sent) && strings.Contains(e.content(), h.text) {
		close(h.sent)
	}
}

// awaitRelease blocks while the agent is silenced, or until gone is closed.
func (s *StandIn) awaitRelease(gone <-chan struct{}) {
	s.mu.Lock()
	h := s.hold
	s.mu.Unlock()
	if h != nil && closed(h.sent) {
		select {
		case <-h.released:
		case <-gone:
		}
	}
}

// Finish is called when the test proper is over, before magi is shut down: how the agent is let go
// depends on timing, so a replay does not insist on it.
func (s *StandIn) Finish() { s.Mark(finishMark) }

// Close ends the stand-in's programs.
func (s *StandIn) Close() {
	_ = s.listener.Close()
	s.mu.Lock()
	for _, p := range s.processes {
		_ = p.conn.Close()
	}
	s.mu.Unlock()
	s.running.Wait()
}

// Save writes what a live stand-in recorded, after Close. Probes are the same in most tests, and
// are left out unless asked for.
func (s *StandIn) Save(file string, probes bool) error {
	r, ok := s.cast.(*recorder)
	if !ok {
		return fmt.Errorf("save %s: a replay records nothing", file)
	}
	var recording []track
	for _, relay := range r.relays {
		t := relay.track
		repeated := slices.ContainsFunc(recording, func(earlier track) bool { return earlier[0].content() == t[0].content() })
		if t.session() || probes && !repeated {
			recording = append(recording, t.abridged())
		}
	}
	return save(file, recording)
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
