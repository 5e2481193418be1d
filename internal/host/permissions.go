package host

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/host/machine"
	"magi/internal/permission"
)

// inspect finds the files that a call names. It runs off the loop, since a disk can hang.
func (h *host) inspect(call agentproto.Approval, guard permission.Guard) machine.Request {
	request := permission.Request{Approval: call, Guard: guard}
	paths := slices.Clone(call.Paths)
	if call.Kind == agentproto.AskRead && len(paths) == 0 { // until every driver gives Paths
		paths = []string{call.Subject}
	}
	for _, change := range call.Changes {
		paths = append(paths, change.Path)
	}
	for _, path := range paths {
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
			path = h.origin.Cwd + "/" + path // not Join, which would cancel "link/.." unseen
		}
		request.Files = append(request.Files, realPath(path))
	}
	return machine.Request{Request: request}
}

func realFolders(folders agent.Folders) (resolved agent.Folders) {
	for _, path := range folders.Paths {
		resolved.Paths = append(resolved.Paths, realPath(path))
	}
	return resolved
}

// realPath follows the links of an absolute path whose end need not exist yet.
// It returns "" for one that could lead anywhere.
func realPath(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent, name := filepath.Split(strings.TrimRight(path, "/"))
	if _, err := os.Lstat(path); err == nil || name == ".." {
		return "" // a link that dangles
	}
	parent = realPath(parent)
	if parent == "" {
		return ""
	}
	return filepath.Join(parent, name)
}

func (h *host) setAccess(w *worker, access agent.Access) {
	setter, ok := w.started().(agent.AccessSetter)
	if !ok {
		return
	}
	if err := setter.SetAccess(w.ctx, access); err != nil {
		h.emit(w, agent.Exited{Err: err})
	}
}
