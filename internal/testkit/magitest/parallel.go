package magitest

import (
	"flag"

	"magi/internal/testkit/agents"
)

// RunMany lets more tests run at once than there are cores, as those that start magi mostly wait.
// The real agents do not, so with them it changes nothing. TestMain calls it; -parallel overrides it.
func RunMany() {
	if !agents.Live {
		_ = flag.Set("test.parallel", "8") // the flag exists in every test binary
	}
}
