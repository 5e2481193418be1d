package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"magi/agentproto"
	"magi/internal/client"
	"magi/internal/headless"
	"magi/internal/plaintext"
)

// modelLine is a line of `magi models --json`. A provider that has no models
// gets one line, with an empty model.
type modelLine struct {
	Provider     string                  `json:"provider"`
	Model        string                  `json:"model"`
	Name         string                  `json:"name"`
	Default      bool                    `json:"default"`
	Efforts      []string                `json:"efforts"`
	Availability agentproto.Availability `json:"availability"`
	Problem      string                  `json:"problem,omitempty"`
	Fix          string                  `json:"fix,omitempty"`
	LimitedUntil time.Time               `json:"limited_until,omitzero"`
}

func modelLines(providers []agentproto.Provider) (lines []modelLine) {
	for _, provider := range providers {
		if len(provider.Models) == 0 {
			provider.Models = []agentproto.Model{{}}
		}
		for _, model := range provider.Models {
			lines = append(lines, modelLine{
				Provider: provider.ID, Model: model.ID, Name: model.Name, Default: model.ID != "" && model.ID == provider.DefaultModel,
				Efforts: append([]string{}, model.Efforts...), Availability: provider.Availability,
				Problem: provider.Problem, Fix: provider.Fix, LimitedUntil: provider.LimitedUntil,
			})
		}
	}
	return lines
}

func (a *app) modelsCommand() *cobra.Command {
	var asJSON bool
	cmd := a.client(&cobra.Command{
		Use: "models", Short: "List the providers, models and efforts", Args: cobra.NoArgs,
	}, func(ctx context.Context, c *agentproto.Client, _ []string) error {
		list, err := client.Providers(ctx, c, true)
		if err != nil {
			return err
		}
		if asJSON {
			return jsonLines(a.stdout, modelLines(list.Providers), func(l modelLine) modelLine { return l })
		}
		notReady := func(p agentproto.Provider) bool { return p.Availability != agentproto.Available }
		rows := table{out: a.stdout}
		rows.row("MODEL", "EFFORTS", "NAME")
		for _, model := range modelLines(slices.DeleteFunc(slices.Clone(list.Providers), notReady)) {
			rows.row(model.Provider+"/"+cmp.Or(model.Model, "<any model>"), cmp.Or(strings.Join(model.Efforts, " "), "-"), model.describe())
		}
		err = rows.flush()
		if rest := slices.DeleteFunc(list.Providers, func(p agentproto.Provider) bool { return !notReady(p) }); len(rest) > 0 {
			fmt.Fprintln(a.stdout, "\nNot ready:")
			a.writeHealth(rest)
		}
		return err
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON Lines")
	return cmd
}

func (l modelLine) describe() string {
	text := l.Name
	if l.Default {
		text += " (default)"
	}
	if !l.LimitedUntil.IsZero() {
		text += " (limited until " + headless.Clock(l.LimitedUntil, time.Now()) + ")"
	}
	return text
}

func (a *app) writeHealth(providers []agentproto.Provider) {
	width := 0
	for _, provider := range providers {
		width = max(width, len(provider.ID))
	}
	for _, provider := range providers {
		mark, facts := "✓", []string{provider.Version, provider.Problem}
		switch {
		case provider.Availability == agentproto.NotInstalled:
			mark = "-"
		case provider.Availability != agentproto.Available:
			mark, facts[1] = "✗", cmp.Or(provider.Problem, string(provider.Availability))
		case provider.Problem != "":
			mark = "!"
		default:
			facts[1] = cmp.Or(provider.Caveat, "ready, "+plaintext.Count(len(provider.Models), "model"))
		}
		facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
		fmt.Fprintf(a.stdout, "%s %-*s  %s\n", mark, width, line(provider.ID), line(strings.Join(facts, ": ")))
		if provider.Fix != "" {
			fmt.Fprintf(a.stdout, "  %-*s  → %s\n", width, "", line(provider.Fix))
		}
	}
}

func (a *app) doctorCommand() *cobra.Command {
	return a.client(&cobra.Command{
		Use:   "doctor",
		Short: "Say what was found, what is wrong, and how to mend it",
		Long: `Say what was found, what is wrong, and the command that mends it. It fails if the
config cannot be read, the database is damaged, or no provider is ready.`,
		Args: cobra.NoArgs,
	}, func(ctx context.Context, c *agentproto.Client, _ []string) error {
		a.printVersion()
		if host := c.Info().Host; host != nil {
			if a.backend != "" {
				fmt.Fprintln(a.stdout, "backend  magi", line(host.Version))
			}
			fmt.Fprintf(a.stdout, "config   %s\nstate    %s\n", line(host.ConfigPath), line(host.StateDir))
		}
		if _, err := exec.LookPath("git"); err != nil && a.backend == "" {
			fmt.Fprintln(a.stdout, "git      not found; install it for checkpoints, rewinding and worktrees")
		}
		if c.Extended() {
			_, err := agentproto.StoreCheck.Call(ctx, c, agentproto.Empty{})
			if err != nil && agentproto.CodeOf(err) != agentproto.CodeUnknownMethod { // another machine's magi may be older
				return err
			}
		}
		list, err := client.Providers(ctx, c, true)
		if err != nil {
			return err
		}
		fmt.Fprintln(a.stdout)
		a.writeHealth(list.Providers)
		if !slices.ContainsFunc(list.Providers, func(p agentproto.Provider) bool { return p.Availability == agentproto.Available }) {
			return errors.New("no provider is ready")
		}
		return nil
	})
}
