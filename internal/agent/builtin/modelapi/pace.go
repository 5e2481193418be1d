package modelapi

import (
	"context"
	"net"
	"time"

	"golang.org/x/time/rate"
)

const (
	// readInterval gives some forty updates a second, at which text still flows,
	// and leaves time to draw the last of it within 30 ms.
	readInterval = 24 * time.Millisecond
	// readBurst lets a handshake, the headers and a short reply through at once.
	readBurst = 8
)

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

func paceReads(dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &pacedConn{Conn: conn, reads: rate.NewLimiter(rate.Every(readInterval), readBurst)}, nil
	}
}

// pacedConn lets the tokens of a fast model gather in the socket, because waking
// for each one costs several times what decoding it does. It waits only after a
// read that emptied the socket, so it does not limit throughput.
type pacedConn struct {
	net.Conn
	reads   *rate.Limiter
	drained bool
}

func (c *pacedConn) Read(p []byte) (int, error) {
	if c.drained {
		time.Sleep(c.reads.Reserve().Delay())
	}
	n, err := c.Conn.Read(p)
	c.drained = n < len(p)
	return n, err
}
