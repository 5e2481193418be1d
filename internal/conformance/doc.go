// Package conformance holds every driver to one suite, run through the built binary.
//
// The built-in agent always runs live, against a scripted model. The others run live with the build tag
// "agents", and are otherwise replayed from the recordings in testdata:
//
//	go test ./internal/conformance -run Suite/claude/steer                       # replay
//	go test ./internal/conformance -run Suite/claude/steer -tags agents          # the real program
//	go test ./internal/conformance -run Suite/claude/steer -tags agents -record  # and record it
//
// A replay checks all that magi sends to the agent and all that it shows. What reaches the model or the
// disk can be checked only live. A case may differ between agents only by the traits that the catalog
// declares, and by the table in subjects_test.go.
package conformance
