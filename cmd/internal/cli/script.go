package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/toolsproxy"
)

func (a *app) scriptCommand() *cobra.Command {
	return group("script", "Keep scripts, as tools under executor.saved", `  dotcall script add fileIssues job.js --allow github.issues.create --max-writes 20
  dotcall call executor.saved.fileIssues '{"titles": ["a"]}'`,
		a.scriptAddCommand(),
		&cobra.Command{
			Use: "list", Aliases: []string{"ls"}, Short: "List the saved scripts", Example: `  dotcall script list`, Args: cobra.NoArgs,
			RunE: a.withServer(func(ctx context.Context, _ []string) error {
				scripts, err := a.admin().Scripts(ctx)
				if err != nil {
					return err
				}
				return printList(a, scripts, "There are no saved scripts. Add one with `dotcall script add NAME FILE`.", "SCRIPT\tVERSION\tGRANT\tDESCRIPTION",
					func(s toolsproxy.Script) []string {
						return []string{s.Name, strconv.Itoa(s.Version), s.GrantText(), s.Description}
					})
			}),
		},
		&cobra.Command{
			Use: "show NAME[@VERSION]", Short: "Show a saved script, and list its versions", Example: "  dotcall script show fileIssues\n  dotcall script show fileIssues@1",
			Args: cobra.ExactArgs(1), RunE: a.withServer(a.showScript),
		},
		&cobra.Command{
			Use: "remove NAME", Aliases: []string{"rm"}, Short: "Remove a saved script", Example: `  dotcall script remove fileIssues`, Args: cobra.ExactArgs(1),
			RunE: a.withServer(func(ctx context.Context, args []string) error {
				if err := a.admin().RemoveScript(ctx, args[0]); err != nil {
					return err
				}
				return a.report(map[string]string{"removed": args[0]}, "Removed the script %s.", args[0])
			}),
		},
	)
}

func (a *app) scriptAddCommand() *cobra.Command {
	var script toolsproxy.Script
	var schema string
	cmd := &cobra.Command{
		Use: "add NAME FILE", Short: "Save a script, or a new version of one",
		Long: `Save a script, or a new version of one. FILE may be - for standard input.

--allow is a grant for this exact code: the calls that it names need no approval.
A new version of the code has no grant unless it is given again. --allow '' ends one.`,
		Example: `  dotcall script add report report.js --description 'Sum up the open orders' --schema @report.schema.json
  dotcall script add triage triage.js --allow 'github.issues.addLabels when args.repo == "web"' --max-writes 50`,
		Args: cobra.ExactArgs(2),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			if err := checkStdin(args[1] == "-", schema, nil); err != nil {
				return err
			}
			code, err := a.readText(args[1], a.maxScript())
			if err != nil {
				return err
			}
			script.Name, script.Code = args[0], string(code)
			script.Allow = slices.DeleteFunc(script.Allow, func(entry string) bool { return entry == "" })
			if schema != "" {
				value, err := a.readJSON("the contents of --schema", schema, true)
				if err != nil {
					return err
				}
				script.Input = value.JSON()
			}
			done, err := a.admin().SaveScript(ctx, script)
			if err != nil {
				return err
			}
			for _, warning := range done.Warnings {
				a.warnf("%s", warning)
			}
			return a.report(done, "Saved %s, version %d. Its grant: %s.", done.ID, done.Version, done.GrantText())
		}),
	}
	f := cmd.Flags()
	f.StringVar(&script.Description, "description", "", "the `text` by which search finds it")
	f.StringVar(&schema, "schema", "", "a JSON Schema for its input, as `JSON` or @FILE")
	f.StringArrayVar(&script.Allow, "allow", nil, "let the calls that match a `pattern`, or 'PATTERN when CONDITION', go unasked (repeatable)")
	f.Var(count(&script.MaxWrites), "max-writes", "how many writes --allow covers in one run (default: all)")
	return cmd
}

func (a *app) showScript(ctx context.Context, args []string) error {
	name, _, hasVersion := strings.Cut(args[0], "@")
	versions, err := a.admin().ScriptVersions(ctx, name)
	if err != nil {
		return err
	}
	var s toolsproxy.Script
	switch i := slices.IndexFunc(versions, func(s toolsproxy.Script) bool { return s.Title() == args[0] }); {
	case i >= 0:
		s = versions[i]
	case hasVersion:
		return usageErrorf("%s has the versions 1 to %d", name, len(versions))
	default:
		if s, err = a.admin().Script(ctx, name); err != nil {
			return err
		}
	}
	if a.json {
		return a.printJSON(s)
	}
	a.printf("%s\n%s\n\nGrant\n%s\n\nInput\n%s\n\nCode\n%s\n\n", s.Title(), s.Description, indent(s.GrantText()), indent(cmp.Or(string(s.Input), "any object")), indent(s.Code))
	return printTable(a, versions, "VERSION\tSAVED\tBY", func(s toolsproxy.Script) []string {
		return []string{strconv.Itoa(s.Version), s.Saved.Local().Format(time.DateTime), s.By}
	})
}
