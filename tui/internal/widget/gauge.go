package widget

import (
	"github.com/charmbracelet/bubbles/progress"

	"magi/tui/internal/theme"
)

// NearlyFull is the percentage from which the context or an allowance is a warning.
const NearlyFull = 85

// Gauge draws a percentage as a short bar and a number.
func Gauge(percent float64) string {
	const width = 15
	bar := progress.New(progress.WithWidth(width), progress.WithFillCharacters('━', '─'))
	bar.FullColor, bar.EmptyColor = "", "" // its own are not of the terminal's palette
	if percent >= NearlyFull {
		return theme.Warning.Render(bar.ViewAs(percent / 100))
	}
	return bar.ViewAs(percent / 100)
}
