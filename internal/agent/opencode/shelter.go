package opencode

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	"magi/internal/agent"
)

// All of a person's OpenCode servers share one database. When their background
// service starts, it resumes each session that is marked as working: one that a
// crash cut short, and even one that our server is running at that moment. But
// it leaves child sessions to their parents. So the conversation is sheltered as
// the child of an empty session, which never runs.
//
// That uses up one level of subagents, which the server's settings give back.

const (
	configVariable = "OPENCODE_CONFIG_CONTENT"
	depthSetting   = "subagent_depth"
	defaultDepth   = 1
	// copilot is told that a child session's prompts come from an agent and not from
	// a person, and bills by that. A conversation with it cannot be sheltered.
	copilot = "github-copilot"
)

// settings is a JSON object whose values are passed on unread.
type settings map[string]json.RawMessage

// startWithRoom starts a server that allows one more level of subagents than
// the person does, and reports whether that was possible.
//
// The setting lies in a block that the last source replaces whole. Only a
// running server can say what the person has there, so if they have anything,
// it is started a second time.
func startWithRoom(ctx context.Context, spec agent.Spec, opts agent.Options) (*server, bool, error) {
	config := settings{}
	if own := spec.Getenv(configVariable); own != "" && (json.Unmarshal([]byte(own), &config) != nil || config == nil) {
		s, err := startServer(ctx, spec, opts.Group, opts.Cwd) // it has comments, or is for the server to refuse
		return s, false, err
	}
	var experimental settings
	known := json.Unmarshal(config["experimental"], &experimental) == nil
	s, err := startServer(ctx, spec, opts.Group, opts.Cwd, withRoom(config, experimental))
	if err != nil || known {
		return s, true, err
	}
	if experimental, err = overridden(ctx, s); err == nil && len(experimental) == 0 {
		return s, true, nil
	}
	s.close(ctx)
	if err != nil {
		return nil, false, err
	}
	s, err = startServer(ctx, spec, opts.Group, opts.Cwd, withRoom(config, experimental))
	return s, true, err
}

// withRoom returns the variable that holds config, with experimental and a greater depth.
func withRoom(config, experimental settings) string {
	depth := defaultDepth
	_ = json.Unmarshal(experimental[depthSetting], &depth) // most people have not set it
	block := settings{}
	maps.Copy(block, experimental)
	block[depthSetting] = json.RawMessage(strconv.Itoa(depth + 1))
	config["experimental"] = json.RawMessage(encode(block))
	return configVariable + "=" + encode(config)
}

// overridden returns the block that ours has replaced.
func overridden(ctx context.Context, s *server) (settings, error) {
	var sources []struct {
		Path string `json:"path"`
		Info struct {
			Experimental settings `json:"experimental"`
		} `json:"info"`
	}
	err := s.call(ctx, http.MethodGet, s.here("/api/config"), nil, &sources)
	var last settings
	for _, source := range sources {
		if source.Path != "" && source.Info.Experimental != nil {
			last = source.Info.Experimental
		}
	}
	return last, err
}

// place gives the conversation a session in which it can use the model.
func (s *session) place(ctx context.Context, title string, model modelRef) error {
	shelter := s.canShelter && model.ProviderID != copilot
	var info sessionInfo
	var err error
	switch {
	case s.main == "":
		// With a title, the server spends no request on making one up.
		request := struct {
			Title    string   `json:"title"`
			ParentID string   `json:"parentID,omitempty"`
			Location location `json:"location"`
		}{Title: title, Location: location{s.cwd}}
		info, err = ask[sessionInfo](ctx, s.server, http.MethodPost, "/api/session", request)
		if request.ParentID = info.ID; err == nil && shelter {
			info, err = ask[sessionInfo](ctx, s.server, http.MethodPost, "/api/session", request)
		}
	case shelter || s.shelter == "":
		return nil
	case len(s.awaited) > 0 || s.turn != nil:
		return errors.New("OpenCode cannot change to this model while tasks are running: stop them, or wait for them, and try again")
	default: // a fork has the history and no parent
		info, err = ask[sessionInfo](ctx, s.server, http.MethodPost, sessionPath(s.main, "fork"), struct{}{})
	}
	if err != nil {
		return err
	}
	s.bind(info.ID)
	s.shelter, s.model, s.persona = info.ParentID, modelRef{}, ""
	s.emit(agent.Bound{Resume: info.ID})
	return nil
}

// moveToShelter gives a fork, which has no parent, that of the conversation. Only an import can set one.
func (s *session) moveToShelter(ctx context.Context, id string) error {
	type transcript struct {
		Info     settings        `json:"info"`
		Messages json.RawMessage `json:"messages"`
		Location location        `json:"location"`
	}
	copied, err := get[transcript](ctx, s.server, "/api/experimental/session/"+url.PathEscape(id)+"/export")
	if err = errors.Join(err, s.server.remove(ctx, sessionPath(id))); err != nil {
		return err
	}
	info := settings{}
	maps.Copy(info, copied.Info)
	info["parentID"] = json.RawMessage(encode(s.shelter))
	return s.server.post(ctx, "/api/experimental/session/import", transcript{info, copied.Messages, location{s.cwd}})
}
