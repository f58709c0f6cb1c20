package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

// An importPlan is one of a client's servers in dotcall's terms. Making it changes nothing.
type importPlan struct {
	source   admin.NewSource
	secrets  []plannedSecret // those to store
	warnings []string

	workspace string
	getenv    func(string) string
	readText  func(path string, limit int64) ([]byte, error)
	taken     map[string]bool // the names of secrets
}

type plannedSecret struct {
	credentials.Secret
	name  string
	input string // the client's name for a value that a person must type
}

func (a *app) newImportPlan(namespace, workspace string, stored []credentials.Info) *importPlan {
	p := &importPlan{workspace: workspace, getenv: a.Getenv, readText: a.readText, taken: map[string]bool{}}
	p.source.Config.Namespace, p.source.Config.Kind = namespace, "mcp"
	for _, secret := range stored {
		p.taken[secret.Name] = true
	}
	return p
}

func (p *importPlan) read(server clientServer) error {
	if len(server.DisabledTools)+len(server.ExcludeTools)+len(server.IncludeTools) > 0 {
		p.warnings = append(p.warnings, "its choice of tools is not carried over. Turn tools off with `dotcall policy set "+p.source.Config.Namespace+".TOOL deny`")
	}
	if names := server.unused(); len(names) > 0 {
		p.warnings = append(p.warnings, "these settings are left out: "+strings.Join(names, ", "))
	}
	p.source.Config.Timeout = server.timeout
	switch {
	case strings.TrimSpace(server.Command) != "":
		return cmp.Or(p.readCommand(server), p.readEnv(server))
	case server.location() != "":
		return cmp.Or(p.readURL(server.location()), p.readHeaders(server.Headers))
	}
	return errors.New("it has neither a command nor a url")
}

func (p *importPlan) readCommand(server clientServer) error {
	if dir := cmp.Or(server.Cwd, server.project); dir != "" {
		var err error
		if p.source.Config.Dir, err = p.path(dir); err != nil {
			return err
		}
	}
	words := []string{strings.TrimSpace(server.Command)}
	if len(server.Args) == 0 && !strings.ContainsAny(strings.Fields(server.Command)[0], `/\`) {
		words = strings.Fields(server.Command) // Cursor takes a whole command line here
	}
	for _, arg := range server.Args {
		words = append(words, string(arg))
	}
	for i, word := range words {
		for _, h := range placeholders(word) {
			if _, own := server.Env[h.variable]; !own && looksLikeKey(h.variable) {
				return fmt.Errorf("its args use %s, and a command is stored as plain text. Pass the key in env", h.text)
			}
		}
		expanded, err := p.expand(word, server.Env)
		if err != nil {
			return err
		}
		words[i] = expanded
		if i == 0 || p.source.Config.Dir == "" { // in its own folder, a program finds its arguments by itself
			words[i] = p.anchor(expanded)
		}
		if mayHoldKey(word) {
			p.warnings = append(p.warnings, fmt.Sprintf("word %d of its command may be or announce a key. A command is stored as plain text, so prefer env", i+1))
		}
	}
	p.source.Config.Command = words
	return nil
}

// anchor makes a relative path absolute, since dotcall may be started anywhere.
func (p *importPlan) anchor(word string) string {
	slashed := filepath.ToSlash(word)
	full := filepath.Join(cmp.Or(p.source.Config.Dir, p.workspace), word)
	if word == "." || word == ".." || strings.HasPrefix(slashed, "./") || strings.HasPrefix(slashed, "../") {
		return full
	}
	if _, err := os.Stat(full); err == nil && !filepath.IsAbs(word) && strings.ContainsAny(slashed, "/.") {
		return full
	}
	return word
}

// path returns the full path of a file or folder that a server names.
func (p *importPlan) path(written string) (string, error) {
	if written == "~" || strings.HasPrefix(written, "~/") {
		written = "${userHome}" + written[1:]
	}
	path, err := p.expand(written, nil)
	if filepath.IsAbs(path) {
		return filepath.Clean(path), err
	}
	return filepath.Join(p.workspace, path), err
}

// readURL moves the keys in a URL's query into secrets.
func (p *importPlan) readURL(location string) error {
	base, query, _ := strings.Cut(strings.TrimSpace(location), "?")
	var kept []string
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if value, err := url.QueryUnescape(value); err == nil && value != "" && looksLikeKey(name) {
			if err := p.addAuth(credentials.Auth{Type: "apiKey", In: "query", Name: name}, name, value); err != nil {
				return err
			}
		} else if pair != "" {
			kept = append(kept, pair)
		}
	}
	location = strings.TrimSuffix(base+"?"+strings.Join(kept, "&"), "?")
	for _, h := range placeholders(location) {
		if looksLikeKey(h.variable) {
			return fmt.Errorf("its url uses %s, and a URL is stored as plain text. Pass the key in a header", h.text)
		}
	}
	location, err := p.expand(location, nil)
	if scheme, _, _ := strings.Cut(strings.ToLower(location), "://"); err == nil && scheme != "http" && scheme != "https" {
		return errors.New("its url must start with https:// or http://")
	}
	if u, err := url.Parse(location); err == nil && u.User != nil {
		return errors.New("its url has a user name or password. Move that to an Authorization header")
	}
	if hasKeyShape(location) {
		p.warnings = append(p.warnings, "a part of its url may be a key. A URL is stored and shown as plain text, so prefer a header")
	}
	p.source.Config.Location = location
	return err
}

func (p *importPlan) readHeaders(headers map[string]scalar) (err error) {
	p.source.Headers = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		value := strings.TrimSpace(strings.ReplaceAll(string(headers[name]), "\u00a0", " ")) // as pasted from a web page
		scheme, token, _ := strings.Cut(value, " ")
		switch {
		case value == "":
		case strings.EqualFold(name, "Authorization") && strings.EqualFold(scheme, "Bearer"):
			err = p.addAuth(credentials.Auth{Type: "bearer"}, "token", strings.TrimSpace(token))
		case credentials.IsCredential(name, value) || len(placeholders(value)) > 0:
			err = p.addAuth(credentials.Auth{Type: "apiKey", In: "header", Name: name}, name, value)
		default:
			p.source.Headers[name] = value // sealed all the same
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *importPlan) addAuth(auth credentials.Auth, label, value string) (err error) {
	auth.Secret, err = p.secret(label, value)
	p.source.Config.Credentials.Auth = append(p.source.Config.Credentials.Auth, auth)
	return err
}

// secret plans to store a value, and returns its name. It overwrites no secret.
// A value that is just one variable stays in the environment.
func (p *importPlan) secret(label, value string) (name string, err error) {
	name = p.secretName(label)
	var whole placeholder
	if found := placeholders(value); len(found) == 1 && found[0].text == value {
		whole = found[0]
	}
	secret := plannedSecret{input: whole.input}
	switch {
	case whole.input != "" && p.taken[name]: // a person stored it for us
		return name, nil
	case whole.input != "":
	case whole.variable != "" && p.getenv(whole.variable) != "":
		secret.Env = whole.variable
		p.warnings = append(p.warnings, fmt.Sprintf("dotcall reads %s from its own environment, so set it wherever dotcall runs", whole.variable))
	default:
		if secret.Value, err = p.expand(value, nil); err != nil {
			return "", err
		}
	}
	return p.addSecret(name, secret), nil
}

func (p *importPlan) secretName(label string) string {
	return p.source.Config.Namespace + "_" + strings.ToLower(strings.Join(strings.FieldsFunc(label, func(r rune) bool { return !isWordRune(r) }), "_"))
}

func (p *importPlan) addSecret(name string, secret plannedSecret) string {
	secret.name = claim(p.taken, name)
	p.secrets = append(p.secrets, secret)
	return secret.name
}

// dollar is the placeholder for a $ that starts none.
const dollar = "${$}"

// A placeholder is ${VAR}, ${VAR:-default}, ${env:VAR}, ${input:id}, or one of an editor's own.
type placeholder struct {
	text, variable, input string
	fallback              *string
}

func placeholders(text string) (found []placeholder) {
	for {
		_, rest, opened := strings.Cut(text, "${")
		inner, after, closed := strings.Cut(rest, "}")
		if !opened || !closed {
			return found
		}
		h := placeholder{text: "${" + inner + "}"}
		if id, isInput := strings.CutPrefix(inner, "input:"); isInput {
			h.input = id
		} else if name, fallback, ok := strings.Cut(strings.TrimPrefix(inner, "env:"), ":-"); ok {
			h.variable, h.fallback = name, &fallback
		} else {
			h.variable = name
		}
		found, text = append(found, h), after
	}
}

// expand fills in placeholders, except the server's own variables, which it reads by itself.
func (p *importPlan) expand(text string, own map[string]scalar) (string, error) {
	editors := map[string]string{
		"workspaceFolder": p.workspace, "workspaceFolderBasename": filepath.Base(p.workspace),
		"userHome": cmp.Or(p.getenv("HOME"), p.getenv("USERPROFILE")), "pathSeparator": string(filepath.Separator), "/": string(filepath.Separator), "$": "$",
	}
	var pairs []string
	for _, h := range placeholders(text) {
		_, isOwn := own[h.variable]
		switch value := cmp.Or(editors[h.variable], p.getenv(h.variable)); {
		case isOwn:
		case h.input != "":
			return "", fmt.Errorf("it uses %s where dotcall can't ask for it. Write the value in, or make it a whole env value or header", h.text)
		case value != "":
			pairs = append(pairs, h.text, value)
		case h.fallback != nil:
			pairs = append(pairs, h.text, *h.fallback)
		default:
			return "", fmt.Errorf("it uses %s, which isn't set. Set it, or write the value in", h.text)
		}
	}
	return strings.NewReplacer(pairs...).Replace(text), nil
}

func looksLikeKey(name string) bool { return credentials.IsCredential(name, "") }

func mayHoldKey(arg string) bool {
	name, _, assigns := strings.Cut(arg, "=")
	u, err := url.Parse(arg)
	header, value, _ := strings.Cut(arg, ":") // as mcp-remote takes one
	isHeader := looksLikeKey(header) && !strings.ContainsAny(header, "/@") && strings.TrimSpace(value) != "" && !strings.Contains(value, "${")
	return (assigns || strings.HasPrefix(arg, "--")) && looksLikeKey(name) || err == nil && u.User != nil || isHeader || hasKeyShape(arg)
}

// hasKeyShape reports whether a word, or a part of a URL, looks generated. A host's name and a file's path often do, and are no keys.
func hasKeyShape(word string) bool {
	parts := []string{word}
	if u, err := url.Parse(word); err == nil && u.Host != "" {
		parts = strings.FieldsFunc(u.Path+"&"+u.RawQuery, func(r rune) bool { return strings.ContainsRune("/&=", r) })
	}
	return slices.ContainsFunc(parts, func(part string) bool { return !strings.ContainsAny(part, `/\$`) && credentials.IsCredential("", part) })
}

// isSetting picks out the values that are plainly no keys. As secrets they
// would be masked, and words such as "production" would vanish from results.
func isSetting(name, value string) bool {
	const shortWord = 12
	if value == "" || looksLikeKey(name) {
		return value == ""
	}
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		return u.User == nil && u.RawQuery == "" && u.Fragment == "" && len(u.Path) <= shortWord
	}
	_, err := os.Stat(filepath.Dir(filepath.SplitList(value)[0]))
	isWords := !strings.ContainsAny(value, "@=:;/\\") && !credentials.IsCredential(name, value)
	return len(value) <= shortWord || isWords || filepath.IsAbs(value) && err == nil
}
