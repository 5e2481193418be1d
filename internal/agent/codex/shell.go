package codex

import (
	"path/filepath"
	"slices"
	"strings"
)

// script returns a command as the model wrote it, without the shell that Codex
// runs it in, if that is an ordinary one.
func (c *conversation) script(command string) string {
	if words := splitWords(command); len(words) == 3 && c.isShell(words[0]) && (words[1] == "-lc" || words[1] == "-c") {
		return words[2]
	}
	return command
}

// otherDir returns "" for the session's own folder.
func (c *conversation) otherDir(dir string) string {
	if dir == c.cwd {
		return ""
	}
	return dir
}

func (c *conversation) isShell(path string) bool {
	dir, name := filepath.Split(path)
	return slices.Contains([]string{"bash", "sh", "zsh"}, name) &&
		(path == c.shell || slices.Contains([]string{"/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/"}, dir))
}

func quote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// splitWords undoes the quoting with which Codex joins a command's arguments.
// A shell parser would not do: it expands words and drops control characters.
// It returns nil if a quote is left open.
func splitWords(line string) []string {
	var words []string
	var word []byte
	var open byte // the quote that is open
	for i := 0; i < len(line); i++ {
		switch b := line[i]; {
		case b == '\\' && i+1 < len(line) && (open == 0 || open == '"' && strings.IndexByte("$`\"\\", line[i+1]) >= 0):
			i++
			word = append(word, line[i])
		case open == 0 && (b == '\'' || b == '"'):
			open = b
		case open != 0 && b == open:
			open = 0
		case open == 0 && b == ' ':
			words, word = append(words, string(word)), word[:0]
		default:
			word = append(word, b)
		}
	}
	if open != 0 {
		return nil
	}
	return append(words, string(word))
}
