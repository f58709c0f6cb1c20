// Package cli is dotcall's command line, one file to a command.
//
// A command gets its arguments, environment and streams from a [Process], and
// does its work through the server's Runs, Admin and Proxy.
package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// A Process is all that a command may know of the process around it.
type Process struct {
	Args           []string // without the program's name
	Getenv         func(string) string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// The exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitNotApproved = 3
	exitInterrupted = 130
)

// An exitError has an exit code other than exitFailed.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

func usageErrorf(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

// An app is one run of the command line.
type app struct {
	Process
	settings
	srv     *server.Server
	started bool // the command line was understood
	answers *bufio.Reader
	// interrupted is closed by a signal.
	interrupted <-chan struct{}
	printedJSON bool
}

// Main runs one command and returns its exit code.
func Main(ctx context.Context, p Process) int {
	a := &app{Process: p, interrupted: ctx.Done()}
	root := a.root()
	root.SetArgs(commandFirst(root, p.Args))
	cmd, err := root.ExecuteContextC(ctx)
	if a.srv != nil {
		err = errors.Join(err, a.srv.Close())
	}
	if err == nil {
		return 0
	}
	code := exitFailed
	if exit, ok := errors.AsType[exitError](err); ok {
		code = exit.code
	} else if !a.started {
		code = exitUsage
	} else if ctx.Err() != nil {
		code = exitInterrupted
		if errors.Is(err, context.Canceled) {
			err = errors.New("interrupted")
		}
	}
	a.printError(cmd, err, code)
	return code
}

// explain gives an error with its next step as a command.
func explain(err error) string { return hint.Wording(server.ForCommandLine).Explain(err) }

func (a *app) person() string { return cmp.Or(a.Getenv("USER"), a.Getenv("USERNAME"), "a person") }

func (a *app) actor() toolsproxy.Actor {
	return toolsproxy.Actor{Name: a.person() + " at the command line", Local: true, Wording: server.ForCommandLine}
}

func (a *app) admin() *admin.Admin { return a.srv.Admin().As(a.actor()) }

// printError also answers --json, so that standard output always holds one value.
func (a *app) printError(cmd *cobra.Command, err error, code int) {
	message := strings.TrimSpace(explain(err))
	if code == exitInterrupted && a.takesEscapes(a.Stderr) {
		fmt.Fprint(a.Stderr, eraseLine) // the terminal has echoed ^C
	}
	fmt.Fprintln(a.Stderr, a.paint(a.Stderr, red, "dotcall:"), toolsproxy.VisibleLines(message))
	name := string(toolsproxy.Classify(err).Name)
	if code == exitUsage {
		name = "UsageError"
		fmt.Fprintf(a.Stderr, "See `%s --help`.\n", strings.TrimSuffix(cmd.CommandPath(), " help"))
	}
	if !a.started { // parsing may have stopped before the flag
		wanted, _ := strconv.ParseBool(a.Getenv("DOTCALL_JSON"))
		a.json = a.json || wanted || slices.Contains(a.Args, "--json")
	}
	if a.json && !a.printedJSON && cmd.Name() != "mcp" {
		_ = a.printJSON(map[string]runs.Failure{"error": {Name: name, Message: message}}) // it is on standard error too
	}
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "dotcall",
		Short: "Give an agent any number of APIs through three MCP tools",
		Example: `  dotcall demo
  dotcall source add shop https://shop.example/openapi.json
  dotcall connect claude`,
		Version:       server.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(a.readEnvironment(cmd), cmd.ValidateFlagGroups()); err != nil {
				return err
			}
			a.started = true
			return nil
		},
	}
	root.SetVersionTemplate("dotcall {{.Version}}\n")
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	a.addGlobalFlags(root.PersistentFlags())
	root.AddCommand(
		a.mcpCommand(),
		a.serveCommand(),
		a.consoleCommand(),
		a.demoCommand(),
		a.runCommand(),
		a.callCommand(),
		a.searchCommand(),
		a.describeCommand(),
		a.typesCommand(),
		a.modelCommand(),
		a.sourceCommand(),
		a.secretCommand(),
		a.loginCommand(),
		a.logoutCommand(),
		a.policyCommand(),
		a.runsCommand(),
		a.approveCommand(),
		a.denyCommand(),
		a.tokenCommand(),
		a.personCommand(),
		a.changesCommand(),
		a.scriptCommand(),
		a.scheduleCommand(),
		a.applyCommand(),
		a.exportCommand(),
		a.connectCommand(),
		a.doctorCommand(),
		a.versionCommand(),
		a.backupCommand(),
		a.restoreCommand(),
	)
	a.addHelp(root)
	a.addCompletion(root)
	return root
}

// group returns a command that only holds others.
func group(use, short, example string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Example: example}
	cmd.AddCommand(commands...)
	return cmd
}

// withServer opens the server for a command. Main closes it.
func (a *app) withServer(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := a.open(); err != nil {
			return err
		}
		if err := a.offerDemo(cmd.Context(), a.demo); err != nil {
			return err
		}
		return run(cmd.Context(), args)
	}
}

// commandFirst moves the flags that stand before the command to after it.
// Cobra would take the command for the value of a switch such as --no-auth.
func commandFirst(root *cobra.Command, args []string) []string {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if strings.HasPrefix(args[i], "-") {
			if takesValue(root, args[i]) {
				i++
			}
			continue
		}
		words := i + 1
		if cmd, _, err := root.Find(args[i:words]); err == nil && cmd.HasSubCommands() && words < len(args) && !strings.HasPrefix(args[words], "-") {
			words++
		}
		return slices.Concat(args[i:words], args[:i], args[words:])
	}
	return append([]string{}, args...) // given nil, cobra would read os.Args
}

func takesValue(cmd *cobra.Command, arg string) bool {
	name := strings.TrimLeft(arg, "-")
	flag := cmd.LocalFlags().Lookup(name)
	if flag == nil && len(name) == 1 {
		flag = cmd.LocalFlags().ShorthandLookup(name)
	}
	if flag != nil {
		return flag.NoOptDefVal == ""
	}
	return slices.ContainsFunc(cmd.Commands(), func(sub *cobra.Command) bool { return takesValue(sub, arg) })
}
