// Command fakemodel serves a model that obeys keywords, for trying magi by hand with no account.
//
//	go run ./tools/fakemodel                          # serve; set OPENAI_BASE_URL as it says
//	go run ./tools/fakemodel -agents claude,codex magi   # run a command in a throwaway home and project
//
// Send it "help" for the keywords.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"magi/internal/testkit/agents"
	ms "magi/internal/testkit/modelserver"
)

const (
	chunkSize = 8                     // characters: about two tokens
	quick     = 10 * time.Millisecond // a fast model
	slow      = 200 * time.Millisecond
)

const help = "# A scripted model\n\nEnd a message with a line that starts with one of these:\n\n" +
	"| Keyword | The model |\n|---|---|\n" +
	"| `run COMMAND` | runs it |\n" +
	"| `bg COMMAND` | starts it in the background |\n" +
	"| `read PATH...` | reads them |\n" +
	"| `plan` | proposes a plan, in `plan` mode on Claude Code or Codex |\n" +
	"| `write PATH TEXT` | creates a file |\n" +
	"| `edit PATH OLD NEW` | replaces a one-word line |\n" +
	"| `ask` | asks a question |\n" +
	"| `delegate PROMPT` | hands it to a child session |\n" +
	"| `call TOOL JSON` | calls any tool that is on offer |\n" +
	"| `slow` | answers for a minute |\n" +
	"| `limit SECONDS` | answers 429 once |\n" +
	"| `fail` | answers 401 |\n" +
	"| `cut` | breaks off |\n\n" +
	"```go\nfunc main() {\n\tfmt.Println(\"anything else gets this page\")\n}\n```\n"

const plan = "# Paint the shed\n\n1. Sand the boards.\n2. Paint them **red**.\n"

// planFile is where Claude Code tells its model to write a plan.
var planFile = regexp.MustCompile(`/\S+/plans/\S+\.md`)

func main() {
	log.SetFlags(0)
	addr := flag.String("addr", "127.0.0.1:0", "`address` to listen on")
	names := flag.String("agents", "builtin", "`agents` to set up for the command, separated by commas")
	flag.Parse()
	if err := run(*addr, strings.Split(*names, ","), flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(addr string, names, command []string) (err error) {
	server, err := ms.Listen(addr)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	server.Handle(func(r ms.Request) ms.Reply { return obey(r, repeated(server.Requests())) })

	// With a command, Ctrl+C is for the command to act on.
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if len(command) > 0 {
		return runSandboxed(server.URL, names, command)
	}
	fmt.Printf("OPENAI_BASE_URL=%s/v1\n", server.URL)
	<-interrupted.Done()
	return nil
}

func runSandboxed(url string, names, command []string) (err error) {
	box, err := agents.NewSandbox()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Remove()) }()
	all := agents.Pinned()
	for _, name := range names {
		i := slices.IndexFunc(all, func(a agents.Agent) bool { return a.Name == name })
		if i < 0 {
			return fmt.Errorf("no agent is called %q: choose among builtin, claude, codex, opencode, opencode1, gemini, copilot and qwen", name)
		}
		if err := box.Add(all[i], url); err != nil {
			return err
		}
	}
	cmd := exec.CommandContext(context.Background(), command[0], command[1:]...)
	if cmd.Path, err = filepath.Abs(cmd.Path); err != nil {
		return err
	}
	cmd.Dir, cmd.Env = box.Dir, box.Env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

// repeated reports whether the newest request ends as the one before it did, as a retry does.
func repeated(requests []ms.Request) bool {
	n := len(requests)
	return n > 1 && requests[n-1].Last() == requests[n-2].Last()
}

func obey(r ms.Request, retry bool) ms.Reply {
	if results := r.Fresh().ToolResults(); len(results) > 0 {
		return say(fmt.Sprintf("The tool said:\n\n```\n%.500s\n```", strings.TrimSpace(results[0])), quick)
	}
	text := strings.TrimSpace(r.Last().Text)
	keyword, rest, _ := strings.Cut(text[strings.LastIndex(text, "\n")+1:], " ")
	first, tail, _ := strings.Cut(rest, " ")
	switch keyword {
	case "run":
		return ms.Calls(ms.Shell(rest))
	case "bg":
		return ms.Calls(ms.BackgroundShell(rest))
	case "read":
		var calls []ms.Call
		for path := range strings.FieldsSeq(rest) {
			calls = append(calls, ms.Read(path))
		}
		return ms.Calls(calls...)
	case "plan":
		if file := planFile.FindString(r.Text()); file != "" {
			return ms.Calls(ms.Write(file, plan), ms.Unlisted("", "ExitPlanMode", "{}"))
		}
		return say("<proposed_plan>\n"+plan+"</proposed_plan>", quick)
	case "write":
		return ms.Calls(ms.Write(first, tail+"\n"))
	case "edit":
		before, after, _ := strings.Cut(tail, " ")
		return ms.Calls(ms.Edit(first, before, after))
	case "ask":
		return ms.Calls(ms.Question("Which colour?", "Red", "Blue"))
	case "delegate":
		return ms.Calls(ms.Tool("delegate_task", fmt.Sprintf(`{"prompt":%q}`, rest)))
	case "call":
		return ms.Calls(ms.Tool(first, tail))
	case "slow":
		return say(strings.Repeat("This answer takes its time. ", 85), slow)
	case "limit":
		if retry {
			return say("The limit has passed.", quick)
		}
		return ms.Error(http.StatusTooManyRequests,
			fmt.Sprintf(`{"error":{"type":"rate_limit_error","code":429,"message":%q}}`, "Rate limit reached. Try again in "+rest+"s."), "Retry-After", rest)
	case "fail":
		return ms.Error(http.StatusUnauthorized, `{"error":{"type":"authentication_error","code":401,"message":"Invalid API key"}}`)
	case "cut":
		return say("This answer breaks o", quick).CutShort()
	default:
		return say(help, quick).Thinking("No keyword, ", "so I will list them.")
	}
}

func say(text string, pace time.Duration) ms.Reply {
	return ms.Text(ms.Split(text, chunkSize)...).Paced(pace)
}
