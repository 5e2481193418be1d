// Package failure reads a provider's error: what kind it is, and when a limit lifts.
//
// Give it error text only, never an answer or a tool's output, and prefer an
// agent's structured signals where it has them.
package failure

import (
	"regexp"
	"strings"
	"sync"
	"time"
)

// Class says what would mend a failure.
type Class string

// The classes of failure.
const (
	UsageLimit Class = "usage_limit" // an allowance is spent; waiting mends it
	Overloaded Class = "overloaded"  // the provider is short of capacity; retry soon
	Billing    Class = "billing"     // the account needs money or another plan
	Auth       Class = "auth"        // the person must log in or mend a key
	Context    Class = "context"     // the request is too large, however long one waits
	Other      Class = "other"
)

// Failure is a classified error.
type Failure struct {
	Class Class
	// ResetAt is when the text says to try again, with no safety margin. It is zero
	// if the text does not say, and for every class but UsageLimit and Overloaded.
	// It can lie in the past.
	ResetAt time.Time
}

// Classify reads an error's text and its HTTP status (0 if unknown). The text
// outranks the status, because gateways wrap one status in another. A time that
// names no zone is read in the location of now.
func Classify(text string, status int, now time.Time) Failure {
	text = tidy(text)
	class := classOf(text, status, now)
	if class != UsageLimit && class != Overloaded {
		return Failure{Class: class}
	}
	return Failure{Class: class, ResetAt: resetIn(text, now)}
}

// Dropped reports whether text describes a connection that failed: refused, reset,
// timed out or cut short. Ask Classify first, since a stream that ended on a limit
// is often reported as a disconnection too.
func Dropped(text string) bool {
	w := words(tidy(text))
	return dropped().MatchString(w) && !notDropped().MatchString(w)
}

// Providers put the cause first and gateways append to it, so only the two ends of
// a long text are read. This bounds the work whatever the input.
const (
	headBytes = 6 << 10
	tailBytes = 2 << 10
)

// lazy compiles a pattern on first use, so that start-up does not pay for it.
func lazy(alternatives ...string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(strings.Join(alternatives, "|"))
	})
}

var (
	colourCode = lazy(`\x1b\[[0-9;]*m`)
	link       = lazy(`https?://[^\s"')]+`)
	fileName   = lazy(`[\w./-]+\.(?:go|py|rs|[cm]?[jt]sx?|java|rb|md)\b`)
	camelHump  = lazy(`([a-z])([A-Z])`)

	// Errors arrive as JSON quoted inside JSON, to any depth.
	unescape = sync.OnceValue(func() *strings.Replacer {
		return strings.NewReplacer(
			`\u0027`, "'", `\u2019`, "'", `\u002b`, "+", `\u002B`, "+", `\u00b7`, "·", `\u202f`, " ", `\u00a0`, " ",
			`\n`, " ", `\r`, " ", `\t`, " ", `\`, "",
			"’", "'", "‘", "'", "−", "-", "（", "(", "）", ")", "**", "", "│", " ",
		)
	})
)

// tidy bounds text and undoes what quoting and terminals did to it.
func tidy(text string) string {
	if len(text) > headBytes+tailBytes {
		text = text[:headBytes] + " … " + text[len(text)-tailBytes:]
	}
	text = colourCode().ReplaceAllString(text, "")
	return strings.Join(strings.Fields(unescape().Replace(text)), " ")
}

// words spells prose and identifiers alike ("rate limit", "rate_limit", "RateLimit"),
// and drops links and source files, whose paths speak of billing and limits whatever the error.
func words(text string) string {
	text = fileName().ReplaceAllString(link().ReplaceAllString(text, " "), " ")
	text = camelHump().ReplaceAllString(text, "$1 $2")
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' {
			return ' '
		}
		return r
	}, strings.ToLower(text))
}
