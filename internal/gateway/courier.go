package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	// sweepInterval is how soon the callbacks of a gateway that died beside this one are taken
	// over, and how soon one that met a fault of this machine's is taken up again.
	sweepInterval = 3 * time.Second
	// longestSleep has the wall clock read again soon after a laptop wakes: timers do not count
	// the time asleep.
	longestSleep = time.Minute
	// maxReaders keeps a backlog from reading every result at once. Sending has no such limit,
	// which slow receivers would use up.
	maxReaders = 4
)

// A courier delivers callbacks, each on a goroutine of its own. Gateways may share a home, so each
// callback names its courier, and a courier holds the lock of that name for as long as it lives.
type courier struct {
	g    *gateway
	name string // the secret's, and a number
	lock *flock.Flock

	readers    chan struct{}
	wakes      chan struct{}
	delivering sync.Map // by callbackKey
	running    sync.WaitGroup
}

func (g *gateway) startCourier(ctx context.Context, running *sync.WaitGroup) (err error) {
	if g.Secret == nil {
		pending, err := g.index.pendingCallbacks(ctx)
		if len(pending) > 0 {
			g.Warn("there are callbacks still to deliver, which only a gateway with " + SecretVariable + " can sign")
		}
		return err
	}
	if len(g.Secret.key) < minSecretBytes {
		g.Warn(fmt.Sprintf("the key in %s is easy to guess; it should have %d random bytes or more", SecretVariable, minSecretBytes))
	}
	g.courier, err = newCourier(g)
	if err == nil {
		running.Go(func() { g.courier.run(ctx) })
	}
	return err
}

// newCourier takes the first free name, which after a restart is the last one's.
func newCourier(g *gateway) (*courier, error) {
	for n := 0; ; n++ {
		name := fmt.Sprint(g.Secret.name(), "-", n)
		lock := g.index.lockNamed(name)
		if free, err := lock.TryLock(); free || err != nil {
			return &courier{g: g, name: name, lock: lock, readers: make(chan struct{}, maxReaders), wakes: make(chan struct{}, 1)}, err
		}
	}
}

// intend returns what to store for a request's callback_url. A nil courier refuses one.
func (c *courier) intend(url string) (intent, error) {
	switch {
	case url == "":
		return intent{}, nil
	case c == nil:
		return intent{}, invalid(`"callback_url" needs a secret to sign with, and this gateway was started without %s`, SecretVariable)
	}
	return intent{url: url, courier: c.name}, nil
}

// wake has a callback that was just stored taken up.
func (c *courier) wake() {
	select {
	case c.wakes <- struct{}{}:
	default:
	}
}

func (c *courier) run(ctx context.Context) {
	defer c.lock.Close()
	defer c.running.Wait()
	for starting := true; ctx.Err() == nil; starting = false {
		if err := c.sweep(ctx, starting); err != nil {
			slog.Warn("look for callbacks to deliver", "error", err)
		}
		select {
		case <-c.wakes:
		case <-time.After(sweepInterval):
		case <-ctx.Done():
		}
	}
}

// sweep takes up this courier's callbacks, and those of couriers that are gone. Those of another
// secret are taken only at the start, when it has probably been replaced by this one. Later, it is
// more likely that of a gateway which is being restarted.
func (c *courier) sweep(ctx context.Context, starting bool) error {
	pending, err := c.g.index.pendingCallbacks(ctx)
	for name, keys := range pending {
		switch {
		case name == c.name:
			for _, key := range keys {
				c.takeUp(ctx, key)
			}
		case starting || strings.HasPrefix(name, c.g.Secret.name()):
			err = errors.Join(err, c.takeOver(ctx, name))
		}
	}
	return err
}

func (c *courier) takeOver(ctx context.Context, name string) error {
	lock := c.g.index.lockNamed(name)
	defer lock.Close()
	gone, err := lock.TryLock()
	if !gone {
		return err
	}
	if err := c.g.index.moveCallbacks(ctx, name, c.name); err != nil {
		return err
	}
	c.wake()
	return nil
}

func (c *courier) takeUp(ctx context.Context, key callbackKey) {
	if _, already := c.delivering.LoadOrStore(key, true); already {
		return
	}
	c.running.Go(func() {
		defer c.delivering.Delete(key)
		err := c.deliver(ctx, key)
		if err != nil && ctx.Err() == nil && !errors.Is(err, errNoStream) {
			slog.Warn("deliver a callback", "stream", key.streamID, "error", err)
		}
	})
}

// deliver waits for a stream's run to end, and then calls back until that is over. After an error
// the next sweep begins again, and forgets a stream whose session has been deleted.
func (c *courier) deliver(ctx context.Context, key callbackKey) error {
	stream, cb, err := c.load(ctx, key.streamID)
	if err != nil || cb.WebhookID != key.webhookID || cb.State != callbackPending {
		return err
	}
	if err := stream.await(ctx); err != nil {
		return err
	}
	for cb.State == callbackPending {
		for ctx.Err() == nil && time.Until(cb.NextAttemptAt) > 0 {
			pause(ctx, min(time.Until(cb.NextAttemptAt), longestSleep))
		}
		body, err := c.read(ctx, stream)
		if err != nil {
			return err
		}
		tried := c.g.Secret.post(ctx, cb, body)
		if tried.status == 0 && ctx.Err() != nil {
			return ctx.Err() // no fault of the receiver's
		}
		cb = cb.after(tried, time.Now().Round(0))
		// While the disk is full it is this that is repeated, and not the delivery.
		for c.g.index.updateCallback(context.WithoutCancel(ctx), cb) != nil && ctx.Err() == nil {
			pause(ctx, sweepInterval)
		}
	}
	if cb.State == callbackFailed {
		c.g.Warn(fmt.Sprintf("gave up on the callback of stream %s at attempt %d: %s", cb.streamID, cb.Attempts, cb.LastError))
	}
	return nil
}

// load waits for a POST that is still starting the stream's run.
func (c *courier) load(ctx context.Context, id string) (local, callback, error) {
	unlock, err := c.g.index.lock(ctx, id)
	if err != nil {
		return local{}, callback{}, err
	}
	defer unlock()
	rec, found, err := c.g.settle(ctx, id)
	if !found {
		return local{}, callback{}, cmp.Or(err, errNoStream)
	}
	cb, err := c.g.index.callback(ctx, id)
	return local{record: rec, g: c.g}, cb, err
}

func (c *courier) read(ctx context.Context, stream local) ([]byte, error) {
	c.readers <- struct{}{}
	defer func() { <-c.readers }()
	return stream.result(ctx)
}
