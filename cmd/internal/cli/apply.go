package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/cmd/internal/setupfile"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

func (a *app) applyCommand() *cobra.Command {
	var opts admin.ApplyOptions
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Set up sources, policy, scripts and schedules from a YAML file",
		Long: `Set up sources, policy, scripts and schedules from a YAML file, or from standard input for -.

  sources:
    shop:
      location: https://shop.example/openapi.json
      auth: {type: bearer, secret: shop_token}
  policy:
    "*.delete*": deny

All of it is checked before anything changes. It can start programs and say
where your secrets go, so read a file from someone else first.`,
		Example: `  dotcall apply dotcall.yaml --dry-run
  dotcall apply dotcall.yaml --prune`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			setup, err := a.readSetup(args[0])
			if err != nil {
				return err
			}
			return a.withServer(func(ctx context.Context, _ []string) error { return a.apply(ctx, setup, opts) })(cmd, args)
		},
	}
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "only say what would change")
	cmd.Flags().BoolVar(&opts.Prune, "prune", false, "also remove what the file's sections don't have")
	return cmd
}

func (a *app) readSetup(path string) (admin.Setup, error) {
	data, err := a.readText(path, 4*setupfile.MaxSize) // UTF-16 is larger
	if err != nil {
		return admin.Setup{}, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return admin.Setup{}, err
	}
	setup, err := setupfile.ReadWithFiles(data, dir, a.readText)
	if err != nil {
		return setup, fmt.Errorf("%s can't be applied, so nothing was changed:\n%s", inputName(path), indent(err.Error()))
	}
	return setup, nil
}

func (a *app) apply(ctx context.Context, setup admin.Setup, opts admin.ApplyOptions) error {
	busy := a.showProgress("Loading the sources")
	steps, err := a.admin().Apply(ctx, setup, opts)
	busy.stop()
	if err != nil {
		return err
	}
	changes := slices.DeleteFunc(slices.Clone(steps), func(s admin.Step) bool { return s.Action == "keep" })
	for _, step := range steps {
		for _, warning := range step.Warnings {
			a.warnf("%s: %s", step.Name, warning)
		}
	}
	for _, rule := range setup.Rules {
		if opts.DryRun {
			break // the sources that it is meant for may not be there yet
		}
		a.warnOfCondition(ctx, rule)
		if rule.Action == toolsproxy.Deny {
			continue // its step has the warning
		}
		if _, err := a.warnOfReach(ctx, rule.Tidy()); err != nil {
			return err
		}
	}
	if len(setup.Schedules) > 0 && !opts.DryRun {
		a.warnIfUnserved(ctx)
	}
	if a.json {
		return a.printJSON(struct {
			DryRun  bool         `json:"dryRun"`
			Changes int          `json:"changes"`
			Steps   []admin.Step `json:"steps"`
		}{opts.DryRun, len(changes), append([]admin.Step{}, steps...)})
	}
	if len(changes) == 0 {
		a.printf("Nothing to change.\n")
		return nil
	}
	if err := printTable(a, changes, "", func(s admin.Step) []string { return []string{s.Action, s.Subject, s.Name, s.Detail} }); err != nil {
		return err
	}
	if opts.DryRun {
		a.printf("Would make %s. This was a dry run.\n", plural(len(changes), "change"))
	} else {
		a.printf("Made %s.\n", plural(len(changes), "change"))
	}
	return nil
}
