package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"magi/agentproto"
)

const (
	// redisTimeout bounds a connection attempt or a command; blockTime must fit in it.
	redisTimeout = 5 * time.Second
	blockTime    = 2 * time.Second
	// retryDelay paces attempts during an outage.
	retryDelay = 500 * time.Millisecond
	// outagePatience is how long a reader waits for Redis, and then the copy, to come back.
	outagePatience = time.Minute
)

// Redis is a server through which gateways share their streams.
type Redis struct{ url string }

// ParseRedis checks a URL, and gives it password unless that is empty. It does not connect: Redis
// may come up later.
func ParseRedis(address, password string) (*Redis, error) {
	// No error repeats the URL, which may hold a password.
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "redis" && u.Scheme != "rediss") || u.Hostname() == "" || strings.Trim(u.Path, "/0123456789") != "" {
		return nil, errors.New("give Redis as redis://[USER[:PASSWORD]@]HOST[:PORT][/DB], or rediss:// for TLS")
	}
	if password != "" {
		u.User = url.UserPassword(u.User.Username(), password)
	}
	return &Redis{url: u.String()}, nil
}

// SplitRedisPassword takes the password out of a URL. One with none has fallback for it.
func SplitRedisPassword(address, fallback string) (bare, password string) {
	u, err := url.Parse(address)
	if err != nil || u.User == nil {
		return address, fallback
	}
	name := u.User.Username()
	password, _ = u.User.Password()
	password = cmp.Or(password, fallback)
	if password == "" { // as in redis-cli, a lone name is a password
		name, password = "", name
	}
	u.User = nil
	if name != "" {
		u.User = url.User(name)
	}
	return u.String(), password
}

// errCluster refuses a Redis that keeps a stream's keys apart, which must change in one transaction.
var errCluster = errors.New("this Redis is in cluster mode, which magi cannot use; give it a standalone one")

// Check returns an error for a Redis that can never serve. One that is away may be fine later.
func (r *Redis) Check(ctx context.Context) error {
	// Trying it also finds a cluster behind a proxy, and needs no right to run INFO.
	_, err := r.briefly(ctx, "EXISTS", ownerKey("check"), eventsKey("check"), resultKey("check"))
	if refusal, ok := errors.AsType[redis.Error](err); ok {
		for _, sign := range []string{"CROSSSLOT", "CLUSTERDOWN", "MOVED", "cluster mode"} {
			if strings.Contains(string(refusal), sign) {
				return errCluster
			}
		}
	}
	return nil
}

func (r *Redis) dial(ctx context.Context) (redis.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	return redis.DialURLContext(ctx, r.url, redis.DialReadTimeout(redisTimeout), redis.DialWriteTimeout(redisTimeout))
}

// do runs one command on a connection of its own.
func (r *Redis) do(ctx context.Context, command string, args ...any) (any, error) {
	conn, err := r.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return redis.DoContext(conn, ctx, command, args...)
}

// briefly is do for a POST, which must not wait long for Redis.
func (r *Redis) briefly(ctx context.Context, command string, args ...any) (any, error) {
	ctx, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	return r.do(ctx, command, args...)
}

// A stream has three keys. Its events are a Redis stream whose ids are their
// positions in the log, and its result appears together with the last of them.
func ownerKey(id string) string  { return "magi:stream:" + id + ":owner" }
func eventsKey(id string) string { return "magi:stream:" + id + ":events" }
func resultKey(id string) string { return "magi:stream:" + id + ":result" }

// ownership is the value of an ownerKey.
type ownership struct {
	Owner   string `json:"owner"`
	Request string `json:"request"`
	// SessionID is empty while the run is being readied.
	SessionID string `json:"session_id,omitempty"`
}

func (o ownership) encode() []byte {
	text, _ := json.Marshal(o) // strings always encode
	return text
}

// remote is a stream whose run is on another machine.
type remote struct {
	ownership
	redis *Redis
	id    string
}

func errRedisDown(err error) error {
	return agentproto.Errorf(codeUnavailable, "this gateway does not own the stream, and cannot read it from Redis (%v): try again, or ask its owner", err)
}

func (r *Redis) find(ctx context.Context, id string) (*remote, error) {
	stream := &remote{redis: r, id: id}
	text, err := redis.Bytes(r.do(ctx, "GET", ownerKey(id)))
	if errors.Is(err, redis.ErrNil) {
		return nil, errNoStream
	}
	if err == nil {
		err = json.Unmarshal(text, &stream.ownership)
	}
	if err != nil {
		return nil, errRedisDown(err)
	}
	return stream, nil
}

func (s *remote) result(ctx context.Context) ([]byte, error) {
	body, err := redis.Bytes(s.redis.do(ctx, "GET", resultKey(s.id)))
	if err != nil && !errors.Is(err, redis.ErrNil) {
		return nil, errRedisDown(err)
	}
	return body, nil
}

func (s *remote) follow(ctx context.Context, after int64, send func([]frame) error) error {
	var conn redis.Conn
	hangUp := func() {
		if conn != nil {
			_ = conn.Close() // it is broken, or done with
			conn = nil
		}
	}
	defer hangUp()
	for healthy, sent := time.Now(), time.Now(); ctx.Err() == nil; {
		var frames []frame
		var finished bool
		var err error
		if conn == nil {
			conn, err = s.redis.dial(ctx)
		}
		if err == nil {
			frames, finished, err = s.next(ctx, conn, after)
		}
		switch {
		case err == nil:
			healthy = time.Now()
		case time.Since(healthy) > outagePatience:
			return errRedisDown(err)
		default:
			hangUp()
			pause(ctx, retryDelay)
		}
		if len(frames) > 0 {
			after = frames[len(frames)-1].pos
		}
		if len(frames) > 0 || time.Since(sent) >= keepAlive {
			if err := send(frames); err != nil {
				return err
			}
			sent = time.Now()
		}
		if finished {
			return nil
		}
	}
	return ctx.Err()
}

// next waits a little for the events past a position, and reports whether any more will come.
func (s *remote) next(ctx context.Context, conn redis.Conn, after int64) (frames []frame, finished bool, err error) {
	const known, whole = 1, 2
	keys, err := redis.Int(redis.DoContext(conn, ctx, "EXISTS", ownerKey(s.id), resultKey(s.id)))
	if err != nil {
		return nil, false, err
	}
	if keys < known {
		return nil, false, errors.New("its copy is gone")
	}
	args := redis.Args{"COUNT", pageEvents}
	if keys < whole {
		args = args.Add("BLOCK", blockTime.Milliseconds())
	}
	streams, err := redis.Values(redis.DoContext(conn, ctx, "XREAD", args.Add("STREAMS", eventsKey(s.id), after)...))
	if errors.Is(err, redis.ErrNil) {
		return nil, keys == whole, nil
	}
	var stream, entries []any
	if err == nil {
		_, err = redis.Scan(streams, &stream)
	}
	if err == nil {
		_, err = redis.Scan(stream, nil, &entries)
	}
	if err == nil {
		frames, err = parseEntries(entries)
	}
	return frames, ends(frames), err
}

// parseEntries reads the entries of a Redis stream: each an id, then fields and values in turn.
func parseEntries(entries []any) ([]frame, error) {
	var frames []frame
	for _, entry := range entries {
		var f frame
		var id string
		var fields []any
		parts, err := redis.Values(entry, nil)
		if err == nil {
			_, err = redis.Scan(parts, &id, &fields)
		}
		if err == nil {
			_, err = redis.Scan(fields, nil, &f.name, nil, &f.data)
		}
		if err == nil {
			f.pos, err = strconv.ParseInt(strings.TrimSuffix(id, "-0"), 10, 64)
		}
		if err != nil {
			return nil, fmt.Errorf("an entry that magi did not write: %w", err)
		}
		frames = append(frames, f)
	}
	return frames, nil
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
