package gateway

import (
	"context"
	"errors"
	"sync"
	"time"

	"magi/agentproto"
)

const (
	// claimLife is the longest that a gateway which dies while it readies a run holds up a retry.
	// A live one renews its claim at claimRenewal, and a retry looks again at claimPoll.
	claimLife, claimRenewal, claimPoll = 5 * time.Second, time.Second, 100 * time.Millisecond
	// claimTimeout is the most that a silent Redis adds to each step of a POST.
	claimTimeout = time.Second
)

// claim keeps other gateways from starting a stream while this one readies its run.
// A nil claim, as there is without Redis, does nothing.
type claim struct {
	ownership
	redis *Redis
	id    string
	// stopRenewing is nil once the claim has been settled.
	stopRenewing func()
}

// claim claims a new stream, or returns it if another gateway has started it. While one is
// about to, it waits: that POST may yet be refused. If Redis is away the run starts all the same.
func (m *mirror) claim(ctx context.Context, id, request string) (ours *claim, theirs *remote, err error) {
	if m == nil {
		return nil, nil, nil
	}
	ours = &claim{ownership: ownership{Owner: m.owner, Request: request}, redis: m.g.Redis, id: id}
	for ; ctx.Err() == nil; pause(ctx, claimPoll) {
		won, err := ours.redis.briefly(ctx, "SET", ownerKey(id), ours.encode(), "NX", "PX", claimLife.Milliseconds())
		if err != nil {
			return nil, nil, nil
		}
		if won != nil {
			ours.renew(ctx)
			return ours, nil, nil
		}
		if theirs, err := ours.redis.find(ctx, id); !errors.Is(err, errNoStream) && (err != nil || theirs.SessionID != "") {
			return nil, theirs, err
		}
	}
	return nil, nil, agentproto.Errorf(codeUnavailable, "another gateway is still starting the run of this Idempotency-Key: try again")
}

func (c *claim) renew(ctx context.Context) {
	var renewing sync.WaitGroup
	renewals, stop := context.WithCancel(ctx)
	renewing.Go(func() {
		for pause(renewals, claimRenewal); renewals.Err() == nil; pause(renewals, claimRenewal) {
			// Not cut short by stop, or it could reach Redis after the claim is settled.
			_, _ = c.redis.briefly(ctx, "PEXPIRE", ownerKey(c.id), claimLife.Milliseconds()) // the next may do better
		}
	})
	c.stopRenewing = func() {
		stop()
		renewing.Wait()
	}
}

// keep makes the claim last, just before the prompt is sent: from then on, a retry
// elsewhere must start nothing even if this gateway dies.
func (c *claim) keep(ctx context.Context, sessionID string) {
	if c != nil {
		c.SessionID = sessionID
		c.settle(ctx, "SET", ownerKey(c.id), c.encode(), "PX", copyLife.Milliseconds())
	}
}

// release gives up the claim, unless it was kept.
func (c *claim) release(ctx context.Context) {
	if c != nil && c.stopRenewing != nil {
		c.settle(ctx, "DEL", ownerKey(c.id))
	}
}

func (c *claim) settle(ctx context.Context, command string, args ...any) {
	c.stopRenewing()
	c.stopRenewing = nil
	_, _ = c.redis.briefly(ctx, command, args...) // failing that it expires, or the copy replaces it
}
