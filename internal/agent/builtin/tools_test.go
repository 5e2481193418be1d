package builtin

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/clip"
	dt "magi/internal/testkit/drivertest"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

func TestCommandsAskUnlessReadOnly(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Calls(ms.Shell("echo plain"), ms.Shell("env; echo oops >&2; exit 3"), ms.Shell("touch made")), ms.Text("done"))
	h.spec.Env, h.spec.KeyVariables = append(h.spec.Env, "OTHER_KEY="+testKey), []string{"OTHER_KEY"}
	h.send("go")
	h.contains(h.allow().Subject, "env;")
	h.must(h.Answer(t.Context(), dt.Next[agentproto.Approval](h.Events).ApprovalID, agentproto.Answer{Decision: agentproto.Decline, Reason: "not now"}))
	h.ends(agentproto.Completed)

	results := h.request(1).ToolResults()
	h.contains(results[0], "plain\n[exit status 0]")
	h.contains(results[1], "PATH=", "oops\n[exit status 3]")
	h.contains(results[2], "declined", "not now")
	if strings.Contains(results[1], testKey) {
		t.Error("the key reached a command")
	}
	if _, err := os.Stat(filepath.Join(h.opts.Cwd, "made")); err == nil || last[agentproto.Tool](h).State != agentproto.WorkDeclined {
		t.Error("a declined command ran")
	}
}

func TestInterruptWithdrawsAnApproval(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Calls(ms.Write("a", "a"), ms.Write("b", "b")), ms.Text("ok"))
	h.send("go")
	approval := dt.Next[agentproto.Approval](h.Events)
	h.must(h.Interrupt(t.Context()))
	if resolved := dt.Next[agentproto.ApprovalResolved](h.Events); resolved.ApprovalID != approval.ApprovalID || resolved.Decision != agentproto.Withdrawn {
		t.Errorf("resolved = %+v", resolved)
	}
	h.ends(agentproto.Cancelled)
	h.must(h.Answer(t.Context(), approval.ApprovalID, agentproto.Answer{Decision: agentproto.Allow}))
	h.completes("next")
	if files, _ := os.ReadDir(h.opts.Cwd); len(files) > 0 || len(h.request(1).ToolResults()) != 2 {
		t.Errorf("files %v, results %q", files, h.request(1).ToolResults())
	}
}

func alive(pidText string) bool {
	pid, err := strconv.Atoi(strings.TrimSpace(pidText))
	return err == nil && slices.ContainsFunc(magitest.Processes(), func(p magitest.Process) bool { return p.Pid == pid })
}

func TestInterruptKillsTheForegroundAndSparesTasks(t *testing.T) {
	t.Parallel()
	const script = "sleep 600 & echo $!; wait"
	h := newHarness(t, ms.Calls(ms.BackgroundShell(script)), ms.Text("started"), ms.Calls(ms.Shell(script)), ms.Text("ok"))
	h.send("serve")
	h.allow()
	h.ends(agentproto.Completed)
	if len(dt.Seen[agent.TaskOutput](h.Events)) == 0 {
		dt.Next[agent.TaskOutput](h.Events)
	}
	task := last[agent.TaskOutput](h)

	h.send("work")
	h.allow()
	foreground := dt.Next[agentproto.ToolOutput](h.Events).Text
	h.must(h.Interrupt(t.Context()))
	h.ends(agentproto.Cancelled)
	if alive(foreground) || !alive(task.Text) || last[agentproto.Tool](h).State != agentproto.WorkStopped {
		t.Errorf("foreground alive: %v, task alive: %v", alive(foreground), alive(task.Text))
	}

	h.must(h.KillTask(t.Context(), task.TaskID))
	if ended := dt.Next[agentproto.Task](h.Events); ended.State != agentproto.WorkStopped || alive(task.Text) {
		t.Errorf("after the kill: %+v", ended)
	}
	h.stop()
	h.completes("next")
	h.contains(h.request(3).Last().Text, task.TaskID, "stopped", "next")
	if woke := dt.Seen[agent.Woke](h.Events); len(woke) > 0 {
		t.Errorf("a killed task woke the agent: %v", woke)
	}
}

func TestATaskThatEndsWakesTheAgent(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Calls(ms.BackgroundShell("until [ -e go ]; do sleep 0.01; done; expr 40 + 2; exit 1")), ms.Text("started"), ms.Text("seen"))
	h.send("build")
	h.allow()
	h.ends(agentproto.Completed)
	h.file("go", "")
	woke := dt.Next[agent.Woke](h.Events)
	if end := dt.Next[agent.TurnEnded](h.Events); end.TurnID != woke.TurnID || end.Outcome != agentproto.Completed {
		t.Errorf("woke as %+v, ended as %+v", woke, end)
	}
	task := last[agentproto.Task](h)
	if task.State != agentproto.WorkFailed || *task.ExitCode != 1 {
		t.Errorf("task = %+v", task)
	}
	h.contains(h.request(2).Last().Text, "exit status 1", "42\n")
	h.holds(filepath.Join(h.opts.Dir, task.TaskID+".log"), "42\n")
}

func TestACommandEndsThoughItsChildHoldsThePipe(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Calls(ms.Shell("sleep 600 & echo left")), ms.Text("done"))
	h.send("go")
	h.allow()
	h.ends(agentproto.Completed)
	h.contains(h.request(1).Last().Text, "left")
	if detached := h.opts.Group.Detached(); len(detached) != 1 {
		t.Errorf("detached = %v", detached)
	}
}

func TestAFloodIsClipped(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Calls(ms.Shell("echo first; yes é | head -c 9000000; echo last")), ms.Text("done"))
	h.send("go")
	h.allow()
	h.ends(agentproto.Completed)
	result := h.request(1).Last().Text
	h.contains(result, "first\n", "left out")
	if len(result) > maxResultBytes+100 || !strings.HasSuffix(result, "last\n[exit status 0]") || !strings.HasSuffix(last[agentproto.ToolOutput](h).Text, "last\n") {
		t.Errorf("a result of %d bytes, ending %q", len(result), result[len(result)-40:])
	}
}

func TestTaskLogIsCapped(t *testing.T) {
	t.Parallel()
	log, err := openTaskLog(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.file.Close()
	for range 3 * maxTaskLogBytes / maxFreshBytes {
		log.add(strings.Repeat("x", maxFreshBytes))
	}
	log.add("last")
	if text, _ := os.ReadFile(log.file.Name()); len(text) > maxTaskLogBytes || !strings.HasSuffix(string(text), "xlast") {
		t.Errorf("the log has %d bytes", len(text))
	}
}

func TestEditsKeepWhatTheyDoNotChange(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Calls(ms.Edit("link", "a\nb", "a\nx\ny"), ms.Read("dos"), ms.Write("dos", "1\n2\n"), ms.Write("new/file", "n\n")), ms.Text("done"))
	script, dos := h.file("script", "\uFEFFa\r\nb\r\ncaf\xe9\n"), h.file("dos", "\uFEFFold\r\n")
	h.must(os.Chmod(script, 0o751))
	h.must(os.Symlink("script", filepath.Join(h.opts.Cwd, "link")))
	h.send("go")
	h.contains(h.allow().Changes[0].Diff, "-b\n+x\n+y\n")
	h.allow()
	h.allow()
	h.ends(agentproto.Completed)
	h.holds(script, "\uFEFFa\r\nx\r\ny\r\ncaf\xe9\n")
	h.holds(dos, "\uFEFF1\r\n2\r\n")
	h.holds(filepath.Join(h.opts.Cwd, "new/file"), "n\n")
	if info, _ := os.Stat(script); info.Mode().Perm() != 0o751 {
		t.Errorf("mode = %v", info.Mode())
	}
}

func TestAnEditYieldsToThePersonsOwn(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Calls(ms.Edit("f", "a", "b")), ms.Text("done"))
	path := h.file("f", "a\n")
	h.send("go")
	approval := dt.Next[agentproto.Approval](h.Events)
	h.file("f", "a\nmine\n")
	h.must(h.Answer(t.Context(), approval.ApprovalID, agentproto.Answer{Decision: agentproto.Allow}))
	h.ends(agentproto.Completed)
	h.holds(path, "a\nmine\n")
	h.contains(h.request(1).Last().Text, "changed")
}

func TestToolResults(t *testing.T) {
	t.Parallel()
	cases := []struct {
		call ms.Call
		want string
	}{
		{ms.Read("f"), "a\na\nb\n"},
		{ms.Tool("read", `{"path":"f","offset":2,"limit":1}`), "a\n[The file goes on at offset 3.]"},
		{ms.Read("wide"), "next is at offset 2"},
		{ms.Tool("read", `{"path":"wide","offset":2}`), "second"},
		{ms.Read("absent"), "no such file"},
		{ms.Read("."), "is a folder"},
		{ms.Read("fifo"), "not a regular file"},
		{ms.Read("binary"), "binary"},
		{ms.Edit("f", "a", "c"), "more than once"},
		{ms.Edit("f", "z", "c"), "not in the file"},
		{ms.Edit("absent", "a", "c"), "does not exist"},
		{ms.Tool("write", `{"path":"f"}`), "content is missing"},
		{ms.Tool("shell", `{"command":`), "arguments"},
		{ms.Unlisted("", "teleport", "{}"), "no tool named"},
		{ms.Tool("delegate_task", `{"prompt":"p"}`), `got {"prompt":"p"}`},
	}
	var calls []ms.Call
	for _, c := range cases {
		calls = append(calls, c.call)
	}
	h := newHarness(t, ms.Calls(calls...), ms.Text("done"))
	h.opts.Tools.Native = []agent.Tool{{
		Name: "delegate_task",
		Call: func(_ context.Context, arguments json.RawMessage) (string, error) {
			return "got " + string(arguments), nil
		},
	}}
	h.file("f", "\uFEFFa\r\na\r\nb\r\n")
	h.file("wide", strings.Repeat("x", 3*maxResultBytes)+"\nsecond")
	h.file("binary", "a\x00b")
	h.must(syscall.Mkfifo(filepath.Join(h.opts.Cwd, "fifo"), 0o600))
	h.completes("go")
	results := h.request(1).ToolResults()
	for i, c := range cases {
		h.contains(results[i], c.want)
	}
}

func FuzzReplace(f *testing.F) {
	f.Add("a\r\nb\r\nc\n", "a\nb", "x\ny")
	f.Add("aaa\r\r\n", "a", "")
	f.Fuzz(func(t *testing.T, text, old, replacement string) {
		if old == "" {
			return
		}
		got, err := replace(text, old, replacement, true)
		if (err == nil) != strings.Contains(withLF(text), withLF(old)) {
			t.Fatalf("error = %v", err)
		}
		want := strings.ReplaceAll(withLF(text), withLF(old), replacement)
		if err == nil && strings.ReplaceAll(got, "\r", "") != strings.ReplaceAll(want, "\r", "") {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// BenchmarkFlood runs a command that prints 1 GB, and reports the most heap that the process ever held.
func BenchmarkFlood(b *testing.B) {
	h := newHarness(b)
	h.opts.Emit = func(event agentproto.Payload) {
		if _, isOutput := event.(agentproto.ToolOutput); !isOutput {
			h.gate(event)
		}
	}
	for b.Loop() {
		h.model.Script(ms.Calls(ms.Shell("yes | head -c 1000000000")), ms.Text("done"))
		h.send("go")
		h.allow()
		h.ends(agentproto.Completed)
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	b.ReportMetric(float64(stats.HeapSys)/(1<<20), "peak-heap-MB")
}

func TestFreshOutputMarksWhatItSkips(t *testing.T) {
	t.Parallel()
	o, end := newOutput(), strings.Repeat("x", maxFreshBytes)
	for _, step := range [][2]string{{"a\x1b]0;an open title", "a"}, {"skipped" + end, clip.Gap(7) + end}, {"b", "b"}} {
		fmt.Fprint(o, step[0])
		if got := o.fresh(); got != step[1] {
			t.Errorf("got %d bytes, beginning %.40q", len(got), got)
		}
	}
}
