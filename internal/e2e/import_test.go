package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"magi/internal/testkit/claudefile"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

// keep puts a transcript where Claude Code would.
func keep(tb testing.TB, m *magitest.Magi, file *claudefile.File) {
	tb.Helper()
	config := filepath.Join(m.Root, "claude")
	m.Setenv("CLAUDE_CONFIG_DIR", config)
	file.Save(tb, claudefile.Dir(config, m.Dir))
}

func importLatest(m *magitest.Magi, provider string) string {
	return strings.TrimSpace(m.Output("import", provider))
}

func TestAnImportIsMadeOnceAndGoesOnWithAnotherAgent(t *testing.T) {
	m := onBuiltin(t)
	commitFirst(m)
	file := claudefile.New(m.Dir)
	file.Prompt("count the \x1b[31mherons")
	file.Call("a", "wc -l herons")
	file.Result("a", "seventeen")
	file.Answer("There are seventeen.")
	keep(t, m, file)

	wantContains(t, m.Output("import", "--json"), `"provider":"claude"`, `"native_id":"`+file.ID, `"title":"count the herons"`, `"updated_at":"`)
	if result := m.Run("run", "-c", "go on"); result.Code == 0 || len(list(t, m)) > 0 {
		t.Errorf("a script imported unasked: %+v", result)
	}
	id := importLatest(m, "Claude")
	if again, left := m.Output("import", "claude", file.ID[:8]), m.Output("import", "--json"); again != id+"\n" || left != "" {
		t.Errorf("a second import gave %q, and the list has %q", again, left)
	}
	m.Output("run", "-m", "demo", "another job")
	importLatest(m, "claude")
	wantContains(t, m.Output("export"), id) // the one that -c continues
	wantContains(t, m.Output("export", id), "wc -l herons", "There are seventeen.")
	wantContains(t, m.Output("search", "seventeen"), id[:8])
	wantContains(t, m.Run("rewind", id, "--to", "1", "--files", "--yes").Stderr, "imported")
	wantContains(t, m.Output("native", id), "claude --resume "+file.ID+" --fork-session")

	m.Model.Script(ms.Text("Eighteen now."))
	m.Output("run", "-c", "-m", "openai", "add one")
	wantOnce(t, lastRequest(m), "There are seventeen.", "add one")

	file.Prompt("and the egrets?")
	keep(t, m, file)
	wantContains(t, m.Output("import"), file.ID)
	if newer := importLatest(m, "claude"); newer == id {
		t.Error("what was said since cannot be imported")
	}
	for _, args := range [][]string{{"import", "openai"}, {"import", "claude", "nothing"}, {"native", id}} {
		if result := m.Run(args...); result.Code == 0 || result.Stdout != "" {
			t.Errorf("%q gave %+v", args, result)
		}
	}
}

func TestAnImportedPlanAndItsAnswersSurviveALongHandOff(t *testing.T) {
	m := onBuiltin(t)
	file := claudefile.New(m.Dir)
	call := func(id, name, input string) {
		file.Row(fmt.Sprintf(`"type":"assistant","message":{"role":"assistant","content":[{"type":"tool_use","id":%q,"name":%q,"input":%s}]}`, id, name, input))
	}
	result := func(id, block, stored string) {
		file.Row(fmt.Sprintf(`"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":%q,%s}]},"toolUseResult":%s`, id, block, stored))
	}
	file.Prompt("plan the shed")
	call("q", "AskUserQuestion", `{"questions":[{"question":"Which colour?"},{"question":"Which size?"}]}`)
	result("q", `"content":"Answered."`, `{"answers":{"Which size?":"Huge","Which colour?":"Ochre"}}`)
	call("no", "ExitPlanMode", `{"plan":"Paint at once."}`)
	result("no", `"is_error":true,"content":"Rejected. To tell you how to proceed, the user said:\nsand first"`, `"Error"`)
	call("yes", "ExitPlanMode", `{}`)
	result("yes", `"content":"Approved."`, `{"plan":"Sand, then paint."}`)
	call("stray", "ExitPlanMode", `{"plan":"Nobody saw this."}`)
	result("stray", `"is_error":true,"content":"<tool_use_error>You are not in plan mode.</tool_use_error>"`, `"Error"`)
	for i := range 200 {
		file.Prompt(fmt.Sprint("board ", i))
		file.Answer(strings.Repeat("That board is done. ", 100))
	}
	keep(t, m, file)
	importLatest(m, "claude")
	m.Model.Script(ms.Text("On it."))
	m.Output("run", "-c", "-m", "openai", "go on")
	wantOnce(t, lastRequest(m), "approved:\n\nSand, then paint.", "Which colour?\n\nThe user's answer: Ochre", "Which size?\n\nThe user's answer: Huge")

	call("open", "ExitPlanMode", `{"plan":"Then the roof."}`)
	keep(t, m, file)
	exported := m.Output("export", importLatest(m, "claude"))
	wantContains(t, exported, "The user said: sand first", "has not answered:\n\nThen the roof.")
	if n := strings.Count(exported, "ExitPlanMode"); n != 1 {
		t.Errorf("%d plans show as calls; want only the one that was never put", n)
	}
}

func TestAListingThatFailsIsNotCalledEmpty(t *testing.T) {
	m := onBuiltin(t)
	m.WriteFile("claude/projects", "a file where a folder should be")
	m.Setenv("CLAUDE_CONFIG_DIR", filepath.Join(m.Dir, "claude"))
	result := m.Run("import")
	if result.Code != 1 || strings.Contains(result.Stderr, "have no conversation") {
		t.Errorf("magi import gave %+v", result)
	}
	wantContains(t, result.Stderr, "list the conversations of claude")
}
