package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

type section struct{ title, commands string }

// sections order the root's help. A command that is in none comes last.
var sections = []section{
	{"Start", "demo connect mcp serve console"},
	{"Set up", "source secret login logout policy token person changes model apply export"},
	{"Call", "search describe types call run"},
	{"Keep", "script schedule"},
	{"Watch and decide", "runs approve deny"},
	{"Maintain", "doctor backup restore version completion"},
}

// addHelp keeps each command's help to its own flags, and makes topics of the global ones.
func (a *app) addHelp(root *cobra.Command) {
	topic := func(name, short, lead string, limits bool) *cobra.Command {
		flags := pflag.NewFlagSet(name, pflag.ContinueOnError)
		root.PersistentFlags().VisitAll(func(flag *pflag.Flag) {
			if _, isLimit := flag.Annotations[aLimit]; isLimit == limits {
				flags.AddFlag(flag)
			}
		})
		return &cobra.Command{Use: name, Short: short, Long: lead + "\n\n" + flags.FlagUsagesWrapped(widthOf(a.Stdout))}
	}
	root.AddCommand(
		topic("flags", "The flags that every command takes", "Every command takes these. Each has a variable: DOTCALL_ALLOW_HOST for --allow-host.", false),
		topic("limits", "The limits on scripts, upstreams and the journal", "Every command takes these. Each has a variable: DOTCALL_LIMIT_CPU for --limit-cpu.", true),
	)
	root.SetHelpCommand(&cobra.Command{
		Use: "help [COMMAND...]", Short: "Show the help of a command or topic", Example: "  dotcall help source add", Hidden: true,
		ValidArgsFunction: completeCommands,
		RunE: func(_ *cobra.Command, args []string) error {
			cmd, rest, _ := root.Find(args) // what wasn't found is in rest
			if len(rest) > 0 {
				return exitError{exitUsage, unknownCommand(cmd, rest)}
			}
			return cmd.Help()
		},
	})
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) { a.printHelp(cmd) })
	root.SetFlagErrorFunc(suggestFlag)
	root.InitDefaultCompletionCmd()
	explainArguments(root)
}

func (a *app) printHelp(cmd *cobra.Command) {
	part := func(title, text string) {
		if text = strings.TrimRight(text, "\n"); text != "" {
			fmt.Fprintf(a.Stdout, "\n%s\n%s\n", a.paint(a.Stdout, bold, title), text)
		}
	}
	fmt.Fprintln(a.Stdout, strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short+".")))
	if cmd.IsAdditionalHelpTopicCommand() {
		return
	}
	part("Usage", "  "+usageOf(cmd))
	left := slices.DeleteFunc(slices.Clone(cmd.Commands()), func(c *cobra.Command) bool { return !c.IsAvailableCommand() })
	for _, s := range sections {
		var members []*cobra.Command
		for name := range strings.FieldsSeq(s.commands) {
			if i := slices.IndexFunc(left, func(c *cobra.Command) bool { return c.Name() == name }); i >= 0 && !cmd.HasParent() {
				members, left = append(members, left[i]), slices.Delete(left, i, i+1)
			}
		}
		part(s.title, commandLines(members))
	}
	part("Commands", commandLines(left))
	part("Examples", cmd.Example)
	own := pflag.NewFlagSet("", pflag.ContinueOnError)
	cmd.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "help" && flag.Name != "version" {
			own.AddFlag(flag)
		}
	})
	part("Flags", own.FlagUsagesWrapped(widthOf(a.Stdout)))
	fmt.Fprintln(a.Stdout, "\nFor --json, --data and more, see `dotcall help flags` and `dotcall help limits`.")
}

func usageOf(cmd *cobra.Command) string {
	if cmd.HasAvailableSubCommands() {
		return cmd.CommandPath() + " COMMAND"
	}
	return cmd.CommandPath() + strings.TrimPrefix(cmd.Use, cmd.Name())
}

func commandLines(commands []*cobra.Command) (text string) {
	for _, c := range commands {
		text += fmt.Sprintf("  %-11s %s\n", c.Name(), c.Short)
	}
	return text
}

// explainArguments replaces cobra's counts of arguments with the command's usage. It repeats no argument, since one may be a credential.
func explainArguments(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		explainArguments(sub)
	}
	if cmd.HasSubCommands() && !cmd.Runnable() {
		cmd.Args, cmd.RunE = unknownCommand, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	} else if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if check(cmd, args) != nil {
				return fmt.Errorf("got %s. The usage is: %s", plural(len(args), "argument"), usageOf(cmd))
			}
			return nil
		}
	}
}

func unknownCommand(parent *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	problem := fmt.Sprintf("%q is not a command of `%s`", args[0], parent.CommandPath())
	parent.SuggestionsMinimumDistance = min(2, len(args[0])/3+1)
	near := parent.SuggestionsFor(args[0])
	for _, sub := range parent.Commands() { // as in "dotcall add"
		if found, rest, _ := sub.Find(args[:1]); len(rest) == 0 && sub.IsAvailableCommand() {
			near = append(near, sub.Name()+" "+found.Name())
		}
	}
	if len(near) == 0 {
		return errors.New(problem)
	}
	return fmt.Errorf("%s. Did you mean `%s`?", problem, strings.Join(near, "` or `"))
}

func suggestFlag(cmd *cobra.Command, err error) error {
	typed, ok := strings.CutPrefix(err.Error(), "unknown flag: --")
	best, distance := "", 3
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if d := levenshtein.ComputeDistance(typed, flag.Name); ok && d < distance {
			best, distance = flag.Name, d
		}
	})
	if best == "" {
		return err
	}
	return fmt.Errorf("%w. Did you mean --%s?", err, best)
}
