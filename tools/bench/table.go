//go:build linux

package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// table gathers samples, and prints each cell's median. Rows and columns keep the order in which
// they were first named.
type table struct {
	rows, columns []string
	samples       map[cell][]float64
}

// never is the time taken by what was not drawn within the terminal's patience.
const never = math.MaxFloat64

type cell struct{ row, column string }

func (t *table) add(row, column string, sample float64) {
	if !slices.Contains(t.rows, row) {
		t.rows = append(t.rows, row)
	}
	if !slices.Contains(t.columns, column) {
		t.columns = append(t.columns, column)
	}
	if t.samples == nil {
		t.samples = map[cell][]float64{}
	}
	t.samples[cell{row, column}] = append(t.samples[cell{row, column}], sample)
}

func (t *table) median(row, column string) float64 {
	return percentile(t.samples[cell{row, column}], 50)
}

// String returns the table as Markdown.
func (t *table) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "| | %s |\n|---|%s\n", strings.Join(t.columns, " | "), strings.Repeat("--:|", len(t.columns)))
	for _, row := range t.rows {
		fmt.Fprintf(&out, "| %s |", row)
		for _, column := range t.columns {
			if len(t.samples[cell{row, column}]) > 0 {
				out.WriteString(" " + figure(t.median(row, column)))
			}
			out.WriteString(" |")
		}
		out.WriteString("\n")
	}
	return out.String()
}

// figure keeps no more decimals than a measurement can bear.
func figure(value float64) string {
	switch {
	case value == never:
		return "never"
	case value >= 10 || value == 0:
		return fmt.Sprintf("%.0f", value)
	case value >= 1:
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.2f", value)
}

// percentile returns the sample that has p percent of the samples below it.
func percentile(samples []float64, p int) float64 {
	return slices.Sorted(slices.Values(samples))[len(samples)*p/100]
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }
