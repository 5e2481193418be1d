package main

import (
	"bytes"
	"os"
	"regexp"
	"strconv"
	"testing"

	"magi/internal/testkit/magitest"
)

// Every magi process runs every package's init, and a session is four processes or more. Allocations
// stand in for time, as they do not depend on the machine. The bounds are about twice today's figures.
const (
	initBytesEach, initBytesAll   = 512 << 10, 2 << 20
	initAllocsEach, initAllocsAll = 4000, 14_000
)

func TestNoPackageIsHeavyToInitialize(t *testing.T) {
	t.Parallel()
	m := magitest.New(t)
	m.Setenv("GODEBUG", "inittrace=1")
	trace := m.Run("version").Stderr
	inits := regexp.MustCompile(`(?m)^init (\S+) @.* (\d+) bytes, (\d+) allocs$`).FindAllStringSubmatch(trace, -1)
	if len(inits) == 0 {
		t.Fatalf("no init is traced in:\n%s", trace)
	}
	var allBytes, allAllocs int
	for _, line := range inits {
		bytes, _ := strconv.Atoi(line[2]) // they are digits
		allocs, _ := strconv.Atoi(line[3])
		if bytes > initBytesEach || allocs > initAllocsEach {
			t.Errorf("the init of %s allocates %d bytes in %d pieces; do that work on first use, or do without the package", line[1], bytes, allocs)
		}
		allBytes, allAllocs = allBytes+bytes, allAllocs+allocs
	}
	if allBytes > initBytesAll || allAllocs > initAllocsAll {
		t.Errorf("the inits together allocate %d bytes in %d pieces:\n%s", allBytes, allAllocs, trace)
	}
}

// Once a program can call a method by its name, as text/template does, the linker keeps every method
// of every type. That is megabytes, and each process's memory grows with the program's size.
func TestUnusedMethodsAreNotLinked(t *testing.T) {
	t.Parallel()
	program, err := os.ReadFile(magitest.Binary(t))
	if err != nil {
		t.Fatal(err)
	}
	const neverCalled = "github.com/spf13/cobra.(*Command).DebugFlags"
	if bytes.Contains(program, []byte(neverCalled)) {
		t.Errorf("%s is linked; `go build -ldflags=-dumpdep ./cmd/magi` marks the cause with <ReflectMethod>", neverCalled)
	}
}
