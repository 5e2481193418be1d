package proc

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"magi/internal/testkit/setsid"
)

// patience is generous, for a busy machine: a passing test never waits it out.
const patience = 30 * time.Second

var (
	testEnv = []string{"PATH=/usr/bin:/bin"}
	// testDir has a folder of records for each owner.
	testDir string
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 {
		switch os.Args[1] {
		case KeeperCommand:
			os.Exit(RunKeeper(os.Args[2:]))
		case "owner":
			runOwner(os.Args[2], os.Args[3])
		case "daemon":
			runDaemon()
		case "idle":
			fmt.Println(os.Getpid())
			time.Sleep(10 * time.Minute)
			return
		}
	}
	var err error
	testDir, err = os.MkdirTemp("", "proc")
	if err == nil && Tracing {
		testEnv = []string{"PATH=" + testDir + ":/usr/bin:/bin"}
		err = setsid.Install(testDir, testDir+"/*")
	}
	if err != nil {
		panic(err)
	}
	// These tests mostly wait, so more of them can run at once than there are cores.
	_ = flag.Set("test.parallel", "8")
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		_ = os.RemoveAll(testDir)
		os.Exit(code)
	}))
}

// runOwner stands in for a host: it starts a script and looks at it until it is killed.
func runOwner(script, recordDir string) {
	g := NewGroup(nil)
	g.RecordDir = recordDir
	if _, err := g.Start(Command{Path: "sh", Args: []string{"-c", script}, Output: os.Stdout}); err != nil {
		panic(err)
	}
	go func() {
		for range time.Tick(50 * time.Millisecond) {
			g.Detached()
		}
	}()
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

// runDaemon leaves an orphan in a session of its own.
func runDaemon() {
	cmd := exec.Command(Self(), "idle")
	cmd.Stdout, cmd.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		panic(err)
	}
	os.Exit(0)
}

func recordDir(tb testing.TB) string {
	tb.Helper()
	dir, err := os.MkdirTemp(testDir, "owner") //nolint:usetesting // where setsid looks
	if err != nil {
		tb.Fatal(err)
	}
	return dir
}

// startOwner runs a script under an owner that the test can kill, and reads n pids from it.
func startOwner(t *testing.T, script, recordDir string, n int) (*exec.Cmd, []identity) {
	owner := exec.Command(Self(), "owner", script, recordDir)
	owner.Env = append([]string{PlatformVariable + "=" + os.Getenv(PlatformVariable)}, testEnv...)
	_, _ = owner.StdinPipe()
	out, _ := owner.StdoutPipe()
	if err := owner.Start(); err != nil {
		t.Fatal(err)
	}
	return owner, readPids(t, out, n)
}

func newGroup(tb testing.TB, spare ...string) *Group {
	tb.Helper()
	g := NewGroup(spare)
	g.RecordDir = recordDir(tb)
	tb.Cleanup(func() {
		if survivors := g.Stop(); len(survivors) > 0 {
			tb.Errorf("survivors: %v", survivors)
		}
	})
	return g
}

func mustStart(tb testing.TB, g *Group, c Command) *Process {
	tb.Helper()
	p, err := g.Start(c)
	if err != nil {
		tb.Fatal(err)
	}
	if p.Stdout != nil {
		tb.Cleanup(func() { p.Stdout.Close() })
	}
	return p
}

func shell(tb testing.TB, g *Group, script string) *Process {
	tb.Helper()
	return mustStart(tb, g, Command{Path: "sh", Args: []string{"-c", script}, Env: testEnv, Dir: tb.TempDir()})
}

// readPids reads n lines, each the pid of a process that is still there.
func readPids(tb testing.TB, r io.Reader, n int) []identity {
	tb.Helper()
	lines := bufio.NewScanner(r)
	var ids []identity
	for len(ids) < n && lines.Scan() {
		pid, _ := strconv.Atoi(lines.Text())
		e, ok := lookup(pid)
		if !ok {
			tb.Fatalf("no process %q", lines.Text())
		}
		ids = append(ids, e.identity)
	}
	if len(ids) < n {
		tb.Fatalf("read %d pids, want %d", len(ids), n)
	}
	return ids
}

func running(id identity) bool {
	e, ok := lookup(id.Pid)
	return ok && e.identity == id && !e.zombie
}

func eventually(tb testing.TB, what string, ok func() bool) {
	tb.Helper()
	for end := time.Now().Add(patience); !ok(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(end) {
			tb.Fatalf("timed out waiting until %s", what)
		}
	}
}

func readAll(t *testing.T, r io.Reader) string {
	t.Helper()
	text, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestCommandGetsExactlyWhatItWasGiven(t *testing.T) {
	t.Parallel()
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	p := mustStart(t, newGroup(t), Command{
		Path: "sh", Args: []string{"-c", `cat; echo "$0|$V|$GOMAXPROCS"; pwd; echo oops >&2; exit 3`, "caf\xe9"},
		Env: append([]string{"V=\xff"}, testEnv...), Dir: dir, Stdin: true,
	})
	if _, err := io.WriteString(p.Stdin, "in\n"); err != nil {
		t.Fatal(err)
	}
	p.Stdin.Close()
	if exit := p.Exit(); exit.String() != "exit status 3" || p.StderrTail() != "oops" {
		t.Errorf("ended with %v and stderr %q", exit, p.StderrTail())
	}
	if got, want := readAll(t, p.Stdout), "in\ncaf\xe9|\xff|\n"+dir+"\n"; got != want {
		t.Errorf("stdout = %q, want %q", got, want)
	}
	eventually(t, "the keeper exits", func() bool { return isClosed(p.Gone()) })
}

func TestStderrRouting(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	c := Command{Path: "sh", Args: []string{"-c", "echo a; echo b >&2"}, Env: testEnv, MergeStderr: true}
	if got := readAll(t, mustStart(t, g, c).Stdout); got != "a\nb\n" {
		t.Errorf("merged = %q", got)
	}

	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	c.Output = file
	mustStart(t, g, c).Exit()
	if got, _ := os.ReadFile(file.Name()); string(got) != "a\nb\n" {
		t.Errorf("file = %q", got)
	}

	p := shell(t, g, "yes | head -c 1000000 >&2; echo last >&2")
	p.Exit()
	if tail := p.StderrTail(); len(tail) > tailSize || !strings.HasSuffix(tail, "y\nlast") {
		t.Errorf("tail of %d bytes: %q", len(tail), tail)
	}
}

func TestStartFailures(t *testing.T) {
	t.Parallel()
	plain := filepath.Join(t.TempDir(), "plain")
	if err := os.WriteFile(plain, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	g := newGroup(t)
	for _, tc := range []struct {
		command Command
		cause   error
		names   string
	}{
		{Command{Path: "absent", Env: testEnv}, fs.ErrNotExist, "absent"},
		{Command{Path: plain, Env: testEnv}, fs.ErrPermission, plain},
		{Command{Path: "sh", Env: testEnv, Dir: "/no/such/folder"}, fs.ErrNotExist, "/no/such/folder"},
	} {
		if _, err := g.Start(tc.command); !errors.Is(err, tc.cause) || !strings.Contains(err.Error(), tc.names) {
			t.Errorf("Start(%+v) = %v, want %v naming %s", tc.command, err, tc.cause, tc.names)
		}
	}
	g.Stop()
	if _, err := g.Start(Command{Path: "true", Env: testEnv}); !errors.Is(err, ErrStopped) {
		t.Errorf("Start after Stop = %v", err)
	}
}

func TestSignalReachesTheCommandAlone(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	p := shell(t, g, "sleep 600 & echo $!; wait")
	child := readPids(t, p.Stdout, 1)[0]
	if err := p.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	if exit := p.Exit(); exit.Signal != syscall.SIGHUP {
		t.Errorf("exit = %v", exit)
	}
	if !running(child) || !g.Contains(child.Pid) {
		t.Error("the child should live on, in the group")
	}
	if survivors := p.Kill(); len(survivors) > 0 || running(child) {
		t.Errorf("the child outlived Kill; survivors: %v", survivors)
	}
}

func TestGroupsAreSeparate(t *testing.T) {
	t.Parallel()
	a, b := newGroup(t), newGroup(t)
	shell(t, a, "sleep 600")
	other := shell(t, b, "sleep 600")
	if a.Contains(other.Pid()) || a.Contains(os.Getpid()) || a.Contains(0) || !b.Contains(other.Pid()) {
		t.Error("Contains is wrong")
	}
	a.Stop()
	if !running(other.command) {
		t.Error("Stop reached another group")
	}
}

func TestContainsHoldsWhileAnAncestorExits(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	for range 30 {
		p := mustStart(t, g, Command{Path: "sh", Args: []string{"-c", `(sleep 600 & echo $!; read -r _); exec sleep 600`}, Env: testEnv, Stdin: true})
		child := readPids(t, p.Stdout, 1)[0]
		before, _ := lookup(child.Pid)
		p.Stdin.Close()
		for now := before; now.parent == before.parent; now, _ = lookup(child.Pid) {
			if !g.Contains(child.Pid) {
				t.Fatal("the child dropped out of the group")
			}
		}
		p.Kill()
	}
}

func TestPeerPid(t *testing.T) {
	t.Parallel()
	ours, theirs, err := socketPair()
	if err != nil {
		t.Fatal(err)
	}
	defer closeFiles(ours, theirs)
	conn, err := net.FileConn(ours)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if pid, err := PeerPid(conn.(*net.UnixConn)); pid != os.Getpid() {
		t.Errorf("PeerPid = %d, %v; want %d", pid, err, os.Getpid())
	}
}

func TestSparePatterns(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]bool{
		"/usr/bin/gpg-agent|--daemon":                                                   true,
		"ssh: /home/u/.ssh/cm-box [mux]":                                                true,
		"bazel(shop)|-jar|A-server.jar":                                                 true,
		"/opt/My Tools/watchman|--no-spawn":                                             true,
		"/usr/lib/git-core/git|credential-cache--daemon|/run/socket":                    true,
		"/jdk/bin/java|-cp|a.jar|org.gradle.launcher.daemon.bootstrap.GradleDaemon|8.5": true,
		"ssh|-N|box":             false,
		"java|-jar|app.jar":      false,
		"tail|-f|/tmp/gpg-agent": false,
		"sh|-c|watchman":         false,
		"watchman-make":          false,
	} {
		if got := spareList(DefaultSpare).matches(strings.Split(line, "|")); got != want {
			t.Errorf("%s: spared = %v, want %v", line, got, want)
		}
	}
}

// pause stops a process, and waits until that has taken hold.
func pause(tb testing.TB, p *os.Process) {
	tb.Helper()
	if err := p.Signal(syscall.SIGSTOP); err != nil {
		tb.Fatal(err)
	}
	eventually(tb, "it is stopped", func() bool { return stopped(p.Pid) })
}

func stopped(pid int) bool {
	state, _ := exec.Command("ps", "-o", "state=", "-p", strconv.Itoa(pid)).Output()
	return strings.HasPrefix(string(state), "T")
}
