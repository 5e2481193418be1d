//go:build !agents

package conformance

const realAgents = false

var record = new(bool)
