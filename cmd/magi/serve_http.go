package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/spf13/cobra"

	"magi/internal/gateway"
	"magi/session"
)

// httpFlags say how to serve HTTP.
type httpFlags struct {
	address, redis string
	allowRemote    bool
}

func (f *httpFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.address, "http", "", "serve HTTP on `HOST:PORT`, to clients that have $"+tokenVariable)
	flags.StringVar(&f.redis, "redis", "", "with --http, share streams with other gateways through the Redis at `URL`, whose password may be in $"+redisPasswordVariable)
	flags.BoolVar(&f.allowRemote, "allow-remote", false, "let --http listen on an address that is not loopback")
}

func (a *app) serveHTTP(ctx context.Context, flags httpFlags) error {
	address, err := gateway.CheckAddress(flags.address, flags.allowRemote)
	if errors.Is(err, gateway.ErrNotLoopback) {
		return misusef("--http: %w, and the gateway runs commands; use 127.0.0.1, or add --allow-remote and put TLS in front of it", err)
	}
	if err != nil {
		return misusef("--http: %w", err)
	}
	config := gateway.Config{
		Token:   strings.TrimSpace(a.secrets[tokenVariable]),
		Home:    a.home,
		Connect: a.connect,
		Warn:    func(text string) { fmt.Fprintln(a.stderr, "magi:", text) },
	}
	if text := strings.TrimSpace(a.secrets[gateway.SecretVariable]); text != "" {
		config.Secret, err = gateway.ParseSecret(text)
		if err != nil {
			return misusef("%s: %w", gateway.SecretVariable, err)
		}
	}
	if flags.redis != "" {
		config.Redis, err = gateway.ParseRedis(flags.redis, a.secrets[redisPasswordVariable])
		if err == nil {
			err = config.Redis.Check(ctx)
		}
		if err != nil {
			return misusef("--redis: %w", err)
		}
	}
	config.Log, err = session.Open(ctx, a.home.Database())
	if err != nil {
		return err
	}
	defer config.Log.Close()

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another address, or port 0 for a free one", err)
	}
	if config.Token == "" {
		config.Token = rand.Text()
		fmt.Fprintln(a.stderr, "Token:", config.Token)
	}
	fmt.Fprintf(a.stderr, "Listening on http://%s\n", listener.Addr())
	return gateway.Serve(ctx, listener, config)
}
