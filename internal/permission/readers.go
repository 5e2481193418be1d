package permission

import (
	"slices"
	"strings"
)

// reads reports whether a command provably changes nothing. It knows a short
// list of programs, and says no to all others.
func reads(words []word) bool {
	if _, rest, ok := cutGitFolder(words); ok {
		words = rest
	}
	program, args := words[0].text, words[1:]
	// printf is absent: it can set a variable, and so evaluate a subscript.
	return opensNothing(program) ||
		oneOf(program, "cat cmp column comm cut df diff du egrep fgrep fold grep head jq ls md5sum nl od paste printenv ps "+
			"readlink realpath rev sha1sum sha256sum stat tac tail wc") ||
		!slices.ContainsFunc(args, mayBeOption) && readsWith(program, texts(args))
}

// opensNothing names the programs that take no argument for a file to read.
func opensNothing(program string) bool {
	return oneOf(program, "basename cd dirname echo false id pwd seq tr true uname which whoami")
}

// mayBeOption reports whether a pattern could expand to an option, as * does given a file named like one.
func mayBeOption(arg word) bool {
	return !arg.exact() && (arg.text == "" || !madeOf(arg.text[:1], alphanumerics+"./_~"))
}

// cutGitFolder takes -C and its folder out of a git command.
func cutGitFolder(words []word) (folder word, rest []word, ok bool) {
	if len(words) < 3 || words[0].text != "git" || words[1] != (word{text: "-C"}) || !words[2].exact() {
		return word{}, nil, false
	}
	return words[2], slices.Concat(words[:1], words[3:]), true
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
	case "tree":
		return onlyOptions(args, "adfhiFILPs", "--dirsfirst --gitignore --noreport")
	case "test": // only of one file: bash evaluates the subscript given to -v
		return len(args) == 2 && oneOf(args[0], "-d -e -f -L -r -s -w -x")
	case "file":
		return onlyOptions(args, "bi", "--mime --mime-type")
	case "date":
		return all(args, func(arg string) bool { return arg == "-u" || strings.HasPrefix(arg, "+") })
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
	case "status", "log", "diff", "show", "blame", "grep", "ls-files", "ls-tree", "rev-parse", "rev-list", "merge-base", "shortlog", "describe", "show-ref":
		return onlyOptions(rest, "ABCEFGLMSUbeilnprsuvwz",
			"--short --branch --porcelain --oneline --graph --all --decorate --stat --numstat --shortstat --name-only --name-status "+
				"--cached --staged --patch --no-patch --no-color --no-merges --follow --reverse --max-count --since --until --author --grep "+
				"--date --format --pretty --unified --check --count --others --exclude-standard --untracked-files --line-number "+
				"--show-toplevel --abbrev-ref --verify --tags --always --word-diff --diff-filter --first-parent --merges --ignored")
	case "config":
		return len(rest) == 2 && rest[0] == "--get" && !isOption(rest[1])
	case "stash", "worktree":
		return slices.Equal(rest, []string{"list"})
	case "branch", "tag", "remote": // with an operand, each of them writes
		return all(rest, func(arg string) bool {
			return oneOf(arg, "-r -v -vv --all --list --show-current") || verb == "branch" && arg == "-a"
		})
	default:
		return false
	}
}

// operandPaths returns every argument of a reading command that might name a file.
func operandPaths(program string, args []string) (paths []string) {
	// A search's first operand is its pattern, unless an option gives that.
	skipPattern := oneOf(program, "grep egrep fgrep rg") && !slices.ContainsFunc(args, func(arg string) bool {
		return hasShortOption(arg, "ef") || hasLongOption(arg, "--regexp --files")
	})
	optionsEnded := false
	for _, arg := range args {
		_, value, _ := strings.Cut(arg, "=")
		switch {
		case arg == "":
		case !optionsEnded && isOption(arg):
			optionsEnded = arg == "--"
			if value != "" {
				paths = append(paths, value)
			}
		case skipPattern:
			skipPattern = false
		default:
			paths = append(paths, arg)
		}
	}
	return paths
}

// readsUnnamedFiles reports whether a reading command follows links on its way
// down, takes its files from a list, or shows the environment.
func readsUnnamedFiles(program string, args []string) bool {
	has := func(short, long string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return hasShortOption(arg, short) || hasLongOption(arg, long) })
	}
	switch program {
	case "grep", "egrep", "fgrep":
		return has("RSf", "--dereference-recursive --file --exclude-from")
	case "rg":
		return has("Lf", "")
	case "ls":
		return has("L", "--dereference")
	case "du":
		return has("LX", "--dereference --files0-from --exclude-from")
	case "diff":
		return has("X", "")
	case "find":
		return slices.Contains(args, "-L")
	case "git": // the person's own config can hold a token
		return slices.Contains(args[:min(len(args), 2)], "config")
	case "wc":
		return has("", "--files0-from")
	case "md5sum", "sha1sum", "sha256sum":
		return has("c", "--check")
	case "jq":
		return has("fL", "--from-file") || slices.ContainsFunc(args, func(arg string) bool {
			return strings.Contains(strings.ToLower(arg), "env") || strings.Contains(arg, "import") || strings.Contains(arg, "include")
		})
	}
	return oneOf(program, "printenv ps")
}

// hasShortOption reports whether arg is a run of short options with one of the letters in it.
func hasShortOption(arg, letters string) bool {
	return isOption(arg) && arg[1] != '-' && strings.ContainsAny(arg, letters)
}

// hasLongOption reports whether arg is one of the listed options, or an abbreviation of one.
func hasLongOption(arg, list string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return len(name) > len("--") && strings.HasPrefix(name, "--") &&
		slices.ContainsFunc(strings.Fields(list), func(option string) bool { return strings.HasPrefix(option, name) })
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
