package permission

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"magi/agentproto"
)

// anywhere stands for a path that could lead to any file. No folder holds it.
const anywhere = ""

// Disk is what Inspect needs to know of the files. Paths are absolute.
type Disk interface {
	// Real follows the links of a path whose end need not exist. It returns ""
	// for one that could lead anywhere.
	Real(path string) string
	IsDir(path string) bool
	ReadDir(path string) ([]fs.DirEntry, error)
	// GitPrograms names what the repository at dir would have git run, less what the person trusts.
	GitPrograms(dir string) []string
	// Settings lists the files and folders, besides the well-known ones, that say
	// what programs run or may do.
	Settings() []string
}

// Place is where a session works.
type Place struct {
	Cwd, Home string
	Disk      Disk
}

// Request is a call that waits for a decision.
type Request struct {
	agentproto.Approval
	Guard Guard
	// Files are the real paths that it is known to read or change. One that
	// could lead anywhere is empty.
	Files []string

	cwd, home string
	// dir is where a command starts.
	dir    string
	script script
	// protected is set for an edit to a file that says what programs run or may do.
	protected bool
	// readScope has, for each of Files outside the folder, what a rule to read it should name.
	readScope map[string]string
}

// Inspect finds out what a call would touch.
func (p Place) Inspect(call agentproto.Approval, guard Guard) Request {
	r := Request{Approval: call, Guard: guard, cwd: p.Disk.Real(p.Cwd), home: p.Home}
	switch call.Kind {
	case agentproto.AskCommand:
		dir := p.absolute(p.Cwd, cmp.Or(call.Dir, "."))
		r.dir, r.script = p.real(dir, "."), p.inspectScript(call.Subject, dir)
		r.Files = []string{r.dir}
		for _, c := range r.script {
			r.Files = append(append(r.Files, c.dirs...), c.files...)
		}
		if programs := r.script.gitPrograms(); len(programs) > 0 {
			r.Detail = strings.TrimSpace(r.Detail + "\nGit would obey this repository's own config: " + strings.Join(programs, ", ") + ". magi --trust allows that.")
		}
	case agentproto.AskRead:
		for _, path := range call.Paths {
			r.Files = append(r.Files, p.real(p.Cwd, path))
		}
	case agentproto.AskEdit:
		var named []string
		for _, change := range call.Changes {
			named = append(named, p.absolute(p.Cwd, change.Path))
			r.Files = append(r.Files, p.real(p.Cwd, change.Path))
		}
		r.protected = p.protects(named, r.Files)
		return r
	default:
	}
	r.readScope = p.readScopes(r.Files, r.cwd)
	return r
}

// absolute does not clean the path, which would cancel "link/.." unseen.
// Agents differ on a leading ~, so such a path could lead anywhere.
func (Place) absolute(dir, path string) string {
	switch {
	case filepath.IsAbs(path):
		return path
	case path == "", dir == anywhere, strings.HasPrefix(path, "~"):
		return anywhere
	}
	return dir + "/" + path
}

func (p Place) real(dir, path string) string {
	path = p.absolute(dir, path)
	if path == anywhere {
		return anywhere
	}
	return p.Disk.Real(path)
}

// readScopes widens each file outside cwd to its folder, unless that folder is
// hidden, as those with keys are, or holds the person's home.
func (p Place) readScopes(files []string, cwd string) map[string]string {
	scopes, home := map[string]string{}, p.Disk.Real(p.Home)
	for _, file := range files {
		if file == anywhere || Inside(cwd, file) {
			continue
		}
		folder := file
		if !p.Disk.IsDir(file) {
			folder = filepath.Dir(file)
		}
		hidden := slices.ContainsFunc(strings.Split(folder, "/"), func(name string) bool { return strings.HasPrefix(name, ".") })
		switch broad := Inside(folder, home) || filepath.Dir(folder) == "/"; {
		case !hidden && !broad:
			scopes[file] = folder
		case folder != file:
			scopes[file] = file
		}
	}
	return scopes
}
