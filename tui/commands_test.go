package tui_test

import "testing"

func TestNoCommandDropsAnArgument(t *testing.T) {
	w := open(t, install(t))
	for typed, complaint := range map[string]string{
		"/status now": "/status takes no argument",
		"/mode yolo":  "That is written /mode [plan|ask|edits|auto]",
		"/rewind 3":   "That is written /rewind",
	} {
		w.Type(typed, enter)
		w.See(complaint)
		w.draft(typed)
		w.Type(ctrl('u'))
	}
}
