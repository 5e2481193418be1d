//go:build agents

package tui_test

import (
	"regexp"
	"strings"
	"testing"

	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
)

// planned has an agent propose a plan, and waits until that can be answered. Whatever the model is
// asked after that, it answers "Built."
func planned(t *testing.T, agent agents.Agent) (*magitest.Magi, window) {
	t.Helper()
	t.Parallel()
	const plan = "Paint it red."
	m := magitest.New(t, agent, agents.Builtin)
	m.Model.Handle(func(r ms.Request) ms.Reply {
		file := regexp.MustCompile(`/\S+/plans/\S+\.md`).FindString(r.Text())
		switch results := len(r.ToolResults()); {
		case strings.Contains(r.Text(), "Carry out this plan"), strings.Contains(r.Text(ms.RoleAssistant), "proposed_plan"), results > 1:
			return ms.Text("Built.")
		case file == "":
			return ms.Text("<proposed_plan>\n" + plan + "\n</proposed_plan>")
		case results == 0:
			return ms.Calls(ms.Write(file, plan))
		}
		return ms.Calls(ms.Unlisted("", "ExitPlanMode", "{}"))
	})
	installProgram(t, m, "repaint", `echo "Paint it blue." >"$1"`)
	m.Setenv("EDITOR", "repaint")
	w := launch(t, m, "-m", agent.Name+"/"+agent.Model, "--mode", "plan", "think of a shed")
	shownOnce(t, w.See("Go ahead with this plan?", armed), plan)
	return m, w
}

func shownOnce(t *testing.T, s terminal.Screen, plan string) {
	t.Helper()
	if strings.Count(s.Text, "Paint it") != 1 || !s.Has(plan) || s.Has("PlanMode") || s.Has("Interrupted") {
		t.Errorf("%q is not shown once, and calmly:\n%s", plan, s.Text)
	}
}

func lastRequest(m *magitest.Magi) ms.Request {
	all := m.Model.Requests()
	return all[len(all)-1]
}

func TestAPlanIsBuiltAsThePersonChooses(t *testing.T) {
	for _, agent := range []agents.Agent{agents.Claude, agents.Codex} {
		t.Run(agent.Name+"/in a mode", func(t *testing.T) {
			_, w := planned(t, agent)
			w.turn("3", "Built.")
			shownOnce(t, w.See("· edits"), "Paint it red.")
		})
		t.Run(agent.Name+"/edited", func(t *testing.T) {
			m, w := planned(t, agent)
			w.Type("5", enter)
			w.See("your edited plan?", "Paint it blue.", armed)
			w.turn("", "Built.")
			shownOnce(t, w.See("· ask"), "Paint it blue.")
			if got := lastRequest(m).Fresh().Text(ms.RoleUser); !strings.Contains(got, "Paint it blue.") {
				t.Errorf("the agent was sent %q", got)
			}
		})
		t.Run(agent.Name+"/by another agent", func(t *testing.T) {
			m, w := planned(t, agent)
			w.Type("6", enter, "openai/"+ms.Model)
			w.See("› openai/" + ms.Model)
			w.Type(enter, down)
			w.turn("", "Built.")
			shownOnce(t, w.See("openai/"+ms.Model+" · edits", "Handed over"), "Paint it red.")
			if got := lastRequest(m).Last().Text; !strings.Contains(got, "think of a shed") || !strings.HasSuffix(strings.TrimSpace(got), "Paint it red.") {
				t.Errorf("the other agent was sent %q", got)
			}
		})
		t.Run(agent.Name+"/afresh", func(t *testing.T) {
			m, w := planned(t, agent)
			w.Type("7", enter)
			w.See("Build it in which mode?")
			w.turn("", "Built.")
			shownOnce(t, w.See("· ask"), "Paint it red.")
			if got := lastRequest(m).Text(); strings.Contains(got, "think of a shed") || !strings.Contains(got, "Paint it red.") {
				t.Errorf("the fresh agent was sent %q", got)
			}
		})
	}
}
