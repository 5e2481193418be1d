package agent

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"magi/internal/proc"
)

const (
	// maxLineBytes is far above any file or image that an agent echoes, and
	// keeps one that has gone mad from filling the memory.
	maxLineBytes    = 256 << 20
	readBufferBytes = 64 << 10
	// exitGrace is how long the end of output and the exit may lie apart.
	exitGrace = time.Second
)

// ReadLines passes each JSON object on the process's stdout to handle, until
// the process ends or writes something else. The line is valid during the call
// only. The error is never nil, and is fit for Exited.
//
// Other text is let by before the first object: wrapper scripts print banners.
func ReadLines(name string, process *proc.Process, handle func(line []byte)) error {
	finished := make(chan struct{})
	defer close(finished)
	go closeAfterExit(process, finished)

	reader := bufio.NewReaderSize(process.Stdout, readBufferBytes)
	var err error
	for started := false; err == nil; {
		var line []byte
		line, err = readLine(reader)
		switch line = bytes.TrimSpace(line); {
		case len(line) == 0:
		case line[0] == '{' && json.Valid(line):
			started = true
			handle(line)
		case started:
			return WithStderr(fmt.Errorf("%s wrote something that is not JSON (%.120q)", name, line), process)
		}
	}
	if errors.Is(err, bufio.ErrTooLong) {
		return WithStderr(fmt.Errorf("%s wrote a line of more than %d MB", name, maxLineBytes>>20), process)
	}
	select {
	case <-process.Done():
		return ExitError(name, process)
	case <-time.After(exitGrace):
		return WithStderr(fmt.Errorf("%s closed its output", name), process)
	}
}

// readLine gives a long line memory of its own. A bufio.Scanner would keep the
// room for its longest for as long as the agent lives.
func readLine(reader *bufio.Reader) ([]byte, error) {
	var pieces [][]byte
	for len(pieces) < maxLineBytes/readBufferBytes {
		piece, err := reader.ReadSlice('\n')
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			pieces = append(pieces, bytes.Clone(piece))
		case pieces == nil:
			return piece, err
		default:
			return bytes.Join(append(pieces, piece), nil), err
		}
	}
	return nil, bufio.ErrTooLong
}

// closeAfterExit ends the reading of a pipe that a dead agent's child holds open.
func closeAfterExit(process *proc.Process, finished <-chan struct{}) {
	select {
	case <-process.Done():
		select {
		case <-time.After(exitGrace):
		case <-finished:
		}
	case <-finished:
	}
	_ = process.Stdout.Close()
}

// Decode fills in what it can of a frame. A field whose type is not the expected
// one is left empty, like one that is unknown, and the rest still counts.
func Decode[T any](data []byte) (value T) {
	_ = json.Unmarshal(data, &value)
	return value
}
