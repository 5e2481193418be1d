package delegate

import (
	"testing"

	"magi/agentproto"
)

func TestASurvivorIsNamedByOneStopOnly(t *testing.T) {
	t.Parallel()
	children := Children{survivors: []agentproto.Process{{Command: "sleep"}}}
	if first, second := children.Stop(), children.Stop(); len(first) != 1 || len(second) != 0 {
		t.Errorf("got %v, then %v", first, second)
	}
}
