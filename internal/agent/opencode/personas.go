package opencode

import (
	"context"
	"errors"
	"slices"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/opencoderules"
)

// persona is what OpenCode calls an agent: a prompt with permissions. These
// include the person's own rules.
type persona struct {
	ID          string              `json:"id"`
	Mode        string              `json:"mode"`
	Hidden      bool                `json:"hidden"`
	Permissions opencoderules.Rules `json:"permissions"`
}

const (
	planPersona = "plan"
	// explorePersona comes with rules of its own that allow whole actions.
	explorePersona = "explore"
)

// markBuiltIn tells OpenCode's own rules from the person's. Its own come first,
// so one that the person repeats is theirs the second time.
func (p persona) markBuiltIn() {
	listed, defaults := slices.Clone(p.Permissions), opencoderules.Defaults()
	for i, rule := range listed {
		isFirst := slices.Index(listed, rule) == i
		rule.BuiltIn = true
		if isDefault := slices.Contains(defaults, rule); p.ID == explorePersona {
			p.Permissions[i].BuiltIn = isDefault && rule.Action == actionRead || isFirst && rule.Resource == "*"
		} else {
			p.Permissions[i].BuiltIn = isDefault && isFirst
		}
	}
}

// choosePersona returns the one that plans, or else the person's default, which is listed first.
func choosePersona(personas []persona, plan bool) (persona, bool) {
	if i := slices.IndexFunc(personas, func(p persona) bool { return p.ID == planPersona }); plan && i >= 0 {
		return personas[i], true
	}
	i := slices.IndexFunc(personas, func(p persona) bool { return p.ID != planPersona && p.Mode != "subagent" && !p.Hidden })
	if i < 0 {
		return persona{}, false
	}
	return personas[i], true
}

func (s *session) readPersonas(ctx context.Context) error {
	personas, err := get[[]persona](ctx, s.server, s.server.here("/api/agent"))
	if err != nil {
		return err
	}
	for _, p := range personas {
		p.markBuiltIn()
	}
	s.personas = personas
	usual, _ := choosePersona(personas, false)
	s.emit(agent.Folders{Paths: usual.Permissions.Folders()})
	return nil
}

// rulesOf returns a persona's rules, or the defaults for one that is not known.
func (t *translator) rulesOf(personaID string) opencoderules.Rules {
	if i := slices.IndexFunc(t.personas, func(p persona) bool { return p.ID == personaID }); i >= 0 {
		return t.personas[i].Permissions
	}
	return opencoderules.Defaults()
}

// SetAccess lets a turn that leaves plan mode go on as a persona that may edit. The gate does the rest.
func (s *session) SetAccess(ctx context.Context, access agent.Access) error {
	return s.do(ctx, func() error {
		wasPlan := s.access.Mode == agentproto.ModePlan
		s.access = access
		if s.turn == nil || wasPlan == (access.Mode == agentproto.ModePlan) {
			return nil
		}
		return s.setPersona(ctx)
	})
}

func (s *session) setPersona(ctx context.Context) error {
	chosen, ok := choosePersona(s.personas, s.access.Mode == agentproto.ModePlan)
	if !ok {
		return errors.New("OpenCode's settings leave it no primary agent: enable its build agent")
	}
	if chosen.ID == s.persona {
		return nil
	}
	s.persona = ""
	request := struct {
		Agent string `json:"agent"`
	}{chosen.ID}
	if err := s.server.post(ctx, sessionPath(s.main, "agent"), request); err != nil {
		return err
	}
	s.persona = chosen.ID
	return nil
}
