package standin

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"
)

// headerLimit bounds a client that connects and says nothing.
const headerLimit = time.Minute

// A process is magi's side of one start of the program. It turns what magi sends into entries for its
// agent, and the agent's entries into what magi reads.
type process struct {
	standIn *StandIn
	conn    *net.UnixConn
	reports *json.Decoder
	own     []*os.File // the program's stdin, stdout and stderr
	real    []*os.File // the far ends of the real program's, if live
	names   names

	agent   agent
	ready   chan struct{} // closed once agent is set
	gone    chan struct{} // closed once the program has ended
	exited  chan int      // gets the real program's exit code
	hangUp  sync.Once
	running sync.WaitGroup

	mu        sync.Mutex
	server    *http.Server
	exchanges map[string]*exchange
	requests  int
}

// An exchange is an HTTP request of magi's that is still being answered.
type exchange struct {
	w        http.ResponseWriter
	answered chan struct{}
}

func accept(s *StandIn, conn *net.UnixConn) (*process, entry, error) {
	files, err := receiveFiles(conn)
	reports := json.NewDecoder(conn)
	var h hello
	if err == nil {
		err = reports.Decode(&h)
	}
	if err != nil {
		closeAll(files)
		return nil, entry{}, err
	}
	p := &process{
		standIn: s, conn: conn, reports: reports, own: files[:streams], real: files[streams:],
		names: newNames(s.config, h.Dir), exchanges: map[string]*exchange{},
		ready: make(chan struct{}), gone: make(chan struct{}), exited: make(chan int, 1),
	}
	first := entry{Kind: start, Text: probeRole}
	if h.Dir == s.config.Project {
		first.Text = sessionRole
	}
	first.JSON, err = json.Marshal(h.Args)
	return p, first, err
}

// run returns when the program has ended.
func (p *process) run() {
	p.running.Go(func() {
		eachLine(p.own[0], func(line []byte) { p.pass(newEntry(stdin, line)) })
		p.passHangup()
		if len(p.real) > 0 {
			_ = p.real[0].Close()
		}
	})
	for {
		var report entry
		if p.reports.Decode(&report) != nil {
			return
		}
		if report.Kind == exit {
			p.exited <- report.Code
		} else {
			p.passHangup()
		}
	}
}

func (p *process) pass(e entry) {
	p.standIn.noteSent(e)
	p.agent.receive(e)
}

func (p *process) passHangup() {
	p.hangUp.Do(func() {
		if !closed(p.gone) {
			p.pass(entry{Kind: hangup})
		}
	})
}

func (p *process) close() {
	close(p.gone)
	_ = p.conn.Close()
	closeAll(p.own)
	closeAll(p.real)
	if p.agent != nil {
		p.agent.close()
	}
	p.mu.Lock()
	if p.server != nil {
		_ = p.server.Close()
	}
	p.mu.Unlock()
	p.running.Wait()
}

// emit says one thing to magi. It ignores write errors, which mean that magi no longer listens.
func (p *process) emit(e entry) {
	switch e.Kind {
	case stdout:
		_, _ = fmt.Fprintf(p.own[1], "%s\n", e.said())
	case stderr:
		_, _ = fmt.Fprintf(p.own[2], "%s\n", e.said())
	case listen:
		p.listen()
	case exit:
		_ = json.NewEncoder(p.conn).Encode(e.Code)
	default:
		p.answer(e)
	}
}

func (p *process) listen() {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		p.standIn.config.Fail(err)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if closed(p.gone) {
		_ = listener.Close()
		return
	}
	p.server = &http.Server{Handler: p, ReadHeaderTimeout: headerLimit, ConnState: func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			p.running.Add(1)
		case http.StateClosed:
			p.running.Done()
		default:
		}
	}}
	p.running.Go(func() { _ = p.server.Serve(listener) }) // returns only on Close
	_, _ = fmt.Fprintf(p.own[1], "{\"url\":\"http://%s\"}\n", listener.Addr())
}

func (p *process) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	<-p.ready
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	x := &exchange{w: w, answered: make(chan struct{})}
	e := newEntry(request, body)
	e.Text, e.http = r.Method+" "+r.RequestURI, r
	p.mu.Lock()
	p.requests++
	e.ID = strconv.Itoa(p.requests)
	p.exchanges[e.ID] = x
	p.mu.Unlock()

	p.pass(e)
	select {
	case <-x.answered:
	case <-r.Context().Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.exchanges, e.ID)
}

func (p *process) answer(e entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	x, ok := p.exchanges[e.ID]
	if !ok {
		return // magi has given the request up
	}
	switch e.Kind {
	case response:
		// With its length known, the response is whole even if the process exits next.
		x.w.Header().Set("Content-Type", "application/json")
		x.w.Header().Set("Content-Length", strconv.Itoa(len(e.said())))
		x.w.WriteHeader(e.Code)
		_, _ = x.w.Write(e.said())
	case stream:
		x.w.Header().Set("Content-Type", "text/event-stream")
	case event:
		_, _ = fmt.Fprintf(x.w, "data: %s\n\n", e.said())
	default:
	}
	_ = http.NewResponseController(x.w).Flush()
	if e.Kind == response || e.Kind == end {
		delete(p.exchanges, e.ID)
		close(x.answered)
	}
}

func eachLine(r io.Reader, handle func(line []byte)) {
	for lines := bufio.NewReader(r); ; {
		line, err := lines.ReadBytes('\n')
		if len(line) > 0 {
			handle(line)
		}
		if err != nil {
			return
		}
	}
}
