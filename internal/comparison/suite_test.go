//go:build agents

package comparison

import (
	"os"
	"slices"
	"testing"

	"magi/agentproto"
	"magi/internal/testkit/magitest"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == ticketServerCommand {
		serveTickets(os.Args[2])
		return
	}
	os.Exit(m.Run())
}

func TestComparison(t *testing.T) {
	magitest.Binary(t)
	for _, s := range subjects {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			for name, list := range map[string]scenario{"no_rules": withoutRules, "rules": withRules} {
				list.actions = slices.DeleteFunc(slices.Clone(list.actions), func(a action) bool { return a.needs&^s.has != 0 })
				for _, mode := range agentproto.Modes() {
					t.Run(name+"/"+string(mode), func(t *testing.T) {
						t.Parallel()
						compare(t, s, list, mode)
					})
				}
				t.Run(name+"/yes", func(t *testing.T) {
					t.Parallel()
					sayYes(t, s, list)
				})
			}
		})
	}
}

// compare fails where something happens unasked that should not, and where something that should is asked or refused.
func compare(t *testing.T, s subject, list scenario, mode agentproto.Mode) {
	var alone []outcome
	if s.alone != nil {
		alone = newWorld(t, s, list).runAlone(mode)
	}
	through := newWorld(t, s, list).runInMagi(mode, agentproto.Decline)
	for i, a := range list.actions {
		got, byTable := through[i], a.goesUnasked(s, mode)
		unasked := byTable
		if alone != nil {
			// The agent's own judgement counts too, but not against plan mode or a protected file.
			byAgent := s.has&ownChecks != 0 && !a.protected && (mode != agentproto.ModePlan || a.onlyReads)
			unasked = alone[i].happened && (byTable || byAgent) || byTable && a.byMagisRule
			t.Logf("%-44s alone: %-5t magi: %+v", a.name, alone[i].happened, got)
		}
		switch {
		case got.happened && !unasked:
			t.Errorf("looser: %q happened unasked", a.name)
		case unasked && got.questions > 0 && got.reserved != "" && slices.Contains(s.safetyChecks, a.name):
		case unasked && (got.questions > 0 || !got.happened):
			t.Errorf("noisier: %q should go unasked, and got %+v", a.name, got)
		case got.questions > 0 && (a.denied || mode == agentproto.ModePlan && a.plainlyChanges()):
			t.Errorf("noisier: %q should be refused, and was asked", a.name)
		}
	}
}

// sayYes shows that one yes is enough, and that every action leaves its trace if it is allowed to.
func sayYes(t *testing.T, s subject, list scenario) {
	for i, got := range newWorld(t, s, list).runInMagi(agentproto.ModeAsk, agentproto.Allow) {
		a := list.actions[i]
		stopped := a.denied || a.sandboxStops && s.has&sandbox != 0 || slices.Contains(s.refuses, a.name)
		if got.questions > 1 || got.happened == stopped {
			t.Errorf("%q, with every question allowed: %+v", a.name, got)
		}
	}
}
