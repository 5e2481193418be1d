package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"unicode/utf8"

	"magi/internal/plaintext"
)

// line makes text safe for one cell of a terminal.
func line(text string) string { return plaintext.Line(text) }

// table aligns rows. It can be written in parts, between which a column may only widen.
type table struct {
	out    io.Writer
	rows   [][]string
	widths []int
}

func (t *table) row(cells ...string) {
	for i := range cells {
		if cells[i] = line(cells[i]); i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], utf8.RuneCountInString(cells[i]))
	}
	t.rows = append(t.rows, cells)
}

func (t *table) flush() error {
	const gap = 2
	var text []byte
	for _, cells := range t.rows {
		for i, cell := range cells {
			text = append(text, cell...)
			for range t.widths[i] + gap - utf8.RuneCountInString(cell) {
				text = append(text, ' ')
			}
		}
		text = append(bytes.TrimRight(text, " "), '\n')
	}
	t.rows = t.rows[:0]
	_, err := t.out.Write(text)
	return err
}

// jsonLines writes a line for each item.
func jsonLines[T, L any](out io.Writer, items []T, lineOf func(T) L) error {
	buffered := bufio.NewWriter(out)
	encoder := json.NewEncoder(buffered)
	for _, item := range items {
		if err := encoder.Encode(lineOf(item)); err != nil {
			return err
		}
	}
	return buffered.Flush()
}
