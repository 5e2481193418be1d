package opencode

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tailscale/hujson"

	"magi/agentproto"
	"magi/internal/agent"
)

// pluginFiles run inside the private server. Each says at its top what it is for.
//
//go:embed plugins
var pluginFiles embed.FS

// The plugins' folders. Their ids have "magi." before that.
const (
	gatePlugin     = "gate"
	noResumePlugin = "noresume"
)

const configVariable = "OPENCODE_CONFIG_CONTENT"

// pluginEntry is a plugin, as OpenCode's settings name it.
type pluginEntry struct {
	Package string `json:"package"`
	Options struct {
		OwnTools []string `json:"ownTools"`
	} `json:"options"`
}

// installPlugins writes the plugins to the session's own folder, and returns the variables that load them.
func installPlugins(spec agent.Spec, opts agent.Options) ([]string, error) {
	own := spec.Getenv(configVariable)
	config, plugins, err := parseConfig(own)
	if err != nil { // its text can hold keys, so the cause is not quoted
		return nil, errors.New(configVariable + " is not a JSON object with a list of plugins, so magi cannot add its own to it")
	}
	dir := filepath.Join(opts.Dir, "plugins")
	files, _ := fs.Sub(pluginFiles, "plugins") // the name is valid
	if err := errors.Join(os.RemoveAll(dir), os.CopyFS(dir, files)); err != nil {
		return nil, fmt.Errorf("write magi's plugins for OpenCode: %w", err)
	}
	for _, name := range []string{noResumePlugin, gatePlugin} {
		entry := pluginEntry{Package: filepath.Join(dir, name)}
		entry.Options.OwnTools = []string{}
		for _, tool := range opts.Tools.Native {
			entry.Options.OwnTools = append(entry.Options.OwnTools, agent.ToolServerName+"_"+tool.Name)
		}
		plugins = append(plugins, encode(entry))
	}
	config["plugins"] = encode(plugins)
	return []string{configVariable + "=" + string(encode(config)), "MAGI_" + configVariable + "=" + own}, nil
}

// parseConfig reads settings, which may have comments, and passes their values on unread.
func parseConfig(text string) (config map[string]json.RawMessage, plugins []json.RawMessage, err error) {
	config = map[string]json.RawMessage{"plugins": json.RawMessage("[]")}
	if text == "" {
		return config, nil, nil
	}
	standard, err := hujson.Standardize([]byte(text + "\n")) // a last comment must end
	if err == nil {
		err = json.Unmarshal(standard, &config)
	}
	if err == nil {
		err = json.Unmarshal(config["plugins"], &plugins)
	}
	return config, plugins, err
}

// encode is for values made of strings and of what was decoded from JSON, with which it cannot fail.
func encode(value any) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}

type pluginInfo struct {
	ID    string `json:"id"`
	State struct {
		Status string `json:"status"`
	} `json:"state"`
}

// checkPlugins fails unless the gate is in place. A server without it would do as it likes.
func (s *session) checkPlugins(ctx context.Context) error {
	plugins, err := get[[]pluginInfo](ctx, s.server, s.server.here("/api/plugin"))
	if err != nil {
		return err
	}
	active := func(name string) bool {
		return slices.ContainsFunc(plugins, func(p pluginInfo) bool { return p.ID == "magi."+name && p.State.Status == "active" })
	}
	if !active(gatePlugin) {
		return fmt.Errorf("OpenCode did not load the plugin that holds it to magi's mode: use version %s, with no policy against plugins", testedVersion)
	}
	if !active(noResumePlugin) && !s.warnedOfService {
		s.warnedOfService = true
		s.emit(agentproto.Notice{Warning: true, Text: "With this version of OpenCode, its background service may resume this session's work, " +
			"unseen and unasked. Give the provider its own OPENCODE_DB, or use version " + testedVersion + "."})
	}
	return nil
}
