package builtin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/agent"
	dt "magi/internal/testkit/drivertest"
	ms "magi/internal/testkit/modelserver"
)

func TestNoToolTellsOfAFileThatMayNotBeRead(t *testing.T) {
	t.Parallel()
	calls := []ms.Call{ms.Read("f"), ms.Edit("f", "right guess", "right guess"), ms.Edit("f", "wrong guess", "x"), ms.Write("f", "right guess")}
	h := newHarness(t, ms.Calls(calls...), ms.Text("done"))
	h.askReads = true
	h.file("f", "right guess")
	h.send("go")
	for range calls {
		h.must(h.Answer(t.Context(), dt.Next[agentproto.Approval](h.Events).ApprovalID, agentproto.Answer{Decision: agentproto.Decline}))
	}
	h.ends(agentproto.Completed)
	for _, result := range h.request(1).ToolResults() {
		if result != "Error: "+errDeclined.Error() {
			t.Errorf("the model is told %q", result)
		}
	}
}

func TestInstructionsFollowNoLinkOutOfTheFolders(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Text("one"), ms.Text("two"), ms.Text("three"))
	h.file(".git/HEAD", "") // whatever lies above the temporary folder
	secret := filepath.Join(t.TempDir(), "key")
	h.must(os.WriteFile(secret, []byte("very private"), 0o600))
	h.must(os.Symlink(secret, filepath.Join(h.opts.Cwd, "AGENTS.md")))
	h.completes("go")
	h.completes("again")
	if strings.Contains(h.request(0).Text(ms.RoleSystem), "very private") || len(dt.Seen[agentproto.Notice](h.Events)) != 1 {
		t.Errorf("notices %v, instructions %q", dt.Seen[agentproto.Notice](h.Events), h.request(0).Text(ms.RoleSystem))
	}
	h.opts.Settings.Access = agent.Access{Folders: []string{filepath.Dir(secret)}}
	h.completes("now")
	h.contains(h.request(2).Text(ms.RoleSystem), "very private")
}
