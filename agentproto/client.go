package agentproto

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
)

// Client is the client's end of a connection. It is safe for concurrent use.
//
// One goroutine reads frames. It hands each response to the call that waits
// for it and queues events, without bound, for [Client.Next]: a slow consumer
// neither blocks calls nor trips a plain backend's output deadline.
type Client struct {
	conn io.ReadWriteCloser
	info InitializeResult

	writing sync.Mutex

	mu      sync.Mutex
	lastID  int
	calls   map[string]chan serverFrame
	events  []Event
	arrived chan struct{} // holds a token while events may be waiting

	done chan struct{} // closed when the reader has ended, after err is set
	err  error
}

// Connect initializes a connection, with magi.host if the backend has it.
// Also names more capabilities to require with that one.
// The client owns conn from now on, also if Connect fails.
func Connect(ctx context.Context, conn io.ReadWriteCloser, also ...string) (*Client, error) {
	c := &Client{
		conn:    conn,
		calls:   map[string]chan serverFrame{},
		arrived: make(chan struct{}, 1),
		done:    make(chan struct{}),
	}
	go c.read()

	info, err := Initialize.Call(ctx, c, InitializeParams{RequiredCapabilities: append([]string{CapabilityHost}, also...)})
	if CodeOf(err) == CodeUnsupportedCapability {
		info, err = Initialize.Call(ctx, c, InitializeParams{RequiredCapabilities: []string{
			string(GetStatus), string(SessionCreate), string(ModelCatalog), string(SelectionSet), string(TurnStart), string(Shutdown),
		}})
	}
	if err != nil {
		_ = c.Close() // err says more
		return nil, err
	}
	c.info = info
	return c, nil
}

// Info returns the backend's answer to initialize.
func (c *Client) Info() InitializeResult { return c.info }

// Extended reports whether the backend has magi.host. If not, leave every Host
// field nil, and call only the twelve methods.
func (c *Client) Extended() bool { return c.info.Host != nil }

// Call sends a request and waits for its result. A refusal is an [*Error].
func (m Method[P, R]) Call(ctx context.Context, c *Client, params P) (R, error) {
	var result R
	raw, err := c.call(ctx, string(m), params)
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal(raw, &result); err != nil {
		return result, fmt.Errorf("read the backend's answer to %s: %w", m, err)
	}
	return result, nil
}

func (c *Client) call(ctx context.Context, method string, params any) (json.RawMessage, error) {
	reply := make(chan serverFrame, 1)
	c.mu.Lock()
	c.lastID++
	id := strconv.Itoa(c.lastID)
	c.calls[id] = reply
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.calls, id)
	}()

	if err := c.send(id, method, params); err != nil {
		return nil, err
	}
	var frame serverFrame
	select {
	case frame = <-reply:
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-c.done:
		select {
		case frame = <-reply: // it was the backend's last word
		default:
			return nil, c.err
		}
	}
	if frame.Error != nil {
		return nil, frame.Error
	}
	return frame.Result, nil
}

func (c *Client) send(id, method string, params any) error {
	raw, err := json.Marshal(params)
	if err != nil {
		return fmt.Errorf("encode %s: %w", method, err)
	}
	line, err := json.Marshal(requestFrame{Protocol: protocolName, Version: protocolVersion, ID: id, Method: method, Params: raw})
	if err != nil {
		return fmt.Errorf("encode %s: %w", method, err)
	}
	// The refusal of an oversized frame has no id, so it would never be matched.
	limit := c.info.Limits.FrameBytes
	if c.Extended() {
		limit = c.info.Host.Limits.FrameBytes
	}
	if limit > 0 && len(line) >= limit {
		return Errorf(CodeFrameTooLarge, "the request takes %d bytes, and the backend accepts %d", len(line), limit)
	}

	c.writing.Lock()
	defer c.writing.Unlock()
	if _, err := c.conn.Write(append(line, '\n')); err != nil {
		_ = c.conn.Close() // so that the reader ends, with the better reason
	}
	return nil
}

// Next waits for events and returns all that have arrived, in order. Once the
// backend is gone and none is left, its error wraps [ErrDisconnected].
func (c *Client) Next(ctx context.Context) ([]Event, error) {
	for gone := false; ; {
		c.mu.Lock()
		events := c.events
		c.events = nil
		c.mu.Unlock()
		switch {
		case len(events) > 0:
			return events, nil
		case gone:
			return nil, c.err
		}
		select {
		case <-c.arrived:
		case <-c.done:
			gone = true
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Close ends the connection and, if [Spawn] started one, the backend. Work
// goes on with magi.host; a plain backend stops it.
func (c *Client) Close() error {
	err := c.conn.Close()
	<-c.done
	return err
}

func (c *Client) read() {
	defer close(c.done)
	err := c.readFrames()
	if errors.Is(err, io.EOF) {
		c.err = ErrDisconnected
	} else {
		c.err = fmt.Errorf("%w: %w", ErrDisconnected, err)
	}
}

func (c *Client) readFrames() error {
	reader := bufio.NewReaderSize(c.conn, readBufferBytes)
	for greeted := false; ; greeted = true {
		frame, err := readServerFrame(reader, greeted)
		if err != nil {
			return err
		}
		if frame.Type == typeEvent {
			event := decodeEvent(frame.Event, frame.Data)
			if event.Pos == 0 {
				event.Raw = frame.Data
			}
			c.Insert(event)
			continue
		}
		var id string
		_ = json.Unmarshal(frame.ID, &id) // without an id it matches no call
		c.mu.Lock()
		if reply, ok := c.calls[id]; ok {
			delete(c.calls, id)
			reply <- frame
		}
		c.mu.Unlock()
	}
}

// readServerFrame skips other text before the first frame, because a remote
// login shell may print some.
func readServerFrame(reader *bufio.Reader, greeted bool) (serverFrame, error) {
	for {
		var frame serverFrame
		line, err := readLine(reader, ExtendedLimits().FrameBytes)
		if err != nil {
			return frame, err
		}
		if json.Unmarshal(line, &frame) == nil && frame.Protocol == protocolName {
			return frame, nil
		}
		if greeted {
			return frame, fmt.Errorf("it wrote something that is not a frame: %.80q", line)
		}
	}
}

// Insert adds an event to those that [Client.Next] returns, as though it had just arrived.
func (c *Client) Insert(event Event) {
	c.insert(func(unread []Event) []Event { return append(unread, event) })
}

// InsertFirst is Insert for an event that must come before those that are still unread.
func (c *Client) InsertFirst(event Event) {
	c.insert(func(unread []Event) []Event { return append([]Event{event}, unread...) })
}

func (c *Client) insert(into func([]Event) []Event) {
	c.mu.Lock()
	c.events = into(c.events)
	c.mu.Unlock()
	select {
	case c.arrived <- struct{}{}:
	default:
	}
}
