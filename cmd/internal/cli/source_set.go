package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

func (a *app) sourceSetCommand() *cobra.Command {
	var flags sourceFlags
	cmd := &cobra.Command{
		Use:   "set NAME FLAGS...",
		Short: "Change some of a source's settings, and keep the others",
		Long: `Change some of a source's settings, and keep the others.

A list of patterns replaces the stored list, and an empty one clears it. A header
or a variable is set by its name, and an empty value removes it. A credential
replaces the source's credentials, and an --oauth flag changes only its own part.`,
		Example: `  dotcall source set shop --reads orders.search --sensitive 'cards.*'
  dotcall source set shop --timeout 2m --exclude ''`,
		Args: cobra.ExactArgs(1),
	}
	own := pflag.NewFlagSet("source", pflag.ContinueOnError)
	flags.addTo(own)
	cmd.Flags().AddFlagSet(own)
	cmd.RunE = a.withServer(func(ctx context.Context, args []string) error {
		given, err := flags.source()
		if err != nil {
			return err
		}
		var named []string
		own.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed {
				named = append(named, flag.Name)
			}
		})
		if len(given.Config.Credentials.Auth) == 0 && slices.ContainsFunc(named, func(flag string) bool { return strings.HasPrefix(flag, "oauth-") }) {
			return usageErrorf("an empty --oauth flag changes nothing. To remove a part of the OAuth settings, add the source again")
		}
		if len(named) == 0 {
			return usageErrorf("name a setting to change, like --timeout 2m")
		}
		busy := a.showProgress("Changing " + args[0])
		changed, err := a.admin().SetSource(ctx, args[0], admin.SourceChange{
			Headers: given.Headers, Change: func(c *sources.Config) { copyNamed(c, given.Config, named) },
		})
		busy.stop()
		if err != nil {
			return err
		}
		return a.printAdded("Changed", changed)
	})
	return cmd
}

// copyNamed copies the settings whose flags were given.
func copyNamed(to *sources.Config, from sources.Config, flags []string) {
	oldAuth := to.Credentials.Auth
	for _, flag := range flags {
		switch flag {
		case "base-url":
			to.BaseURL = from.BaseURL
		case "description":
			to.Description = from.Description
		case "include":
			to.Include = from.Include
		case "exclude":
			to.Exclude = from.Exclude
		case "reads":
			to.Reads = from.Reads
		case "writes":
			to.Writes = from.Writes
		case "sensitive":
			to.Sensitive = from.Sensitive
		case "timeout":
			to.Timeout = from.Timeout
		case "at-once":
			to.AtOnce = from.AtOnce
		case "per-caller":
			to.PerCaller = from.PerCaller
		case "cwd":
			to.Dir = from.Dir
		case "env":
			to.Env = withVariables(to.Env, from.Env)
		case "secret-env":
			to.SecretEnv = withVariables(to.SecretEnv, from.SecretEnv)
		case "header":
		default:
			to.Credentials.Auth = withAuth(oldAuth, from.Credentials.Auth)
		}
	}
}

func withVariables(old, given map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, old)
	maps.Copy(all, given)
	maps.DeleteFunc(all, func(name, _ string) bool {
		value, named := given[name]
		return named && value == ""
	})
	return all
}

// withAuth returns the given credentials, unless they only change a part of the stored OAuth settings.
func withAuth(old, given []credentials.Auth) []credentials.Auth {
	i := slices.IndexFunc(old, func(a credentials.Auth) bool { return a.Type == "oauth2" })
	if i < 0 || len(given) != 1 || given[0].Type != "oauth2" {
		return given
	}
	all, now := slices.Clone(old), given[0]
	was := &all[i]
	was.ClientID, was.Secret, was.Flow = cmp.Or(now.ClientID, was.ClientID), cmp.Or(now.Secret, was.Secret), cmp.Or(now.Flow, was.Flow)
	was.TokenURL, was.AuthorizationURL = cmp.Or(now.TokenURL, was.TokenURL), cmp.Or(now.AuthorizationURL, was.AuthorizationURL)
	was.DeviceURL, was.ClientURL, was.TokenPath = cmp.Or(now.DeviceURL, was.DeviceURL), cmp.Or(now.ClientURL, was.ClientURL), cmp.Or(now.TokenPath, was.TokenPath)
	if len(now.Params) > 0 {
		was.Params = maps.Collect(maps.All(was.Params))
		maps.Copy(was.Params, now.Params)
	}
	if len(now.Scopes) > 0 {
		was.Scopes = now.Scopes
	}
	return all
}
