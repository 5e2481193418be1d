package agentproto

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func request(id, method string) string {
	return fmt.Sprintf(`{"protocol":"magi-code.local-agent","version":1,"id":%q,"method":%q,"params":{}}`+"\n", id, method)
}

// answers serves input, admitting every request that the server lets by, and
// returns "id code" for each reply.
func answers(t *testing.T, in io.Reader, info InitializeResult) (replies []string) {
	t.Helper()
	var out bytes.Buffer
	server := NewServer(in, &out)
	for r := range server.Requests() {
		var result any = Empty{}
		var refusal error
		if r.Refusal != nil {
			refusal = r.Refusal
		} else if r.Method == string(Initialize) {
			result = info
		}
		if err := server.Reply(r, result, refusal); err != nil {
			t.Fatal(err)
		}
	}
	for line := range bytes.Lines(out.Bytes()) {
		var frame serverFrame
		if err := json.Unmarshal(line, &frame); err != nil || frame.Seq != int64(len(replies)+1) {
			t.Fatalf("reply %d is %s: %v", len(replies)+1, line, err)
		}
		code := Code("ok")
		if frame.Error != nil {
			code = frame.Error.Code
		}
		replies = append(replies, fmt.Sprint(string(frame.ID), " ", code))
	}
	return replies
}

func TestEveryBadFrameGetsItsCodeAndTheNextIsServed(t *testing.T) {
	good := request("x", "status")
	padded := func(size int) string { return strings.Repeat(" ", size-len(good)) + good }
	for line, want := range map[string]string{
		"{\n":                  "null invalid_json",
		"{} {}\n":              "null invalid_json",
		"{\"id\":\"\xff\"}\n":  "null invalid_json",
		"[]\n":                 "null invalid_request",
		"null\n":               "null invalid_request",
		request("", "status"):  "null invalid_request",
		request("i", "status"): `"i" duplicate_id`,
		request("x", ""):       `"x" invalid_request`,

		request(strings.Repeat("x", 65), "status"):               "null invalid_request",
		request("x", "initialize"):                               `"x" already_initialized`,
		strings.Replace(good, `"x"`, `7`, 1):                     "null invalid_request",
		strings.Replace(good, `:1,`, `:2,`, 1):                   `"x" unsupported_version`,
		strings.Replace(good, `magi-code`, `other`, 1):           `"x" unsupported_version`,
		strings.Replace(good, `{"p`, `{"extra":1,"p`, 1):         `"x" invalid_request`,
		strings.Replace(good, "\n", "\r\n\n", 1):                 `"x" ok`,
		strings.Repeat("[", 33) + strings.Repeat("]", 33) + "\n": "null json_too_deep",
		request("x", strings.Repeat(`"[`, 40)):                   `"x" ok`,
		padded(PlainLimits().FrameBytes):                         `"x" ok`,
		padded(PlainLimits().FrameBytes + 1):                     "null frame_too_large",
	} {
		in := request("early", "status") + request("i", "initialize") + line + strings.TrimSpace(request("last", "status"))
		got := strings.Join(answers(t, strings.NewReader(in), InitializeResult{}), ", ")
		if want = `"early" not_initialized, "i" ok, ` + want + `, "last" ok`; got != want {
			t.Errorf("%.100q:\n got %s\nwant %s", line, got, want)
		}
	}
}

// endless is a line that takes no memory.
type endless struct{}

func (endless) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func TestAnOversizedLineIsNeverHeldWhole(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	in := io.MultiReader(io.LimitReader(endless{}, 256<<20), strings.NewReader("\n"+request("i", "initialize")))
	got := answers(t, in, InitializeResult{})
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4<<20 || fmt.Sprint(got) != `[null frame_too_large "i" ok]` {
		t.Errorf("%d bytes allocated for %v", allocated, got)
	}
}

func TestThePlainLimitsDoNotBindMagiHost(t *testing.T) {
	var in strings.Builder
	in.WriteString(request("i", "initialize") + request("big", strings.Repeat("x", 1<<20)))
	for i := range PlainLimits().RequestsPerChild {
		in.WriteString(request(fmt.Sprint(i), "status"))
	}
	plain := answers(t, strings.NewReader(in.String()), InitializeResult{})
	if n := len(plain); plain[1] != "null frame_too_large" || plain[n-2] != `"4094" ok` || plain[n-1] != `"4095" limit_exceeded` {
		t.Errorf("plain: %s ... %s", plain[1], plain[n-2:])
	}
	for _, reply := range answers(t, strings.NewReader(in.String()), InitializeResult{Host: &HostInfo{}}) {
		if !strings.HasSuffix(reply, " ok") {
			t.Fatalf("with magi.host: %s", reply)
		}
	}
}

func TestAPlainClientThatStopsReadingIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, out := io.Pipe()
		defer unread.Close()
		if err := NewServer(strings.NewReader(""), out).Emit(Event{Data: Notice{}}); err == nil {
			t.Error("the write succeeded")
		}
	})
}

func FuzzServer(f *testing.F) {
	f.Add(request("i", "initialize") + request("a", "status"))
	f.Add(`{"id":"a","params":[[[[["\\"]]]]],"version":1e9}`)
	f.Fuzz(func(t *testing.T, in string) {
		lines := 0
		for line := range strings.Lines(in) {
			if strings.TrimSpace(line) != "" {
				lines++
			}
		}
		if got := answers(t, strings.NewReader(in), InitializeResult{}); len(got) != lines {
			t.Errorf("%d replies to %d lines", len(got), lines)
		}
	})
}

func FuzzReadLine(f *testing.F) {
	f.Add("short\n\nlonger than the buffer of sixteen\nlast", 20)
	f.Fuzz(func(t *testing.T, in string, limit int) {
		reader := bufio.NewReaderSize(strings.NewReader(in), 16)
		for want := range strings.Lines(in) {
			want = strings.TrimSuffix(want, "\n")
			got, err := readLine(reader, limit)
			if tooLong := len(want) > limit; errors.Is(err, errLineTooLong) != tooLong || !tooLong && string(got) != want {
				t.Fatalf("got %q, %v; want %q", got, err, want)
			}
		}
	})
}
