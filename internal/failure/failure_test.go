package failure

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

// noon is a Wednesday in Berlin, two hours east of Greenwich.
var noon = at("2026-06-10 12:00:00", "Europe/Berlin")

func at(wall, zone string) time.Time {
	loc, err := time.LoadLocation(zone)
	if err != nil {
		panic(err)
	}
	t, err := time.ParseInLocation(time.DateTime, wall, loc)
	if err != nil {
		panic(err)
	}
	return t
}

func utc(wall string) time.Time { return at(wall, "UTC") }

var classCases = []struct {
	text   string
	status int
	want   Class
}{
	{"", 0, Other},
	{"", 429, UsageLimit},
	{"no", 402, Billing},
	{"no", 401, Auth},
	{"no", 413, Context},
	{"no", 529, Overloaded},
	{"Internal server error", 500, Other},
	{"gave up, last status: 429", 0, UsageLimit},
	{"API Error: 503 [pool/big] [429]: slow down. This is a server-side issue", 503, UsageLimit},
	{"API Error: 503 [pool/big] [401]: nope (reset after 2m)", 503, Auth},
	{"ThrottlingException: Too many tokens, please wait before trying again.", 0, UsageLimit},
	{"Over your rate limit of 30,000 input tokens per minute. Reduce the prompt length or wait.", 429, UsageLimit},
	{"403 You have reached your usage limit for this billing cycle. Please run /login", 403, UsageLimit},
	{`{"status":"RESOURCE_EXHAUSTED","message":"Please check your plan and billing details."}`, 429, UsageLimit},
	{"We reached the quota", 0, UsageLimit},
	{"usageLimitExceeded", 0, UsageLimit},
	{"Quota exceeded. Check your plan and billing details.", 0, Billing},
	{"rate_limit_error: insufficient credits (reset after 5s)", 429, Billing},
	{"This team is out of credits. (reset after 1m)", 0, Billing},
	{"This team is out of credits · resets 5pm", 0, UsageLimit},
	{"insufficient_quota", 429, Billing},
	{"insufficient_quota: the free share is used. Resets at 10:00 UTC", 402, UsageLimit},
	{"You have exceeded your token usage", 0, UsageLimit},
	{"This call requires more credits, or fewer max_tokens", 0, Billing},
	{"账户余额不足", 429, Billing},
	{`{"reason":"MODEL_CAPACITY_EXHAUSTED","status":"RESOURCE_EXHAUSTED"}`, 429, Overloaded},
	{"The engine is overloaded just now", 429, Overloaded},
	{"We are seeing high demand", 0, Overloaded},
	{"<html>Bad Gateway</html>", 0, Overloaded},
	{"Incorrect API key provided", 0, Auth},
	{"API key not valid. Pass a valid one.", 400, Auth},
	{"Not logged in", 0, Auth},
	{"Add funds to your wallet", 403, Billing},
	{"The request has more than 40 bytes of token", 401, Auth},
	{"Prompt tokens exceed what your balance pays for", 402, Billing},
	{"context_length_exceeded", 400, Context},
	{"The input token count (1200000) exceeds what the model takes", 400, Context},
	{"Your input exceeds the context window", 0, Context},
	{"Rate limit on tokens per min (TPM): Limit 9000, Used 0, Requested 12000.", 429, Context},
	{"Rate limit on tokens per min (TPM): Limit 9000, Used 8000, Requested 2000.", 429, UsageLimit},
	{"Approaching your weekly usage limit · resets 5pm", 0, Other},
	{"You have less than 10% of your 5h limit left", 0, Other},
	{"MCP error: rate limit exceeded", 0, Other},
	{"write /tmp/x: disk quota exceeded", 0, Other},
	{"context deadline exceeded", 0, Other},
	{"Turn limit reached", 0, Other},
	{"You have hit your 5-hour (rolling) Large 4.5 limit", 0, UsageLimit},
	{"No premium requests left", 0, UsageLimit},
	{"You are sending requests too fast", 0, UsageLimit},
	{"This key is at its max TPM", 0, UsageLimit},
	{"The model has reached capacity", 429, Overloaded},
	{"You have used up your included credits", 429, Billing},
	{"Your balance is $0.00.", 0, Billing},
	{"Rate limited, though your balance is $0.50.", 0, UsageLimit},
	{"That model is not available on your current plan", 403, Billing},
	{"Your login session has expired", 0, Auth},
	{"Could not find any credentials", 0, Auth},
	{"parse: invalid token at line 3", 0, Other},
	{"Total request tokens (9000) exceed the maximum", 400, Context},
	{"panic in internal/rate_limit.go:12", 0, Other},
	{"ReferenceError: throttle is not defined", 0, Other},
	{"syntax error on line 429 of main.go, see https://example.com/rate-limits", 0, Other},
}

func TestClass(t *testing.T) {
	t.Parallel()
	for _, c := range classCases {
		got := Classify(c.text, c.status, noon)
		if got.Class != c.want {
			t.Errorf("Classify(%q, %d) = %s, want %s", c.text, c.status, got.Class, c.want)
		}
	}
}

var resetCases = map[string]time.Time{
	"try again later":                               {},
	"try again in a moment":                         {},
	"Retrying in 4 seconds":                         {},
	"at most 50 requests in 5 hours":                {},
	"try again in 99999999999999999999 days":        {},
	"resets Feb 30, 2026":                           {},
	"resets 27:90":                                  {},
	`{"resets_at":0,"retry_after":null}`:            {},
	"retry 3/10":                                    {},
	"0 minutes remaining":                           {},
	"resets every 5 hours":                          {},
	"try again in half an hour":                     noon.Add(30 * time.Minute),
	"try again in sixteen hours":                    noon.Add(16 * time.Hour),
	"try again in forty-five seconds":               noon.Add(45 * time.Second),
	"try again in 1,800 seconds":                    noon.Add(30 * time.Minute),
	"wait 5-10 more minutes":                        noon.Add(5 * time.Minute),
	"try again later (in 20s)":                      noon.Add(20 * time.Second),
	"You can use this model again in 2 hours":       noon.Add(2 * time.Hour),
	"The window ends within 15m":                    noon.Add(15 * time.Minute),
	"blocked for 90 seconds":                        noon.Add(90 * time.Second),
	"3h 20m until the next reset":                   noon.Add(200 * time.Minute),
	"resets in 4:32":                                noon.Add(272 * time.Second),
	"resets 06-12 09:00:00 UTC":                     utc("2026-06-12 09:00:00"),
	"resets 13/6 at 3pm":                            utc("2026-06-13 13:00:00"),
	"resets on 6/12/26":                             utc("2026-06-11 22:00:00"),
	"resets 3pm Eastern European Summer Time":       utc("2026-06-10 12:00:00"),
	"resets 9pm India Standard Time":                utc("2026-06-10 15:30:00"),
	"resets 9pm [Asia/Tokyo]":                       utc("2026-06-10 12:00:00"),
	"resets 3pm (EST5EDT)":                          utc("2026-06-10 19:00:00"),
	"try again in 250ms.":                           noon.Add(250 * time.Millisecond),
	"Try again in 1m2.5s":                           noon.Add(62500 * time.Millisecond),
	"retry after 7 seconds":                         noon.Add(7 * time.Second),
	"wait about an hour":                            noon.Add(time.Hour),
	"resets in 2 days, 3 hrs and\n4 minutes":        noon.Add(51*time.Hour + 4*time.Minute),
	"Try again in ~90 min.":                         noon.Add(90 * time.Minute),
	"try again in 3 minute(s)":                      noon.Add(3 * time.Minute),
	"请 30 秒后重试":                                     noon.Add(30 * time.Second),
	"Retry-After: 45":                               noon.Add(45 * time.Second),
	"retry after 45.":                               noon.Add(45 * time.Second),
	`{\"retryDelay\": \"12s\"}`:                     noon.Add(12 * time.Second),
	`{"retryAfterMs":1500}`:                         noon.Add(1500 * time.Millisecond),
	`{"retry_after":"PT1M30S"}`:                     noon.Add(90 * time.Second),
	`{"resets_in_seconds":600} (reset after 2s)`:    noon.Add(10 * time.Minute),
	`{"resets_in_seconds":5,"resetsAt":1781100000}`: time.Unix(1781100000, 0),
	`{'x-ratelimit-reset': '1781100000500'}`:        time.UnixMilli(1781100000500),
	"resets at 1781100000":                          time.Unix(1781100000, 0),
	`"quotaResetTimeStamp":"2026-06-11T01:02:03Z"`:  utc("2026-06-11 01:02:03"),
	"until 2026-06-11T01:02:03.5-07:00":             utc("2026-06-11 08:02:03.5"),
	"You regain access on 2026-07-01 at 00:00 UTC.": utc("2026-07-01 00:00:00"),
	"continuing automatically at 1:20pm":            utc("2026-06-10 11:20:00"),
	"resets at 2026-06-10 20:00:00":                 utc("2026-06-10 18:00:00"),
	"[1310] resets at 2026-06-10 20:00:00":          utc("2026-06-10 12:00:00"),
	"限额将在 2026-06-10 20:00:00 重置":                   utc("2026-06-10 12:00:00"),
	"Retry-After: Wed, 10 Jun 2026 10:05:00 GMT":    utc("2026-06-10 10:05:00"),
	"resets in 01:30:00":                            noon.Add(90 * time.Minute),
	"resume your work here at 3pm":                  utc("2026-06-10 13:00:00"),
	"resets 3pm":                                    utc("2026-06-10 13:00:00"),
	"resets 3pm - upgrade for more":                 utc("2026-06-10 13:00:00"),
	"resets 12pm":                                   noon,
	"resets 12am":                                   utc("2026-06-10 22:00:00"),
	"resets 11:59\u202fAM":                          utc("2026-06-11 09:59:00"),
	"resets 4 p.m. (America/Argentina/Salta)":       utc("2026-06-10 19:00:00"),
	"resets 9am (Etc/GMT-14)":                       utc("2026-06-10 19:00:00"),
	"resets 9pm (Nowhere/Known)":                    utc("2026-06-10 19:00:00"),
	"resets at 18:15 (UTC+5:45)":                    utc("2026-06-10 12:30:00"),
	"resets at midnight Pacific Time":               utc("2026-06-11 07:00:00"),
	"resets at 9:00 EDT":                            utc("2026-06-10 13:00:00"),
	"resets tomorrow at 1pm":                        utc("2026-06-11 11:00:00"),
	"resets Wednesday 9am":                          utc("2026-06-17 07:00:00"),
	"resets 9am on Friday":                          utc("2026-06-12 07:00:00"),
	"resets Jan 3 at 9am":                           utc("2027-01-03 08:00:00"),
	"resets Jun 10, 9am":                            utc("2026-06-10 07:00:00"),
	"resets on 1 July":                              utc("2026-06-30 22:00:00"),
	"resets 14:00 on 12 Jun":                        utc("2026-06-12 12:00:00"),
	"try again at Sept 2nd, 2026 12:03 AM.":         utc("2026-09-01 22:03:00"),
	"resets on 6/12/2026, 3:04:05 PM":               utc("2026-06-12 13:04:05"),
}

func TestReset(t *testing.T) {
	t.Parallel()
	for text, want := range resetCases {
		got := Classify("Rate limited. "+text, 0, noon)
		if got.Class != UsageLimit || !got.ResetAt.Equal(want) {
			t.Errorf("%q: got %s at %v, want %v", text, got.Class, got.ResetAt.UTC(), want.UTC())
		}
	}
}

func TestResetAcrossAChangeOfClocks(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ now, clock, want string }{
		{"2026-11-01 04:00:00", "1:30am", "2026-11-01 05:30:00"}, // shows twice: the first
		{"2026-11-01 05:45:00", "1:30am", "2026-11-01 06:30:00"}, // the first has passed
		{"2026-11-01 06:45:00", "1:30am", "2026-11-02 06:30:00"}, // both have
		{"2026-10-31 20:00:00", "9am", "2026-11-01 14:00:00"},
		{"2026-03-08 05:00:00", "2:30am", "2026-03-08 07:30:00"}, // never shows
		{"2026-03-07 20:00:00", "9am", "2026-03-08 13:00:00"},
		{"2026-03-07 14:00:40", "9am", "2026-03-07 14:00:00"}, // seconds were dropped
	} {
		got := Classify("resets "+c.clock+" (America/New_York)", 429, utc(c.now)).ResetAt
		if !got.Equal(utc(c.want)) {
			t.Errorf("%s seen at %s: got %v, want %s", c.clock, c.now, got.UTC(), c.want)
		}
	}
}

func TestLongTextKeepsBothEnds(t *testing.T) {
	t.Parallel()
	got := Classify("Too many requests "+strings.Repeat("padding ", 1<<20)+"(reset after 9s)", 0, noon)
	if want := (Failure{UsageLimit, noon.Add(9 * time.Second)}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestResetFromHeaders(t *testing.T) {
	t.Parallel()
	for lines, want := range map[string]time.Time{
		"Date: Wed, 10 Jun 2026 10:00:00 GMT":                          {},
		"Retry-After: soon":                                            {},
		"Retry-After: -4":                                              {},
		"Retry-After: NaN":                                             {},
		"Retry-After: 20\nX-Ratelimit-Reset: 99":                       noon.Add(20 * time.Second),
		"Retry-After: 2\nRetry-After-Ms: 1200":                         noon.Add(1200 * time.Millisecond),
		"Retry-After: Wed, 10 Jun 2026 11:00:00 GMT":                   noon.Add(time.Hour),
		"Anthropic-Ratelimit-Unified-Reset: 1781100000":                time.Unix(1781100000, 0),
		"Anthropic-Ratelimit-Tokens-Reset: 2026-06-10T10:00:30Z":       noon.Add(30 * time.Second),
		"X-Ratelimit-Reset-Tokens: 6s\nX-Ratelimit-Reset-Requests: 1h": noon.Add(6 * time.Second),
		"X-Ratelimit-Reset-Tokens: 6s\nX-Ratelimit-Reset-Requests: 1h\nX-Ratelimit-Remaining-Requests: 0":                           noon.Add(time.Hour),
		"X-Codex-Primary-Reset-After-Seconds: 60\nX-Codex-Secondary-Reset-After-Seconds: 7200\nX-Codex-Secondary-Used-Percent: 100": noon.Add(2 * time.Hour),
	} {
		h := http.Header{}
		for line := range strings.SplitSeq(lines, "\n") {
			name, value, _ := strings.Cut(line, ": ")
			h.Set(name, value)
		}
		if got := ResetFromHeaders(h, noon); !got.Equal(want) {
			t.Errorf("%q: got %v, want %v", lines, got, want)
		}
	}
}

func TestDropped(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		"dial tcp 127.0.0.1:9: connect: connection refused": true,
		`Post "http://127.0.0.1:9/v1": EOF`:                 true,
		"read ECONNRESET":                                   true,
		"Unable to connect to API (ConnectionRefused)":      true,
		"The request timed out":                             true,
		"stream disconnected before completion":             true,
		"TypeError: fetch failed":                           true,
		"connection error: certificate has expired":         false,
		"the command timed out":                             false,
		"model not found":                                   false,
		"":                                                  false,
	} {
		if got := Dropped(text); got != want {
			t.Errorf("Dropped(%q) = %v", text, got)
		}
	}
}

func FuzzClassify(f *testing.F) {
	for _, c := range classCases {
		f.Add(c.text, c.status)
	}
	for text := range resetCases {
		f.Add(text, http.StatusTooManyRequests)
	}
	f.Fuzz(func(t *testing.T, text string, status int) {
		got := Classify(text, status, noon)
		if !got.ResetAt.IsZero() && got.Class != UsageLimit && got.Class != Overloaded {
			t.Errorf("%s has a reset time", got.Class)
		}
		for _, reset := range []time.Time{got.ResetAt, ResetFromHeaders(http.Header{"Retry-After": {text}}, noon)} {
			if !reset.IsZero() && reset.Sub(noon).Abs() > horizon {
				t.Errorf("reset at %v", reset)
			}
		}
		Dropped(text)
	})
}

func BenchmarkClassify(b *testing.B) {
	for name, text := range map[string]string{
		"typical": "Weekly limit reached · resets Jun 12, 9am (Europe/Lisbon)",
		"1MB":     strings.Repeat("limit resets at on ", 1<<20/19),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Classify(text, 429, noon)
			}
		})
	}
}
