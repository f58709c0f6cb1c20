package admin

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/policy"
)

const maxDescription = 500

func checkNamespace(name string) error {
	const lower, rest = "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	if name == "" || len(name) > 64 || !strings.Contains(lower, name[:1]) || strings.Trim(name, lower+rest) != "" {
		return sources.Errorf(sources.ArgumentError, "%q can't be a namespace: start with a lower-case letter, then use up to 63 letters, digits and _, like myShop", name)
	}
	if slices.Contains([]string{"executor", "search", "describe", "then", "toJSON"}, name) {
		return sources.Errorf(sources.ArgumentError, "the namespace %q is reserved: pick another, like %sApi", name, name)
	}
	return nil
}

func checkConfig(config sources.Config) error {
	if err := checkNamespace(config.Namespace); err != nil {
		return err
	}
	for _, pattern := range slices.Concat(config.Include, config.Exclude, config.Reads, config.Writes, config.Sensitive) {
		if err := policy.CheckPattern(pattern); err != nil {
			return sources.Errorf(sources.ArgumentError, "%v", err)
		}
	}
	if utf8.RuneCountInString(config.Description) > maxDescription || strings.ContainsFunc(config.Description, unicode.IsControl) {
		return sources.Errorf(sources.ArgumentError, "a source's description must be one line of at most %d characters, since every search that lists the source shows it", maxDescription)
	}
	if config.AtOnce < 0 {
		return sources.Errorf(sources.ArgumentError, "a source can't take %d calls at once. Give a whole number from 1 up", config.AtOnce)
	}
	if config.Dir != "" && (len(config.Command) == 0 || !filepath.IsAbs(config.Dir)) {
		return sources.Errorf(sources.ArgumentError, "cwd is the full path of the folder that a command runs in. Leave it out for a source with no command")
	}
	if isURL(config.Location) {
		if err := checkURL(config.Location); err != nil {
			return err
		}
	}
	if config.BaseURL != "" {
		return checkURL(config.BaseURL)
	}
	return nil
}

// checkFolder refuses the settings that mean nothing to a folder.
func (a *Admin) checkFolder(config sources.Config, headers map[string]string) error {
	switch {
	case !a.isFolder(config):
	case config.Location == "" || isURL(config.Location) || len(config.Command) > 0:
		return sources.Errorf(sources.ArgumentError, "a folder source needs the path of a folder on this machine as its location")
	case config.BaseURL != "" || config.PerCaller || len(config.Credentials.Auth)+len(headers)+len(config.Env)+len(config.SecretEnv) > 0:
		return sources.Errorf(sources.ArgumentError, "a folder source takes no base URL, credential, header or environment. Leave that out")
	}
	return nil
}

func checkURL(text string) error {
	if u, err := url.Parse(text); err == nil && u.User != nil {
		return sources.Errorf(sources.ArgumentError, "the URL for %s holds a user name or password, which would be stored as plain text. Use basic auth with a secret instead", u.Host)
	}
	if _, err := outbound.ParseOrigin(text); err != nil {
		return sources.Errorf(sources.ArgumentError, "%v", err)
	}
	return nil
}

func isURL(location string) bool {
	scheme, _, found := strings.Cut(location, "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

func secretsOf(config sources.Config) (names []string) {
	for _, auth := range config.Credentials.Auth {
		if auth.Secret != "" {
			names = append(names, auth.Secret)
		}
	}
	for _, name := range config.SecretEnv {
		names = append(names, name)
	}
	return names
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
