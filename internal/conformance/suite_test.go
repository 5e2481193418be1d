package conformance

import (
	"bytes"
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/standin"
)

var record = flag.Bool("record", false, "write what the real agents say to testdata, for the cases that pass")

func TestMain(m *testing.M) {
	standin.Main()
	magitest.RunMany()
	goleak.VerifyTestMain(m)
}

// The cases that are about probing an agent record their probes. The rest replay those of catalogCase.
const (
	catalogCase   = "catalog"
	loggedOutCase = "logged_out"
)

var cases = []struct {
	name string
	run  func(*trial)
}{
	{catalogCase, catalog},
	{loggedOutCase, loggedOut},
	{"selection", selection},
	{"configured", configured},
	{"untrusted", untrusted},

	{"text", textAndReasoning},
	{"command", command},
	{"live_output", liveOutput},
	{"file_edit", fileEdit},
	{"image", image},
	{"usage", usage},

	{"allow_once", allowOnce},
	{"allow_session", allowForTheSession},
	{"decline", decline},
	{"withdrawn", withdrawn},
	{"question", question},
	{"mode_plan", modePlan},
	{"mode_ask", modeAsk},
	{"mode_edits", modeEdits},
	{"mode_auto", modeAuto},

	{"steer_text", steerDuringText},
	{"steer_command", steerDuringCommand},
	{"queue", queue},
	{"interrupt_start", interruptAtTheStart},
	{"interrupt_text", interruptText},
	{"interrupt_command", interruptCommand},

	{"resume", resume},
	{"session_lost", sessionLost},
	{"crash", crash},
	{"garbage", garbage},
	{"unknown_frames", unknownFrames},
}

func TestSuite(t *testing.T) {
	magitest.Binary(t) // or the time to build it would count as that of the first cases
	for _, subject := range subjects {
		t.Run(subject.Name, func(t *testing.T) {
			t.Parallel()
			for _, test := range cases {
				t.Run(test.name, func(t *testing.T) {
					t.Parallel()
					c := newTrial(t, subject, test.name)
					test.run(c)
					if c.standIn != nil {
						c.standIn.Finish()
					}
					c.checkNoKeyLeaked()
				})
			}
		})
	}
}

// A trial is one case on one agent.
type trial struct {
	*testing.T
	*magitest.Magi
	subject subject
	// live is set if the agent really runs, so that the model is asked and files change.
	live bool
	// standIn is nil for the built-in agent, which has no program.
	standIn *standin.StandIn
	// traits are known once there is a session.
	traits  agentproto.Traits
	clients []*magitest.Client
}

func newTrial(t *testing.T, subject subject, name string) *trial {
	c := &trial{T: t, subject: subject, live: agents.Live || subject.Program == ""}
	file := func(name string) string { return filepath.Join("testdata", subject.Name, name+".jsonl") }
	t.Cleanup(func() { // registered first, so that magi has gone when it runs
		if c.standIn == nil {
			return
		}
		c.standIn.Close()
		if *record && agents.Live && !t.Failed() {
			c.check(c.standIn.Save(file(name), name == catalogCase || name == loggedOutCase))
		}
	})

	c.Magi = magitest.New(t)
	c.Agent = subject.Agent
	if c.live {
		c.check(c.Add(subject.Agent, c.Model.URL))
	}
	if subject.Program == "" {
		return c
	}
	c.check(c.Configure(subject.Agent, c.Model.URL))

	config := standin.Config{
		Link: c.Program(subject.Program), Root: c.Root, Project: c.Dir,
		Names: map[string]string{c.Model.URL: "$MODEL", agents.Key: "$KEY", magitest.Binary(t): standin.MagiName},
		Fail: func(err error) {
			t.Error(err)
			c.Abort(err)
		},
	}
	standIn, err := standin.For(subject.Agent, config, file(name), file(catalogCase))
	c.check(err)
	c.standIn, c.Env = standIn, append(c.Env, standIn.Env...)
	return c
}

// session starts a session in the given mode.
func (c *trial) session(mode agentproto.Mode) *magitest.Client {
	c.Helper()
	s := c.Session()
	c.traits = s.Provider(c.Agent.Provider).Traits
	s.SetMode(mode)
	c.clients = append(c.clients, s)
	return s
}

// reopen carries on with s's session in new processes, calling between while none is running.
func (c *trial) reopen(s *magitest.Client, between func()) *magitest.Client {
	c.Helper()
	c.mark("restart")
	c.Restart()
	between()
	s = c.Reopen(s.ID)
	s.Provider(c.subject.Provider)
	c.clients = append(c.clients, s)
	return s
}

// script scripts the model, which a replay never asks.
func (c *trial) script(replies ...ms.Reply) {
	if c.live {
		c.Model.Script(replies...)
	}
}

// mark keeps a replay in step with the test. It goes before whatever the test does that the agent
// notices by some way other than magi, and before what must not overtake the agent.
func (c *trial) mark(name string) {
	if c.standIn != nil {
		c.standIn.Mark(name)
	}
}

// open lets the model go on.
func (c *trial) open(gate *ms.Gate) {
	c.mark("open the gate")
	gate.Open()
}

// lastRequest returns the model's latest request, in a live run.
func (c *trial) lastRequest() ms.Request {
	c.Helper()
	return c.Model.Wait(c, max(0, len(c.Model.Requests())-1))
}

// wantHeardOnce checks that the model's latest request has each text exactly once.
func (c *trial) wantHeardOnce(texts ...string) {
	c.Helper()
	if !c.live {
		return
	}
	for _, text := range texts {
		if n := c.lastRequest().Count(text); n != 1 {
			c.Errorf("the model has %q %d times, want once", text, n)
		}
	}
}

// wantFiles checks, in a live run, that the project holds these files and nothing else.
func (c *trial) wantFiles(want map[string]string) {
	c.Helper()
	if !c.live {
		return
	}
	entries, err := os.ReadDir(c.Dir)
	c.check(err)
	got := map[string]string{}
	for _, entry := range entries {
		got[entry.Name()] = "a folder"
		if !entry.IsDir() {
			got[entry.Name()] = c.ReadFile(entry.Name())
		}
	}
	equal(c, "the project's files", got, want)
}

// onlyTool returns the one call of a kind.
func (c *trial) onlyTool(s *magitest.Client, kind agentproto.ToolKind) agentproto.Tool {
	c.Helper()
	tools := slices.DeleteFunc(s.Tools(), func(t agentproto.Tool) bool { return t.Kind != kind })
	if len(tools) != 1 {
		c.Fatalf("want one tool call of kind %s, got %+v", kind, s.Tools())
	}
	return tools[0]
}

func (c *trial) checkNoKeyLeaked() {
	for _, s := range c.clients {
		events, err := json.Marshal(s.Events)
		c.check(err)
		if bytes.Contains(events, []byte(agents.Key)) {
			c.Error("the API key is in an event")
		}
	}
	_ = filepath.WalkDir(c.State, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path) // what cannot be read is a folder, a socket, or gone
		if filepath.Base(path) != "config.toml" && bytes.Contains(content, []byte(agents.Key)) {
			c.Errorf("the API key is in %s", path)
		}
		return nil
	})
}

func (c *trial) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *trial) contains(what, text string, parts ...string) {
	c.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			c.Errorf("%s lacks %q: %.2000q", what, part, text)
		}
	}
}

func equal[T any](c *trial, what string, got, want T) {
	c.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		c.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
