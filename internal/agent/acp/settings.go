package acp

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"magi/agentproto"
	"magi/internal/agent"
)

// ownModel stands for the model of an agent that offers no choice.
const ownModel = "default"

// settings are what can be chosen in a session. One without an ID is not a
// config option, and is set by a method of its own.
type settings struct {
	model, effort, mode configOption
	// The values that the agent began with.
	defaultEffort, defaultMode string
}

func settingsOf(reply sessionReply) settings {
	var s settings
	s.model.Current, s.mode.Current = reply.Models.Current, reply.Modes.Current
	for _, m := range reply.Models.Available {
		s.model.Values = append(s.model.Values, optionValue{Value: m.ID, Name: m.Name, Description: m.Description})
	}
	for _, m := range reply.Modes.Available {
		s.mode.Values = append(s.mode.Values, optionValue{Value: m.ID})
	}
	s.update(reply.Options)
	s.defaultEffort, s.defaultMode = s.effort.Current, s.mode.Current
	return s
}

// update takes the whole list of options. The efforts come and go with the model.
func (s *settings) update(options []configOption) {
	if len(options) > 0 {
		s.effort = configOption{}
	}
	for _, option := range options {
		option.Values = flatten(option.Values)
		switch cmp.Or(option.Category, string(option.ID)) {
		case "model":
			s.model = option
		case "thought_level", "effort":
			s.effort = option
		case "mode":
			s.mode = option
		}
	}
}

func flatten(values []optionValue) []optionValue {
	var flat []optionValue
	for _, v := range values {
		if v.Group == nil {
			flat = append(flat, v)
		}
		flat = append(flat, flatten(v.Group)...)
	}
	return flat
}

// firstOf returns the first of the values that is on offer, or "".
func (o configOption) firstOf(values ...string) string {
	for _, value := range values {
		if slices.ContainsFunc(o.Values, func(v optionValue) bool { return v.Value == value }) {
			return value
		}
	}
	return ""
}

// catalog gives every model the efforts of the current one. To learn the others'
// would take choosing each, which an agent may remember.
func (s *settings) catalog(about about) (models []agentproto.Model, defaultModel string) {
	var efforts []string
	for _, v := range s.effort.Values {
		if v.Value != agentproto.DefaultEffort {
			efforts = append(efforts, v.Value)
		}
	}
	current := cmp.Or(s.model.Current, about.unlistedModel, ownModel)
	if s.model.firstOf(current) == "" {
		models = append(models, agentproto.Model{ID: current, Efforts: efforts})
	}
	for _, v := range s.model.Values {
		models = append(models, agentproto.Model{ID: s.modelName(about, v.Value), Name: v.Name, Description: v.Description, Efforts: efforts})
	}
	return models, s.modelName(about, current)
}

// modelName returns a model's short name if no other model shares it, or else its id.
func (s *settings) modelName(about about, id string) string {
	if about.shortModel == nil {
		return id
	}
	short := about.shortModel(id)
	if slices.ContainsFunc(s.model.Values, func(v optionValue) bool { return v.Value != id && about.shortModel(v.Value) == short }) {
		return id
	}
	return short
}

// modelID undoes modelName.
func (s *settings) modelID(about about, name string) string {
	for _, v := range s.model.Values {
		if s.modelName(about, v.Value) == name {
			return v.Value
		}
	}
	return name
}

func (s *session) settings() settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.t.settings
}

// apply runs before every turn: a load resets the settings, and the model changes the mode too.
func (s *session) apply(ctx context.Context, want agent.Settings) error {
	have := s.settings()
	want.Model = have.modelID(s.about, want.Model)
	if want.Model != "" && want.Model != have.model.Current && (want.Model != ownModel || have.model.firstOf(ownModel) != "") {
		if err := s.set(ctx, &s.t.settings.model, want.Model); err != nil {
			return fmt.Errorf("switch to the model %s: %w", want.Model, err)
		}
		s.mu.Lock()
		if now := &s.t.settings; now.effort.Current != have.effort.Current {
			now.defaultEffort = now.effort.Current
		}
		have = s.t.settings
		s.mu.Unlock()
	}

	effort := have.effort.firstOf(want.Effort, agentproto.DefaultEffort, have.defaultEffort)
	if want.Effort != "" && effort != want.Effort {
		s.opts.Emit(agentproto.Notice{Text: fmt.Sprintf("This model has no effort %q, so it uses its default.", want.Effort), Warning: true})
	}
	if effort != "" && effort != have.effort.Current {
		if err := s.set(ctx, &s.t.settings.effort, effort); err != nil {
			return fmt.Errorf("set the effort: %w", err)
		}
	}
	return s.setMode(ctx, want.Mode)
}

// set gives a value to one of the translator's settings.
func (s *session) set(ctx context.Context, setting *configOption, value string) error {
	s.mu.Lock()
	id := s.t.sessionID
	method, params := sdk.AgentMethodSessionSetMode, any(sdk.SetSessionModeRequest{SessionId: id, ModeId: sdk.SessionModeId(value)})
	if setting.ID != "" {
		method = sdk.AgentMethodSessionSetConfigOption
		params = sdk.SetSessionConfigOptionValueId{SessionId: id, ConfigId: setting.ID, Value: sdk.SessionConfigValueId(value)}
	} else if setting == &s.t.settings.model {
		method, params = methodSetModel, setModelRequest{SessionID: id, ModelID: value}
	}
	s.mu.Unlock()

	body, err := s.call(ctx, method, params)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	setting.Current = value
	s.t.settings.update(agent.Decode[sessionReply](body).Options)
	return nil
}
