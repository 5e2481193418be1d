// Package builtin is magi's own agent: a tool loop over a model endpoint, or
// over the demo's script. It runs inside the host, and each of its
// shell commands under a keeper.
//
// Goroutines, all of which Close waits for:
//
//   - work runs the turns, one at a time, and alone touches the history. It runs
//     a reply's tool calls in order, since a later one may need an earlier one.
//   - Each command has one that reads its output, until the last process that
//     holds the pipe lets go.
//   - Each background task has one that follows it, and reports its end.
//
// The host's calls and the tasks reach work through the inbox.
package builtin
