//go:build agents

package agents_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"magi/internal/testkit/agents"
	ms "magi/internal/testkit/modelserver"
)

// Each program runs by itself here, without magi: a failure is the test kit's, and no driver's.
func TestOneScriptDrivesEveryAgent(t *testing.T) {
	for _, c := range []struct {
		agent agents.Agent
		args  []string
	}{
		{agents.Claude, []string{"--allowedTools", "Bash,Edit,Write", "-p"}},
		{agents.Codex, []string{"exec", "--skip-git-repo-check", "--sandbox", "workspace-write"}},
		{agents.OpenCode, []string{"run", "--standalone"}},
		{agents.Gemini, []string{"--yolo", "-m", agents.Gemini.Model, "-p"}},
	} {
		t.Run(c.agent.Name, func(t *testing.T) {
			t.Parallel()
			model := ms.Start(t)
			box := agents.New(t, model.URL, c.agent)
			file := filepath.Join(box.Dir, "notes.txt")
			model.Script(
				ms.Text("Starting.").Thinking("Let me ", "think.").ThenCalls(ms.Write(file, "one\ntwo\n")),
				ms.Calls(ms.Read(file), ms.Shell("echo $((6*7))x")),
				ms.Calls(ms.Edit(file, "two", "2")),
				ms.Text("All ", "done."),
			)

			cmd := exec.CommandContext(t.Context(), box.Program(c.agent.Program), append(c.args, "tidy the notes")...)
			cmd.Dir, cmd.Env = box.Dir, box.Env
			out, err := cmd.CombinedOutput()
			if err != nil || !strings.Contains(string(out), "All done.") {
				t.Fatalf("%v\n%s", err, out)
			}
			if text, err := os.ReadFile(file); string(text) != "one\n2\n" {
				t.Errorf("the file holds %q (%v)\n%s", text, err, out)
			}
			last := model.Wait(t, 3)
			if !strings.Contains(last.Text(ms.RoleUser), "tidy the notes") {
				t.Errorf("no prompt in %v", last.Messages)
			}
			if results := last.ToolResults(); len(results) != 4 || !strings.Contains(last.Text(ms.RoleTool), "42x") {
				t.Errorf("tool results: %q", results)
			}
		})
	}
}
