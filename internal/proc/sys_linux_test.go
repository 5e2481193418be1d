package proc

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// TestAsOnMacOS runs all the other tests again, with only what macOS offers.
func TestAsOnMacOS(t *testing.T) {
	t.Parallel()
	if Tracing {
		t.Skip("this is that run")
	}
	again := exec.Command(Self(), "-test.timeout=3m")
	again.Env = append(os.Environ(), PlatformVariable+"=darwin")
	if out, err := again.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestScanAgreesWithTheKernelsLists(t *testing.T) {
	t.Parallel()
	p := shell(t, newGroup(t), escapes["background"])
	child := readPids(t, p.Stdout, 1)[0]
	var scanned table
	scanned.all()
	for _, got := range [][]entry{scanned.children(p.Pid()), new(table).children(p.Pid())} {
		if len(got) != 1 || got[0].identity != child {
			t.Errorf("children = %v, want %v", got, child)
		}
	}
}

func FuzzParseStat(f *testing.F) {
	f.Add("sleep")
	f.Add("a) Z 1 (b\n")
	f.Fuzz(func(t *testing.T, name string) {
		parseStat(7, []byte(name))
		got, ok := parseStat(7, []byte("7 ("+name+") S 5 6 4"+strings.Repeat(" 0", 15)+" 99"+strings.Repeat(" 0", 10)+" 16384 0\n"))
		if want := (entry{identity: identity{7, 99}, parent: 5, group: 6, session: 4, name: name, ignoresTerm: true}); !ok || got != want {
			t.Errorf("got %#v, want %#v", got, want)
		}
	})
}

// Between two looks, a keeper answers its owner. A build that forks without end must not put off a Stop.
func TestATracerTakesOneLookAtATime(t *testing.T) {
	t.Parallel()
	first, looks := idler(t), 0
	r := tracer{
		lineage: (&lineage{Known: map[int]int64{first.Pid: first.Start}}).clone(),
		forks:   &forkWatch{events: make(chan struct{}, 1), pids: map[int]bool{}},
		changed: func(l *lineage) {
			if looks++; looks == 1 {
				next := idler(t)
				l.Known[next.Pid] = next.Start
			}
		},
	}
	r.lookSoon()
	if looks != 1 || len(r.forks.events) != 1 {
		t.Errorf("it took %d looks and asked for %d more, want one of each", looks, len(r.forks.events))
	}
}
