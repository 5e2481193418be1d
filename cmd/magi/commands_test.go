package main_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"
	"golang.org/x/text/encoding/unicode"

	"magi/agentproto"
	"magi/internal/config"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/strictbackend"
	"magi/internal/testkit/terminal"
	"magi/session"
)

func TestMain(m *testing.M) {
	strictbackend.Main()
	magitest.RunMany()
	os.Exit(m.Run())
}

func want(t *testing.T, result magitest.Result, code int, stdout string, inStderr ...string) {
	t.Helper()
	if result.Code != code || result.Stdout != stdout {
		t.Errorf("got %+v\nwant exit %d and stdout %q", result, code, stdout)
	}
	wantIn(t, result.Stderr, inStderr...)
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// onlySession returns the id under the heading of `magi ls`.
func onlySession(m *magitest.Magi) string {
	return strings.Fields(strings.Split(m.Output("ls"), "\n")[1])[0]
}

func piped(m *magitest.Magi, input string, args ...string) magitest.Result {
	cmd := m.Command(args...)
	cmd.Stdin = strings.NewReader(input)
	return m.RunCommand(cmd)
}

func TestRunKeepsTheAnswerApartAndDeclinesWithNobodyToAsk(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	m.Model.Script(
		ms.Text("Look", "ing.").Thinking("unseen").ThenCalls(ms.Shell("echo hi"), ms.Shell("touch \x1b[2Jmade")),
		ms.Text("\x1b]0;ti", "tle\aDone\x1b[31m."))
	result := m.Run("-m", "openai/unlisted/model", "-e", "low", "look", "around")
	want(t, result, 4, "Done.\n", "Looking.\n[command] echo hi (exit 0)", "Declined command: touch made", "nobody was there", "--mode auto")
	if request := m.Model.Wait(t, 0); request.Model != "unlisted/model" || request.Effort != "low" ||
		request.Last().Text != "look around" || strings.Contains(result.Stderr, "\x1b") {
		t.Errorf("the request: %s, %s, %s; stderr %q", request.Model, request.Effort, request.Last(), result.Stderr)
	}

	// -c goes on with the same session and selection.
	m.Model.Script(ms.Text("More."))
	var names []string
	for line := range strings.Lines(m.Output("run", "-c", "--json", "go on")) {
		var event agentproto.Event
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			t.Fatal(err)
		}
		names = append(names, event.Data.EventName())
	}
	wantIn(t, strings.Join(names, " "), "run.started input.persisted", "message.delta", "run.finished")
	if request := m.Model.Wait(t, 2); request.Model != "unlisted/model" || request.Count("look around") != 1 {
		t.Errorf("the continued request: %+v", request.Messages)
	}
}

func TestPipedPromptsHoweverTheyWereSaved(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	m.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("ok") })
	const clean = "café\n\tindented\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for i, input := range []string{clean, clean + "  \n", "\uFEFFcafé\r\n\tindented\r\n", wide} {
		want(t, piped(m, input, "run", "review"), 0, "ok\n")
		if got := m.Model.Wait(t, i).Last().Text; got != "review\n\ncafé\n\tindented" {
			t.Errorf("%q became %q", input, got)
		}
	}
	want(t, piped(m, "caf\xe9", "run"), 2, "", "not UTF-8")
	want(t, piped(m, "a\x00b", "run"), 2, "", "NUL byte")
	want(t, piped(m, strings.Repeat("x", 2<<20+1), "run"), 2, "", "over the limit of 2097152 bytes")
	large := strings.Repeat("a line of the prompt\n", 99_000) + "end" // with CRLF, more bytes than the limit
	if want(t, piped(m, strings.ReplaceAll(large, "\n", "\r\n"), "run"), 0, "ok\n"); m.Model.Wait(t, 4).Last().Text != large {
		t.Error("a prompt of 2 MB did not arrive whole")
	}
}

func TestMisuseAndFailure(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	for args, says := range map[string]string{
		"run":                       "there is no prompt",
		"run --bogus hi":            "magi run --help",
		"run --mode yolo hi":        "plan, ask, edits or auto",
		"run -m nobody hi":          `no provider "nobody"`,
		"run -e heroic hi":          "it has default, none, minimal, low, medium, high, xhigh, max",
		"run -c --session abc hi":   "none of the others",
		"stop":                      "give a session's id",
		"stop --all abc":            "either an id or --all",
		"run --timeout 0s hi":       "such as 90s",
		"resume":                    "magi run -c",
		"login":                     `did you mean "magi doctor"`,
		"stop abc def":              "takes one session",
		"rm":                        "give a session's id",
		"search":                    "the words to search for",
		"rewind abc --undo --files": "none of the others",
		"docter":                    `did you mean "magi doctor"`,
		"list":                      `did you mean "magi ls"`,
		"run -":                     "there is no prompt",
		"ls -C /no/such/directory":  "no such file",
		"attach abc":                "needs a terminal",
		"serve":                     "--stdio",
	} {
		want(t, m.Run(strings.Fields(args)...), 2, "", says)
	}
	want(t, m.Run("result", ""), 2, "", "give a session's id")
	want(t, m.Run("run", "- a list"), 2, "", "put -- before")
	want(t, m.Run("result", "abc"), 1, "", `no session "abc"`)
	want(t, m.Run("run", "-c", "hi"), 1, "", "no session to continue")
	want(t, m.Run("run", "-m", "claude", "hi"), 1, "", "claude is not ready", "npm install")
	m.Model.Script(ms.Text("Half").CutShort())
	want(t, m.Run("run", "hi"), 1, "Half\n", "the stream ended before the answer did")
	m.Model.Script(ms.Error(402, "{}"))
	want(t, m.Run("run", "hi"), 1, "", "/resume", "Those commands are for `magi attach ")
	m.WriteConfig("\nmodels = 'openai'")
	want(t, m.Run("ls"), 1, "", "magi: "+m.State+"/config.toml:2: models: there is no such key")
}

func TestModelsAndDoctor(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	wantIn(t, m.Output("models"), "openai/m2", "low medium high", "Not ready", "npm install -g @anthropic-ai/claude-code")
	wantIn(t, m.Output("models", "--json"), `{"provider":"openai","model":"m2",`, `"availability":"not_installed"`)
	wantIn(t, m.Output("doctor"), "✓ openai", "- codex", m.State)
	wantIn(t, m.Output("version"), "magi ")
	wantIn(t, m.Output("--version"), m.Output("version"))
	wantIn(t, m.Output("completion", "bash"), "__start_magi")

	bare := magitest.New(t)
	for _, args := range [][]string{{"hello"}, {"do"}, {"--", "docter"}, {"list", "them"}} {
		want(t, bare.Run(args...), 1, "", "no agent is ready", "-m demo")
		wantIn(t, bare.Output(append([]string{"-m", "Demo"}, args...)...), "no model")
	}
}

func TestListSearchExportAndRemove(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	m.Model.Script(ms.Calls(ms.Shell("echo '```'")), ms.Text("The zebra is in retry.go."))
	m.Output("run", "find the \x1b[2Jzebra")
	var listed struct {
		ID string `json:"session_id"`
	}
	line := m.Output("ls", "--json")
	if err := json.Unmarshal([]byte(line), &listed); err != nil {
		t.Fatal(err)
	}
	id := listed.ID[:8]
	wantIn(t, line, `"title":"find the zebra"`, `"provider":"openai","model":"m1","state":"idle","tasks":0,"reset_at":null`)
	want(t, m.Run("ls", "-C", m.Home), 0, "", "--all")
	wantIn(t, m.Output("ls", "--all", "-C", m.Home), id, m.Dir)
	wantIn(t, m.Output("search", `"ZEBRA`, "retry.go"), id, "The zebra is in retry.go.")
	wantIn(t, m.Output("export", id), "## You\n\nfind the zebra\n", "## openai/m1", "````console\n$ echo '```'\n```\n````")
	if exported := m.Output("export", id, "--json"); !json.Valid([]byte(exported)) || !strings.Contains(exported, listed.ID) {
		t.Errorf("the export is %s", exported)
	}
	m.Output("rm", id)
	want(t, m.Run("search", "zebra"), 0, "")
}

func TestALongAnswerIsTheSameEverywhere(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	answer := strings.Repeat("é世界 and so on, ", 30_000) + "end\n"
	m.Model.Script(ms.Text(ms.Split(answer, 50_000)...))
	streamed := m.Output("run", "go")
	id := onlySession(m)
	if streamed != answer || m.Output("result", id) != answer || !strings.HasSuffix(m.Output("export", id), "\n\n"+answer) {
		t.Error("run, result and export do not all give the answer as it was")
	}
}

func TestAnInexactPatchFails(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	m.Git("init")
	m.Model.Script(ms.Calls(ms.Shell(`printf '[a]\ncaf\351\n' >menu`)), ms.Text("Done."))
	m.Output("run", "--mode", "auto", "go")
	if diff := m.Run("diff", onlySession(m)); diff.Code != 1 || !strings.HasSuffix(diff.Stdout, "+[a]\n+caf\uFFFD\n") ||
		!strings.Contains(diff.Stderr, "For the exact patch, run: GIT_DIR=") {
		t.Errorf("%+v", diff)
	}
}

func TestLongListsComeInPages(t *testing.T) {
	t.Parallel()
	m := magitest.New(t)
	store, err := session.Open(t.Context(), config.Home{StateDir: m.State}.Database())
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	count := agentproto.ExtendedLimits().PageEntries + 1
	for n := range count {
		origin, title := agentproto.SessionCreated{Folder: m.Dir, Cwd: m.Dir}, agentproto.SessionRenamed{Title: fmt.Sprint("topic ", n, ".")}
		if _, err := store.Create(t.Context(), uuid.NewString(), origin, title); err != nil {
			t.Fatal(err)
		}
	}
	for args, lines := range map[string]int{"ls": count + 1, "ls --json": count, "ls -n 0": count + 1, "ls -n 3": 4, "ls --json -n 1000": 1000} {
		if got := m.Run(strings.Fields(args)...); strings.Count(got.Stdout, "\n") != lines || got.Stderr != "" {
			t.Errorf("%s: %d lines, and %q", args, strings.Count(got.Stdout, "\n"), got.Stderr)
		}
	}
	terminal.Start(t, m.Command("ls"), 120, 60).See("ID        STATE", "topic 1000.", "topic 951.\nThese are the 50 newest")
	wantIn(t, m.Run("search", "topic").Stderr, "Older sessions may match")
}

func TestFilesArePrivateAndHoldNoKey(t *testing.T) {
	t.Parallel()
	m := magitest.New(t, agents.Builtin)
	// So deep that its sockets' paths are too long for a socket address.
	m.State = filepath.Join(m.State, strings.Repeat("très long ", 10))
	m.Setenv("MAGI_HOME", m.State)
	m.Model.Script(ms.Calls(ms.Shell("env")), ms.Error(401, `{"error":{"message":"Incorrect API key provided: `+agents.Key+`"}}`))
	if result := m.Run("run", "--mode", "auto", "go"); result.Code != 1 || strings.Contains(result.Stderr, agents.Key) {
		t.Errorf("%+v", result)
	}
	m.Restart()
	err := filepath.WalkDir(m.State, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		content, _ := os.ReadFile(path) // a folder or a socket has none
		if err == nil && (info.Mode().Perm()&0o077 != 0 || strings.Contains(string(content), agents.Key)) {
			t.Errorf("%s (%v) is not private, or holds the key", path, info.Mode())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestRunOnABackendThatKnowsOnlyVersion1(t *testing.T) {
	t.Parallel()
	m := magitest.New(t)
	backend := "--backend=" + strictbackend.Command()
	want(t, m.Run("run", backend, "-m", "local/"+strictbackend.OtherModel, strictbackend.Surprise), 0, "large heard: surprise\n")
	want(t, m.Run("run", backend, strictbackend.Fail), 1, "", "the run failed")
	want(t, m.Run("run", backend, strings.Repeat("x", strictbackend.PromptBytes+1)), 2, "", "the limit is 16384")
	want(t, m.Run("run", backend, strictbackend.Ask), 4, "small heard: declined\n", "Declined tool: "+strictbackend.AskEvent)
	want(t, m.Run("stop", backend, "abc"), 1, "", "needs a backend that has magi.host")
	wantIn(t, m.Output("models", backend), "local/small")

	// It refuses turn.cancel, so Ctrl+C must end it.
	cmd := m.Command("run", "--json", backend, strictbackend.Hang)
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = stdout.Read(make([]byte, 1))
	_ = cmd.Process.Signal(os.Interrupt)
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("after Ctrl+C: %v", cmd.ProcessState)
	}
}
