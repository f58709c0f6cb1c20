package setupfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

// A File is a setup as it is written. Its JSON can be applied too.
type File struct {
	Sources   map[string]source   `json:"sources" yaml:"sources"`
	Policy    map[string]rules    `json:"policy" yaml:"policy"`
	Scripts   map[string]script   `json:"scripts,omitempty" yaml:"scripts,omitempty"`
	Schedules map[string]schedule `json:"schedules,omitempty" yaml:"schedules,omitempty"`
	// Notes say what the file can't carry, and what to look at before sharing it.
	Notes []string `json:"-" yaml:"-"`
}

type rule struct {
	Action  toolsproxy.Action `json:"action" yaml:"action"`
	When    string            `json:"when,omitempty" yaml:"when,omitempty"`
	Caller  string            `json:"caller,omitempty" yaml:"caller,omitempty"`
	ByOther bool              `json:"byOther,omitempty" yaml:"byOther,omitempty"`
}

// rules are those of one pattern. The usual single one is written as its bare action.
type rules []rule

func (r rules) MarshalYAML() (any, error) {
	if len(r) == 1 && r[0].When+r[0].Caller == "" && !r[0].ByOther {
		return r[0].Action, nil
	}
	return []rule(r), nil
}

func (r rules) MarshalJSON() ([]byte, error) {
	value, _ := r.MarshalYAML() // it can't fail
	return json.Marshal(value)
}

type source struct {
	Kind      string            `json:"kind" yaml:"kind"`
	Location  string            `json:"location,omitempty" yaml:"location,omitempty"`
	BaseURL   string            `json:"baseUrl,omitempty" yaml:"baseUrl,omitempty"`
	Command   []string          `json:"command,omitempty" yaml:"command,omitempty,flow"`
	Env       map[string]string `json:"env,omitempty" yaml:"env,omitempty"`
	SecretEnv map[string]string `json:"secretEnv,omitempty" yaml:"secretEnv,omitempty"`
	Auth      []auth            `json:"auth,omitempty" yaml:"auth,omitempty"`
	PerCaller bool              `json:"perCaller,omitempty" yaml:"perCaller,omitempty"`
	Headers   []string          `json:"headers,omitempty" yaml:"headers,omitempty,flow"`
	Include   []string          `json:"include,omitempty" yaml:"include,omitempty"`
	Exclude   []string          `json:"exclude,omitempty" yaml:"exclude,omitempty"`
	Reads     []string          `json:"reads,omitempty" yaml:"reads,omitempty"`
	Writes    []string          `json:"writes,omitempty" yaml:"writes,omitempty"`
	Sensitive []string          `json:"sensitive,omitempty" yaml:"sensitive,omitempty"`
	Timeout   string            `json:"timeout,omitempty" yaml:"timeout,omitempty"`
	Names     map[string]string `json:"names,omitempty" yaml:"names,omitempty"`
}

// auth is [credentials.Auth] with names for YAML. The conversion stops compiling if they drift apart.
type auth struct {
	Type             string   `json:"type" yaml:"type"`
	Secret           string   `json:"secret,omitempty" yaml:"secret,omitempty"`
	In               string   `json:"in,omitempty" yaml:"in,omitempty"`
	Name             string   `json:"name,omitempty" yaml:"name,omitempty"`
	Username         string   `json:"username,omitempty" yaml:"username,omitempty"`
	Flow             string   `json:"flow,omitempty" yaml:"flow,omitempty"`
	ClientID         string   `json:"clientId,omitempty" yaml:"clientId,omitempty"`
	AuthorizationURL string   `json:"authorizationUrl,omitempty" yaml:"authorizationUrl,omitempty"`
	TokenURL         string   `json:"tokenUrl,omitempty" yaml:"tokenUrl,omitempty"`
	Scopes           []string `json:"scopes,omitempty" yaml:"scopes,omitempty,flow"`

	DeviceURL string            `json:"deviceUrl,omitempty" yaml:"deviceUrl,omitempty"`
	ClientURL string            `json:"clientUrl,omitempty" yaml:"clientUrl,omitempty"`
	TokenPath string            `json:"tokenPath,omitempty" yaml:"tokenPath,omitempty"`
	Params    map[string]string `json:"params,omitempty" yaml:"params,omitempty"`
}

// New prepares a setup for a file in dir. Paths outside dir, and all if dir is empty, stay absolute.
func New(setup admin.Setup, dir string) *File {
	f := &File{Sources: map[string]source{}, Policy: map[string]rules{}}
	for _, c := range setup.Sources {
		f.Sources[c.Namespace] = newSource(c, setup.Names[c.Namespace], dir)
		f.note(c)
	}
	for _, r := range setup.Rules {
		f.Policy[r.Pattern] = append(f.Policy[r.Pattern], rule{r.Action, r.When, r.Caller, r.ByOther})
	}
	f.addSaved(setup)
	return f
}

func newSource(c sources.Config, names map[string]string, dir string) source {
	s := source{
		Kind: c.Kind, Location: relative(c.Location, dir), BaseURL: c.BaseURL, Command: slices.Clone(c.Command),
		Env: c.Env, SecretEnv: c.SecretEnv, Headers: headerNames(c.Credentials), Include: c.Include, Exclude: c.Exclude, Names: names,
		Reads: c.Reads, Writes: c.Writes, Sensitive: c.Sensitive, PerCaller: c.PerCaller,
	}
	if len(s.Command) > 0 {
		s.Command[0] = relative(s.Command[0], dir)
	}
	for _, a := range c.Credentials.Auth {
		s.Auth = append(s.Auth, auth(a))
	}
	if c.Timeout > 0 {
		s.Timeout = c.Timeout.String()
	}
	return s
}

func headerNames(p credentials.Profile) []string {
	if p.Headers == nil {
		return nil
	}
	return p.Headers.Names
}

func relative(path, dir string) string {
	if rel, err := filepath.Rel(dir, path); err == nil && filepath.IsAbs(path) && filepath.IsLocal(rel) {
		return "./" + filepath.ToSlash(rel)
	}
	return path
}

func (f *File) note(c sources.Config) {
	add := func(text string) { f.Notes = append(f.Notes, c.Namespace+": "+text) }
	if c.Location == "" && len(c.Command) == 0 {
		add("its document was added as text, and is not in this file. Here, apply keeps it. Elsewhere it needs a location.")
	}
	if names := headerNames(c.Credentials); len(names) > 0 {
		add(fmt.Sprintf("the values of its headers (%s) are sealed, and not in this file. Here, apply keeps them.", strings.Join(names, ", ")))
	}
	if slices.ContainsFunc(c.Credentials.Auth, func(a credentials.Auth) bool { return len(a.Params) > 0 }) {
		add("its OAuth parameters are written as they were given. Check that they hold no credential.")
	}
	if len(c.Env) > 0 || len(c.Command) > 1 || strings.Contains(c.Location+c.BaseURL, "?") {
		add("its arguments, env and URLs are written as they were given. Check that they hold no credential.")
	}
}

// YAML returns the file's text, with its notes as comments.
func (f *File) YAML() ([]byte, error) {
	var out bytes.Buffer
	for _, note := range f.Notes {
		fmt.Fprintln(&out, "#", toolsproxy.Visible(note))
	}
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(2)
	if err := enc.Encode(f); err != nil {
		return nil, err
	}
	err := enc.Close()
	return out.Bytes(), err
}
