// Package e2e tests the host's promises through the built binary: Stop, tasks,
// limits, crashes, hand-off, delegation and checkpoints. They run on the
// built-in agent and, with the build tag "agents", on every real one.
package e2e
