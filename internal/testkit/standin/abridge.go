package standin

import (
	"bytes"
	"encoding/json"
	"slices"
)

const (
	// longFrameBytes is the size from which a frame is abridged. Smaller ones are saved as they came.
	longFrameBytes = 1000
	// keptItems and keptRunes are enough to show what a list or a description is like.
	keptItems = 2
	keptRunes = 60
)

// inventories are the keys under which agents list their own commands, skills and tools, in every
// session and some in every turn. They would make up most of a recording.
var inventories = []string{
	"agents", "availableCommands", "capabilities", "categories", "commands", "gridRows",
	"skillFrontmatter", "skills", "slash_commands", "tools",
}

// abridged returns the track with the agent's inventories, descriptions and system prompts cut short.
func (t track) abridged() track {
	t = slices.Clone(t)
	for i, e := range t {
		if e.fromMagi() || len(e.JSON) < longFrameBytes {
			continue
		}
		var frame any
		decoder := json.NewDecoder(bytes.NewReader(e.JSON))
		decoder.UseNumber()
		if decoder.Decode(&frame) != nil {
			continue
		}
		var out bytes.Buffer
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		if encoder.Encode(abridge("", frame)) == nil && out.Len() < len(e.JSON) {
			t[i].JSON = out.Bytes()
		}
	}
	return t
}

func abridge(key string, value any) any {
	switch v := value.(type) {
	case map[string]any:
		delete(v, "availableSkillDetails") // Qwen Code's: the whole text of its skills, which magi does not read
		for name, field := range v {
			v[name] = abridge(name, field)
		}
	case []any:
		if slices.Contains(inventories, key) {
			v = v[:min(len(v), keptItems)]
		}
		for i, item := range v {
			v[i] = abridge(key, item)
		}
		return v
	case string:
		if runes := []rune(v); (key == "description" || key == "system") && len(runes) > keptRunes {
			return string(runes[:keptRunes]) + "…"
		}
	}
	return value
}
