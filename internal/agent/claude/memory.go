package claude

import (
	"cmp"
	"slices"

	"magi/agentproto"
	"magi/internal/agent"
)

// memory is what a new process needs to know of the conversation and is not
// told by the CLI, which reports changes to the checklist, and running totals.
type memory struct {
	Session string `json:"session"`
	// Reported is the CLI's total at its last result, and nil if that is not known.
	Reported *agentproto.Usage `json:"reported"`
	Todos    []todo            `json:"todos"`

	dir string
}

type todo struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
	Status  string `json:"status"`
}

func recall(opts agent.Options) memory {
	m := agent.Recall[memory](opts.Dir)
	switch {
	case opts.Resume == "":
		m = memory{Reported: &agentproto.Usage{}}
	case opts.ForkAt != "": // it gets an id of its own, and may count on from the original's totals
		m = memory{}
	case m.Session != opts.Resume:
		m = memory{Session: opts.Resume}
	}
	m.dir = opts.Dir
	return m
}

func (m memory) save() { agent.Remember(m.dir, m) }

// bind notes the id of the CLI's session.
func (t *translator) bind(session string) {
	if session == "" || session == t.memory.Session {
		return
	}
	if len(t.memory.Todos) > 0 {
		t.emit(agentproto.Todos{Items: []agentproto.Todo{}})
	}
	if t.memory.Session != "" { // it was cleared
		t.memory.Reported, t.memory.Todos = &agentproto.Usage{}, nil
	}
	t.memory.Session = session
	t.memory.save()
	t.emit(agent.Bound{Resume: session})
}

func keepsTodos(tool string) bool {
	return slices.Contains([]string{"TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "TodoWrite"}, tool)
}

func (t *translator) updateTodos(c *call, result toolResult) {
	todos, in := t.memory.Todos, c.input
	switch i := slices.IndexFunc(todos, func(item todo) bool { return item.ID == in.TodoID }); {
	case c.Name == "TaskCreate" && result.Todo.ID != "":
		todos = append(todos, result.Todo)
	case c.Name == "TaskList" && result.Todos != nil:
		todos = result.Todos
	case c.Name == "TaskUpdate" && i >= 0 && in.Status == "deleted":
		todos = slices.Delete(todos, i, i+1)
	case c.Name == "TaskUpdate" && i >= 0:
		todos[i].Subject, todos[i].Status = cmp.Or(in.Subject, todos[i].Subject), cmp.Or(in.Status, todos[i].Status)
	case c.Name == "TodoWrite" && c.ParentID == "":
		todos = nil
		for _, item := range in.Todos {
			todos = append(todos, todo{Subject: item.Content, Status: item.Status})
		}
	default:
		return
	}
	t.memory.Todos = todos
	t.memory.save()

	items := make([]agentproto.Todo, len(todos))
	for i, item := range todos {
		items[i] = agentproto.Todo{Text: item.Subject, State: agent.TodoState(item.Status)}
	}
	t.emit(agentproto.Todos{Items: items})
}
