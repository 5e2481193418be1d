package opencoderules

import (
	"slices"
	"testing"

	"magi/agentproto"
)

func TestJudge(t *testing.T) {
	rules := append(Defaults(), Rules{
		{Action: "shell", Resource: "git *", Effect: Allow}, {Action: "shell", Resource: "git push*", Effect: Ask},
		{Action: "edit", Resource: "docs/*", Effect: Allow}, {Action: "tickets_*", Resource: "*", Effect: Deny},
	}...)
	for _, test := range []struct {
		action    string
		resources []string
		reserved  agentproto.Reservation
		allowed   bool
	}{
		{"shell", []string{"make"}, "", false},
		{"shell", []string{"git", "git commit -m 'a\nb'"}, "", true},
		{"shell", []string{"gitk"}, "", false},
		{"shell", []string{"git status", "make"}, "", false},
		{"shell", []string{"git status", "git push -f"}, agentproto.ReservedByRule, false},
		{"shell", nil, "", false},
		{"edit", []string{"docs/a/b.md"}, "", true},
		{"read", []string{"app/.env"}, agentproto.ReservedBySafety, false},
		{"read", []string{"appxenv"}, "", false},
		{"read", []string{"/elsewhere/.env.example"}, "", false},
		{"tickets_close", []string{"*"}, agentproto.ReservedByRule, false},
	} {
		if reserved, allowed := rules.Judge(test.action, test.resources); reserved != test.reserved || allowed != test.allowed {
			t.Errorf("%s %q: reserved %q, allowed %v", test.action, test.resources, reserved, allowed)
		}
	}
}

func TestFolders(t *testing.T) {
	rules := Defaults()
	for _, resource := range []string{"/a/*", "/b/**", "/c/*/d/*", "/prefix*", "*", "/taken/back/*"} {
		rules = append(rules, Rule{Action: LeaveFolder, Resource: resource, Effect: Allow})
	}
	rules = append(rules, Rule{Action: LeaveFolder, Resource: "/taken/*", Effect: Ask})
	if got := rules.Folders(); !slices.Equal(got, []string{"/a", "/b"}) {
		t.Errorf("got %q", got)
	}
}
