package main

import (
	"fmt"
	"html"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

// Sizes in pixels.
const cellWidth, cellHeight, fontSize, baseline, padding = 9, 20, 15, 15, 16

const background, foreground = "#16181d", "#d7dae0"

// palette is a dark terminal's first eight colours.
var palette = [...]string{background, "#e06c75", "#98c379", "#e5c07b", "#61afef", "#c678dd", "#56b6c2", foreground}

// strokes draws the box characters, which in a font do not meet across rows.
// Each starts at the top left of its cell.
var strokes = map[string]string{
	"─": "m0 10h9", "│": "m4.5 0v20",
	"╭": "m9 10q-4.5 0-4.5 4.5v5.5", "╮": "m0 10q4.5 0 4.5 4.5v5.5",
	"╰": "m9 10q-4.5 0-4.5-4.5v-5.5", "╯": "m0 10q4.5 0 4.5-4.5v-5.5",
}

func svg(screen [][]uv.Cell) string {
	var b strings.Builder
	width, height := len(screen[0])*cellWidth+2*padding, len(screen)*cellHeight+2*padding
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" height="%[2]d" font-size="%d" `+
		`font-family="Menlo, 'DejaVu Sans Mono', Consolas, monospace">`+"\n", width, height, fontSize)
	fmt.Fprintf(&b, `<rect width="100%%" height="100%%" rx="8" fill="%s"/>`+"\n", background)
	for y, row := range screen {
		for x := 0; x < len(row); {
			end := x + 1
			for end < len(row) && row[end].Style.Equal(&row[x].Style) && kind(row[end]) == kind(row[x]) {
				end++
			}
			b.WriteString(run(row[x:end], padding+x*cellWidth, padding+y*cellHeight))
			x = end
		}
	}
	return b.String() + "</svg>\n"
}

// kind parts a row into words, each of which is placed by itself, so that the
// grid holds in any font.
func kind(c uv.Cell) string {
	switch {
	case strokes[c.Content] != "":
		return "stroke"
	case strings.TrimSpace(c.Content) == "":
		return "space"
	}
	return "word"
}

func run(cells []uv.Cell, left, top int) string {
	style, colour, attributes := cells[0].Style, foreground, ""
	if c, ok := style.Fg.(ansi.BasicColor); ok {
		colour = palette[int(c)%len(palette)]
	}
	if style.Attrs&uv.AttrFaint != 0 {
		attributes += ` opacity=".55"`
	}
	if style.Attrs&uv.AttrBold != 0 {
		attributes += ` font-weight="bold"`
	}
	var text, path strings.Builder
	for i, c := range cells {
		text.WriteString(html.EscapeString(c.Content))
		fmt.Fprintf(&path, "M%d %d%s", left+i*cellWidth, top, strokes[c.Content])
	}
	switch kind(cells[0]) {
	case "stroke":
		return fmt.Sprintf(`<path d="%s" fill="none" stroke="%s"%s/>`+"\n", &path, colour, attributes)
	case "word":
		return fmt.Sprintf(`<text x="%d" y="%d" textLength="%d" fill="%s"%s>%s</text>`+"\n",
			left, top+baseline, len(cells)*cellWidth, colour, attributes, &text)
	}
	return ""
}
