package proc

import "slices"

// SessionLeaders lists the processes that lead a session of their own, and whose parent is in the command's.
// That is how some agents start each shell command.
func (p *Process) SessionLeaders() []Info {
	command, ok := lookup(p.command.Pid)
	if !ok || command.identity != p.command {
		return nil
	}
	var t table
	tree := t.trees([]entry{command})
	return living(slices.DeleteFunc(slices.Clone(tree), func(e entry) bool {
		return e.session != e.Pid || !slices.ContainsFunc(tree, func(parent entry) bool { return parent.Pid == e.parent && parent.session == command.session })
	}))
}
