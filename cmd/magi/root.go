package main

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"magi/internal/client"
	"magi/internal/config"
	"magi/internal/headless"
	"magi/internal/plaintext"
	"magi/tui"
)

func (a *app) rootCommand() *cobra.Command {
	var flags sessionFlags
	var showVersion bool
	root := &cobra.Command{
		Use:   "magi [PROMPT]",
		Short: "One terminal for every coding agent",
		Long: `One terminal for every coding agent: Claude Code, Codex, OpenCode, Gemini and other
ACP agents, or a model endpoint. Work goes on when the terminal closes.

Without a terminal, magi acts as "magi run".`,
		Example: `  magi                               start a session here
  magi -c                            continue this folder's latest session
  magi -m claude/opus -e high        pick the agent, model and effort
  git diff | magi run "review this"  one turn, for scripts`,
		Args:                       notAMistypedCommand,
		SuggestionsMinimumDistance: 1,
		SilenceErrors:              true,
		SilenceUsage:               true,
		PersistentPreRunE:          a.prepare,
		RunE: func(cmd *cobra.Command, args []string) error {
			if showVersion {
				a.printVersion()
				return nil
			}
			if !isTerminal(a.stdin) || !isTerminal(a.stdout) {
				return a.prompting(cmd.Context(), flags, headless.Options{}, args, headless.Run)
			}
			return a.interact(cmd, flags, tui.Options{Prompt: strings.Join(args, " ")})
		},
	}
	// Cobra's own flag takes a template, and text/template makes the linker keep every method of every type.
	root.Flags().BoolVarP(&showVersion, "version", "v", false, "print the version")
	root.SetFlagErrorFunc(explainFlagError)
	root.PersistentFlags().StringVarP(&a.dir, "directory", "C", "", "work in `DIR`")
	flags.add(root)
	a.backendFlag(root)

	root.AddCommand(
		a.runCommand(), a.listCommand(), a.attachCommand(), a.resumeCommand(), a.resultCommand(), a.stopCommand(), a.removeCommand(),
		a.searchCommand(), a.exportCommand(), a.diffCommand(), a.rewindCommand(), a.forkCommand(), a.raceCommand(), a.mergeCommand(),
		a.importCommand(), a.nativeCommand(), a.moveCommand(), a.permissionsCommand(), a.modelsCommand(), a.doctorCommand(), a.serveCommand(), a.hostCommand(), a.toolsCommand(),
		&cobra.Command{
			Use: "version", Short: "Print the version", Args: cobra.NoArgs,
			Run: func(*cobra.Command, []string) { a.printVersion() },
		},
	)
	return root
}

func (a *app) printVersion() { fmt.Fprintln(a.stdout, "magi", version(), platform()) }

func platform() string { return runtime.GOOS + "/" + runtime.GOARCH }

// sessionFlags say which session to work in, and how.
type sessionFlags struct {
	client.Options
	model, mode    string
	allow, addDirs []string
}

func (f *sessionFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVarP(&f.Continue, "continue", "c", false, "continue this folder's latest session")
	flags.StringVarP(&f.model, "model", "m", "", "use `PROVIDER[/MODEL]`; see \"magi models\"")
	flags.StringVarP(&f.Effort, "effort", "e", "", "use this reasoning `EFFORT`")
	flags.StringVar(&f.Worktree, "worktree", "", "work in the git worktree and branch `NAME`")
	cmd.MarkFlagsMutuallyExclusive("continue", "worktree")
	f.addAccess(cmd)
}

// addAccess adds the flags that say what agents may do.
func (f *sessionFlags) addAccess(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.mode, "mode", "", "`MODE`: plan, ask, edits or auto")
	flags.StringArrayVar(&f.allow, "allow", nil, "allow `RULE` in this session, as in 'make test *'; may be repeated")
	flags.StringArrayVar(&f.addDirs, "add-dir", nil, "let agents work in `DIR` too; may be repeated")
	flags.BoolVar(&f.Trust, "trust", false, "let agents load this folder's own hooks and MCP servers, as they are now")
	_ = cmd.RegisterFlagCompletionFunc("mode", cobra.FixedCompletions( // the flag exists
		[]string{"plan", "ask", "edits", "auto"}, cobra.ShellCompDirectiveNoFileComp))
}

func (f *sessionFlags) options() (client.Options, error) {
	opts, err := f.With(f.model, f.mode)
	if err == nil {
		opts.Allow, err = parseRules(f.allow)
	}
	if err == nil {
		opts.Folders, err = absoluteFolders(f.addDirs)
	}
	if err != nil {
		return opts, misuseError{err}
	}
	return opts, nil
}

func (a *app) attachCommand() *cobra.Command {
	var flags sessionFlags
	cmd := &cobra.Command{
		Use:   "attach ID",
		Short: "Open the interface on a session",
		Long:  "Open the interface on a session. Here and everywhere, any unique prefix of an id will do.",
		Args:  oneSession,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !isTerminal(a.stdin) || !isTerminal(a.stdout) {
				return misusef("attach needs a terminal; without one, try `magi result %s --wait`", args[0])
			}
			flags.SessionID = args[0]
			return a.interact(cmd, flags, tui.Options{})
		},
	}
	cmd.Flags().BoolVar(&flags.Trust, "trust", false, "let agents load the folder's own hooks and MCP servers, as they are now")
	a.backendFlag(cmd)
	return cmd
}

func (a *app) resumeCommand() *cobra.Command {
	cmd := a.attachCommand()
	attach := cmd.RunE
	cmd.Use, cmd.Short, cmd.Long, cmd.Args = "resume [ID]", "Pick a session to open", "", optionalSession
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) > 0:
			return attach(cmd, args)
		case !isTerminal(a.stdin) || !isTerminal(a.stdout):
			return misusef("resume needs a terminal; without one, use `magi run -c PROMPT` or `magi run --session ID PROMPT`")
		}
		return a.interact(cmd, sessionFlags{}, tui.Options{Board: true})
	}
	return cmd
}

func (a *app) interact(cmd *cobra.Command, flags sessionFlags, opts tui.Options) (err error) {
	if opts.Options, err = flags.options(); err != nil {
		return err
	}
	cfg, err := config.Load(a.home.ConfigFile)
	if err != nil {
		return err
	}
	opts.Connect, opts.StateDir, opts.Mouse, opts.Command = a.connect, a.home.StateDir, cfg.Mouse, a.again()
	return tui.Run(cmd.Context(), opts)
}

// again is how to call magi so that it finds the same sessions.
func (a *app) again() string {
	if a.backend == "" {
		return "magi"
	}
	return "magi --backend " + plaintext.ShellQuote(a.backend)
}
