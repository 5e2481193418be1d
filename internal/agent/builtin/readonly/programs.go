package readonly

import (
	"slices"
	"strings"
)

// readsWhateverItsArguments names the programs with no option that writes or
// runs anything. test and printf are absent: bash evaluates the subscript given to -v.
func readsWhateverItsArguments(program string) bool {
	return oneOf(program, "basename cat cd cmp comm cut df diff dirname du echo egrep false fgrep grep head id "+
		"ls md5sum nl od pwd readlink realpath rev seq sha1sum sha256sum stat tail tr true uname wc which whoami")
}

// readsWith judges the programs that can also write. Options are listed by what
// is allowed, since many programs accept an abbreviation of what is not.
func readsWith(program string, args []string) bool {
	switch program {
	case "find":
		return all(args, func(arg string) bool {
			return !isOption(arg) || isNumber(strings.TrimRight(arg[1:], "ckMG")) || oneOf(arg,
				"-name -iname -path -ipath -regex -iregex -type -maxdepth -mindepth -size -mtime -mmin -newer "+
					"-empty -executable -not -o -or -a -and -prune -print -print0 -printf -ls -L")
		})
	case "rg":
		return onlyOptions(args, "ABCEFHILMNPSTUabcefgilmnoqstuvwx",
			"--files --files-with-matches --files-without-match --glob --iglob --type --type-not --hidden --no-ignore "+
				"--line-number --no-heading --heading --with-filename --ignore-case --smart-case --fixed-strings --word-regexp "+
				"--count --max-count --max-depth --context --after-context --before-context --color --only-matching --multiline --sort")
	case "sort":
		return onlyOptions(args, "bdfghkMnrstuV", "--reverse --unique --numeric-sort")
	case "uniq": // a second operand is its output
		return all(args, isOption) && !slices.Contains(args, "--") && onlyOptions(args, "cdiu", "--count")
	case "sed":
		return len(args) >= 2 && args[0] == "-n" && printsLines(args[1]) && !slices.ContainsFunc(args[2:], isOption)
	case "git":
		return gitReads(args)
	default:
		return false
	}
}

func gitReads(args []string) bool {
	if len(args) > 0 && args[0] == "--no-pager" {
		args = args[1:]
	}
	if len(args) == 0 {
		return false
	}
	switch verb, rest := args[0], args[1:]; verb {
	case "status", "log", "diff", "show", "blame", "grep", "ls-files", "ls-tree", "rev-parse", "rev-list", "merge-base", "shortlog":
		return onlyOptions(rest, "ABCEFGLMSUbeilnprsuvwz",
			"--short --branch --porcelain --oneline --graph --all --decorate --stat --numstat --shortstat --name-only --name-status "+
				"--cached --staged --patch --no-patch --no-color --no-merges --follow --reverse --max-count --since --until --author --grep "+
				"--date --format --pretty --unified --check --count --others --exclude-standard --untracked-files --line-number "+
				"--show-toplevel --abbrev-ref --verify")
	case "branch", "tag", "remote": // with an operand, each of them writes
		return all(rest, func(arg string) bool {
			return oneOf(arg, "-r -v -vv --all --list --show-current") || verb == "branch" && arg == "-a"
		})
	default:
		return false
	}
}

// onlyOptions reports whether every option is a run of the letters and digits, or a listed long one.
func onlyOptions(args []string, letters, long string) bool {
	return all(args, func(arg string) bool {
		switch {
		case !isOption(arg), arg == "--":
			return true
		case strings.HasPrefix(arg, "--"):
			name, _, _ := strings.Cut(arg, "=")
			return oneOf(name, long)
		default:
			return strings.Trim(arg[1:], letters+"0123456789,") == ""
		}
	})
}

// printsLines recognises sed scripts such as 10,20p.
func printsLines(script string) bool {
	lines, ok := strings.CutSuffix(script, "p")
	from, to, isRange := strings.Cut(lines, ",")
	return ok && isNumber(from) && (!isRange || isNumber(to) || to == "$")
}

func isOption(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

func oneOf(word, list string) bool { return slices.Contains(strings.Fields(list), word) }
