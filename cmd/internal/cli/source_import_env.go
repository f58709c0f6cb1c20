package cli

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/credentials"
)

// readEnv sorts a server's variables into settings and secrets. Those in env replace those in its envFile.
func (p *importPlan) readEnv(server clientServer) error {
	config := &p.source.Config
	config.Env, config.SecretEnv = map[string]string{}, map[string]string{}
	env := map[string]scalar{}
	for _, name := range server.passed {
		if p.getenv(name) != "" {
			env[name] = scalar("${" + name + "}")
		} else if _, given := server.Env[name]; !given {
			p.warnings = append(p.warnings, name+" is left out, because it isn't set here")
		}
	}
	maps.Copy(env, server.Env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if value, err := p.expand(string(env[name]), nil); err == nil && isSetting(name, value) {
			config.Env[name] = value
		} else if config.SecretEnv[name], err = p.secret(name, string(env[name])); err != nil {
			return err
		}
	}
	if server.EnvFile == "" {
		return nil
	}
	return p.readEnvFile(server.EnvFile, env)
}

func (p *importPlan) readEnvFile(written string, replaced map[string]scalar) error {
	const maxSize = 1 << 20
	path, err := p.path(written)
	if err != nil {
		return err
	}
	text, err := p.readText(path, maxSize)
	if err != nil {
		return fmt.Errorf("its envFile can't be read: %w", err)
	}
	values, err := parseEnvFile(string(text))
	if err != nil {
		return fmt.Errorf("its envFile %s can't be used: %w", path, err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch _, isReplaced := replaced[name]; {
		case isReplaced:
		case isSetting(name, values[name]):
			p.source.Config.Env[name] = values[name]
		default:
			p.source.Config.SecretEnv[name] = p.addSecret(p.secretName(name), plannedSecret{Secret: credentials.Secret{Value: values[name]}})
		}
	}
	p.warnings = append(p.warnings, "the values in "+path+" are copied, so dotcall won't see later changes to it")
	return nil
}

// envLine matches a blank line, a comment, or a name and its value: in double quotes, in single quotes, in backticks, or bare.
var envLine = regexp.MustCompile(`^[ \t]*(?:#.*|(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*=(?:[ \t]*"((?:[^"\\]|\\(?s:.))*)"|[ \t]*'([^']*)'|[ \t]*\x60([^\x60]*)\x60|[ \t]*([^\s"'#].*?)|)(?:[ \t]+#.*)?)?[ \t]*\n`)

// parseEnvFile reads NAME=value lines. As in the editors, a $ is only text: Go's dotenv
// libraries would expand it, and so change a password. Its errors quote nothing.
func parseEnvFile(text string) (map[string]string, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text) + "\n"
	unescape := strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\"`, `"`)
	values := map[string]string{}
	for line := 1; text != ""; {
		match := envLine.FindStringSubmatch(text)
		if match == nil {
			return nil, fmt.Errorf("line %d isn't NAME=value. Look for a missing = or quote", line)
		}
		if match[1] != "" {
			values[match[1]] = unescape.Replace(match[2]) + match[3] + match[4] + match[5]
		}
		text, line = text[len(match[0]):], line+strings.Count(match[0], "\n")
	}
	return values, nil
}
