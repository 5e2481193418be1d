package tui_test

import (
	"os"
	"strings"
	"testing"

	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

func TestTwoNewWindowsInOneFolderKeepBothDrafts(t *testing.T) {
	m := install(t)
	first, second := open(t, m), open(t, m)
	first.Type("about apples")
	second.Type("about pears")
	first.draft("about apples")
	second.draft("about pears")
	first.leave()
	second.leave()
	open(t, m).See("about apples", "about pears")
}

func TestAPromptThatIsHandedBackBecomesTheDraft(t *testing.T) {
	gate := ms.NewGate()
	m := install(t, ms.Text("First", " answer.").HeldAt(gate, 1))
	image := m.WriteFile("shot.png", "\x89PNG\r\n\x1a\n")
	w := open(t, m)
	w.Type("first", enter)
	w.See("First")
	w.Type("look at shot.png", tab)
	w.See("queued")
	if err := os.Remove(image); err != nil {
		t.Fatal(err)
	}
	gate.Open()
	w.See("handed back")
	w.draft("look at shot.png")
}

func TestRemovingAnOpenSessionLeavesNothingThatWasTyped(t *testing.T) {
	const secret = magitest.Secret
	m := install(t, ms.Text("Noted."))
	w := open(t, m)
	w.turn("sent "+secret, "Noted.")
	w.Type("cleared "+secret, ctrl('c'), "unfinished "+secret)
	w.draft("unfinished " + secret)
	m.Output("rm", strings.Fields(strings.Split(m.Output("ls"), "\n")[1])[0])
	w.See("has been deleted")
	w.leave()
	m.Restart()
	m.WantNoSecret()
}
