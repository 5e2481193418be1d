package permission

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"magi/agentproto"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the flag exists, and the command line overrides it
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

func TestRulesAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"  make   test\t* ": "make test *", "git commit -m 'a b'": "git commit -m 'a b'", "./x.sh * # mine": "./x.sh *", "npm run test:unit": "npm run test:unit",
		"Tool: WebFetch": "tool:WebFetch", "read:docs/": "read:docs", "unsandboxed:git  add *": "unsandboxed:git add *", "delegate:codex": "delegate:codex",
	} {
		if rule, err := ParseRule(text); err != nil || rule.String() != want {
			t.Errorf("%q is read as %q (%v), want %q", text, rule, err, want)
		}
	}
	for text, cause := range map[string]string{
		"": "names nothing", "tool:": "names nothing", "*": "auto mode", "make *  test": "last word", "make test*": "last word", "npm run test:*": "last word",
		"make && ls": "several", "make 'test": "quote", "echo $(id)": "substitution", "make >out": "redirect", "make 2>&1": "redirect", "CI=1 make": "variable",
		"(make)": "program", "Bash(make test:*)": "by itself", "tools:x": "is not read, edit", "exact:x": "is not read, edit", "edit:docs/**": "no *", "tool:*": "name",
		"delegate:*": "provider", "make\ntest": "control",
	} {
		if _, err := ParseRule(text); err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), strings.Split(text, "\n")[0]) {
			t.Errorf("%q: %v, want its text and %q", text, err, cause)
		}
	}
}

func TestWhatACommandRuleCovers(t *testing.T) {
	place := newPlace(t)
	sorts(t, place, Policy{Mode: agentproto.ModeAsk, Rules: rules(t, "make test *;go test *;git push origin main;~/bin/x *")}, run,
		[]string{
			"make test", "make test 2>&1 | tail -5", "make test ARGS=-v", `"make" 'test' >/dev/null`, "cd src && make test; go test ./...", "CI=1 make test",
			"git push origin main", "make test \\\n  -j4", "go test -run 'A|B' src/*.go", place.Home + "/bin/x 1",
		},
		[]string{
			"make", "make tests", "make tes?", "./make test", "git push origin main -f", "'~'/bin/x", "make test; rm x", "make test | sh", "make test &", "make test >x",
			"make test $(id)", "make test $A", "make test <links/key", "make test; cat links/key", "cd .. && make test", "PATH=. make test", "CI=$(id) make test",
			"sudo make test", "env make test", "timeout 5 make test", "time make test", "sh -c 'make test'", "make() { rm x; }; make test",
			"make test SHELL=./x", "make test ARGS='$(shell id)'", "make test ARGS='; id'", "make test A!=id", "make test --ev=x", "make test -f x", "make test {-f,x}",
			"go test -exec=./x", "go test --toolexec x", "make test \"$\\\n(id)\"",
		})
}

func TestOffers(t *testing.T) {
	place := newPlace(t)
	ask := Policy{Mode: agentproto.ModeAsk}
	offered := func(call agentproto.Approval) string {
		return strings.ReplaceAll(RuleList(ask.Question(place.Inspect(call, NoGuard)).Offer), place.Home, "~")
	}
	for script, want := range map[string]string{
		"make test": "make test *", "make test 2>&1 | tail -5": "make test *", "make test ARGS=-v": "make test *", "go vet ./... && go test ./...": "go vet *, go test *",
		"git commit -m 'a b'": "git commit *", "npm run build": "npm run build *", "python3 -m pytest -x": "python3 -m pytest *", "uv run pytest": "uv run pytest *",
		"npx tsc": "npx tsc *", "gh pr view 1": "gh pr view *", "cat ../lib/e.go": "read:~/lib", "cat ~/.ssh/key": "read:~/.ssh/key",
		"make test -f x": "make test -f x", "make test >out": "", "echo $(id)": "", "FOO=1 make": "", "rm *.o": "", "ls ~": "", "cd ../lib && make": "",
	} {
		if got := offered(run(script)); got != want {
			t.Errorf("%q offers %q, want %q", script, got, want)
		}
	}
	for _, script := range []string{
		"python3 x.py", "python3.12 script", "/bin/bash build", "node -e 'a b'", "sudo make install", "rm build", "rm -r d", "env make", "xargs rm", "ssh host ls",
		"curl example", "git push", "git -c a=b commit", "git config a b", "uv run python x.py", "npx node x", "docker run image", "go run .", "chronic bash x", "make", "./x.sh",
	} {
		if got := offered(run(script)); got != script {
			t.Errorf("%q offers %q, want just that command", script, got)
		}
	}
	for want, call := range map[string]agentproto.Approval{
		"edit:.": edit("a.go"), "tool:tickets.get": use("tickets.get", ""), "unsandboxed:git add *": unsandboxed(run("git add .")),
		"delegate:codex": {Kind: agentproto.AskDelegate, Subject: "codex"}, "": reserved(run("make test"), agentproto.ReservedByRule),
	} {
		if got := offered(call); got != want {
			t.Errorf("%+v offers %q, want %q", call, got, want)
		}
	}
}

func TestOfferOfTheWholeFolderIsInWords(t *testing.T) {
	question := Policy{Mode: agentproto.ModeAsk}.Question(newPlace(t).Inspect(edit("a.go"), NoGuard))
	if got := ForSession(question); got != "edits" {
		t.Errorf("an edit in the folder offers %q, want \"edits\"", got)
	}
}

func TestAdviceNamesWhatWouldAllowIt(t *testing.T) {
	place := newPlace(t)
	for want, call := range map[string]agentproto.Approval{
		"--allow 'make test *' or --mode auto would allow it.": run("make test"),
		"--allow edit:. or --mode edits would allow it.":       edit("a.go"),
		"--mode auto would allow it.":                          edit(".mcp.json"),
		"--allow delegate:codex would allow it.":               {Kind: agentproto.AskDelegate, Subject: "codex"},

		"A rule or hook in the agent's own settings says to ask. It needs a person.": reserved(run("git push"), agentproto.ReservedByRule),
	} {
		if got := Advice(Policy{Mode: agentproto.ModeAsk}.Needed(place.Inspect(call, NoGuard))); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// scripts mixes an allowed command with every way that we know to run another.
func scripts() *rapid.Generator[string] {
	allowed := rapid.SampledFrom([]string{"make test", "make test -j2", "CI=1 make test", "cd src", "echo a", "'make' te\\st"})
	joins := rapid.SampledFrom([]string{" ", " ", "", ";", " && ", " || ", " | ", "\n", " & ", " \\\n", "\\\n", " #", "\r"})
	tricks := rapid.SampledFrom([]string{
		"evil", "make deploy", "$(evil)", "`evil`", "<(evil)", ">(evil)", "${A:=$(evil)}", "$((1))", "$A", "$'\\x3bevil'", "$", "(evil)", "(", ")", "{", "}", "{a,b}", "{$,}",
		">out", ">>out", "&>out", ">|out", "<>out", ">&out", "2>&1", ">/dev/null", "<<E\n$(evil)\nE", "<<<a", "'", `"`, "\\", "'; evil'", `"\$(evil)"`, "*", "~", "!",
		"env", "command", "exec", "eval", "time", "xargs", "sh -c", "PATH=.", "BASH_ENV=x", "A=1", "export PATH=.", "make() { evil; }", "alias make=evil",
	})
	return rapid.Custom(func(t *rapid.T) string {
		script := ""
		for range rapid.IntRange(0, 4).Draw(t, "parts") {
			script += rapid.OneOf(allowed, tricks).Draw(t, "part") + joins.Draw(t, "join")
		}
		return script + rapid.OneOf(allowed, tricks).Draw(t, "last")
	})
}

// The shell itself is the judge: whatever the rule lets through is run, among programs that only report their names.
func TestNothingElseRunsUnderARule(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("no bash")
	}
	place, bin := newPlace(t), t.TempDir()
	for _, path := range []string{bin + "/make", bin + "/evil", bin + "/env", bin + "/xargs", bin + "/sh", place.Cwd + "/make"} {
		if err := os.WriteFile(path, []byte("#!/bin/sh\necho \"$0 $1\" >&3\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	files := func() int {
		found, _ := filepath.Glob(place.Cwd + "/*")
		nested, _ := filepath.Glob(place.Cwd + "/src/*")
		return len(found) + len(nested)
	}
	before, tried := files(), map[string]bool{}
	policy := Policy{Mode: agentproto.ModeAsk, Rules: rules(t, "make test *")}
	rapid.Check(t, func(t *rapid.T) {
		for _, script := range rapid.SliceOfN(scripts(), 20, 20).Draw(t, "scripts") {
			if tried[script] || policy.Decide(place.Inspect(run(script), NoGuard)) != Allow {
				continue
			}
			shell := exec.CommandContext(t.Context(), bash, "-c", "exec 3>&1 >/dev/null 2>&1\n"+script)
			shell.Dir, shell.Env = place.Cwd, []string{"PATH=" + bin, "HOME=" + place.Home}
			ran, _ := shell.Output() // it may well fail
			if others := strings.ReplaceAll(string(ran), bin+"/make test\n", ""); others != "" || files() != before {
				t.Fatalf("%q was allowed, and ran %q or wrote a file", script, others)
			}
			tried[script] = true
		}
	})
	if len(tried) < 50 {
		t.Errorf("only %d scripts were allowed, which proves little", len(tried))
	}
}

func TestAnOfferCoversItsCommandAndReadsBack(t *testing.T) {
	place := newPlace(t)
	word := rapid.OneOf(rapid.SampledFrom([]string{"make", "test", "git", "rm", "-f", "a=b", "run", "*", "tool:x"}), rapid.StringOfN(rapid.RuneFrom([]rune(`ab '"$*\;#~é`)), 0, 4, -1))
	rapid.Check(t, func(t *rapid.T) {
		var words []string
		for _, text := range rapid.SliceOfN(word, 1, 4).Draw(t, "words") {
			words = append(words, "'"+strings.ReplaceAll(text, "'", `'\''`)+"'")
		}
		script := strings.Join(words, " ")
		policy := Policy{Mode: agentproto.ModeAsk}
		for _, offered := range policy.Question(place.Inspect(run(script), NoGuard)).Offer {
			rule, err := ParseRule(offered.String())
			policy.Rules = []agentproto.Rule{rule}
			if err != nil || rule != offered || policy.Decide(place.Inspect(run(script+"; evil"), NoGuard)) != Ask {
				t.Fatalf("%s offers %q, which reads back as %q (%v)", script, offered, rule, err)
			}
		}
	})
}

func BenchmarkDecide(b *testing.B) {
	place := newPlace(b)
	policy := Policy{Mode: agentproto.ModeAsk, Rules: rules(b, strings.Repeat("go vet *;", 20)+"make test *")}
	for b.Loop() {
		policy.Decide(place.Inspect(run("cd src && make test 2>&1 | tail -5"), NoGuard))
	}
}
