// Package setupfile reads and writes the YAML of dotcall apply and dotcall export.
//
// Reading walks the YAML's nodes instead of decoding them, so that every
// problem is reported with its line, and a value such as no or 010 stays the
// text that was written.
package setupfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

// MaxSize is the bytes that a file may have.
const MaxSize = 1 << 20

// maxDocument only bounds memory. The limit on documents applies when one is loaded.
const maxDocument = 1 << 30

// Read parses a file's text, which is UTF-8. Its paths start from dir. A script that names a file is left without code.
func Read(text []byte, dir string) (admin.Setup, error) {
	return ReadWithFiles(text, dir, func(string, int64) ([]byte, error) { return nil, nil })
}

// ReadWithFiles is [Read], and gets the code of such a script, and a source's document, from readText.
func ReadWithFiles(text []byte, dir string, readText func(path string, limit int64) ([]byte, error)) (admin.Setup, error) {
	setup := admin.Setup{Names: map[string]map[string]string{}, Documents: map[string][]byte{}}
	root, err := parse(text)
	if err != nil {
		return setup, err
	}
	r := &reader{dir: dir, readText: readText}
	r.fields(root, "the file", fieldSet{
		"sources": func(n *yaml.Node) {
			setup.Sources = []sources.Config{}
			r.entries(n, "sources", func(name, value *yaml.Node) { r.source(name, value, &setup) })
		},
		"policy": func(n *yaml.Node) {
			setup.Rules = []toolsproxy.Rule{}
			r.entries(n, "policy", func(pattern, value *yaml.Node) { setup.Rules = append(setup.Rules, r.rules(pattern, value)...) })
		},
		"scripts": func(n *yaml.Node) {
			setup.Scripts = []toolsproxy.Script{}
			r.entries(n, "scripts", func(name, value *yaml.Node) { setup.Scripts = append(setup.Scripts, r.script(name, value)) })
		},
		"schedules": func(n *yaml.Node) {
			setup.Schedules = []admin.Schedule{}
			r.entries(n, "schedules", func(name, value *yaml.Node) { setup.Schedules = append(setup.Schedules, r.schedule(name, value)) })
		},
	})
	return setup, errors.Join(r.problems...)
}

func parse(text []byte) (*yaml.Node, error) {
	if len(text) > MaxSize {
		return nil, errors.New("it is larger than 1 MiB. Put an API's document in a file of its own, and name that as a location")
	}
	text = plainIndents(text)
	var root *yaml.Node
	for dec := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		err := dec.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("it is empty. `dotcall export` writes one to start from")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, explainSyntax(text, err)
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("line %d: a second YAML document starts here. Join the two", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

// plainIndents undoes what copying from a web page does: YAML would take a no-break space for part of a key.
func plainIndents(text []byte) []byte {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimRight(string(text), "\x1a")), "\n")
	for i, line := range lines {
		rest := strings.TrimLeft(line, " \u00a0")
		indent := strings.ReplaceAll(line[:len(line)-len(rest)], "\u00a0", " ")
		if key, value, ok := strings.Cut(rest, ":\u00a0"); ok && !strings.Contains(key, " ") {
			rest = key + ": " + value
		}
		lines[i] = indent + rest
		if strings.TrimSpace(line) == "" {
			lines[i] = ""
		}
	}
	return []byte(strings.Join(lines, "\n"))
}

// explainSyntax names the common mistakes that the parser's own words don't.
func explainSyntax(text []byte, err error) error {
	for i, line := range strings.Split(string(text), "\n") {
		rest := strings.TrimLeft(line, " ")
		if strings.HasPrefix(rest, "\t") {
			return fmt.Errorf("line %d: it is indented with a tab. YAML takes only spaces", i+1)
		}
		if strings.HasPrefix(rest, "```") {
			return fmt.Errorf("line %d: a Markdown fence was copied with the YAML. Remove it", i+1)
		}
		if rest = strings.TrimPrefix(rest, "- "); strings.HasPrefix(rest, "*") && !bytes.Contains(text, []byte(" &")) {
			return fmt.Errorf(`line %d: a pattern that starts with * needs quotes, like "*.delete"`, i+1)
		}
	}
	return errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
}

// rules reads a pattern's one rule, or its list of them.
func (r *reader) rules(pattern, n *yaml.Node) (rules []toolsproxy.Rule) {
	for _, item := range r.items(n) {
		rule := r.rule(pattern, item)
		if slices.ContainsFunc(rules, func(other toolsproxy.Rule) bool { return other.Name() == rule.Name() }) {
			r.problem(item, "%s has two rules with the same condition and caller. Keep one", pattern.Value)
		}
		rules = append(rules, rule)
	}
	if len(rules) == 0 {
		r.problem(pattern, "%s has no rule. Give it an action, or remove it", pattern.Value)
	}
	return rules
}

func (r *reader) rule(pattern, n *yaml.Node) toolsproxy.Rule {
	rule, action, place := toolsproxy.Rule{Pattern: pattern.Value}, "", pattern
	if n.Kind == yaml.MappingNode {
		place = n
		r.fields(n, "a rule", fieldSet{
			"action": r.into(&action, "action"), "when": r.into(&rule.When, "when"), "caller": r.into(&rule.Caller, "caller"), "byOther": r.flag(&rule.ByOther, "byOther"),
		})
		// Left empty, either would make a narrow rule into a wide one.
		r.entries(n, "a rule", func(key, value *yaml.Node) {
			if value.Kind == yaml.ScalarNode && (isNull(value) || strings.TrimSpace(value.Value) == "") && key.Value != "action" {
				r.problem(key, "%.40s is empty. Give it a value, or leave it out", key.Value)
			}
		})
	} else {
		action = r.text(n, "an action")
	}
	rule.Action = toolsproxy.Action(strings.ToLower(action))
	if err := rule.Check(); err != nil {
		r.problem(place, "%v", err)
	}
	return rule.Tidy()
}

func (r *reader) source(name, n *yaml.Node, setup *admin.Setup) {
	c := sources.Config{Namespace: name.Value}
	var document string
	r.fields(n, "a source", fieldSet{
		"kind":      r.into(&c.Kind, "kind"),
		"location":  r.into(&c.Location, "location"),
		"document":  r.into(&document, "document"),
		"cwd":       r.into(&c.Dir, "cwd"),
		"baseUrl":   r.into(&c.BaseURL, "baseUrl"),
		"env":       func(n *yaml.Node) { c.Env = r.dictionary(n, "env") },
		"secretEnv": func(n *yaml.Node) { c.SecretEnv = r.dictionary(n, "secretEnv") },
		"include":   func(n *yaml.Node) { c.Include = r.list(n, "include") },
		"exclude":   func(n *yaml.Node) { c.Exclude = r.list(n, "exclude") },
		"reads":     func(n *yaml.Node) { c.Reads = r.list(n, "reads") },
		"writes":    func(n *yaml.Node) { c.Writes = r.list(n, "writes") },
		"sensitive": func(n *yaml.Node) { c.Sensitive = r.list(n, "sensitive") },
		"perCaller": r.flag(&c.PerCaller, "perCaller"),
		"command":   func(n *yaml.Node) { c.Command = r.command(n) },
		"timeout":   func(n *yaml.Node) { c.Timeout = r.timeout(n) },
		"atOnce":    func(n *yaml.Node) { c.AtOnce = r.atOnce(n) },
		"headers":   func(n *yaml.Node) { c.Credentials.Headers = r.headers(n) },
		"names":     func(n *yaml.Node) { setup.Names[c.Namespace] = r.names(n) },
		"auth": func(n *yaml.Node) {
			for _, item := range r.items(n) {
				c.Credentials.Auth = append(c.Credentials.Auth, r.auth(item))
			}
		},
		"description": r.into(&c.Description, "description"),
	})
	if c.Dir != "" {
		c.Dir = r.path(c.Dir)
	}
	switch {
	case document != "" && (c.Location != "" || len(c.Command) > 0):
		r.problem(name, "%s has a document, and also a location or a command. Keep one", name.Value)
	case len(c.Command) == 0 && c.Dir != "":
		r.problem(name, "%s has no command to give cwd to", name.Value)
	case c.Location != "" && len(c.Command) > 0:
		r.problem(name, "%s has a location and a command. Keep one", name.Value)
	case len(c.Command) == 0 && len(c.Env)+len(c.SecretEnv) > 0:
		r.problem(name, "%s has no command to give env or secretEnv to", name.Value)
	case len(c.Command) > 0 && c.Kind == "":
		c.Kind = "mcp"
	case isPath(c.Location):
		c.Location = r.path(c.Location)
	case document != "":
		text, err := r.readText(r.path(document), maxDocument)
		if err != nil {
			r.problem(name, "the document of %s can't be read: %v", name.Value, err)
		}
		setup.Documents[c.Namespace] = append([]byte{}, text...)
	}
	setup.Sources = append(setup.Sources, c)
}

func (r *reader) names(n *yaml.Node) map[string]string {
	names := r.dictionary(n, "names")
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if strings.Contains(name, "*") || (toolsproxy.Rule{Pattern: name, Action: toolsproxy.Deny}).Check() != nil || names[name] == "" {
			r.problem(n, "%.80q must be a tool's id without its source, and have an operation, like orders.cancel: DELETE /orders/{id}", name)
		}
	}
	return names
}

func isPath(location string) bool { return location != "" && !strings.Contains(location, "://") }

// path takes either slash in a relative path, since a team's file is read on every system.
func (r *reader) path(written string) string {
	if filepath.IsAbs(written) {
		return filepath.Clean(written)
	}
	return filepath.Join(r.dir, filepath.FromSlash(strings.ReplaceAll(written, `\`, "/")))
}

func (r *reader) command(n *yaml.Node) []string {
	words := r.list(n, "command")
	switch {
	case n.Kind == yaml.ScalarNode && strings.Contains(n.Value, " "):
		r.problem(n, "no shell splits a command, so write its words as a list, like [npx, -y, some-server]")
	case len(words) > 0 && strings.ContainsAny(words[0], `/\`):
		words[0] = r.path(words[0])
	}
	return words
}

func (r *reader) timeout(n *yaml.Node) time.Duration {
	d, err := time.ParseDuration(r.text(n, "timeout"))
	if err != nil || d <= 0 {
		r.problem(n, "timeout is a duration with its unit, like 30s or 2m")
	}
	return d
}

func (r *reader) atOnce(n *yaml.Node) int {
	count, err := strconv.Atoi(r.text(n, "atOnce"))
	if err != nil || count <= 0 {
		r.problem(n, "atOnce is a whole number from 1 up")
	}
	return count
}

func (r *reader) headers(n *yaml.Node) *credentials.Headers {
	for _, item := range r.items(n) {
		if item.Kind != yaml.ScalarNode || strings.ContainsAny(item.Value, ": ") {
			r.problem(item, "headers lists names only, so that no credential is in this file. "+
				"To send a secret as a header, write auth: {type: apiKey, in: header, name: NAME, secret: SECRET}")
			return nil
		}
	}
	return &credentials.Headers{Names: r.list(n, "headers")}
}

func (r *reader) auth(n *yaml.Node) (a credentials.Auth) {
	fields := fieldSet{
		"scopes": func(n *yaml.Node) { a.Scopes = r.list(n, "scopes") },
		"params": func(n *yaml.Node) { a.Params = r.dictionary(n, "params") },
	}
	for key, field := range map[string]*string{
		"type": &a.Type, "secret": &a.Secret, "in": &a.In, "name": &a.Name, "username": &a.Username,
		"flow": &a.Flow, "clientId": &a.ClientID, "authorizationUrl": &a.AuthorizationURL, "tokenUrl": &a.TokenURL,
		"deviceUrl": &a.DeviceURL, "clientUrl": &a.ClientURL, "tokenPath": &a.TokenPath,
	} {
		fields[key] = r.into(field, key)
	}
	before := len(r.problems)
	r.fields(n, "auth", fields)
	// The rest of an API key or of OAuth may come from the document, so those are checked on loading.
	if len(r.problems) == before && a.Type != "oauth2" && (a.Type != "apiKey" || a.Secret == "") {
		if _, err := credentials.Complete([]credentials.Auth{a}, nil); err != nil {
			r.problem(n, "%v", err)
		}
	}
	return a
}
