package headless

import (
	"slices"
	"testing"

	"magi/agentproto"
)

func TestChosen(t *testing.T) {
	t.Parallel()
	options := []agentproto.Option{{Label: "Red"}, {Label: "Blue"}}
	for _, c := range []struct {
		line     string
		multiple bool
		want     []string
	}{
		{"2", false, []string{"Blue"}},
		{"2, 1", true, []string{"Blue", "Red"}},
		{"2 1", false, []string{"2 1"}},
		{"3", false, []string{"3"}},
		{"1 shade darker", true, []string{"1 shade darker"}},
		{",", true, []string{","}},
	} {
		if got := chosen(agentproto.Question{Options: options, Multiple: c.multiple}, c.line); !slices.Equal(got, c.want) {
			t.Errorf("%q: got %q, want %q", c.line, got, c.want)
		}
	}
}
