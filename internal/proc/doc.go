// Package proc starts commands so that everything they start can later be
// listed and ended, however it detached.
//
// Each command runs under a keeper: this same binary, run as `magi keeper` in a
// session of its own. The keeper is the command's parent. It is a separate
// process because reaping with wait4(-1) steals exit statuses from os/exec, and
// because something must outlive an owner that gets SIGKILL.
//
//	owner (Group, Process) ── socket ──▶ keeper ──▶ command ──▶ its descendants
//
// On Linux the keeper is a subreaper, so orphans come to it instead of to init.
// macOS has none, and there a tracer follows the descendants' lineage. The owner
// keeps a record of that lineage on both, for when the keeper is killed.
//
// Goroutines, for each Process in the owner: watch reads the keeper's reports
// and reaps it, drain keeps the end of stderr, and one writes the record. All
// end with the keeper. In the keeper: one reads requests and, with a tracer, one
// listens for forks. Both send to the main loop, which alone reaps and signals.
//
// # Limits
//
// docs/architecture.md lists what is out of Stop's reach. Besides, macOS has no
// pidfds: a process is checked just before it is signalled, which leaves a tiny
// window for its pid to be reused. OutputFile finds nothing there.
package proc
