package failure

import (
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	// phraseBytes is how far past a cue its time may reach.
	phraseBytes = 120
	// horizon is the furthest from now that a reset is believed. It keeps ids and
	// counts from being read as times.
	horizon = 400 * 24 * time.Hour
	// Numbers from these sizes up are moments since 1970, not delays.
	epochSeconds = 1e9
	epochMillis  = 1e12
)

var (
	// resetField is a JSON field or a quoted header with a number in it.
	resetField = lazy(`(?i)((?:reset|retry[_-]?(?:after|delay|at|in))[\w-]{0,16})["']?\s?[:=]\s?[\["']{0,2}(\d+(?:\.\d+)?)(?:$|["',;})\]]|\.(?:$|\D)| [^ ]*[:=])`,
		`(?i)(retry after) (\d+)(?:$|[,;)"]|\.(?:$|\D))`)
	// cue is a word that a time follows. "Retrying in" is not one: that is an agent's
	// own back-off, and says nothing of the limit.
	cue = lazy(`(?i)reset(?:s|ting)?|(?:try|use|send)(?: \w+){0,3} again|\btry\b|retry|wait|until|available|regain access|refresh(?:e[sd])?|renew(?:s|ed)?|resumes?|(?:comes?|check) back|reached\||` +
		`continu(?:es|ing) automatically|(?:limit|window|period|block) (?:expires|ends|clears|opens)|(?:limited|throttled|blocked) for|more (?:messages|requests)|` +
		`cool(?:ing)?[ _]?down|restored|replenishe[sd]|lift(?:s|ed)|将[在于]|请[在于]?(?:等待)?|重置时间`)
	filler = lazy(`(?i)^(?:[\s_:=~"',(\[：-]+|(?:at|on|in|within|later|after|for|again|about|around|approximately|roughly|least|another|up to|` +
		`is|by|time|stamp|date|delay|utc|next|this|the|your|request|tokens|requests)\b|after|at|time|stamp|delay)`)
	epoch = lazy(`^\d{10,13}(?:\.\d+)?\b`)
	// aside is what stands between a cue and its date: "resume using this model at".
	aside = lazy(`(?i)^(?: [a-z]+){1,6} (?:at|on) `)
	// stopwatch is a length of time that looks like a clock.
	// With two parts it is read as minutes, since too early a try costs least.
	stopwatch = lazy(`(?i)^ in (?:(\d+):)?(\d+):(\d\d)\b`)
	// remainder is a length of time that comes before its cue.
	remainder = lazy(`(?i)\b((?:\d[\d.]* ?[a-z]+,? (?:and )?){1,3})(?:remaining|(?:left )?(?:until|before|to) (?:\w+ ){0,2}reset)`)
	// z.ai writes Beijing time and does not say so.
	beijing = lazy(`(?i)(?:\[|code\W{1,4})13(?:0[89]|1\d)\b`, `usage limit reached for \d+ hour`, `weekly/monthly limit exhausted`,
		`\bz\.ai\b|bigmodel|zhipu`, `重置`)
)

// resetIn finds when text says to try again, or returns the zero time. A stated
// moment beats a delay, which has aged on its way here; otherwise the first wins,
// since gateways append their own guess to the provider's word.
func resetIn(text string, now time.Time) time.Time {
	var delayed time.Time
	for _, m := range resetField().FindAllStringSubmatch(text, -1) {
		at, moment := fromNumber(m[1]+m[3], m[2]+m[4], now)
		if moment && !at.IsZero() {
			return at
		}
		if delayed.IsZero() {
			delayed = at
		}
	}
	zone := now.Location()
	if beijing().MatchString(text) {
		zone = time.FixedZone("", 8*60*60)
	}
	text = gatewayNoteLast(text, !delayed.IsZero())
	for _, span := range cue().FindAllStringIndex(text, -1) {
		if at := afterCue(text[span[1]:min(len(text), span[1]+phraseBytes)], now, zone); believable(at, now) {
			return at
		}
	}
	if m := remainder().FindStringSubmatch(text); m != nil && delayed.IsZero() {
		if d, ok := parseDuration(m[1]); ok && d > 0 {
			return now.Add(d)
		}
	}
	return delayed
}

// gatewayNoteLast moves a gateway's own cool-down behind the provider's words, or
// drops it if the provider has already named a delay.
func gatewayNoteLast(text string, drop bool) string {
	rest := gatewayNote().ReplaceAllString(text, "")
	if drop {
		return rest
	}
	return rest + gatewayNote().FindString(text)
}

// afterCue reads the time that follows a cue, at once or a few words on.
func afterCue(rest string, now time.Time, zone *time.Location) time.Time {
	if m := stopwatch().FindStringSubmatch(rest); m != nil {
		rest = "0" + m[1] + "h" + m[2] + "m" + m[3] + "s"
	}
	if at := fromPhrase(skipFiller(rest), now, zone); !at.IsZero() {
		return at
	}
	at, _ := parseCalendar(rest[len(aside().FindString(rest)):], now, zone)
	return at
}

func skipFiller(phrase string) string {
	for {
		n := len(filler().FindString(phrase))
		if n == 0 {
			return phrase
		}
		phrase = phrase[n:]
	}
}

// fromPhrase reads the time that phrase begins with.
func fromPhrase(phrase string, now time.Time, zone *time.Location) time.Time {
	if d, ok := parseDuration(phrase); ok {
		return now.Add(d)
	}
	if at, ok := parseCalendar(phrase, now, zone); ok {
		return at
	}
	at, _ := fromNumber("", epoch().FindString(phrase), now)
	return at
}

// fromNumber reads a number with no unit: a moment if it is large enough to be one,
// else a delay in seconds, or in milliseconds if its name says so.
func fromNumber(name, number string, now time.Time) (at time.Time, moment bool) {
	n, err := strconv.ParseFloat(number, 64)
	if err != nil || math.IsNaN(n) || n < 0 || n >= 10*epochMillis {
		return time.Time{}, false
	}
	name = strings.ToLower(name)
	switch {
	case n >= epochMillis:
		at, moment = time.UnixMilli(int64(n)), true
	case n >= epochSeconds:
		at, moment = time.UnixMilli(int64(n*1000)), true
	case strings.HasSuffix(name, "at"):
		return time.Time{}, false // an unset moment, written as 0
	case strings.HasSuffix(name, "ms") || strings.Contains(name, "milli"):
		at = now.Add(time.Duration(n * float64(time.Millisecond)))
	default:
		at = now.Add(time.Duration(n * float64(time.Second)))
	}
	if !believable(at, now) {
		return time.Time{}, false
	}
	return at, moment
}

func believable(at, now time.Time) bool {
	return !at.IsZero() && at.Sub(now).Abs() <= horizon
}

// ResetFromHeaders reads when to try again from the headers of a refused request.
// It returns the zero time if they do not say.
func ResetFromHeaders(h http.Header, now time.Time) time.Time {
	for _, name := range []string{"Retry-After-Ms", "X-Ms-Retry-After-Ms", "Retry-After", "Anthropic-Ratelimit-Unified-Reset"} {
		if at := fromHeader(name, h.Get(name), now); !at.IsZero() {
			return at
		}
	}
	// Providers report a reset for every window, spent or not. The request can go
	// once the last spent window has reset; if none is known to be spent, the
	// soonest is worth a try.
	var lastSpent, soonest time.Time
	for name := range h {
		lower := strings.ToLower(name)
		limiter := strings.Contains(lower, "ratelimit") || strings.Contains(lower, "rate-limit") || strings.HasPrefix(lower, "x-codex-")
		if !limiter || !strings.Contains(lower, "reset") {
			continue
		}
		at := fromHeader(name, h.Get(name), now)
		switch {
		case at.IsZero():
		case windowSpent(h, lower):
			if at.After(lastSpent) {
				lastSpent = at
			}
		case soonest.IsZero() || at.Before(soonest):
			soonest = at
		}
	}
	if !lastSpent.IsZero() {
		return lastSpent
	}
	return soonest
}

// windowSpent reports whether the headers beside the named reset header show nothing left.
func windowSpent(h http.Header, reset string) bool {
	window, _, _ := strings.Cut(reset, "reset")
	used, _ := strconv.ParseFloat(h.Get(window+"used-percent"), 64) // absent reads as 0
	return used >= 100 || h.Get(window+"status") == "rejected" || h.Get(strings.Replace(reset, "reset", "remaining", 1)) == "0"
}

func fromHeader(name, value string, now time.Time) time.Time {
	value = strings.TrimSpace(value)
	if value == "" || len(value) > phraseBytes {
		return time.Time{}
	}
	at, _ := fromNumber(name, value, now)
	if at.IsZero() {
		at = fromPhrase(value, now, time.UTC)
	}
	if !believable(at, now) {
		return time.Time{}
	}
	return at
}
