package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/server"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: `  dotcall version --json`,
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			about := map[string]string{"version": server.Version(), "go": runtime.Version(), "os": runtime.GOOS, "arch": runtime.GOARCH}
			return a.report(about, "dotcall %s (%s, %s/%s)", about["version"], about["go"], about["os"], about["arch"])
		},
	}
}
