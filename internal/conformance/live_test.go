//go:build agents

package conformance

import "flag"

const realAgents = true

var record = flag.Bool("record", false, "write what the real agents say to testdata, for the cases that pass")
