// Package proc starts commands so that everything they start can later be
// listed and ended, however it detached.
//
// Each command runs under a keeper: this same binary, run as `magi keeper` in a
// session of its own. The keeper is the command's parent and, on Linux, a
// subreaper, so orphans come to it instead of to init. It is a separate process
// because reaping with wait4(-1) steals exit statuses from os/exec, and because
// something must outlive an owner that gets SIGKILL.
//
//	owner (Group, Process) ── socket ──▶ keeper ──▶ command ──▶ its descendants
//
// Goroutines, for each Process in the owner: watch reads the keeper's reports
// and reaps it, and drain keeps the end of stderr. Both end with the keeper.
// In the keeper: one reads requests and sends them to the main loop, which
// alone reaps and signals.
//
// # Limits
//
// A process that runs as another user (under sudo) cannot be signalled, and is
// reported as a survivor. Work handed to an outside service, such as Docker or
// systemd, is no descendant. If a keeper is itself killed, the owner ends what
// is left in the keeper's session or was last seen detached; a process that
// called setsid and was never listed is lost.
//
// macOS has no subreaper. There a keeper finds its descendants by their parents
// and by its session, which holds every process group that they made. One that
// both called setsid and lost its parent is out of sight, and a keeper that has
// had orphans may idle until it is told to stop. Nor are there pidfds: a process
// is checked just before it is signalled, which leaves a tiny window for its pid
// to be reused. OutputFile finds nothing.
package proc
