package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/gomodule/redigo/redis"
)

const (
	// markerLife is how long a gateway's marker outlasts it.
	markerLife = time.Minute
	// checkInterval is how soon a Redis that has restarted or been emptied is noticed.
	checkInterval = time.Second
	// maxCopyDelay bounds the pause between attempts at a stream that keeps failing.
	maxCopyDelay = 30 * time.Second
)

// mirror copies this home's streams to Redis. It remembers nothing of how far it got:
// each attempt asks Redis, and goes on from the log. A nil mirror does nothing.
type mirror struct {
	g     *gateway
	owner string
	// refusals has the codes of the errors that the operator was told of.
	refusals sync.Map

	mu sync.Mutex
	// begin starts copying a stream. It is nil while Redis is away, and whatever starts
	// meanwhile is found in the index afterwards.
	begin func(record)
}

// forget deletes a stream's copy, unless its id has since gone to another session's run.
func (m *mirror) forget(ctx context.Context, rec record) error {
	if m == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	copied, err := m.g.Redis.find(ctx, rec.id)
	if errors.Is(err, errNoStream) {
		return nil
	}
	if err == nil && copied.SessionID == rec.sessionID {
		_, err = m.g.Redis.do(ctx, "DEL", ownerKey(rec.id), eventsKey(rec.id), resultKey(rec.id))
	}
	return err
}

// add has a stream copied. It must be in the index already.
func (m *mirror) add(rec record) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.begin != nil {
		m.begin(rec)
	}
}

func (m *mirror) setBegin(begin func(record)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.begin = begin
}

// run keeps the copy up to date until ctx ends.
func (m *mirror) run(ctx context.Context) {
	var away bool
	var refused string // what Redis last said against us, as opposed to not answering
	for ; ; pause(ctx, retryDelay) {
		err := m.whileIntact(ctx, func() {
			if away {
				m.g.Warn("Redis is back, and its copy of the streams is catching up")
			}
			away, refused = false, ""
		})
		if ctx.Err() != nil {
			return
		}
		newRefusal := isRefusal(err) && err.Error() != refused
		if !away || newRefusal {
			m.g.Warn(fmt.Sprintf("cannot copy streams to Redis (%v); runs go on, and the copy will catch up", err))
		}
		away = true
		if newRefusal {
			refused = err.Error()
		}
	}
}

func isRefusal(err error) bool {
	_, refusal := errors.AsType[redis.Error](err)
	return refusal || errors.Is(err, errCluster)
}

// whileIntact copies every stream, old and new, for as long as Redis keeps what it is given.
// A restart breaks its connection, and a flush takes its marker.
func (m *mirror) whileIntact(ctx context.Context, connected func()) error {
	if err := m.g.Redis.Check(ctx); err != nil {
		return err
	}
	conn, err := m.g.Redis.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	marker := "magi:gateway:" + rand.Text()
	if _, err := redis.DoContext(conn, ctx, "SET", marker, m.owner, "PX", markerLife.Milliseconds()); err != nil {
		return err
	}
	connected()

	var copiers sync.WaitGroup
	defer copiers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var copying sync.Map
	m.setBegin(func(rec record) {
		if _, already := copying.LoadOrStore(rec.id, true); !already {
			copiers.Go(func() {
				defer copying.Delete(rec.id)
				m.keepCopying(ctx, rec)
			})
		}
	})
	defer m.setBegin(nil)
	backlog, err := m.g.index.unexpired(ctx, time.Now())
	if err != nil {
		return err
	}
	copiers.Go(func() { m.catchUp(ctx, backlog) })

	for {
		pause(ctx, checkInterval)
		kept, err := redis.Bool(redis.DoContext(conn, ctx, "PEXPIRE", marker, markerLife.Milliseconds()))
		if err != nil {
			return err
		}
		if !kept {
			return errors.New("it was emptied")
		}
	}
}

// catchUp copies finished streams one at a time, since there may be thousands.
func (m *mirror) catchUp(ctx context.Context, backlog []record) {
	for _, rec := range backlog {
		run, err := m.g.Log.Run(ctx, rec.runID)
		if ctx.Err() != nil {
			return
		}
		if open := err == nil && run.Last == 0; open || m.copy(ctx, rec) != nil {
			m.add(rec)
		}
	}
}

// warnOnce tells of a Redis that answers but takes no copy, as when it is full or denies a command.
func (m *mirror) warnOnce(refusal redis.Error) {
	code, _, _ := strings.Cut(string(refusal), " ")
	if _, said := m.refusals.LoadOrStore(code, true); !said {
		m.g.Warn(fmt.Sprintf("Redis refuses the copy of a stream (%v); runs go on, but other gateways cannot serve them", refusal))
	}
}

func (m *mirror) keepCopying(ctx context.Context, rec record) {
	for delay := retryDelay; ctx.Err() == nil; delay = min(2*delay, maxCopyDelay) {
		err := m.copy(ctx, rec)
		if err == nil {
			return
		}
		slog.Debug("copying a stream to Redis", "stream", rec.id, "error", err)
		if refusal, ok := errors.AsType[redis.Error](err); ok {
			m.warnOnce(refusal)
		}
		pause(ctx, delay)
	}
}

// copy brings one stream's copy up to its end, following the run if it is open.
func (m *mirror) copy(ctx context.Context, rec record) error {
	conn, err := m.g.Redis.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	c := copier{conn: conn, owner: m.owner, stream: local{record: rec, g: m.g}}
	err = c.run(ctx)
	if errors.Is(err, errNoStream) { // its session was deleted
		return m.forget(ctx, rec)
	}
	if err != nil {
		return err
	}
	return m.g.index.setExpiry(ctx, rec.id, c.expires)
}
