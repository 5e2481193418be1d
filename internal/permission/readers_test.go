package permission

import (
	"strings"
	"testing"
)

var onlyRead = []string{
	`ls -la`, `cat a.txt b.txt | wc -l`, `cd src && grep -rn "a\|b" *.go 2>/dev/null || true`,
	`find . -name '*.go' -mtime -2 -size -10k | sort -k2,2 -r | uniq -c | head -5`, `sed -n '10,$p' main.go`,
	`git status --short; git --no-pager log --oneline -5 -- docs`, `git diff HEAD~1 2>&1`, `git branch -a`,
	`rg -n --glob='*.go' -A3 TODO`, `(pwd; wc -c <file)`, `echo '$(date)'`, `ls {a,b} # note`,
	`test -f a && git -C src config --get user.name`, `find . \( -name a -o -name b \)`,
}

var mayWrite = []string{
	`rm x`, `ls; touch x`, `ls && touch x`, `ls | tee x`, "ls\ntouch x", `(touch x)`, `./ls`, `l?`, `ls &`, `ls (`,
	`echo a >x`, `echo a >>x`, `echo a >&x`, `echo a &>x`, `echo a >|x`, `cat <>x`, `>x`, `cat </dev/tcp/localhost/1`,
	`echo $(touch x)`, "echo `touch x`", `echo "$(touch x)"`, `cat <(touch x)`, `echo $((a=1))`, `echo ${a:=1}`, `echo $KEY`,
	`echo {$,}{a@P}`, "cat <<E\n$(touch x)\nE", "ls # \\\ntouch x", "ls \r#; touch x",
	`PATH=. ls`, `ls() { touch x; }; ls`, `env touch x`, `xargs rm`, `sh -c ls`, `test -v 'a[$(touch x)]'`,
	`find . -delete`, `find . -exec rm {} +`, `find . -fprint x`, `find *`, `find . -de\lete`, `find . -de'le'te`, `find . $'-delete'`,
	`sort -o x y`, `sort -ro x y`, `sort --out=x y`, `uniq a b`, `uniq - b`, `uniq -- -c -d`, `rg --pre sh a`, `rg -z a`,
	`sed -i s/a/b/ x`, `sed -n 1p x -i`, `sed -n '1w x' y`, `sed -n '1e touch x;1p' y`,
	`git commit`, `git config a b`, `git config --get -e`, `git stash`, `tree -o x`, `date -s 1`, `git -c core.pager=sh log`, `git diff --output=x`, `git diff --ext-diff`, `git grep -Osh a`,
	`git branch new`, `git branch -D old`, `git tag v1`, `git remote add a b`,
	strings.Repeat("(", 100_000),
}

func TestOnlyReads(t *testing.T) {
	for _, script := range onlyRead {
		if !OnlyReads(script) {
			t.Errorf("refused %q", script)
		}
	}
	for _, script := range mayWrite {
		if OnlyReads(script) {
			t.Errorf("allowed %q", script)
		}
	}
}

func FuzzOnlyReads(f *testing.F) {
	for _, script := range append(onlyRead, mayWrite[:len(mayWrite)-1]...) {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		if OnlyReads(script) && OnlyReads(script+"\n\ntouch x") {
			t.Errorf("%q hides the command after it", script)
		}
	})
}
