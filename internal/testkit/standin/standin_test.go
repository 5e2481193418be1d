package standin

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	Main()
	goleak.VerifyTestMain(m)
}

// echo is an agent that turns each request into its own reply.
const echo = `while read -r line; do echo "$line" | sed 's/"method"/"result"/'; done; exit 7`

// A scene is one run of a stand-in, with the test in magi's part.
type scene struct {
	*testing.T
	*StandIn
	dir        string
	departures chan error
	cmd        *exec.Cmd
	stdin      io.WriteCloser
	stdout     *bufio.Reader
}

// newScene runs script live if recording is empty, and else replays it.
func newScene(t *testing.T, recording, script string) *scene {
	t.Helper()
	root, err := os.MkdirTemp("", "standin") //nolint:usetesting // t.TempDir is too long for a socket
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(root) })
	root, err = filepath.EvalSymlinks(root)
	must(t, err)
	s := &scene{T: t, dir: root, departures: make(chan error, 1)}
	config := Config{
		Link: filepath.Join(root, "agent"), Root: root, Project: root,
		Fail: func(err error) { s.departures <- err },
	}
	if recording == "" {
		s.StandIn, err = newLive(config, "/bin/sh")
	} else {
		s.StandIn, err = fromRecording(config, recording, recording)
	}
	must(t, err)

	s.cmd = exec.Command(config.Link, "-c", script)
	s.cmd.Dir, s.cmd.Env = root, append([]string{"PATH=/usr/bin:/bin", "GORACE=atexit_sleep_ms=0"}, s.Env...)
	s.stdin, err = s.cmd.StdinPipe()
	must(t, err)
	stdout, err := s.cmd.StdoutPipe()
	must(t, err)
	s.stdout = bufio.NewReader(stdout)
	must(t, s.cmd.Start())
	return s
}

func (s *scene) send(format string, args ...any) {
	_, err := fmt.Fprintf(s.stdin, format+"\n", args...)
	must(s.T, err)
}

func (s *scene) expect(format string, args ...any) {
	s.Helper()
	if got, _ := s.stdout.ReadString('\n'); got != fmt.Sprintf(format+"\n", args...) {
		s.Fatalf("got %q, want %q", got, fmt.Sprintf(format, args...))
	}
}

// end lets the agent go, and returns its exit code.
func (s *scene) end() int {
	s.stdin.Close()
	_ = s.cmd.Wait()
	s.Close()
	select {
	case err := <-s.departures:
		s.Error(err)
	default:
	}
	return s.cmd.ProcessState.ExitCode()
}

func (s *scene) save() string {
	file := filepath.Join(s.TempDir(), "recording.jsonl")
	must(s.T, s.Save(file, false))
	return file
}

func (s *scene) converse(id int, token string) {
	s.Helper()
	s.send(`{"id":%d,"method":"open","token":%q,"dir":%q}`, id, token, s.dir)
	s.expect(`{"id":%d,"result":"open","token":%q,"dir":%q}`, id, token, s.dir)
}

const recordedToken, otherToken = "token-0000000000001", "token-0000000000002"

func TestAReplayMapsIDsAndPaths(t *testing.T) {
	live := newScene(t, "", echo)
	live.converse(1, recordedToken)
	live.Say("aside", "not JSON")
	live.expect("not JSON")
	if code := live.end(); code != 7 {
		t.Errorf("live, the exit code is %d", code)
	}
	file := live.save()
	if text, _ := os.ReadFile(file); strings.Contains(string(text), live.dir) {
		t.Errorf("the recording has a path of this machine:\n%s", text)
	}

	replay := newScene(t, file, echo)
	replay.converse(41, otherToken)
	replay.Say("aside", "not JSON")
	replay.expect("not JSON")
	if code := replay.end(); code != 7 {
		t.Errorf("replayed, the exit code is %d", code)
	}
}

func TestAReplayRefusesWhatWasNotRecorded(t *testing.T) {
	live := newScene(t, "", echo)
	live.converse(1, recordedToken)
	live.send(`{"method":"close","token":%q}`, recordedToken)
	live.expect(`{"result":"close","token":%q}`, recordedToken)
	live.end()
	file := live.save()

	for name, frame := range map[string]string{
		"another method": `{"method":"shut","token":"` + otherToken + `"}`,
		"another field":  `{"method":"close","token":"` + otherToken + `","force":true}`,
		"a stale id":     `{"method":"close","token":"` + recordedToken + `"}`,
	} {
		t.Run(name, func(t *testing.T) {
			replay := newScene(t, file, echo)
			replay.converse(1, otherToken)
			replay.send("%s", frame)
			if err := <-replay.departures; !strings.Contains(err.Error(), frame) {
				t.Errorf("the report does not show the frame: %v", err)
			}
			replay.end()
		})
	}
}

func TestAnAgentsOwnIDsMustComeBackUnchanged(t *testing.T) {
	said, resumed := newEntry(stdout, []byte(recordedToken)), newEntry(stdin, []byte(recordedToken))
	known := newIDs(track{said, resumed})
	if known.match(resumed, newEntry(stdin, []byte(otherToken))) || !known.match(resumed, resumed) {
		t.Error("only the agent's own id should match")
	}
}

func TestHTTPIsRecordedAndReplayed(t *testing.T) {
	var stage atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/events" {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, ": heartbeat\n\ndata: {\"n\":1}\n\n")
			return
		}
		fmt.Fprintf(w, `{"stage":%d}`, stage.Load())
	}))
	script := `echo '{"url":"` + server.URL + `"}'; cat`

	visit := func(s *scene) {
		line, _ := s.stdout.ReadString('\n')
		get := func(path, want string) {
			response, err := http.Get(strings.Split(line, `"`)[3] + path)
			must(t, err)
			defer response.Body.Close()
			if got, _ := io.ReadAll(response.Body); string(got) != want {
				t.Errorf("%s gave %q, want %q", path, got, want)
			}
		}
		get("/stage", `{"stage":0}`)
		s.Mark("next stage")
		stage.Store(1)
		get("/stage", `{"stage":1}`)
		get("/events", "data: {\"n\":1}\n\n")
		s.Finish()
		s.end()
	}
	live := newScene(t, "", script)
	visit(live)
	server.Close()
	visit(newScene(t, live.save(), script))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
