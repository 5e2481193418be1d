package gateway

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	ms "magi/internal/testkit/modelserver"
)

func TestDocumentedExamples(t *testing.T) {
	t.Parallel()
	curl, err := exec.LookPath("curl")
	if err != nil {
		t.Skip("curl is not installed")
	}
	page, err := os.ReadFile("../../docs/http.md")
	must(t, err)
	script := "set -eu\n"
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(page, -1) {
		script += string(block[1])
	}

	d := newDoor(t)
	d.Model.Script(ms.Text("Hello"), ms.Calls(ms.Shell("touch done")), ms.Text("Made it."))
	must(t, d.Link("curl", curl))
	d.Setenv("URL", d.url)
	cmd := exec.Command(d.Program("sh"), "-c", script)
	cmd.Dir, cmd.Env = d.Dir, d.Env
	result := d.RunCommand(cmd)
	equal(t, result.Stderr, "")
	equal(t, result.Code, 0)
	equal(t, d.ReadFile("done"), "")

	printed := strings.ReplaceAll(result.Stdout, `,"inexact":true`, "") // as on macOS
	// What the page shows as output is there too, but for ids and times.
	loosen := strings.NewReplacer("…", `[^"]+`, "7", `\d+`, "412", `\d+`, "\n ", "")
	for _, block := range regexp.MustCompile("(?s)\n\n```(?:json)?\n(.*?)\n```").FindAllSubmatch(page, -1) {
		if !regexp.MustCompile(loosen.Replace(regexp.QuoteMeta(string(block[1])))).MatchString(printed) {
			t.Errorf("the examples did not print\n%s\nbut\n%s", block[1], result.Stdout)
		}
	}
}
