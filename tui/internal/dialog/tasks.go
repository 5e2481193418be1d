package dialog

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"magi/agentproto"
	"magi/tui/internal/keys"
	"magi/tui/internal/remote"
	"magi/tui/internal/term"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/transcript"
	"magi/tui/internal/widget"
)

const (
	// outputRefresh makes a task's output look live.
	outputRefresh = 200 * time.Millisecond
	// outputBytes is how much of that output can be scrolled back through.
	outputBytes = 256 << 10
)

// tasks is the task panel while it has the keys.
type tasks struct {
	stack  *Stack
	chosen string // by id, since rows move as tasks end
}

// Tasks moves into the task panel.
func (s *Stack) Tasks() {
	if all := s.tasks(true); len(all) == 0 {
		s.session.Say("Nothing has run in the background yet.")
	} else {
		s.push(&tasks{stack: s, chosen: all[0].TaskID})
	}
}

// AboutTasks reports whether the dialog in sight is the task panel or a task's output.
func (s *Stack) AboutTasks() bool {
	return slices.ContainsFunc(s.open, func(d dialog) bool { _, ok := d.(*tasks); return ok })
}

// AboutWork reports whether the open dialogs show work that Ctrl+C is taken to be meant for.
func (s *Stack) AboutWork() bool {
	_, racing := s.top().(*race)
	return racing || s.AboutTasks()
}

// tasks lists the running ones and, for all, then the finished, newest first. The
// transcript tells of each one's end.
func (s *Stack) tasks(all bool) []agentproto.Task {
	list := s.session.State.RunningTasks()
	for _, t := range slices.Backward(s.session.State.Tasks) {
		if t.State != agentproto.WorkRunning && all {
			list = append(list, t)
		}
	}
	return list
}

func (t *tasks) key(k term.Key) {
	all := t.stack.tasks(true)
	list := widget.List{Index: max(0, slices.IndexFunc(all, func(task agentproto.Task) bool { return task.TaskID == t.chosen }))}
	switch {
	case keys.Tasks.Has(k), len(all) == 0:
		t.stack.pop()
	case keys.Send.Has(k) && all[list.Index].ChildID != "":
		t.stack.pop()
		t.stack.session.Switch(all[list.Index].ChildID, nil)
	case keys.Send.Has(k):
		t.stack.follow(all[list.Index])
	case keys.Kill.Has(k):
		t.stack.kill(all[list.Index])
	case list.Key(k, len(all)):
		t.chosen = all[list.Index].TaskID
	}
}

func (t *tasks) view(width, _ int) widget.Pane {
	hints := widget.Hints(keys.Either(keys.Up, keys.Down, "choose"), keys.Send.To("open"), keys.Kill.To("kill"), keys.Stop.To("stop all"), keys.Interrupt.To("back"))
	return widget.Box{}.Around(widget.Pane{Lines: []string{hints}}, width)
}

func (s *Stack) kill(t agentproto.Task) {
	if t.State == agentproto.WorkRunning {
		remote.Call(s.session.Conn, agentproto.TaskKill, agentproto.TaskParams{SessionID: s.session.State.SessionID, TaskID: t.TaskID}, s.session.Done)
	}
}

// PanelTasks counts the tasks that the panel would show.
func (s *Stack) PanelTasks() int { return len(s.tasks(s.AboutTasks())) }

// TaskPanel draws the panel in at most height rows. Beside the transcript a
// task's last line of output has a row of its own.
func (s *Stack) TaskPanel(width, height int, beside bool) []string {
	list, chosen := s.tasks(s.AboutTasks()), -1
	if t, ok := s.top().(*tasks); ok {
		chosen = max(0, slices.IndexFunc(list, func(task agentproto.Task) bool { return task.TaskID == t.chosen }))
	}
	fit := max(1, height-1)
	if beside {
		fit = max(1, fit/2)
	}
	first := max(0, chosen-fit+1)
	hint := keys.Tasks.Name()
	if len(list) > fit {
		hint = fmt.Sprintf("%d more%s%s", len(list)-fit, theme.Separator, hint)
	}
	lines := []string{text.Heading("Tasks", hint, width)}
	for i := first; i < min(len(list), first+fit); i++ {
		glyph, state := s.taskState(list[i])
		name, last := text.Excerpt(list[i].Command), text.Excerpt(list[i].LastLine)
		if i == chosen {
			name = theme.Selected.Render(name)
		}
		room := width - text.Width(state) - 3
		if !beside && last != "" {
			name = text.Truncate(name, room*3/5) + "  " + theme.Muted.Render(last)
		}
		lines = append(lines, glyph+" "+text.Pad(name, room)+" "+theme.Muted.Render(state))
		if beside && last != "" {
			lines = append(lines, "  "+theme.Muted.Render(text.Truncate(last, width-2)))
		}
	}
	return lines
}

// taskState returns a task's glyph, and its state and age in words.
func (s *Stack) taskState(t agentproto.Task) (glyph, words string) {
	took := text.Duration(max(0, t.EndedAt.Sub(t.StartedAt)))
	switch {
	case t.State == agentproto.WorkRunning:
		s.session.Loop.RedrawEvery(time.Second)
		return theme.Accent.Render(theme.Running), text.Duration(max(0, time.Since(t.StartedAt)))
	case t.ExitCode != nil && *t.ExitCode != 0 && t.State != agentproto.WorkStopped:
		return theme.Failure.Render(theme.Failed), fmt.Sprintf("exit %d %s", *t.ExitCode, took)
	case t.State == agentproto.WorkCompleted:
		return theme.Success.Render(theme.Done), took
	case t.State == agentproto.WorkFailed:
		return theme.Failure.Render(theme.Failed), "failed " + took
	}
	return theme.Muted.Render(theme.Stopped), text.Excerpt(string(t.State)) + " " + took
}

// output follows what one task prints.
type output struct {
	pager
	task agentproto.Task
	text string
	next int64
}

func (s *Stack) follow(t agentproto.Task) {
	o := &output{pager: pager{stack: s, fills: true, body: widget.Scroll{Follow: true}}, task: t}
	s.push(o)
	o.read()
}

func (o *output) current() agentproto.Task {
	all := o.stack.session.State.Tasks
	if i := slices.IndexFunc(all, func(t agentproto.Task) bool { return t.TaskID == o.task.TaskID }); i >= 0 {
		o.task = all[i]
	}
	return o.task
}

func (o *output) read() {
	s, running := o.stack.session, o.current().State == agentproto.WorkRunning
	params := agentproto.TaskReadParams{SessionID: s.State.SessionID, TaskID: o.task.TaskID, Offset: o.next}
	remote.Read(s.Conn, agentproto.TaskRead, params, func(r agentproto.TaskReadResult, err error) {
		if s.Report(err); err != nil {
			return
		}
		if r.Skipped > 0 {
			o.text += fmt.Sprintf("\n… %d bytes left out …\n", r.Skipped)
		}
		if r.Text != "" || o.text == "" {
			o.text += r.Text
			o.text = o.text[max(0, len(o.text)-outputBytes):]
			o.body.Set(func(width int) []string {
				return transcript.Output(cmp.Or(o.text, o.task.LastLine, "No output."), width)
			})
		}
		if o.next = r.Next; running {
			o.stack.again(o, outputRefresh, o.read)
		}
	})
}

func (o *output) key(k term.Key) {
	if keys.Kill.Has(k) {
		o.stack.kill(o.current())
	} else {
		o.pager.key(k)
	}
}

func (o *output) view(width, height int) widget.Pane {
	_, state := o.stack.taskState(o.current())
	o.title, o.hints = text.Excerpt(o.task.Command)+theme.Separator+state, nil
	if o.task.State == agentproto.WorkRunning {
		o.hints = []keys.Hint{keys.Kill.To("kill")}
	}
	return o.pager.view(width, height)
}
