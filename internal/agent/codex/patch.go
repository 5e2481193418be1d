package codex

import (
	"path/filepath"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
)

// The lines of a patch that name a file.
const (
	addFile    = "*** Add File:"
	deleteFile = "*** Delete File:"
	updateFile = "*** Update File:"
	moveFile   = "*** Move to:"
)

// filePatch is the part of a patch that is about one file.
type filePatch struct {
	action, path, movedTo string
	lines                 []string
}

// previewPatch works out what a patch would do, since the hook gets its text alone.
func previewPatch(patch, dir string) []agentproto.FileChange {
	var changes []agentproto.FileChange
	for _, file := range splitPatch(patch, dir) {
		before, exists := agent.ReadText(file.path)
		switch {
		case file.action == deleteFile:
			changes = append(changes, agent.Change(file.path, agentproto.FileDeleted, before, ""))
		case file.action == addFile:
			kind := agentproto.FileAdded
			if exists {
				kind = agentproto.FileModified
			}
			_, after := sides(file.lines)
			changes = append(changes, agent.Change(file.path, kind, before, after))
		case file.movedTo != "":
			before, after := applyHunks(before, file.lines)
			changes = append(changes,
				agentproto.FileChange{Path: file.path, Kind: agentproto.FileDeleted},
				agent.Change(file.movedTo, agentproto.FileAdded, before, after))
		default:
			before, after := applyHunks(before, file.lines)
			changes = append(changes, agent.Change(file.path, agentproto.FileModified, before, after))
		}
	}
	return changes
}

// splitPatch takes every line that looks like a header for one. Codex is lenient
// about the space around them, and no file that it writes may be missed.
func splitPatch(patch, dir string) []filePatch {
	var files []filePatch
	for line := range strings.Lines(patch) {
		marker, name, _ := strings.Cut(strings.TrimSpace(line), ":")
		path := strings.TrimPrefix(name, " ")
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
			path = dir + "/" + path // not Join, which would cancel "link/.." unseen
		}
		switch marker += ":"; {
		case marker == addFile, marker == deleteFile, marker == updateFile:
			files = append(files, filePatch{action: marker, path: path})
		case len(files) == 0:
		case marker == moveFile && files[len(files)-1].action == updateFile && files[len(files)-1].movedTo == "":
			files[len(files)-1].movedTo = path
		case marker == moveFile:
			files = append(files, filePatch{action: addFile, path: path})
		case !strings.HasPrefix(line, "***"):
			files[len(files)-1].lines = append(files[len(files)-1].lines, strings.TrimRight(line, "\r\n")+"\n")
		}
	}
	return files
}

// applyHunks returns a file before and after. If a hunk is not found as written,
// it returns the hunks' own two sides: Codex is more lenient, and they still say what changes.
func applyHunks(text string, lines []string) (before, after string) {
	before = strings.ReplaceAll(text, "\r\n", "\n")
	if before != "" && !strings.HasSuffix(before, "\n") {
		before += "\n"
	}
	var done, appended strings.Builder
	rest := before
	for hunk := range strings.SplitSeq("\n"+strings.Join(lines, ""), "\n@@") {
		anchor, body, _ := strings.Cut(hunk, "\n")
		if at := strings.Index(rest, strings.TrimSpace(anchor)); at > 0 {
			at = strings.LastIndexByte(rest[:at], '\n') + 1
			done.WriteString(rest[:at])
			rest = rest[at:]
		}
		if body == "" {
			continue
		}
		old, replacement := sides(strings.SplitAfter(strings.TrimSuffix(body, "\n")+"\n", "\n"))
		at := strings.Index("\n"+rest, "\n"+old)
		switch {
		case old == "":
			appended.WriteString(replacement)
		case at < 0:
			return sides(lines)
		default:
			done.WriteString(rest[:at] + replacement)
			rest = rest[at+len(old):]
		}
	}
	return before, done.String() + rest + appended.String()
}

// sides returns the text that lines of a hunk take away, and what they put there.
func sides(lines []string) (before, after string) {
	var old, replacement strings.Builder
	for _, line := range lines {
		switch {
		case strings.HasPrefix(line, "@@"):
		case strings.HasPrefix(line, "+"):
			replacement.WriteString(line[1:])
		case strings.HasPrefix(line, "-"):
			old.WriteString(line[1:])
		default:
			old.WriteString(strings.TrimPrefix(line, " "))
			replacement.WriteString(strings.TrimPrefix(line, " "))
		}
	}
	return old.String(), replacement.String()
}
