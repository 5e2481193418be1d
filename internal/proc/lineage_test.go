package proc

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"
)

func tableOf(entries ...entry) *table {
	t := &table{entries: entries, byParent: map[int][]entry{}}
	for _, e := range entries {
		t.byParent[e.parent] = append(t.byParent[e.parent], e)
	}
	return t
}

func row(pid, parent, session int) entry {
	return entry{identity: identity{Pid: pid, Start: 1}, parent: parent, session: session}
}

func TestALineageTakesOnlyProofOfDescent(t *testing.T) {
	t.Parallel()
	keeper, agent, shell, orphan := row(10, 5, 10), row(11, 10, 10), row(20, 11, 20), row(21, 1, 20)
	stranger := row(20, 1, 20)
	stranger.Start = 2
	endedShell := row(20, 1, 20)
	endedShell.zombie = true
	for name, tc := range map[string]struct {
		scans [][]entry // besides the keeper and the agent
		aged  bool      // the last comes long after the others
		want  []int
	}{
		"an orphan of a shell that was seen":      {scans: [][]entry{{shell}, {orphan}}, aged: true, want: []int{11, 21}},
		"seen before it had its session":          {scans: [][]entry{{row(20, 11, 10)}, {orphan}}, want: []int{11, 21}},
		"after a scan that missed both":           {scans: [][]entry{{shell}, {}, {orphan}}, want: []int{11, 21}},
		"an heir of the orphan":                   {scans: [][]entry{{shell}, {orphan}, {row(22, 1, 20)}}, aged: true, want: []int{11, 22}},
		"an orphan in an orphan's new session":    {scans: [][]entry{{row(30, 1, 10), row(31, 30, 31), row(32, 1, 31)}}, want: []int{11, 30, 32}},
		"a parent that ended during the scan":     {scans: [][]entry{{shell}, {row(21, 20, 20), endedShell}}, want: []int{11, 21}},
		"a session that was never seen":           {scans: [][]entry{{orphan}}, want: []int{11}},
		"a session's number, long after its end":  {scans: [][]entry{{shell}, {}, {orphan}}, aged: true, want: []int{11}},
		"a stranger with a known pid, and orphan": {scans: [][]entry{{shell}, {stranger, orphan}}, want: []int{11}},
	} {
		l := lineage{Keeper: keeper.identity, Known: startsOf([]entry{keeper, agent}), Sessions: map[int]time.Time{}}
		var got []int
		for i, scan := range tc.scans {
			for session, unused := range l.Sessions {
				if tc.aged && i == len(tc.scans)-1 && !unused.IsZero() {
					l.Sessions[session] = unused.Add(-time.Hour)
				}
			}
			got = nil
			for _, e := range l.roots(tableOf(append(scan, keeper, agent)...)) {
				got = append(got, e.Pid)
			}
		}
		slices.Sort(got)
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: the roots are %v, want %v", name, got, tc.want)
		}
	}
}

// idler starts this binary, whose environment macOS does not hide, as a child of the test.
func idler(t *testing.T, env ...string) identity {
	cmd := exec.Command(Self(), "idle")
	cmd.Env = env
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return readPids(t, out, 1)[0]
}

func TestTheMarkClaimsOnlyOrphans(t *testing.T) {
	t.Parallel()
	mark := newMark()
	marked := idler(t, mark)
	idler(t, newMark())
	for adopter, want := range map[int]int{os.Getpid(): 1, initPid: 0} {
		l := (&lineage{Mark: mark, Adopters: []int{adopter}}).clone()
		if roots := l.roots(&table{}); len(roots) != want || want == 1 && roots[0].identity != marked {
			t.Errorf("with %d adopting, the roots are %v", adopter, roots)
		}
	}
}

func TestAMarkedDaemonIsFoundThoughItWasNeverSeen(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	p := mustStart(t, g, Command{Path: "sh", Args: []string{"-c", `read go; "$0" daemon; sleep 600`, Self()}, Env: testEnv, Stdin: true})
	pause(t, p.keeper.Process)
	fmt.Fprintln(p.Stdin)
	daemon := readPids(t, p.Stdout, 1)[0]
	eventually(t, "it is listed", func() bool {
		return slices.ContainsFunc(g.Detached(), func(i Info) bool { return i.Pid == daemon.Pid })
	})
	if survivors := g.Stop(); len(survivors) > 0 || running(daemon) {
		t.Errorf("it outlived Stop; survivors: %v", survivors)
	}
}

func TestRecoverEndsWhatOwnerAndKeeperLeft(t *testing.T) {
	t.Parallel()
	dir, bystander := recordDir(t), idler(t)
	owner, tree := startOwner(t, `echo $PPID; echo $$; `+escapes["env -i"]+`; (sh -c 'echo $$; exec sleep 605' &); sleep 600`, dir, 4)
	var daemon identity
	eventually(t, "all are on record", func() bool {
		i := slices.IndexFunc(tree, func(id identity) bool { return slices.Contains(arguments(id.Pid), "605") })
		records := readRecord(filepath.Join(dir, recordPrefix+strconv.Itoa(tree[0].Pid)))
		daemon = tree[max(i, 0)]
		return i >= 0 && records != nil && !slices.ContainsFunc(tree[1:], func(id identity) bool { return !records.Lineage.knows(entry{identity: id}) })
	})
	defer daemon.signal(syscall.SIGKILL)
	pause(t, owner.Process) // or it would clear up after the keeper
	tree[0].signal(syscall.SIGKILL)
	_ = owner.Process.Kill()
	_ = owner.Wait()

	if survivors := Recover(dir, []string{"sleep 605"}).Stop(); len(survivors) > 0 {
		t.Errorf("survivors: %v", survivors)
	}
	for _, id := range append(tree, bystander) {
		if want := id == daemon || id == bystander; running(id) != want {
			t.Errorf("%v: running = %v", arguments(id.Pid), !want)
		}
	}
	eventually(t, "the record is removed", func() bool { return Recover(dir, nil) == nil })
}

func TestRecoverTrustsNoOldOrDamagedRecord(t *testing.T) {
	t.Parallel()
	dir, other := t.TempDir(), idler(t)
	for name, text := range map[string]string{
		"1": fmt.Sprintf(`{"Boot":"earlier","Lineage":{"Known":{"%d":%d}}}`, other.Pid, other.Start),
		"2": `{"Boot":`,
		"3": fmt.Sprintf(`{"Boot":%q,"Lineage":{"Known":{"%d":%d}}}`, bootID(), other.Pid, other.Start-1),
	} {
		if err := os.WriteFile(filepath.Join(dir, recordPrefix+name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if survivors := Recover(dir, nil).Stop(); len(survivors) > 0 || !running(other) {
		t.Errorf("a stranger was taken for ours; survivors: %v", survivors)
	}
	eventually(t, "the records are removed", func() bool { files, _ := os.ReadDir(dir); return len(files) == 0 })
}

// A tracer ends only what it has seen itself, so its record must promise no more.
func TestATracersRecordListsOnlyWhatItSaw(t *testing.T) {
	t.Parallel()
	if !Tracing {
		t.Skip("a subreaper needs to see nothing")
	}
	g := newGroup(t)
	p := mustStart(t, g, Command{Path: "sh", Args: []string{"-c", `read go; (sleep 600 & echo $!); sleep 600`}, Env: testEnv, Stdin: true})
	pause(t, p.keeper.Process)
	fmt.Fprintln(p.Stdin)
	orphan := readPids(t, p.Stdout, 1)[0]
	onRecord := func() bool { r := p.recorder.latest(); return r.Lineage.knows(entry{identity: orphan}) }
	eventually(t, "the owner lists it", func() bool { return len(g.Detached()) == 1 })
	if onRecord() {
		t.Error("it is on record, though the keeper has not seen it")
	}
	if err := p.keeper.Process.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	eventually(t, "it is on record", onRecord)
}
