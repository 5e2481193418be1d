// Package opencode drives OpenCode. Version 2 runs as a private HTTP server, one
// for each conversation; version 1 speaks ACP, and has another driver.
//
// Goroutines, for each running agent:
//
//	server.announce  reads the server's stdout
//	stream.run       reads the events, reconnecting if need be, and sends them to the loop
//	session.loop     owns all state: it translates events, and runs the host's calls
//	followers        one for each running command, reading its output file
//
// The loop reads no event while it runs a call, so an id in a reply is always
// known before the first event that names it.
package opencode

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
)

const (
	displayName   = "OpenCode"
	testedVersion = "2.2.5"

	installCommand  = "npm install -g @opencode/cli"
	upgradeCommand  = "opencode upgrade"
	loginCommand    = "opencode auth login"
	askAgainCommand = "magi doctor"
	noProvider      = "OpenCode has no provider connected"

	// noProjectConfig keeps a probe from loading what lies above its empty folder.
	noProjectConfig = "OPENCODE_DISABLE_PROJECT_CONFIG=1"
)

type driver struct {
	spec     agent.Spec
	version1 func(agent.Spec) agent.Driver
}

// New returns the driver for OpenCode. If the program is of version 1, it hands over to the driver that version1 makes.
func New(spec agent.Spec, version1 func(agent.Spec) agent.Driver) agent.Driver {
	return driver{spec, version1}
}

func (d driver) Probe(ctx context.Context, group *proc.Group, dir string) agentproto.Provider {
	if d.spec.Program() == "" {
		return d.spec.Missing(displayName, installCommand)
	}
	d.spec.Env = slices.Concat(d.spec.Env, []string{noProjectConfig})
	version, err := d.version(ctx, group, dir)
	if err == nil && isVersion1(version) {
		return d.probeVersion1(ctx, group, dir, version)
	}
	provider := agentproto.Provider{Name: displayName, Availability: agentproto.Available, Version: version}
	if err == nil {
		err = d.describe(ctx, group, dir, &provider)
	}
	switch {
	case err != nil && ctx.Err() != nil: // it was slow, which no new installation mends
		provider.Availability, provider.Problem, provider.Fix = agentproto.Broken, err.Error(), askAgainCommand
	case err != nil:
		provider.Availability, provider.Problem, provider.Fix = agentproto.Broken, err.Error(), installCommand
	case len(provider.Models) == 0:
		provider.Availability, provider.Problem, provider.Fix = agentproto.LoggedOut, noProvider, loginCommand
	}
	agent.CheckVersion(&provider, testedVersion, upgradeCommand)
	return provider
}

// describe fills in what a server offers.
func (d driver) describe(ctx context.Context, group *proc.Group, dir string, provider *agentproto.Provider) error {
	provider.AnyModel = true // a project's settings, which a probe never loads, can add some
	provider.Traits = agentproto.Traits{
		Steer: true, Images: true, Questions: true, LiveOutput: true, ExitCodes: true, TasksWake: true, Cost: true, Forks: true, StartsEarly: true,
	}
	server, err := startServer(ctx, d.spec, group, dir)
	if err != nil {
		return err
	}
	defer server.close(ctx)
	offer, err := readOffer(ctx, server)
	if err != nil {
		return err
	}
	provider.DefaultModel, provider.Commands = offer.defaultModel, offer.commands
	for _, m := range offer.models {
		listed := agentproto.Model{ID: m.fullID(), Name: m.Name}
		for _, variant := range m.Variants {
			if variant.ID != agentproto.DefaultEffort {
				listed.Efforts = append(listed.Efforts, variant.ID)
			}
		}
		provider.Models = append(provider.Models, listed)
	}
	return nil
}

// ProjectConfig goes on past the root of the repository, because OpenCode does.
func (d driver) ProjectConfig(cwd string) []string {
	home, _ := os.Stat(d.spec.Getenv("HOME"))
	var found []string
	for dir := cwd; ; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && os.SameFile(info, home) {
			return found
		}
		for _, path := range d.spec.ProjectFiles(dir, "opencode.json", "opencode.jsonc", ".opencode") {
			if !slices.Contains(found, path) {
				found = append(found, path)
			}
		}
		if dir == filepath.Dir(dir) {
			return found
		}
	}
}

func (d driver) Start(ctx context.Context, opts agent.Options) (agent.Agent, error) {
	version, err := d.version(ctx, opts.Group, opts.Cwd)
	if err != nil {
		return nil, err
	}
	if isVersion1(version) {
		return d.version1(d.spec).Start(ctx, opts)
	}
	return open(ctx, d.spec, opts)
}

// version reads "opencode v2.2.5" or, from version 1, "1.19.5".
func (d driver) version(ctx context.Context, group *proc.Group, dir string) (string, error) {
	text, err := agent.Output(ctx, group, d.spec.Run(dir, []string{"--version"}))
	if err != nil {
		return "", err
	}
	for _, word := range slices.Backward(strings.Fields(text)) {
		if version := strings.TrimPrefix(word, "v"); semver.IsValid("v" + version) {
			return version, nil
		}
	}
	return "", fmt.Errorf("%s --version printed no version (%.80q): check that it is OpenCode", d.spec.Command, text)
}

func isVersion1(version string) bool { return semver.Compare(semver.Major("v"+version), "v2") < 0 }
