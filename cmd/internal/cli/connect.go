package cli

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dotcall/dotcall/server"
)

func (a *app) connectCommand() *cobra.Command {
	var remote server.Endpoint
	clients := []string{"claude", "cursor", "vscode", "codex"}
	cmd := &cobra.Command{
		Use:   "connect " + strings.Join(clients, "|"),
		Short: "Print the config that connects an MCP client",
		Long: `Print the config that connects an MCP client. It changes no file.

The client will start this binary with the global flags that are set now, or
with --url, call a running "dotcall serve". No credential is printed.`,
		Example: `  dotcall connect claude
  dotcall connect cursor --demo --read-only
  dotcall connect vscode --url https://dotcall.example.com`,
		Args:      cobra.ExactArgs(1),
		ValidArgs: clients,
		RunE: func(cmd *cobra.Command, args []string) error {
			endpoint, err := a.endpoint(cmd, remote)
			if err != nil {
				return err
			}
			configs := server.ClientConfigs(endpoint)
			i := slices.IndexFunc(configs, func(c server.ClientConfig) bool { return strings.EqualFold(c.Client, args[0]) })
			if i < 0 {
				return usageErrorf("%q is not a client that dotcall knows: use %s. Most others take claude's format", args[0], strings.Join(clients, ", "))
			}
			return a.printConfig(configs[i], endpoint)
		},
	}
	cmd.Flags().StringVar(&remote.URL, "url", "", "connect to dotcall serve at this `URL`")
	cmd.Flags().BoolVar(&remote.NoAuth, "no-auth", false, "with --url, send no token")
	return cmd
}

func (a *app) printConfig(config server.ClientConfig, e server.Endpoint) error {
	if a.json {
		return a.printJSON(config)
	}
	a.notef("For %s, add this to %s:\n\n", config.Title, config.File)
	a.printf("%s", config.Text)
	switch {
	case len(e.Env) > 0:
		a.notef("\nSet %s where %s starts.\n", strings.Join(e.Env, " and "), config.Title)
	case strings.Contains(config.Text, "DOTCALL_TOKEN"):
		a.notef("\nSet DOTCALL_TOKEN where %s starts. `dotcall token create NAME` makes a token.\n", config.Title)
	case e.URL != "" && !e.NoAuth:
		a.notef("\n%s will ask for a token. `dotcall token create NAME` makes one.\n", config.Title)
	}
	return nil
}

func (a *app) endpoint(cmd *cobra.Command, remote server.Endpoint) (server.Endpoint, error) {
	if remote.URL == "" {
		if remote.NoAuth {
			return remote, usageErrorf("--no-auth goes with --url")
		}
		return a.localEndpoint(cmd.InheritedFlags())
	}
	u, err := url.Parse(remote.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
		return remote, usageErrorf("--url must be like http://127.0.0.1:4790, with no user or password")
	}
	if u.Path = strings.TrimSuffix(u.Path, "/"); !strings.HasSuffix(u.Path, "/mcp") {
		u.Path += "/mcp"
	}
	remote.URL = u.String()
	return remote, nil
}

// localEndpoint spells out the settings, since a client starts us in another folder and with few variables.
func (a *app) localEndpoint(globals *pflag.FlagSet) (e server.Endpoint, err error) {
	if e.Command, err = os.Executable(); err != nil {
		return e, fmt.Errorf("the path of this binary is unknown: %w", err)
	}
	if strings.Contains(e.Command, string(filepath.Separator)+"go-build") {
		a.warnf("this binary is a temporary one from `go run`. Install dotcall, and run that")
	}
	e.Args = []string{"mcp"}
	if a.options.DataDir != "" || a.Getenv("XDG_DATA_HOME") != "" {
		dir, err := a.dataDir()
		if err := cmp.Or(err, globals.Set("data", dir)); err != nil {
			return e, err
		}
	}
	if a.options.Model != "" { // the client starts dotcall in another folder
		if a.options.Model, err = filepath.Abs(a.expandHome(a.options.Model)); err != nil {
			return e, err
		}
	}
	globals.VisitAll(func(flag *pflag.Flag) {
		switch {
		case !flag.Changed || flag.Name == "json":
		case flag.Name == "notify-url", flag.Name == "database" && mayHoldPassword(a.options.Database):
			e.Env = append(e.Env, variableOf(flag))
		default:
			e.Args = append(e.Args, argumentsOf(flag)...)
		}
	})
	if a.Getenv("DOTCALL_KEY") != "" {
		e.Env = append(e.Env, "DOTCALL_KEY")
	}
	return e, nil
}

func argumentsOf(flag *pflag.Flag) []string {
	name, value := "--"+flag.Name, flag.Value.String()
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		value = strings.Join(list.GetSlice(), ",")
	}
	switch {
	case flag.NoOptDefVal == value && value != "":
		return []string{name}
	case flag.NoOptDefVal != "":
		return []string{name + "=" + value}
	case value != "" && (flag.Name == "data" || flag.Name == "ca-file"):
		if path, err := filepath.Abs(value); err == nil {
			value = path
		}
	}
	return []string{name, value}
}

// mayHoldPassword also says yes to what it can't read.
func mayHoldPassword(database string) bool {
	u, err := url.Parse(database)
	if err != nil || u.Scheme == "" {
		return true
	}
	_, has := u.User.Password()
	query, err := url.QueryUnescape(u.RawQuery)
	return has || err != nil || strings.Contains(strings.ToLower(query), "password") || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@")
}
