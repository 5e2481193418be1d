// Package gateway serves runs over HTTP, as streams of server-sent events.
//
// It starts runs through a backend, like any client, and reads them from the log. All that it
// stores itself is which run each stream id stands for and whom to call back, so it can stop at any moment.
//
// Goroutines: net/http runs one for each request, which reads the log at its own pace,
// so a slow client holds up nobody. One prunes the index. With Redis, one watches the copy there,
// and starts one for each open stream and one for the backlog; a POST has one that renews its claim.
// With a secret, one looks for callbacks, and starts one for each. Serve waits for them all.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"time"

	"magi/agentproto"
	"magi/internal/config"
	"magi/session"
)

const (
	// A client gets this long to send its headers, its whole request, and its next request.
	headerTimeout  = 10 * time.Second
	requestTimeout = 30 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 16 << 10
	// maxRequests bounds the requests in progress, each of which may hold a backend.
	maxRequests = 256
	// shutdownGrace lets replies in progress finish.
	shutdownGrace = 2 * time.Second
)

// Config is what a gateway needs.
type Config struct {
	// Token is the bearer token that every request must carry.
	Token string
	// Home and Log are where the sessions are.
	Home config.Home
	Log  *session.Store
	// Connect returns a new connection to a backend that has magi.host.
	Connect func(context.Context) (*agentproto.Client, error)
	// Redis, if set, is where streams are copied for other gateways.
	Redis *Redis
	// Secret, if set, signs callbacks. Without it none is taken or delivered.
	Secret *Secret
	// Warn tells the operator of trouble that no request will hear of.
	Warn func(string)
}

// ErrNotLoopback refuses an address that other machines could reach.
var ErrNotLoopback = errors.New("not a loopback address")

// CheckAddress returns the address to listen on. Unless remote is set, it admits only
// loopback, judging by the text alone: a name could resolve to anything.
func CheckAddress(address string, remote bool) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", fmt.Errorf("%q is not a host and a port, such as 127.0.0.1:8080", address)
	}
	if host == "localhost" {
		host = "127.0.0.1"
	}
	if ip, err := netip.ParseAddr(host); !remote && (err != nil || !ip.IsLoopback()) {
		return "", fmt.Errorf("%q is %w", address, ErrNotLoopback)
	}
	return net.JoinHostPort(host, port), nil
}

type gateway struct {
	Config
	index   *index
	mirror  *mirror  // nil without Redis
	courier *courier // nil without a secret
	slots   chan struct{}
}

// Serve answers on listener until ctx ends, and closes it. Runs go on afterwards,
// except those that asked to be cancelled on a disconnection.
func Serve(ctx context.Context, listener net.Listener, c Config) error {
	defer listener.Close()
	if c.Token == "" {
		return errors.New("the gateway needs a token")
	}
	dir := filepath.Join(c.Home.StateDir, "http")
	index, err := openIndex(ctx, dir)
	if err != nil {
		return fmt.Errorf("open the list of streams in %s: %w", dir, err)
	}
	defer index.close()
	g := &gateway{Config: c, index: index, slots: make(chan struct{}, maxRequests)}

	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := g.startCourier(ctx, &running); err != nil {
		return fmt.Errorf("prepare to deliver callbacks: %w", err)
	}
	if c.Redis != nil {
		machine, _ := os.Hostname() // only for people to read
		g.mirror = &mirror{g: g, owner: fmt.Sprintf("%s (%s)", machine, listener.Addr())}
		running.Go(func() { g.mirror.run(ctx) })
	}
	running.Go(func() { g.prune(ctx) })
	server := &http.Server{
		Handler:                      g.routes(),
		BaseContext:                  func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout:            headerTimeout,
		ReadTimeout:                  requestTimeout,
		IdleTimeout:                  idleTimeout,
		MaxHeaderBytes:               maxHeaderBytes,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
	running.Go(func() {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer cancel()
		if server.Shutdown(grace) != nil {
			_ = server.Close() // only clients that have stopped reading are left
		}
		for range maxRequests {
			g.slots <- struct{}{} // all of them are ours once every handler has returned
		}
	})
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
