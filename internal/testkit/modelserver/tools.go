package modelserver

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// backgroundYieldMillis is how soon Codex, which has no background flag, stops waiting for a command.
const backgroundYieldMillis = 250

// Call is a tool call in no particular agent's terms. It is fitted to the tools that a request offers.
type Call struct {
	what string
	fit  func(offered []offeredTool) (toolCall, bool)
}

type offeredTool struct {
	name, namespace string
	schema          schema
}

type schema struct {
	Properties map[string]json.RawMessage `json:"properties"`
}

// toolCall is a Call fitted to one agent.
type toolCall struct {
	id, name, namespace string
	input               string // JSON, unless freeform
	freeform            bool
}

// An argument goes under the first of its names that the tool's schema has, or is left out.
type argument struct {
	names string // separated by spaces
	value any
}

const (
	shellTools = "Bash shell bash exec_command run_shell_command"
	pathNames  = "file_path path filePath"
)

// Shell runs a command and waits for it.
func Shell(command string) Call {
	return known(shellTools, argument{"command cmd", command}, argument{"description", "Run a command"}).
		or(Scripted("exec_command", object{"cmd": command}))
}

// UnsandboxedShell asks to run a command outside the agent's sandbox. Only Codex is offered a way.
func UnsandboxedShell(command string) Call {
	input := object{"cmd": command, "sandbox_permissions": "require_escalated", "justification": "It needs more room."}
	return Tool("exec_command", encode(input)).or(Scripted("exec_command", input))
}

// BackgroundShell starts a command and leaves it running.
func BackgroundShell(command string) Call {
	return known(shellTools, argument{"command cmd", command}, argument{"description", "Start a command"},
		argument{"run_in_background background is_background", true}, argument{"yield_time_ms", backgroundYieldMillis}, argument{"mode", "async"})
}

// Read reads a file. Some agents refuse to change a file that they have not read.
func Read(path string) Call {
	return known("Read read read_file view", argument{pathNames, path}).or(Shell("cat '" + path + "'"))
}

// Write creates a file.
func Write(path, content string) Call {
	return known("Write write write_file create", argument{pathNames, path}, argument{"content file_text", content}).
		or(patch("*** Add File: " + path + "\n" + prefixLines("+", content)))
}

// Edit replaces whole lines of a file.
func Edit(path, before, after string) Call {
	return known("Edit edit replace", argument{pathNames, path}, argument{"instruction", "Replace the text"},
		argument{"old_string oldString old_text old_str old", before}, argument{"new_string newString new_text new_str new", after}).
		or(patch("*** Update File: " + path + "\n@@\n" + prefixLines("-", before) + prefixLines("+", after)))
}

// Question asks the person to choose among options.
func Question(question string, options ...string) Call {
	choices := make([]object, len(options))
	for i, option := range options {
		choices[i] = object{"label": option, "description": "Choose " + option}
	}
	ask := func(tool string, q object) Call {
		q["question"], q["header"], q["options"] = question, "Choice", choices
		return known(tool, argument{"questions", []object{q}})
	}
	return ask("AskUserQuestion ask_user_question", object{"multiSelect": false}).
		or(ask("question", object{})).
		or(deferred("message_user", "request_user_input", object{"questions": []object{
			{"id": "choice", "question": question, "header": "Choice", "options": choices},
		}}))
}

// deferred calls a tool of Codex's that it lists only once the model has searched for it.
func deferred(namespace, name string, input object) Call {
	return Call{what: name, fit: func(offered []offeredTool) (toolCall, bool) {
		_, isCodex := known("exec_command").fit(offered)
		return toolCall{name: name, namespace: namespace, input: encode(input)}, isCodex
	}}
}

// Tool calls the offered tool whose name ends in suffix, as each agent prefixes MCP tools in its own
// way. Arguments is JSON, and is sent as it is.
func Tool(suffix, arguments string) Call {
	return Call{what: "*" + suffix, fit: func(offered []offeredTool) (toolCall, bool) {
		i := slices.IndexFunc(offered, func(t offeredTool) bool { return t.name == suffix })
		if i < 0 {
			i = slices.IndexFunc(offered, func(t offeredTool) bool { return strings.HasSuffix(t.name, suffix) })
		}
		if i < 0 {
			return toolCall{}, false
		}
		return toolCall{name: offered[i].name, namespace: offered[i].namespace, input: arguments}, true
	}}
}

// Unlisted calls a tool by its exact name whether or not it is on offer: one that the agent defers
// or withholds. Only the Responses API has namespaces.
func Unlisted(namespace, name, arguments string) Call {
	return Call{what: name, fit: func([]offeredTool) (toolCall, bool) {
		return toolCall{name: name, namespace: namespace, input: arguments}, true
	}}
}

// Offers reports whether the request has a tool for call.
func (r Request) Offers(call Call) bool {
	_, ok := call.fit(r.tools)
	return ok
}

// known calls whichever of the named tools is on offer.
func known(tools string, arguments ...argument) Call {
	return Call{what: tools, fit: func(offered []offeredTool) (toolCall, bool) {
		i := slices.IndexFunc(offered, func(t offeredTool) bool { return slices.Contains(strings.Fields(tools), t.name) })
		if i < 0 {
			return toolCall{}, false
		}
		tool, input := offered[i], object{}
		for _, a := range arguments {
			for name := range strings.FieldsSeq(a.names) {
				if _, ok := tool.schema.Properties[name]; ok {
					input[name] = a.value
					break
				}
			}
		}
		return toolCall{name: tool.name, namespace: tool.namespace, input: encode(input)}, true
	}}
}

// patch is Codex's way to change files.
func patch(body string) Call {
	text := "*** Begin Patch\n" + body + "*** End Patch\n"
	return Call{what: "apply_patch", fit: func(offered []offeredTool) (toolCall, bool) {
		call, ok := known("apply_patch").fit(offered)
		call.input, call.freeform = text, true
		return call, ok
	}}.or(Scripted("apply_patch", text))
}

// Scripted calls a tool from a script, as a model of Codex's in code mode does.
func Scripted(name string, input any) Call {
	return Call{what: "exec", fit: func(offered []offeredTool) (toolCall, bool) {
		call, ok := known("exec").fit(offered)
		call.input, call.freeform = "text(await tools."+name+"("+encode(input)+"));", true
		return call, ok
	}}
}

func (c Call) or(other Call) Call {
	return Call{what: c.what + " " + other.what, fit: func(offered []offeredTool) (toolCall, bool) {
		if call, ok := c.fit(offered); ok {
			return call, true
		}
		return other.fit(offered)
	}}
}

func prefixLines(prefix, text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(prefix + strings.TrimSuffix(line, "\n") + "\n")
	}
	return out.String()
}

func resolve(calls []Call, request Request) ([]toolCall, error) {
	fitted := make([]toolCall, len(calls))
	for i, c := range calls {
		call, ok := c.fit(request.tools)
		if !ok {
			return nil, fmt.Errorf("the script calls one of [%s], but the agent offers %v", c.what, request.Tools())
		}
		call.id = newID("call")
		fitted[i] = call
	}
	return fitted, nil
}
