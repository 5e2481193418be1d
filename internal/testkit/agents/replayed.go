//go:build !agents

package agents

// Live says whether tests run the real programs, as they do with the build tag "agents".
const Live = false
