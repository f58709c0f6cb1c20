package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
)

func (a *app) sourceImportCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Add the MCP servers from a client's configuration",
		Long: `Add the MCP servers from the "mcpServers" or "servers" block of a client's
configuration, such as Claude's, Cursor's or VS Code's, or from Codex's config.toml.
It also adds those of each project in ~/.claude.json, and names what it leaves out.

Each local server's command is run, to read its tools. Keys in "env", "headers"
and URLs become secrets. The file and the sources that exist are left as they are.`,
		Example: `  dotcall source import ~/.cursor/mcp.json
  dotcall source import ~/.codex/config.toml
  dotcall source import .vscode/mcp.json --dry-run`,
		Args: cobra.ExactArgs(1),
		RunE: a.withServer(func(ctx context.Context, args []string) error { return a.importServers(ctx, args[0], dryRun) }),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would be added, and run and store nothing")
	return cmd
}

// imported is what became of one server in the file.
type imported struct {
	Name      string   `json:"name"`
	Namespace string   `json:"namespace"`
	Outcome   string   `json:"outcome"` // "added", "planned", "skipped" or "failed"
	Reason    string   `json:"reason,omitempty"`
	From      string   `json:"from,omitempty"`
	Cwd       string   `json:"cwd,omitempty"`
	Project   string   `json:"project,omitempty"`
	Tools     int      `json:"tools"`
	Secrets   []string `json:"secrets,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
}

func (a *app) importServers(ctx context.Context, path string, dryRun bool) error {
	data, err := a.readText(path, maxInput)
	if err != nil {
		return err
	}
	servers, err := parseClientConfig(data)
	if err != nil {
		return fmt.Errorf("can't import %s: %w", path, err)
	}
	workspace, err := workspaceOf(path)
	if err != nil {
		return err
	}
	var results []imported
	failed, namespaces := 0, map[string]bool{}
	for _, server := range servers {
		result := imported{Name: server.name, Project: server.project, Namespace: claim(namespaces, namespaceFor(server.name))}
		if err := a.importServer(ctx, server, cmp.Or(server.project, workspace), dryRun, &result); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			result.Outcome, result.Reason, result.Secrets = "failed", explain(err), nil
			failed++
		}
		results = append(results, result)
		if !a.json {
			a.printImported(result)
		}
	}
	if a.json {
		err = a.printJSON(results)
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s couldn't be added. Mend that and import again: what was added is kept", failed, plural(len(servers), "server"))
	}
	return err
}

// claim takes name, or else the first of name_2, name_3 and so on that is free.
func claim(taken map[string]bool, name string) string {
	free := name
	for n := 2; taken[free]; n++ {
		free = name + "_" + strconv.Itoa(n)
	}
	taken[free] = true
	return free
}

func (a *app) importServer(ctx context.Context, server clientServer, workspace string, dryRun bool, result *imported) error {
	entries, err := a.admin().Sources(ctx)
	if err = errors.Join(err, server.err); err != nil {
		return err
	}
	switch {
	case server.isDotcall():
		result.Reason = "it is dotcall itself"
	case server.Disabled || server.Enabled != nil && !*server.Enabled:
		result.Reason = "it is disabled"
	case server.repeats:
		result.Reason = "it is the same as an earlier one of that name"
	case slices.ContainsFunc(entries, func(e *sources.Entry) bool { return e.Config.Namespace == result.Namespace }):
		result.Reason = fmt.Sprintf("there is a source %s already. To replace it, first run `dotcall source remove %[1]s`", result.Namespace)
	}
	if result.Reason != "" {
		result.Outcome = "skipped"
		return nil
	}
	stored, err := a.admin().Secrets().List(ctx)
	if err != nil {
		return err
	}
	plan := a.newImportPlan(result.Namespace, workspace, stored)
	if err := plan.read(server); err != nil {
		return err
	}
	config := plan.source.Config
	result.Outcome, result.From, result.Warnings = "planned", sourceView{Location: config.Location, Command: config.Command}.from(), plan.warnings
	result.Cwd = config.Dir
	for _, secret := range plan.secrets {
		result.Secrets = append(result.Secrets, secret.name)
	}
	if dryRun {
		return nil
	}
	return a.carryOut(ctx, plan, result)
}

// carryOut stores a server's secrets and adds it. If that fails, it leaves no secret behind.
func (a *app) carryOut(ctx context.Context, plan *importPlan, result *imported) (err error) {
	secrets := map[string]credentials.Secret{}
	for _, secret := range plan.secrets {
		if secret.input != "" {
			if secret.Secret, err = a.askForInput(ctx, secret); err != nil {
				return err
			}
		}
		secrets[secret.name] = secret.Secret
	}
	return a.admin().WithNewSecrets(ctx, secrets, true, func() error {
		added, err := a.admin().AddSource(ctx, plan.source)
		if err == nil {
			result.Outcome, result.Tools, result.Warnings = "added", added.Tools, append(result.Warnings, added.Warnings...)
		}
		return err
	})
}

func (a *app) askForInput(ctx context.Context, secret plannedSecret) (answer credentials.Secret, err error) {
	if a.interactive() {
		answer.Value, err = a.readSecret(ctx, secret.name)
	}
	if err == nil && answer.Value == "" {
		err = fmt.Errorf("it needs the input %q. Store that with `dotcall secret set %s`", secret.input, secret.name)
	}
	return answer, err
}

func (a *app) printImported(result imported) {
	switch result.Outcome {
	case "added":
		a.printf("Added %s: %s.\n", result.Namespace, plural(result.Tools, "tool"))
	case "planned":
		a.printf("Would add %s: %s\n", result.Namespace, result.From)
	case "skipped":
		a.printf("Skipped %s: %s.\n", result.Name, result.Reason)
	default:
		a.notef("Couldn't add %s: %s\n", result.Name, result.Reason)
	}
	if result.Project != "" {
		a.printf("  project: %s\n", result.Project)
	}
	if result.Cwd != "" && result.Cwd != result.Project {
		a.printf("  cwd: %s\n", result.Cwd)
	}
	for _, name := range result.Secrets {
		a.printf("  secret: %s\n", name)
	}
	for _, warning := range result.Warnings {
		a.notef("  warning: %s\n", warning)
	}
}
