package gateway

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/testkit/agents"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

// The agent prints what any process can see of each of magi's: its arguments and first environment.
func TestNoSecretReachesAnAgent(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0") // a Redis that is away
	must(t, err)
	defer silent.Close()
	d := &door{Magi: magitest.New(t, agents.Builtin), t: t, token: testToken, flags: []string{"--redis=redis://ana:in-the-url@" + silent.Addr().String()}}
	d.Setenv("MAGI_HTTP_TOKEN", testToken)
	d.Setenv(SecretVariable, testSecret)
	d.Setenv("MAGI_REDIS_PASSWORD", "in-a-variable")
	d.Setenv("HARMLESS", "visible")
	d.start()
	d.WriteFile("look.sh", fmt.Sprintf(`env
		ps eww -o command= -p %d
		pid=$$
		while [ $pid -gt 1 ] && [ $pid != %d ]; do ps eww -o command= -p $pid; pid=$(($(ps -o ppid= -p $pid))); done`, d.cmd.Process.Pid, os.Getpid()))
	check := func(how, seen string, parts ...string) {
		t.Helper()
		for _, secret := range []string{testToken, testSecret, "in-the-url", "in-a-variable"} {
			if strings.Contains(seen, secret) {
				t.Errorf("%s, the agent sees %s", how, secret)
			}
		}
		for _, part := range append(parts, "serve --http", "magi host", "HARMLESS=visible") {
			if !strings.Contains(seen, part) {
				t.Errorf("%s, the agent does not see %q:\n%s", how, part, seen)
			}
		}
	}
	look := func(start func()) string {
		d.Model.Script(ms.Calls(ms.Shell("sh look.sh")), ms.Text("Seen."))
		start()
		requests := d.Model.Requests()
		return requests[len(requests)-1].ToolResults()[0]
	}

	check("through the gateway", look(func() { d.post(`{"prompt":"look","mode":"auto","on_disconnect":"cancel"}`).rest() }))
	check("from the same shell", look(func() { d.Output("run", "-m", d.Agent.Provider+"/"+d.Agent.Model, "--mode", "auto", "look") }), "--mode auto look")
	s := d.Session()
	magitest.Call(s, agentproto.ShellRun, agentproto.ShellRunParams{SessionID: s.ID, Command: "sh look.sh"})
	check("in a ! command", magitest.Next(s, func(tool agentproto.Tool) bool { return tool.State != agentproto.WorkRunning }).Output)
}

func TestSplitRedisPassword(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ address, fallback, bare, password, dialled string }{
		{"redis://h/2", "", "redis://h/2", "", "redis://h/2"},
		{"redis://h", "p@ss/ word", "redis://h", "p@ss/ word", "redis://:p%40ss%2F%20word@h"},
		{"redis://ana@h", "env", "redis://ana@h", "env", "redis://ana:env@h"},
		{"rediss://ana:a%40b@h", "env", "rediss://ana@h", "a@b", "rediss://ana:a%40b@h"},
		{"redis://:url@h", "", "redis://h", "url", "redis://:url@h"},
		{"redis://lone@h", "", "redis://h", "lone", "redis://:lone@h"},
	} {
		bare, password := SplitRedisPassword(tc.address, tc.fallback)
		client, err := ParseRedis(bare, password)
		must(t, err)
		equal(t, []string{bare, password, client.url}, []string{tc.bare, tc.password, tc.dialled})
	}
}
