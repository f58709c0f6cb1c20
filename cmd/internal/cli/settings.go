package cli

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dotcall/dotcall/cmd/internal/demo"
	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/server"
)

// settings are the flags that every command takes.
type settings struct {
	options       server.Options
	json          bool
	demo          bool
	keepResponses bool
	caFile        string
	logLevel      string
	logFormat     string
}

// The annotations of flags.
const (
	fromEnvironment = "environment" // a DOTCALL_ variable can set it
	aLimit          = "limit"
)

func (s *settings) addGlobalFlags(f *pflag.FlagSet) {
	o := &s.options
	f.StringVar(&o.DataDir, "data", "", "the data `folder` (default: the system's usual one)")
	f.StringVar(&o.Database, "database", "", "a PostgreSQL `URL`, in place of SQLite")
	f.StringVar(&o.Model, "model", "", "the `folder` of a model for search by meaning (default: the one that was pulled)")
	f.BoolVar(&s.json, "json", false, "print JSON")
	f.BoolVar(&s.demo, "demo", false, "first add the sample API as the source demo")
	f.StringSliceVar(&o.AllowHosts, "allow-host", nil, "let a `host` be a loopback or private address")
	f.StringVar(&o.Approvals, "approvals", "elicit", "how a person is asked: elicit, pause or client")
	f.BoolVar(&o.ReadOnly, "read-only", false, "deny every call that changes something")
	f.BoolVar(&s.keepResponses, "keep-responses", true, "store answers, sealed, so that runs outlive their process")
	f.BoolVar(&o.RequireConfinement, "require-confinement", false, "refuse to start unless Landlock and seccomp confine the workers")
	f.StringVar(&o.NotifyURL, "notify-url", "", "post to this `URL` when an approval waits or a scheduled run fails")
	f.StringVar(&s.caFile, "ca-file", "", "a PEM `file` of certificate authorities to trust beside the system's")
	f.StringVar(&s.logLevel, "log-level", "info", "debug, info, warn or error")
	f.StringVar(&s.logFormat, "log-format", "text", "text or json")
	limits := pflag.NewFlagSet("limits", pflag.ContinueOnError)
	addLimitFlags(limits, &o.Limits)
	annotate(limits, aLimit)
	f.AddFlagSet(limits)
	allowEnvironment(f)
}

// allowEnvironment lets a variable set each flag that f has so far.
func allowEnvironment(f *pflag.FlagSet) { annotate(f, fromEnvironment) }

func annotate(f *pflag.FlagSet, key string) {
	f.VisitAll(func(flag *pflag.Flag) { _ = f.SetAnnotation(flag.Name, key, nil) }) // the flag exists
}

func variableOf(flag *pflag.Flag) string {
	return "DOTCALL_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

func (a *app) readEnvironment(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if _, allowed := flag.Annotations[fromEnvironment]; !allowed || flag.Changed {
			return
		}
		name := variableOf(flag)
		if value := a.Getenv(name); value != "" {
			flag.Changed = true
			if problem := flag.Value.Set(value); problem != nil {
				err = errors.Join(err, fmt.Errorf("%s is %q: %w", name, value, problem))
			}
		}
	})
	return err
}

func (a *app) open() (err error) {
	if a.options.DataDir, err = a.dataDir(); err != nil {
		return err
	}
	return a.openWith(a.options)
}

func (a *app) dataDir() (string, error) {
	if a.options.DataDir == "" {
		return a.usualDataDir()
	}
	return a.expandHome(a.options.DataDir), nil
}

// expandHome expands ~, because a client's config passes it on with no shell between.
func (a *app) expandHome(dir string) string {
	home := cmp.Or(a.Getenv("HOME"), a.Getenv("USERPROFILE"))
	if rest, ok := strings.CutPrefix(filepath.ToSlash(dir)+"/", "~/"); ok && home != "" {
		return filepath.Join(home, rest)
	}
	return dir
}

func (a *app) openWith(opts server.Options) (err error) {
	if opts.Logger, err = a.logger(); err != nil {
		return err
	}
	roots, err := a.rootCAs()
	if err != nil {
		return err
	}
	opts.DiscardResponses, opts.Model = !a.keepResponses, a.expandHome(opts.Model)
	opts.Key, opts.Fetcher = a.Getenv("DOTCALL_KEY"), demo.Beside(outbound.NewFetcher(outbound.FetcherOptions{RootCAs: roots}))
	a.srv, err = server.New(opts)
	return err
}

func (a *app) usualDataDir() (string, error) {
	home, base := a.Getenv("HOME"), ""
	switch {
	case runtime.GOOS == "windows":
		base = a.Getenv("LOCALAPPDATA")
	case home != "" && runtime.GOOS == "darwin":
		base = filepath.Join(home, "Library", "Application Support")
	case filepath.IsAbs(a.Getenv("XDG_DATA_HOME")):
		base = a.Getenv("XDG_DATA_HOME")
	case home != "":
		base = filepath.Join(home, ".local", "share")
	}
	if base == "" {
		return "", usageErrorf("there is no home folder to keep data in. Pass --data or set DOTCALL_DATA")
	}
	return filepath.Join(base, "dotcall"), nil
}

func (a *app) logger() (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(cmp.Or(a.logLevel, "info"))) != nil {
		return nil, usageErrorf("--log-level is %q: use debug, info, warn or error", a.logLevel)
	}
	opts := &slog.HandlerOptions{Level: level}
	switch a.logFormat {
	case "text":
		return slog.New(slog.NewTextHandler(a.Stderr, opts)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(a.Stderr, opts)), nil
	}
	return nil, usageErrorf("--log-format is %q: use text or json", a.logFormat)
}

func (a *app) rootCAs() (*x509.CertPool, error) {
	if a.caFile == "" {
		return nil, nil
	}
	pem, err := a.readText(a.caFile, maxInput)
	if err != nil {
		return nil, fmt.Errorf("--ca-file: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("--ca-file: %s holds no PEM certificate. One starts with -----BEGIN CERTIFICATE-----", a.caFile)
	}
	return roots, nil
}
