package acp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"magi/internal/agent"
)

// object is a JSON object whose order matters.
type object []member

type member struct {
	name  string
	value json.RawMessage
}

// with puts a member last.
func (o object) with(name string, value any) object {
	o = slices.DeleteFunc(o, func(m member) bool { return m.name == name })
	return append(o, member{name, json.RawMessage(encode(value))})
}

// merged adds members to the object at a path, which it makes if need be.
func (o object) merged(members object, path ...string) object {
	o = slices.Clone(o)
	if len(path) == 0 {
		for _, m := range members {
			o = o.with(m.name, m.value)
		}
		return o
	}
	i := slices.IndexFunc(o, func(m member) bool { return m.name == path[0] })
	if i < 0 {
		return o.with(path[0], object{}.merged(members, path[1:]...))
	}
	o[i].value = json.RawMessage(encode(agent.Decode[object](o[i].value).merged(members, path[1:]...)))
	return o
}

func (o object) MarshalJSON() ([]byte, error) {
	members := make([]string, len(o))
	for i, m := range o {
		members[i] = encode(m.name) + ":" + string(m.value)
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

func (o *object) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if first, err := decoder.Token(); err != nil || first != json.Delim('{') {
		return fmt.Errorf("want an object, not %T", first)
	}
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return err
		}
		m := member{name: fmt.Sprint(name)}
		if err := decoder.Decode(&m.value); err != nil {
			return err
		}
		*o = append(*o, m)
	}
	return nil
}

// encode is for values made of strings and of what was decoded from JSON, with which it cannot fail.
func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
