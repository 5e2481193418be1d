package backend

import (
	"context"
	"errors"
	"net"

	"magi/agentproto"
)

// Connect starts a backend inside this process. Closing the client ends it, and waits for that.
func Connect(ctx context.Context, opts Options) (*agentproto.Client, error) {
	near, far := net.Pipe()
	served := make(chan struct{})
	var failure error
	go func() {
		defer close(served)
		defer far.Close()
		failure = Serve(context.WithoutCancel(ctx), far, far, opts)
	}()
	conn, err := agentproto.Connect(ctx, pipe{near, served})
	if err != nil {
		return nil, errors.Join(failure, err)
	}
	return conn, nil
}

type pipe struct {
	net.Conn
	served <-chan struct{}
}

func (p pipe) Close() error {
	err := p.Conn.Close()
	<-p.served
	return err
}
