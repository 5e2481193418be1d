package plaintext

import "fmt"

// Count writes a number with a noun whose plural ends in s: 1 file, 2 files.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Cost writes US dollars. It is empty if none were spent, or the agent does not say.
func Cost(usd float64) string {
	switch {
	case usd <= 0:
		return ""
	case usd < 0.005:
		return "<$0.01"
	}
	return fmt.Sprintf("$%.2f", usd)
}
