package plaintext

import "mvdan.cc/sh/v3/syntax"

// ShellQuote returns text as one word of a shell's command line, for a person to copy.
func ShellQuote(text string) string {
	quoted, _ := syntax.Quote(text, syntax.LangBash) // it fails only on a NUL, which no argument can have
	return quoted
}
