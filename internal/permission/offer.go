package permission

import (
	"path/filepath"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/plaintext"
)

// maxOffered is as many rules as a person reads before saying yes.
const maxOffered = 5

// Question returns the approval to put to the person, with why it is asked and
// the rules that would spare them the next one like it.
func (p Policy) Question(r Request) agentproto.Approval {
	approval := r.Approval
	approval.Reserved, approval.Outside = p.reservation(r), p.outside(r)
	approval.Offer, approval.Grant = nil, ""
	if r.dir == r.cwd {
		approval.Dir = ""
	}
	if offer := p.propose(r); len(offer) <= maxOffered && p.allowsWith(r, offer...) {
		approval.Offer = offer
	}
	if rule, ok := approval.SessionRule(); ok && p.allowsWith(r, rule) {
		approval.Grant = rule.Grant()
	}
	return approval
}

func (p Policy) allowsWith(r Request, rules ...agentproto.Rule) bool {
	p.Rules = slices.Concat(p.Rules, rules)
	return len(rules) > 0 && p.Decide(r) == Allow
}

// Needed returns what would have let a request go ahead unasked.
func (p Policy) Needed(r Request) agentproto.Needed {
	question := p.Question(r)
	needed := agentproto.Needed{Rules: question.Offer, Reserved: question.Reserved}
	modes := agentproto.Modes()
	for _, p.Mode = range modes[slices.Index(modes, p.Mode)+1:] {
		if verdict := p.Decide(r); verdict == Allow || verdict == Defer && r.Guard == WriteSandbox {
			needed.Mode = p.Mode
			break
		}
	}
	return needed
}

func (p Policy) propose(r Request) (rules []agentproto.Rule) {
	add := func(kind agentproto.RuleKind, pattern string) {
		rule, err := CleanRule(agentproto.Rule{Kind: kind, Pattern: pattern})
		if err == nil && !slices.Contains(rules, rule) && len(rules) <= maxOffered {
			rules = append(rules, rule)
		}
	}
	addReads := func(files []string) {
		for _, file := range files {
			if !allInside(p.readable(r), []string{file}) {
				add(agentproto.RuleRead, r.readScope[file])
			}
		}
	}
	switch r.Kind {
	case agentproto.AskCommand:
		kind := agentproto.RuleCommand
		if r.LeavesSandbox {
			kind = agentproto.RuleUnsandboxed
		}
		for _, c := range r.script {
			switch {
			case p.allowsCommand(r, c), p.readsInPlace(r, c):
			case c.reads && len(c.gitPrograms) == 0 && !slices.Contains(c.files, anywhere):
				addReads(slices.Concat(c.dirs, c.files))
			default:
				add(kind, proposePattern(c.words, r.home))
			}
		}
	case agentproto.AskRead:
		addReads(r.Files)
	case agentproto.AskEdit:
		for _, folder := range p.folders(r) {
			if slices.ContainsFunc(r.Files, func(file string) bool { return Inside(folder, file) }) {
				add(agentproto.RuleEdit, relativeTo(r.cwd, folder))
			}
		}
	case agentproto.AskTool:
		add(agentproto.RuleTool, r.Subject)
	case agentproto.AskDelegate:
		add(agentproto.RuleDelegate, r.Subject)
	default:
	}
	return rules
}

// relativeTo names the session's own folder ".", so that a rule holds in each worktree.
func relativeTo(cwd, folder string) string {
	if folder == cwd {
		return "."
	}
	return folder
}

// proposePattern returns a prefix with * where that stays one kind of work, or
// else the very command. It returns "" if neither would match.
func proposePattern(words []word, home string) string {
	if n := usefulPrefix(words); n > 0 {
		if pattern := quote(words[:n]) + " " + anyArguments; matchesCommand(pattern, words, home) {
			return pattern
		}
	}
	if !all(words, word.exact) {
		return ""
	}
	return quote(words)
}

func quote(words []word) string {
	quoted := texts(words)
	for i, text := range quoted {
		switch {
		case i == 0 && strings.Contains(text, ":") && !strings.Contains(text, "'"): // or it would read as a kind of rule
			quoted[i] = "'" + text + "'"
		case i == 0, text == "", !madeOf(text, alphanumerics+"_-+.,/:@%="):
			quoted[i] = plaintext.ShellQuote(text)
		}
	}
	return strings.Join(quoted, " ")
}

// usefulPrefix returns how many of a command's words to keep before a *, or 0
// if any arguments after them could do something else altogether.
func usefulPrefix(words []word) int {
	at := func(i int) string {
		if i >= len(words) || !words[i].exact() {
			return ""
		}
		return words[i].text
	}
	then := func(skipped int) int {
		if n := usefulPrefix(words[min(skipped, len(words)):]); n > 0 {
			return skipped + n
		}
		return 0
	}
	program := strings.TrimRight(filepath.Base(at(0)), "0123456789.") // python3.12 is python
	switch pair := program + ":" + at(1); {
	case at(0) == "":
		return 0
	case oneOf(pair, "python:-m uv:run poetry:run pipenv:run pdm:run bundle:exec pnpm:exec"):
		return then(2)
	case oneOf(program, "npx bunx"):
		return then(1)
	case oneOf(pair, "npm:run pnpm:run yarn:run bun:run deno:task") && isSubcommand(at(2)):
		return 3
	case oneOf(program, singlePurpose):
		return 1
	case oneOf(program, openEnded), !isSubcommand(at(1)), oneOf(strings.TrimRight(at(1), "0123456789"), openEnded+" "+openEndedSubcommands):
		return 0
	case oneOf(program, "gh glab aws gcloud az") || oneOf(pair, "docker:compose git:stash git:remote git:worktree go:mod"):
		if !isSubcommand(at(2)) || oneOf(at(2), openEnded+" "+openEndedSubcommands) {
			return 0
		}
		return 3
	}
	return 2
}

func isSubcommand(arg string) bool {
	return arg != "" && arg[0] >= 'a' && arg[0] <= 'z' && madeOf(arg, alphanumerics+"-_:")
}

const (
	// singlePurpose programs do one kind of work, whatever their arguments.
	singlePurpose = "pytest unittest tox mypy pyright black flake isort pylint tsc eslint prettier jest vitest mocha " +
		"rspec rubocop phpunit gofmt goimports staticcheck rustfmt shellcheck ctest mkdir"
	// openEnded programs run what they are given, destroy it, or send it somewhere.
	openEnded = "sh bash zsh dash ksh fish csh tcsh pwsh busybox python pypy node nodejs deno tsx ts-node ruby perl php lua luajit " +
		"java julia Rscript osascript tclsh expect awk gawk sed psql mysql sqlite vi vim nvim emacs less man gdb lldb " +
		"sudo doas su pkexec env xargs eval exec source command builtin nohup nice ionice timeout time watch setsid stdbuf " +
		"chroot unshare nsenter strace flock script parallel tmux screen open xdg-open uvx pipx find fd alias trap set hash printf read " +
		"rm rmdir unlink shred truncate dd mv cp ln touch tee install chmod chown chgrp kill pkill killall mkfs mount tar unzip crontab at " +
		"curl wget ssh scp sftp rsync nc ncat socat telnet"
	openEndedSubcommands = "run x dlx shell tool api config push publish deploy apply destroy delete remove prune reset clean " +
		"checkout restore rebase bisect submodule filter-branch difftool mergetool clone drop clear"
)
