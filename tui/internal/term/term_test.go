package term

import (
	"context"
	"io"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"magi/internal/testkit/terminal"
)

const childArgument = "show-typing"

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == childArgument {
		if Run(context.Background(), &typing{}) != nil {
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

// typing shows the last key, and panics on request.
type typing struct {
	loop *Loop
	last string
}

func (m *typing) Init(loop *Loop) { m.loop = loop }

func (m *typing) Update(msg tea.Msg) {
	switch msg {
	case typed("p"):
		panic("on the loop")
	case typed("g"):
		m.loop.Go(new(sync.WaitGroup), func() { panic("in a goroutine") })
	}
	if k, ok := msg.(Key); ok {
		m.last = k.Name
	}
}

func (m *typing) View() Frame {
	return Frame{Lines: []string{"TERM=" + os.Getenv("TERM"), "key:" + m.last + "."}, Caret: &Point{X: len(m.last)}, Mouse: true}
}

func startTyping(t *testing.T) *terminal.Terminal {
	t.Helper()
	t.Parallel()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(self, childArgument)
	cmd.Env = []string{"TERM=xterm-256color"}
	w := terminal.Start(t, cmd, 80, 200)
	w.See("TERM=xterm-256color")
	return w
}

// tickerFinder is a Bubble Tea model that only looks for the ticker.
type tickerFinder struct {
	program *tea.Program
	found   *time.Ticker
}

func (m *tickerFinder) Init() tea.Cmd {
	m.found = rendererTicker(m.program)
	return tea.Quit
}

func (m *tickerFinder) Update(tea.Msg) (tea.Model, tea.Cmd) { return m, nil }
func (m *tickerFinder) View() string                        { return "" }

func TestBubbleTeaStillHasItsPrivateTicker(t *testing.T) {
	m := &tickerFinder{}
	m.program = tea.NewProgram(m, tea.WithInput(nil), tea.WithOutput(io.Discard), tea.WithoutSignalHandler(), tea.WithoutCatchPanics())
	if _, err := m.program.Run(); err != nil || m.found == nil {
		t.Fatalf("the ticker is %v: %v", m.found, err)
	}
}

func TestEachKeyWakesTheRenderer(t *testing.T) {
	w := startTyping(t)
	for range 20 {
		w.Type("\x1b[A")
		w.See("key:up.")
		w.Type("\x1b")
		if s := w.See("key:esc."); s.Hidden || s.Cursor.X != len("esc") || s.Cursor.Y != 0 {
			t.Fatalf("the cursor is at %v, hidden: %v", s.Cursor, s.Hidden)
		}
	}
}

func TestAPanicRestoresTheTerminal(t *testing.T) {
	for key, report := range map[string]string{"p": "on the loop", "g": "in a goroutine"} {
		t.Run(report, func(t *testing.T) {
			w := startTyping(t)
			w.Type(key)
			code, s := w.Wait(), w.See(report)
			if code == 0 || s.Hidden || s.Modes[ansi.ModeAltScreenSaveCursor] || s.Modes[ansi.ModeMouseButtonEvent] || !s.Modes[ansi.ModeAutoWrap] {
				t.Errorf("exit code %d, cursor hidden: %v, modes %v", code, s.Hidden, s.Modes)
			}
		})
	}
}
