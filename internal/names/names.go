// Package names says what tools, agents and models are called before people, so
// that they are called the same everywhere. A name is as untrusted as its source.
package names

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"magi/agentproto"
)

// tools are those whose own names say little.
var tools = map[string]string{
	"Exit plan mode":    "Propose the plan",
	"Ask user question": "Ask",
	"Ask user":          "Ask",
	"Task stop":         "Stop a task",
	"Task output":       "Read a task's output",
	"Write stdin":       "Type into a command",
}

// Tool puts an agent's name for a tool into words: mcp__tickets__get_ticket is
// "Get ticket (tickets)". A name that is in words already stays as it is.
func Tool(name string) string {
	if name == "" || strings.ContainsAny(name, " /") {
		return cmp.Or(name, "Tool")
	}
	for _, separator := range []string{"__", "."} {
		if server, tool, ok := strings.Cut(strings.TrimPrefix(name, "mcp__"), separator); ok && server != "" && tool != "" {
			return words(tool) + " (" + server + ")"
		}
	}
	return cmp.Or(tools[words(name)], words(name))
}

// words parts a name at its underscores, hyphens and humps, and gives it a capital.
func words(name string) string {
	var out []rune
	runes := []rune(strings.Trim(name, "_-"))
	for i, r := range runes {
		switch {
		case r == '_' || r == '-':
			r = ' '
		case i == 0:
			r = unicode.ToUpper(r)
		case unicode.IsUpper(r) && unicode.IsLower(runes[i-1]):
			out = append(out, ' ')
		}
		if startsWord := i > 0 && i+1 < len(runes) && unicode.IsLower(runes[i+1]); startsWord {
			r = unicode.ToLower(r)
		}
		out = append(out, r)
	}
	return cmp.Or(string(out), name)
}

// Call returns the name of a call's tool, and its subject unless that only repeats the name.
func Call(call agentproto.Tool) (tool, subject string) {
	if letters(call.Subject) == letters(strings.TrimPrefix(call.Name, "mcp__")) {
		return Tool(call.Name), ""
	}
	return Tool(call.Name), call.Subject
}

func letters(s string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return strings.ContainsRune(" _:.-", r) }), "")
}

// A Catalog names providers and models. What it does not list goes by its id.
type Catalog []agentproto.Provider

// Find returns a provider's entry, or one with just its id for a name.
func (c Catalog) Find(id string) agentproto.Provider {
	if i := slices.IndexFunc(c, func(p agentproto.Provider) bool { return p.ID == id }); i >= 0 {
		return c[i]
	}
	return agentproto.Provider{ID: id, Name: id}
}

// Provider returns a provider's name, such as "Claude Code".
func (c Catalog) Provider(id string) string { return cmp.Or(c.Find(id).Name, id) }

// Model returns a model's name with its provider's, such as "Claude Code · Opus 5". One that has
// no name is written as it is chosen, PROVIDER/MODEL.
func (c Catalog) Model(provider, model string) string {
	p := c.Find(provider)
	model = cmp.Or(model, p.DefaultModel)
	var name string
	if i := slices.IndexFunc(p.Models, func(m agentproto.Model) bool { return m.ID == model }); i >= 0 {
		name = p.Models[i].Name
	}
	switch {
	case name != "" && name != model && !strings.EqualFold(name, "default"):
		return c.Provider(provider) + " · " + name
	case model == "" || model == "default":
		return c.Provider(provider)
	}
	return provider + "/" + model
}
