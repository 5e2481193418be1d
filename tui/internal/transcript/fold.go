package transcript

import (
	"maps"
	"slices"

	"magi/agentproto"
)

// A fold turns consecutive events into blocks. Live events go into one, and each page of history
// into one of its own, which is then joined to the front.
type fold struct {
	blocks []*block
	byKey  map[key]*block

	stopping   bool
	stoppedRun string // whose end Stop's note has told already
	lastRun    agentproto.RunStarted
}

func newFold() fold { return fold{byKey: map[key]*block{}} }

func (f *fold) apply(e agentproto.Event) {
	switch data := e.Data.(type) {
	case agentproto.InputPersisted:
		f.put(e, key{promptKey, data.MessageID}, &prompt{data})
	case agentproto.MessageDelta:
		f.message(e, data.MessageID, data.Kind).append(data.Text)
	case agentproto.MessageReconcile:
		f.message(e, data.MessageID, data.Kind).reconcile(data)
	case agentproto.Tool:
		f.updateTool(e, data)
	case agentproto.ToolOutput:
		call, _ := f.tool(e, data.ToolID)
		call.output.append(data.Text, data.Gap)
	case agentproto.Approval:
		a := f.approval(e, data.ApprovalID)
		a.ask(data)
		if data.ToolID != "" && data.Kind != agentproto.AskPlan && data.Kind != agentproto.AskQuestion {
			call, b := f.tool(e, data.ToolID)
			call.approval, a.call = a, b
		}
	case agentproto.ApprovalResolved:
		f.approval(e, data.ApprovalID).resolve(data, e.At)
	case agentproto.Todos:
		f.replace(e, key{todosKey, e.RunID}, &todos{data.Items})
	default:
		f.applyNote(e)
	}
}

// applyNote handles the events that draw a remark, which never changes afterwards.
func (f *fold) applyNote(e agentproto.Event) {
	switch data := e.Data.(type) {
	case agentproto.RunStarted:
		f.note(e, key{}, startNote(data, f.lastRun))
		f.lastRun, f.stopping = data, false
	case agentproto.RunFinished:
		if stopped := f.stopping || e.RunID != "" && e.RunID == f.stoppedRun; !stopped || data.Outcome != agentproto.Cancelled {
			f.note(e, key{}, finishNote(data))
		}
	case agentproto.Limit:
		f.note(e, key{}, limitNote(data, e.At))
	case agentproto.RunResumed:
		f.note(e, key{}, resumeNote(data, e.At))
	case agentproto.StopStarted:
		f.stopping = true
	case agentproto.StopFinished:
		f.stopping, f.stoppedRun = false, e.RunID
		f.note(e, key{}, stopNote(data))
	case agentproto.Task:
		if data.Findings != "" {
			f.put(e, key{taskKey, data.TaskID}, newFindings(data))
		} else if data.State != agentproto.WorkStopped || !f.stopping { // Stop's own note names it
			f.note(e, key{taskKey, data.TaskID}, taskNote(data))
		}
	case agentproto.Forked:
		f.note(e, key{}, forkNote(data))
	case agentproto.RaceStarted:
		f.note(e, key{}, raceNote(data))
	case agentproto.Handoff:
		f.note(e, key{}, handoffNote(data))
	case agentproto.Checkpoint:
		f.note(e, key{checkpointKey, e.RunID}, checkpointNote(data))
	case agentproto.Rewound:
		f.note(e, key{}, rewindNote(data))
	case agentproto.Merged:
		f.note(e, key{}, mergeNote(data))
	case agentproto.Notice:
		f.note(e, key{}, noticeNote(data))
	case agentproto.Unknown:
		f.note(e, key{}, unknownNote(data))
	}
}

func (f *fold) note(e agentproto.Event, k key, n *note) {
	if n != nil {
		f.put(e, k, n)
	}
}

// add puts a new block at the end.
func (f *fold) add(e agentproto.Event, k key, it item) *block {
	b := &block{item: it, key: k, pos: e.Pos}
	f.blocks = append(f.blocks, b)
	if k != (key{}) {
		f.byKey[k] = b
	}
	return b
}

// put adds an item, or puts it in the place of the one with its key.
func (f *fold) put(e agentproto.Event, k key, it item) {
	if b := f.byKey[k]; b != nil {
		b.item = it
		b.touch()
		return
	}
	f.add(e, k, it)
}

// replace adds an item, and hides the earlier one with its key.
func (f *fold) replace(e agentproto.Event, k key, it item) {
	if b := f.byKey[k]; b != nil {
		b.item = nothing{}
	}
	f.add(e, k, it)
}

// changing returns the item with a key, which it adds if need be, and marks its block as changed.
func changing[T any, P interface {
	*T
	item
}](f *fold, e agentproto.Event, k key) (P, *block) {
	b := f.byKey[k]
	if b == nil {
		b = f.add(e, k, P(new(T)))
	}
	b.touch()
	it, _ := b.item.(P) // a kind of key has one type of item
	return it, b
}

func (f *fold) message(e agentproto.Event, id string, kind agentproto.MessageKind) *message {
	m, _ := changing[message](f, e, key{messageKey, id})
	m.reasoning = kind == agentproto.KindReasoning
	return m
}

func (f *fold) approval(e agentproto.Event, id string) *approval {
	a, _ := changing[approval](f, e, key{approvalKey, id})
	return a
}

func (f *fold) tool(e agentproto.Event, id string) (*tool, *block) {
	return changing[tool](f, e, key{toolKey, id})
}

func (f *fold) updateTool(e agentproto.Event, data agentproto.Tool) {
	count := len(f.blocks)
	call, b := f.tool(e, data.ToolID)
	first := call.hidden() && b.parent == nil
	if call.update(data); !first || !f.nest(b) {
		return
	}
	if len(f.blocks) > count {
		f.blocks = slices.Delete(f.blocks, count, count+1)
	} else { // its approval came first; the view counts blocks, so one must stay in its place
		f.blocks[slices.Index(f.blocks, b)] = &block{item: nothing{}, pos: b.pos}
	}
}

// nest puts a call under its subagent, and reports whether that is here to take it.
func (f *fold) nest(b *block) bool {
	call, ok := b.item.(*tool)
	if !ok || call.ParentID == "" {
		return false
	}
	parent := f.byKey[key{toolKey, call.ParentID}]
	if parent == nil || parent.root() == b {
		return false
	}
	subagent, _ := parent.item.(*tool)
	subagent.children, b.parent = append(subagent.children, b), parent
	b.touch()
	return true
}

// prepend joins the fold of earlier events to the front. An item that has events on both sides
// becomes one.
func (f *fold) prepend(older fold) {
	if len(f.blocks) == 0 {
		f.lastRun = older.lastRun
	}
	all := slices.Concat(older.blocks, f.blocks)
	joined := map[*block]bool{}
	for k, early := range older.byKey {
		if late := f.byKey[k]; late != nil {
			if joined[late] = join(early, late); !joined[late] {
				early.item = nothing{}
				delete(older.byKey, k)
			}
		}
	}
	maps.Copy(f.byKey, older.byKey)
	f.blocks = slices.DeleteFunc(all, func(b *block) bool { return joined[b] || f.nest(b) })
}

// join moves what late knows into early, and reports false if late simply replaces it.
func join(early, late *block) bool {
	defer early.touch()
	switch it := early.item.(type) {
	case *message:
		rest, _ := late.item.(*message)
		it.join(rest)
	case *approval:
		rest, _ := late.item.(*approval)
		it.join(rest)
	case *tool:
		rest, _ := late.item.(*tool)
		it.join(rest, early)
		if late.parent != nil {
			siblings, _ := late.parent.item.(*tool)
			siblings.children = slices.DeleteFunc(siblings.children, func(b *block) bool { return b == late })
			late.item = nothing{}
			late.touch()
		}
	default:
		return false
	}
	return true
}

// nothing stands in for an item that a later one has replaced.
type nothing struct{}

func (nothing) draw(look) []string { return nil }
func (nothing) hidden() bool       { return true }
func (nothing) texts() []string    { return nil }
