//go:build agents

package gateway

import (
	"context"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"

	"magi/agentproto"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

// redisServer is a real one on loopback. It saves nothing, so it comes back empty.
type redisServer struct {
	*Redis
	t    *testing.T
	port string
	cmd  *exec.Cmd
}

const redisPassword = "password-for-tests"

func newRedis(t *testing.T) *redisServer {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	client, err := ParseRedis("redis://:"+redisPassword+"@127.0.0.1:"+port+"/2", "")
	must(t, err)
	s := &redisServer{Redis: client, t: t, port: port}
	s.start()
	t.Cleanup(s.kill)
	return s
}

func (s *redisServer) start(flags ...string) {
	s.t.Helper()
	s.cmd = exec.Command("redis-server", "--bind", "127.0.0.1", "--port", s.port, "--save", "", "--requirepass", redisPassword)
	s.cmd.Args = append(s.cmd.Args, flags...)
	s.cmd.Dir, s.cmd.Env = s.t.TempDir(), []string{}
	must(s.t, s.cmd.Start())
	for deadline := time.Now().Add(magitest.Patience); ; time.Sleep(10 * time.Millisecond) {
		if _, err := s.do(s.t.Context(), "PING"); err == nil || time.Now().After(deadline) {
			must(s.t, err)
			return
		}
	}
}

func (s *redisServer) kill() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}

// pair returns two gateways with separate homes.
func pair(t *testing.T) (server *redisServer, owner, other *door) {
	t.Helper()
	server = newRedis(t)
	return server, newDoor(t, "--redis", server.url), newDoor(t, "--redis", server.url)
}

func TestAnotherGatewayServesTheRun(t *testing.T) {
	t.Parallel()
	server, owner, other := pair(t)
	gate := owner.held()
	post := owner.post(hello, key, "k")
	path := post.path()
	follower, retry := other.get(path), other.post(hello, key, "k")
	seen := follower.until("message.delta")

	other.get(path + "/result").want(http.StatusAccepted)
	other.get("/stream/none").refused(http.StatusNotFound, agentproto.CodeNotFound)
	other.post(`{"prompt":"other"}`, key, "k").refused(http.StatusUnprocessableEntity, codeKeyReused)
	other.request(http.MethodPost, path+"/approvals/a", `{"decision":"allow"}`).refused(http.StatusConflict, codeNotOwner)
	if said := other.request(http.MethodDelete, path, "").want(http.StatusConflict).text(); !strings.Contains(said, owner.url[len("http://"):]) {
		t.Errorf("the owner is not named: %s", said)
	}

	gate.Open()
	all := post.rest()
	equal(t, streamed(all), wholeAnswer)
	equal(t, slices.Concat(seen, follower.rest()), all)
	equal(t, retry.rest(), all)
	_, body := owner.result(path)
	owner.stop(syscall.SIGTERM)
	equal(t, other.get(path+"/result").text(), body)
	equal(t, other.get(path, "Last-Event-ID", last(seen).LastEventID).rest(), all[len(seen):])
	equal(t, other.get(path, "Last-Event-ID", last(all).LastEventID).rest(), nil)

	keys, err := redis.Strings(server.do(t.Context(), "KEYS", "*"))
	must(t, err)
	for _, name := range append(keys, eventsKey(post.Header.Get(streamHeader))) {
		if seconds, _ := redis.Int(server.do(t.Context(), "TTL", name)); seconds <= 0 {
			t.Errorf("%s has no expiry", name)
		}
	}
}

func TestCopyingARunDoesNotSilenceNotify(t *testing.T) {
	t.Parallel()
	_, owner, other := pair(t)
	notified, gate := owner.notifying(), owner.held()
	other.get(owner.post(hello, "Prefer", "respond-async").path()).until("message.delta")
	gate.Open()
	owner.Eventually("the notification", notified)
}

func TestCopyCatchesUpAfterAnOutage(t *testing.T) {
	t.Parallel()
	server, owner, other := pair(t)
	owner.Model.Script(ms.Text("Before."))
	before := owner.post(hello).path()
	other.result(before)
	gate := owner.held()
	across := owner.post(hello).path()
	follower := other.get(across)
	seen := follower.until("message.delta")

	server.kill()
	if said := owner.hear(`(cannot copy.*)`); strings.Contains(said, redisPassword) {
		t.Errorf("the password is shown: %s", said)
	}
	gate.Open()
	owner.result(across)
	owner.Model.Script(ms.Text("During."))
	during := owner.post(hello).path()
	owner.result(during)
	other.get(before+"/result").refused(http.StatusServiceUnavailable, codeUnavailable)

	caughtUp := func() {
		t.Helper()
		for _, path := range []string{before, across, during} {
			_, body := other.result(path)
			equal(t, body, owner.get(path+"/result").text())
			equal(t, other.get(path).text(), owner.get(path).text())
		}
	}
	owner.stop(syscall.SIGKILL)
	owner.start()
	server.start()
	caughtUp()
	equal(t, slices.Concat(seen, follower.rest()), owner.get(across).rest())

	_, err := server.do(t.Context(), "FLUSHALL")
	must(t, err)
	caughtUp()
}

func TestCopyIsMendedMidRun(t *testing.T) {
	t.Parallel()
	server, owner, other := pair(t)
	gate := owner.held()
	post := owner.post(hello)
	other.get(post.path()).until("message.delta")

	// The owner restarts with the run still open, and then the events are evicted.
	owner.stop(syscall.SIGKILL)
	owner.start()
	_, err := server.do(t.Context(), "DEL", eventsKey(post.Header.Get(streamHeader)))
	must(t, err)
	gate.Open()
	other.result(post.path())
	equal(t, other.get(post.path()).text(), owner.get(post.path()).text())
}

func TestRefusedPostFreesItsKeyEverywhere(t *testing.T) {
	t.Parallel()
	_, owner, other := pair(t)
	owner.post(`{"prompt":"hello","model":"nobody"}`, key, "k").refused(http.StatusBadRequest, agentproto.CodeUnknownModel)
	other.Model.Script(ms.Text("Hi."))
	equal(t, streamed(other.post(hello, key, "k").rest()), "Hi.")
}

func TestRetryOutwaitsTheClaimOfADeadGateway(t *testing.T) {
	t.Parallel()
	server := newRedis(t)
	other := newDoor(t, "--redis", server.url)
	// Its renewals end as they would with its process.
	alive, die := context.WithCancel(t.Context())
	dead := &mirror{g: &gateway{Config: Config{Redis: server.Redis}}, owner: "dead"}
	claimed, _, err := dead.claim(alive, streamID("k"), startRequest{Prompt: "hello"}.fingerprint())
	must(t, err)
	die()
	claimed.stopRenewing()
	other.Model.Script(ms.Text("Hi."))
	equal(t, streamed(other.post(hello, key, "k").rest()), "Hi.")
}

func TestClaimIsRenewedUntilItIsKept(t *testing.T) {
	t.Parallel()
	server := newRedis(t)
	claimed, _, err := (&mirror{g: &gateway{Config: Config{Redis: server.Redis}}}).claim(t.Context(), "id", "request")
	must(t, err)
	life := func() time.Duration {
		millis, err := redis.Int(server.do(t.Context(), "PTTL", ownerKey("id")))
		must(t, err)
		return time.Duration(millis) * time.Millisecond
	}
	for before := life(); ; time.Sleep(claimPoll) {
		now := life()
		if now < 0 {
			t.Fatal("the claim has expired")
		}
		if now > before {
			break
		}
		before = now
	}
	claimed.keep(t.Context(), "session")
	if claimed.release(t.Context()); life() <= claimLife {
		t.Errorf("a kept claim lasts %v", life())
	}
}

func TestRetriesOnTwoGatewaysStartOneRun(t *testing.T) {
	t.Parallel()
	_, a, b := pair(t)
	doors := []*door{a, b}
	for _, d := range doors {
		d.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("Once.") })
	}
	together(t, 4, func(t *testing.T, i int) {
		equal(t, streamed(doors[i%2].in(t).post(hello, key, "k").rest()), "Once.")
	})
	equal(t, len(a.Model.Requests())+len(b.Model.Requests()), 1)
}

func TestDeletingASessionDeletesItsCopy(t *testing.T) {
	t.Parallel()
	server, owner, other := pair(t)
	owner.Model.Script(ms.Text("First."), ms.Text("Second."))
	for _, want := range []string{"First.", "Second."} {
		result, _ := other.result(owner.post(hello, key, "k").path())
		equal(t, result.Result, want)
		owner.Output("rm", result.SessionID)
	}
	owner.stop(syscall.SIGTERM)
	owner.start()
	owner.Eventually("the copy to go", func() bool {
		keys, err := redis.Strings(server.do(t.Context(), "KEYS", "magi:stream:*"))
		must(t, err)
		return len(keys) == 0
	})
}

func TestTheRedisPasswordMayComeFromTheEnvironment(t *testing.T) {
	t.Parallel()
	server := newRedis(t)
	owner, other := newDoor(t, "--redis", server.url), newDoor(t, "--redis", "redis://127.0.0.1:"+server.port+"/2")
	other.hear(`(NOAUTH)`)
	other.stop(syscall.SIGTERM)
	other.Setenv("MAGI_REDIS_PASSWORD", redisPassword)
	other.start()
	owner.Model.Script(ms.Text("Shared."))
	path := owner.post(hello).path()
	result, _ := other.result(path)
	equal(t, result.Result, "Shared.")
	other.get(path+"/callback").refused(http.StatusConflict, codeNotOwner)
}

func TestAClusterIsRefusedAtTheStartAndNamedLater(t *testing.T) {
	t.Parallel()
	server := newRedis(t)
	server.kill()
	withDB := server.url
	server.url = strings.TrimSuffix(withDB, "/2")
	d := newDoor(t, "--redis", server.url)
	d.hear(`(cannot copy)`)
	bus, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, bus.Close())
	_, busPort, _ := net.SplitHostPort(bus.Addr().String())
	server.start("--cluster-enabled", "yes", "--cluster-port", busPort)
	d.hear(`(cluster mode)`)

	refused := func(url string) {
		if got := d.Run("serve", "--http", "127.0.0.1:0", "--redis", url); got.Code != 2 || !strings.Contains(got.Stderr, "cluster mode") {
			t.Errorf("%s: %+v", url, got)
		}
	}
	refused(server.url)
	refused(withDB)
	_, err = server.do(t.Context(), "CLUSTER", "ADDSLOTSRANGE", 0, 16383)
	must(t, err)
	refused(server.url)
}

func TestARedisThatTakesNoCopyIsNamed(t *testing.T) {
	t.Parallel()
	server := newRedis(t)
	_, err := server.do(t.Context(), "ACL", "SETUSER", "default", "-xadd")
	must(t, err)
	d := newDoor(t, "--redis", server.url)
	d.Model.Script(ms.Text("Here only."))
	d.post(hello).rest()
	d.hear(`(Redis refuses the copy.*xadd)`)
}
