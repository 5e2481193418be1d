package tui_test

import (
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
)

func server(name string) ms.Call {
	return ms.BackgroundShell("echo $$ >" + name + ".pid; echo " + name + " is $((1+1))x ready; exec sleep 300")
}

func limited() ms.Reply {
	return ms.Error(http.StatusTooManyRequests, `{"error":{"message":"Rate limit reached. Try again in 42m."}}`, "Retry-After", "2520")
}

func TestEscSparesTasksAndStopEndsThem(t *testing.T) {
	m := install(t, ms.Calls(server("web")), ms.Text("Begun", ".").HeldAt(ms.NewGate(), 1))
	w := open(t, m, "--mode", "auto")
	w.Type("go", enter)
	w.See("Begun", "Tasks", "web is 2x ready")
	pid := pidIn(m, "web.pid")

	w.Type(esc)
	w.See("Interrupted", "1 task still running")
	w.Type("a draft", ctrl('c'))
	w.draft("")
	if w.See("1 task still running"); !alive(pid) {
		t.Fatal("Esc, or clearing the draft, ended the task")
	}
	w.Type(ctrl('c'))
	if w.See("Stopped"); alive(pid) {
		t.Error("the screen says Stopped, and the task lives")
	}
	w.Gone("still running")
}

func TestTaskPanelFollowsAndKillsOne(t *testing.T) {
	m := install(t, ms.Calls(server("web")), ms.Calls(server("db")), ms.Text("Both run."))
	m.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("Noted.") })
	w := open(t, m, "--mode", "auto")
	w.Resize(140, 40)
	w.turn("go", "Both run.")
	web, db := pidIn(m, "web.pid"), pidIn(m, "db.pid")
	w.See("Tasks ───", "2 tasks still running")

	w.Type(ctrl('t'), down, enter)
	w.See("│ db is 2x ready", "x kill")
	w.Type("x", esc, esc)
	if w.See("1 task still running"); alive(db) || !alive(web) {
		t.Errorf("alive: db %v, web %v", alive(db), alive(web))
	}
	if parting := w.leave(); !strings.Contains(parting, "magi stop") {
		t.Errorf("parting words:\n%s", parting)
	}
}

func TestALimitCountsDownResumesAndCancels(t *testing.T) {
	m := install(t, limited(), ms.Text("Back again."), limited())
	w := open(t, m)
	w.Type("go", enter)
	w.See("limit. Resuming in 4", "/resume now", "esc to cancel")
	countdown := regexp.MustCompile(`Resuming in \d+:\d+`)
	first := countdown.FindString(w.See("Resuming in").Text)
	w.Until("it tick", func(s terminal.Screen) bool { return s.Has("Resuming in") && !s.Has(first) })
	w.Type("\x1bp")
	w.See("limited 4")
	w.Type(esc)
	w.turn("/resume", "Back again.")

	w.Type("more", enter)
	w.See("esc to cancel")
	w.Type(esc)
	w.Gone("Resuming in")
	if parting := w.leave(); strings.Contains(parting, "resumes") {
		t.Errorf("parting words:\n%s", parting)
	}
}

func TestClosingTheWindowKeepsTheAnswer(t *testing.T) {
	gate := ms.NewGate()
	m := install(t, ms.Text("First half", ", second half.").HeldAt(gate, 1))
	w := open(t, m)
	w.Type("long job", enter, "next idea")
	w.See("First half")
	w.draft("next idea")
	w.HangUp()
	w.Wait()

	w = open(t, m)
	w.See("Work is still going in this folder", "long job", "working")
	w.Type(ctrl('s'))
	w.See("Sessions", "long job")
	w.Type(enter)
	w.See("First half", working)
	w.draft("next idea")
	gate.Open()
	w.finished("First half, second half.")
}

func TestReconnectsWithTheDraft(t *testing.T) {
	gate := ms.NewGate()
	m := install(t, ms.Text("First half", ", second half.").HeldAt(gate, 1), ms.Text("Still here."))
	w := open(t, m, "--backend", `sh -c 'test -e down && { echo no route to box >&2; exit 1; }; echo $$ >backend.pid; exec magi serve --stdio'`)
	w.Type("go", enter, "kept")
	w.See("First half")

	m.WriteFile("down", "")
	if err := syscall.Kill(pidIn(m, "backend.pid"), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	w.See("Reconnecting", "no route to box")
	gate.Open()
	if err := syscall.Unlink(m.Path("down")); err != nil {
		t.Fatal(err)
	}
	w.finished("First half, second half.")
	if s := w.draft("kept"); strings.Count(s.Text, "First half") != 1 {
		t.Errorf("text is repeated:\n%s", s.Text)
	}
	w.turn("", "Still here.")
}

func TestAPromptWhoseAnswerIsLostIsSentOnce(t *testing.T) {
	m := install(t, ms.Text("Heard once."))
	// The first backend's output is cut at the answer to turn.start.
	m.WriteFile("relay", `test -e cut && exec magi serve --stdio
exec 3>&1 >&-
magi serve --stdio 3>&- | {
	while read -r frame; do
		case $frame in *'"accepted":true'*) : >cut; kill $$; exit;; esac
		printf '%s\n' "$frame" >&3
	done
}`)
	w := open(t, m, "--backend", "sh relay")
	w.turn("only once", "Heard once.")
	if s := w.draft(""); !exists(m.Path("cut")) || strings.Count(s.Text, "› only once") != 1 {
		t.Errorf("the link was not cut, or the prompt is not there once:\n%s", s.Text)
	}
}

func TestACrashedHostIsShownAndTheDraftKept(t *testing.T) {
	m := install(t, ms.Text("First half", ".").HeldAt(ms.NewGate(), 1), ms.Text("Tried again."))
	w := open(t, m)
	w.Type("go", enter, "kept")
	w.See("First half")
	if err := syscall.Kill(m.HostPids()[0], syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	w.finished("/retry to try again")
	w.See("First half")
	w.draft("kept")
	w.turn(ctrl('u')+"/retry", "Tried again.")
}

func TestPickerSetsModelEffortAndAgent(t *testing.T) {
	m := install(t, ms.Text("From the other model."))
	m.WriteConfig("[providers.second]\ntype = \"openai\"\nbase_url = \"" + m.Model.URL + "/v1\"\nmodels = [\"m2\"]\nefforts = [\"low\", \"high\"]\n")
	m.Model.Script(ms.Text("From the second agent."))
	w := open(t, m, "-m", "openai/"+ms.Model)
	w.Type("\x1bp", "claude")
	w.See("not installed", "To mend it: ")
	w.Type(ctrl('u'), "openai m2")
	w.See("› openai/m2")
	w.turn(enter+"hello", "From the other model.")

	w.Type("/model", enter, "second")
	w.See("› second/m2", "[default]", "brief")
	w.Type(terminal.Right, terminal.Right, enter)
	w.See("second/m2 · high")
	w.turn("again", "From the second agent.")
	w.See("Handed over from OpenAI to second")
	if first, second := m.Model.Wait(t, 0), m.Model.Wait(t, 1); first.Model != ms.OtherModel || second.Effort != "high" {
		t.Errorf("the first request had model %q, the second effort %q", first.Model, second.Effort)
	}
}

func TestADelegatedChildOpens(t *testing.T) {
	m := install(t)
	m.Model.Handle(func(r ms.Request) ms.Reply {
		switch {
		case r.Count("hand it over") == 0:
			return ms.Text("Child at work", ".").HeldAt(ms.NewGate(), 1)
		case len(r.ToolResults()) == 0:
			return ms.Calls(ms.Tool("delegate_task", `{"prompt":"review the change"}`))
		}
		return ms.Text("Delegated.")
	})
	w := open(t, m, "--mode", "auto")
	w.turn("hand it over", "Delegated.")
	w.See("Tasks", "review the change")
	w.Type(ctrl('t'), enter)
	w.See("/parent goes back", "Child at work")
	w.Type("/parent", enter)
	w.See("Delegated.", "1 task still running")
}
