package proc

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// recordPrefix begins the name of a record's file.
	recordPrefix = "keeper-"
	// recordInterval spaces out the writes while a build's processes come and go.
	recordInterval = 100 * time.Millisecond
)

// A record is what an owner knows of one keeper's processes, for the case that the keeper is killed.
type record struct {
	// Boot tells start times from those of an earlier boot.
	Boot    string
	Command identity
	Lineage lineage
}

// A recorder keeps a record up to date, and a copy of it in a file. It writes in the background,
// so that a slow disk holds nothing up. A failed write only leaves a later owner knowing less.
type recorder struct {
	path    string // "" for no file
	changed chan struct{}

	mu     sync.Mutex
	record record
}

func newRecorder(dir string, command identity, l lineage) *recorder {
	// A session's number may be anybody's by the time that the record is read.
	l.Sessions = nil
	r := &recorder{changed: make(chan struct{}, 1), record: record{Boot: bootID(), Command: command, Lineage: l}}
	if dir != "" {
		r.path = filepath.Join(dir, recordPrefix+strconv.Itoa(l.Keeper.Pid))
	}
	return r
}

// note takes the processes that there are now. The map must not change afterwards.
func (r *recorder) note(known map[int]int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if maps.Equal(known, r.record.Lineage.Known) {
		return
	}
	r.record.Lineage.Known = known
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *recorder) latest() record {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.record
}

// run keeps the file up to date until stop is closed.
func (r *recorder) run(stop <-chan struct{}) {
	for r.path != "" && !isClosed(stop) {
		data, _ := json.Marshal(r.latest()) // plain data
		if os.WriteFile(r.path+".new", data, 0o600) == nil {
			_ = os.Rename(r.path+".new", r.path)
		}
		select {
		case <-time.After(recordInterval):
		case <-stop:
		}
		select {
		case <-r.changed:
		case <-stop:
		}
	}
}

// strays are the processes that a dead keeper left.
type strays struct {
	path    string // of their record, or ""
	command identity
	spare   spareList

	mu      sync.Mutex
	lineage *lineage
}

func (r record) strays(path string, spare spareList) *strays {
	return &strays{path: path, command: r.Command, spare: spare, lineage: r.Lineage.clone()}
}

// readRecord returns nil for a file that is missing or damaged.
func readRecord(path string) *record {
	var r record
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &r) != nil {
		return nil
	}
	return &r
}

// readStrays reads the records in dir, and removes those that are damaged or from before a reboot.
func readStrays(dir string, spare spareList) (found []*strays) {
	files, _ := os.ReadDir(dir) // no folder, no records
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), recordPrefix) {
			continue
		}
		path := filepath.Join(dir, file.Name())
		if r := readRecord(path); r != nil && r.Boot == bootID() {
			found = append(found, r.strays(path, spare))
		} else {
			_ = os.Remove(path)
		}
	}
	return found
}

func (s *strays) roots(t *table) []entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	ours, _ := s.spare.divide(s.lineage.roots(t), s.command)
	return ours
}

// end ends them as their keeper would have, and returns those that would not die.
func (s *strays) end() []Info {
	find := func() targets {
		var t table
		return targets{processes: t.trees(s.roots(&t))}
	}
	freeze(find)
	for sweep := newSweep(0, find); ; time.Sleep(sweepPoll) {
		if survivors, over := sweep.step(time.Now()); over {
			return survivors
		}
	}
}

// clear ends them, and removes their record unless some would not die.
func (s *strays) clear() []Info {
	survivors := s.end()
	if len(survivors) == 0 && s.path != "" {
		go os.Remove(s.path) // one that stays costs the next owner a scan
	}
	return survivors
}
