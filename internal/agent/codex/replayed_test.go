//go:build !agents

package codex

const live = false

var record = new(bool)
