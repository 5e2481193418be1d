package transcript

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/permission"
	"magi/internal/plaintext"
	"magi/tui/internal/keys"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

// tidy settles how blocks bear on their neighbours: which repeat something, and which share a row.
// It works on the whole list, so the result does not depend on where pages of history were cut.
func (t *Transcript) tidy() {
	if !t.untidy {
		return
	}
	t.untidy = false
	for i, b := range t.blocks {
		b.repeated, b.pinned, b.series = false, false, nil
		switch it := b.item.(type) {
		case *approval:
			it.markRepeats(t.blocks[:i])
		case *prompt:
			if strings.HasPrefix(it.Text, buildOpening) {
				markReplaced(t.blocks[:i])
			}
		case *todos:
			b.pinned = slices.ContainsFunc(it.items, isOpen)
		case *tool:
			b.pinned = it.waiting()
		case *note:
			b.pinned = it.limit && i == len(t.blocks)-1
		}
	}
	var open []*block
	for _, b := range t.blocks {
		thought, isMessage := b.item.(*message)
		switch {
		case b.hidden(), b.repeated:
		case lookupOf(b) != noLookup, isMessage && thought.reasoning && len(open) > 0:
			open = append(open, b)
		default:
			gather(open)
			open = nil
		}
	}
	gather(open)
}

// markRepeats finds what says the same as a plan or a question: the call that asked it, and the
// message that holds the plan.
func (a *approval) markRepeats(earlier []*block) {
	if kind := a.request.Kind; kind != agentproto.AskPlan && kind != agentproto.AskQuestion {
		return
	}
	for _, b := range slices.Backward(earlier) {
		switch it := b.item.(type) {
		case *prompt:
			return
		case *tool:
			b.repeated = b.repeated || it.ToolID != "" && it.ToolID == a.request.ToolID
		case *message:
			b.repeated = b.repeated || a.plan != nil && strings.TrimSpace(it.source()) == strings.TrimSpace(a.request.Detail)
		}
	}
}

const buildOpening = "Carry out this plan. I have approved it as it stands here.\n\n"

// BuildPrompt is the prompt that stands for a yes to a plan, when a plain yes will not do.
func BuildPrompt(plan string) string { return buildOpening + plan }

// markReplaced finds the plan that a BuildPrompt answers, and the interruption that made way for it.
func markReplaced(earlier []*block) {
	for _, b := range slices.Backward(earlier) {
		switch it := b.item.(type) {
		case *prompt:
			return
		case *approval:
			b.repeated = b.repeated || it.plan != nil && it.outcome != nil && it.outcome.Decision == agentproto.Withdrawn
		case *note:
			b.repeated = it.title == "Interrupted"
		}
	}
}

// A lookup is a call that only looks at things.
type lookup int

const (
	noLookup lookup = iota
	reading
	searching
)

// lookupOf leaves out a call that went wrong or that the person had a say in.
func lookupOf(b *block) lookup {
	call, ok := b.item.(*tool)
	switch {
	case !ok, call.State != agentproto.WorkCompleted && call.State != agentproto.WorkRunning, call.ByPerson:
		return noLookup
	case call.approval != nil && (call.approval.outcome == nil || !call.approval.outcome.Automatic):
		return noLookup
	}
	return call.lookup
}

var lookupPrograms = map[string]lookup{
	"cat": reading, "head": reading, "nl": reading, "sed": reading, "tail": reading,
	"find": searching, "grep": searching, "ls": searching, "rg": searching,
}

func classify(call agentproto.Tool) lookup {
	switch call.Kind {
	case agentproto.ToolRead:
		return reading
	case agentproto.ToolSearch:
		return searching
	case agentproto.ToolCommand: // which is how Codex reads and searches
		program, _, _ := strings.Cut(call.Subject, " ")
		if kind := lookupPrograms[program]; kind != noLookup && permission.OnlyReads(call.Subject) {
			return kind
		}
	default:
	}
	return noLookup
}

// A series is reads and searches in a row, with the reasoning between them. While it is folded,
// its first block draws one row for all.
type series struct {
	blocks []*block
	cache
}

func gather(blocks []*block) {
	for len(blocks) > 0 && lookupOf(blocks[len(blocks)-1]) == noLookup {
		blocks = blocks[:len(blocks)-1]
	}
	if len(blocks) > 1 {
		s := &series{blocks: blocks}
		for _, b := range blocks {
			b.series = s
		}
	}
}

func (s *series) animated() bool { return s != nil && slices.ContainsFunc(s.blocks, (*block).animated) }

func (s *series) head(l look) []string { return s.keep(l, s.animated(), s.draw) }

func (s *series) draw(l look) []string {
	mark, searches := stateMark(agentproto.WorkCompleted), 0
	var subjects []string
	var current string
	files := map[string]bool{}
	for _, b := range s.blocks {
		call, ok := b.item.(*tool)
		if !ok {
			continue
		}
		subject := call.subject(l)
		if call.running() {
			mark, current = call.mark(l.now), subject
		}
		if call.lookup == searching {
			searches++
		} else {
			files[subject] = true
		}
		if call.Kind == agentproto.ToolRead {
			subject = path.Base(subject)
		}
		if !slices.Contains(subjects, subject) && len(subjects) < l.width {
			subjects = append(subjects, subject)
		}
	}
	var did []string
	if len(files) > 0 {
		did = append(did, "read "+plaintext.Count(len(files), "file"))
	}
	if searches == 1 {
		did = append(did, "searched once")
	} else if searches > 1 {
		did = append(did, "searched "+plaintext.Count(searches, "time"))
	}
	title := theme.Title.Render(text.Sentence(strings.Join(did, ", ")))
	detail := theme.Muted.Render(cmp.Or(current, strings.Join(subjects, ", ")))
	return []string{text.Spread(mark+" "+title+" "+detail, theme.Muted.Render(keys.Expand.Name()), l.width)}
}
