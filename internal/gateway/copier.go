package gateway

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gomodule/redigo/redis"
)

// copyLife is how long Redis keeps a stream after its run ends.
const copyLife = 24 * time.Hour

var errCopyChanged = errors.New("the copy in Redis changed")

// copier appends one stream's events to its copy.
type copier struct {
	conn    redis.Conn
	owner   string
	stream  local
	pos     int64     // of the last event in the copy
	expires time.Time // zero while the run is open
}

func (c *copier) run(ctx context.Context) error {
	if err := c.readExpiry(ctx); err != nil || !c.expires.IsZero() && c.expires.Before(time.Now()) {
		return err
	}
	whole, err := redis.Int(redis.DoContext(c.conn, ctx, "EXISTS", ownerKey(c.stream.id), eventsKey(c.stream.id), resultKey(c.stream.id)))
	if err != nil || whole == 3 {
		return err
	}
	last, err := c.last(ctx)
	if err != nil {
		return err
	}
	c.pos = last.pos
	if ends([]frame{last}) {
		return c.append(ctx, nil, true)
	}
	return c.stream.observed().follow(ctx, c.pos, func(frames []frame) error { return c.append(ctx, frames, ends(frames)) })
}

func (c *copier) readExpiry(ctx context.Context) error {
	run, err := c.stream.run(ctx)
	if err != nil || run.Last == 0 {
		return err
	}
	end, err := c.stream.stored(ctx, run.Last-1)
	if err == nil {
		c.expires = end[0].At.Add(copyLife)
	}
	return err
}

// last returns the newest event in the copy, which is the zero frame if it has none.
func (c *copier) last(ctx context.Context) (frame, error) {
	entries, err := redis.Values(redis.DoContext(c.conn, ctx, "XREVRANGE", eventsKey(c.stream.id), "+", "-", "COUNT", 1))
	if err != nil {
		return frame{}, err
	}
	frames, err := parseEntries(entries)
	if len(frames) == 0 {
		return frame{}, err
	}
	return frames[0], nil
}

// append adds frames in one transaction, and only right after the event before them: a
// copy that was evicted, or that another gateway of this home writes too, never gets a gap.
func (c *copier) append(ctx context.Context, frames []frame, finished bool) error {
	id, life := c.stream.id, copyLife
	var result []byte
	if finished {
		var err error
		if result, err = c.stream.result(ctx); err == nil {
			err = c.readExpiry(ctx)
		}
		if err != nil {
			return err
		}
		life = max(time.Until(c.expires), time.Second)
	}
	// Send only buffers, and the next Do reports whatever went wrong.
	send := func(command string, args ...any) { _ = c.conn.Send(command, args...) }
	send("WATCH", eventsKey(id))
	if last, err := c.last(ctx); err != nil || last.pos != c.pos {
		return errors.Join(errCopyChanged, err)
	}
	send("MULTI")
	for _, f := range frames {
		send("XADD", eventsKey(id), fmt.Sprint(f.pos, "-0"), "event", f.name, "data", f.data)
		c.pos = f.pos
	}
	send("PEXPIRE", eventsKey(id), life.Milliseconds())
	send("SET", ownerKey(id), ownership{c.owner, c.stream.request, c.stream.sessionID}.encode(), "PX", life.Milliseconds())
	if finished {
		send("SET", resultKey(id), result, "PX", life.Milliseconds())
	}
	replies, err := redis.Values(redis.DoContext(c.conn, ctx, "EXEC"))
	for _, reply := range replies {
		if failure, ok := reply.(redis.Error); ok {
			return failure
		}
	}
	return err
}
