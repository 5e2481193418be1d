package realpath

import "strings"

// ExpandHome puts the home folder in place of a leading ~. Without a home, the path stays as it is.
func ExpandHome(path, home string) string {
	if home != "" && (path == "~" || strings.HasPrefix(path, "~/")) {
		return strings.TrimSuffix(home, "/") + path[1:]
	}
	return path
}
