package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

func (a *app) sourceAddCommand() *cobra.Command {
	var flags sourceFlags
	cmd := &cobra.Command{
		Use:   "add NAME (URL | FILE | FOLDER | - | -- COMMAND...)",
		Short: "Add an OpenAPI, GraphQL, MCP, http or folder source, or replace one",
		Long: `Add an OpenAPI, GraphQL or MCP source, or replace one. Its kind is worked out.
With --kind http, add an API that has no document, by its base URL.
With --kind folder, add a folder whose files scripts can read and write.

The credential flags take the NAME of a secret from "dotcall secret set", never
its value. Adding a source binds those secrets to its origins, and lets those
origins be loopback or private addresses.`,
		Example: `  dotcall source add shop https://shop.example/openapi.json --bearer shop_token
  dotcall source add billing ./openapi.yaml --base-url http://localhost:8080 --api-key header:X-Key=billing_key
  dotcall source add crm https://crm.example/graphql
  dotcall source add prom http://localhost:9090/api/v1 --kind http
  dotcall source add disk ./reports --kind folder
  dotcall source add fs -- npx -y @modelcontextprotocol/server-filesystem ~/notes`,
		Args: cobra.MinimumNArgs(2),
	}
	cmd.RunE = a.withServer(func(ctx context.Context, args []string) error {
		source, err := flags.source()
		if err != nil {
			return err
		}
		switch source.Config.Namespace = args[0]; {
		case cmd.ArgsLenAtDash() == 1:
			source.Config.Command = args[1:]
			if source.Config.Kind == "" {
				source.Config.Kind = "mcp"
			}
			if strings.ContainsAny(args[1], "/"+string(filepath.Separator)) { // the next process may start in another folder
				if source.Config.Command[0], err = filepath.Abs(args[1]); err != nil {
					return err
				}
			}
		case len(args) > 2:
			return usageErrorf("give one URL or file, or put -- before a command")
		case args[1] == "-":
			if source.Document, err = a.readUpTo("-", maxInput); err != nil {
				return err
			}
		case source.Config.Kind == "" && isFolder(args[1]):
			return usageErrorf("%s is a folder. Pass --kind folder to let scripts use its files, or name a document in it", args[1])
		default:
			source.Config.Location = args[1]
		}
		busy := a.showProgress("Loading " + args[0])
		added, err := a.admin().AddSource(ctx, source)
		busy.stop()
		if err != nil {
			return err
		}
		if added.Added != nil { // only a source that existed has these lists
			return a.printAdded("Replaced", added)
		}
		return a.printAdded("Added", added)
	})
	cmd.Flags().StringVar(&flags.Config.Kind, "kind", "", "openapi, graphql, mcp, http or folder")
	flags.addTo(cmd.Flags())
	return cmd
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

type sourceFlags struct {
	admin.NewSource
	bearer, basic           string
	apiKeys, headers        []string
	environment, secretEnvs []string
	oauth                   credentials.Auth
	oauthParams             []string
}

func (s *sourceFlags) addTo(f *pflag.FlagSet) {
	c := &s.Config
	f.StringVar(&c.BaseURL, "base-url", "", "the `URL` that calls go to, whatever the document says")
	f.StringVar(&c.Description, "description", "", "a line of `text` on what the source is for, which search shows")
	f.StringSliceVar(&c.Include, "include", nil, "keep only the ids that match a `pattern`")
	f.StringSliceVar(&c.Exclude, "exclude", nil, "leave out the ids that match a `pattern`")
	f.StringSliceVar(&c.Reads, "reads", nil, "count the ids that match a `pattern` as reads, such as a search by POST")
	f.StringSliceVar(&c.Writes, "writes", nil, "count the ids that match a `pattern` as writes, such as a GET that deletes")
	f.StringSliceVar(&c.Sensitive, "sensitive", nil, "keep the arguments and answers of the ids that match a `pattern` out of the readable journal")
	f.Var(duration(&c.Timeout), "timeout", "the limit on one call to this source")
	f.Var(count(&c.AtOnce), "at-once", "calls in flight to this source, for all callers together (default 128)")
	f.BoolVar(&c.PerCaller, "per-caller", false, "make each call with the caller's own secret or login; the shared one only loads the source")
	f.StringVar(&s.bearer, "bearer", "", "send a `secret` as a bearer token")
	f.StringArrayVar(&s.apiKeys, "api-key", nil, "send a `secret` where the document says, or write header|query|cookie:NAME=SECRET")
	f.StringVar(&s.basic, "basic", "", "send `USER:SECRET` as basic auth")
	f.StringArrayVar(&s.headers, "header", nil, "send `'Name: value'` with every request; it is stored sealed")
	f.StringVar(&s.oauth.ClientID, "oauth-client-id", "", "use OAuth 2 with this client `id`")
	f.StringVar(&s.oauth.Secret, "oauth-secret", "", "the `secret` that holds the client secret")
	f.StringVar(&s.oauth.Flow, "oauth-flow", "", "clientCredentials or authorizationCode")
	f.StringVar(&s.oauth.TokenURL, "oauth-token-url", "", "the token `URL`, if the document has none")
	f.StringVar(&s.oauth.AuthorizationURL, "oauth-auth-url", "", "the authorization `URL`, if the document has none")
	f.StringSliceVar(&s.oauth.Scopes, "oauth-scope", nil, "a `scope` to ask for")
	f.StringArrayVar(&s.oauthParams, "oauth-param", nil, "add `NAME=VALUE` to authorization and token requests; an empty value leaves it out")
	f.StringVar(&s.oauth.TokenPath, "oauth-token-path", "", "the `path` of the token in an answer that has several, like authed_user.access_token")
	f.StringVar(&s.oauth.DeviceURL, "oauth-device-url", "", "the device authorization `URL`, if the provider doesn't publish it")
	f.StringVar(&s.oauth.ClientURL, "oauth-client-url", "", "the `URL` of your client ID metadata document, for a provider that takes one")
	f.StringArrayVar(&s.environment, "env", nil, "give a command `NAME=value`")
	f.StringVar(&c.Dir, "cwd", "", "the `folder` that a command runs in")
	f.StringArrayVar(&s.secretEnvs, "secret-env", nil, "give a command a secret as `NAME=SECRET`")
}

func (s *sourceFlags) source() (source admin.NewSource, err error) {
	source = s.NewSource
	if source.Headers, err = pairs(s.headers, ":", "--header 'Name: value'"); err != nil {
		return source, err
	}
	if source.Config.Env, err = pairs(s.environment, "=", "--env NAME=value"); err != nil {
		return source, err
	}
	if source.Config.SecretEnv, err = pairs(s.secretEnvs, "=", "--secret-env NAME=SECRET"); err != nil {
		return source, err
	}
	if dir := source.Config.Dir; dir != "" {
		if source.Config.Dir, err = filepath.Abs(dir); err != nil {
			return source, err
		}
	}
	source.Config.Credentials.Auth, err = s.auth()
	return source, err
}

func (s *sourceFlags) auth() (auth []credentials.Auth, err error) {
	if s.bearer != "" {
		auth = append(auth, credentials.Auth{Type: "bearer", Secret: s.bearer})
	}
	if s.basic != "" {
		user, secret, ok := strings.Cut(s.basic, ":")
		if !ok {
			return nil, usageErrorf("write --basic USER:SECRET, where SECRET names a secret")
		}
		auth = append(auth, credentials.Auth{Type: "basic", Username: user, Secret: secret})
	}
	for _, text := range s.apiKeys {
		key := credentials.Auth{Type: "apiKey", Secret: text}
		if place, secret, ok := strings.Cut(text, "="); ok {
			if key.In, key.Name, ok = strings.Cut(place, ":"); !ok {
				key.In, key.Name = "header", place
			}
			key.Secret = secret
		}
		auth = append(auth, key)
	}
	if s.oauth.Params, err = pairs(s.oauthParams, "=", "--oauth-param NAME=VALUE"); err != nil {
		return nil, err
	}
	if len(s.oauth.Params) < len(s.oauthParams) {
		return nil, usageErrorf("--oauth-param names a parameter twice. Keep one")
	}
	if o := s.oauth; o.ClientID+o.Secret+o.Flow+o.TokenURL+o.AuthorizationURL+o.DeviceURL+o.ClientURL+o.TokenPath != "" || len(o.Scopes)+len(o.Params) > 0 {
		o.Type = "oauth2"
		auth = append(auth, o)
	}
	return auth, nil
}

// pairs doesn't quote a bad item, which may be a credential.
func pairs(items []string, separator, usage string) (map[string]string, error) {
	if len(items) == 0 {
		return nil, nil
	}
	byName := map[string]string{}
	for _, item := range items {
		name, value, ok := strings.Cut(item, separator)
		if name = strings.TrimSpace(name); !ok || name == "" {
			return nil, usageErrorf("write %s", usage)
		}
		if separator == ":" {
			value = strings.TrimSpace(value)
		}
		byName[name] = value
	}
	return byName, nil
}
