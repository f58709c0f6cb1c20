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
	// Documents are the files to write beside it, by path.
	Documents map[string][]byte `json:"-" yaml:"-"`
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
	Document  string            `json:"document,omitempty" yaml:"document,omitempty"`
	BaseURL   string            `json:"baseUrl,omitempty" yaml:"baseUrl,omitempty"`
	Command   []string          `json:"command,omitempty" yaml:"command,omitempty,flow"`
	Cwd       string            `json:"cwd,omitempty" yaml:"cwd,omitempty"`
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
	AtOnce    int               `json:"atOnce,omitempty" yaml:"atOnce,omitempty"`
	Names     map[string]string `json:"names,omitempty" yaml:"names,omitempty"`

	Description string `json:"description,omitempty" yaml:"description,omitempty"`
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

// New prepares a setup for the file at an absolute path. Paths outside its folder stay absolute.
// If path is empty they all do, and no document is written.
func New(setup admin.Setup, path string) *File {
	f := &File{Sources: map[string]source{}, Policy: map[string]rules{}, Documents: map[string][]byte{}}
	dir, _ := filepath.Split(path)
	for _, c := range setup.Sources {
		s := newSource(c, setup.Names[c.Namespace], dir)
		if document := setup.Documents[c.Namespace]; document != nil && path != "" {
			s.Document = relative(f.addDocument(path, c.Namespace, document), dir)
		}
		f.Sources[c.Namespace] = s
		f.note(c)
	}
	for _, r := range setup.Rules {
		f.Policy[r.Pattern] = append(f.Policy[r.Pattern], rule{r.Action, r.When, r.Caller, r.ByOther})
	}
	f.addSaved(setup)
	return f
}

// addDocument returns the document's path, such as team.shop.json for team.yaml.
func (f *File) addDocument(setupPath, namespace string, document []byte) string {
	stem := strings.TrimSuffix(setupPath, filepath.Ext(setupPath)) + "." + strings.ToLower(namespace) // some systems ignore case
	path := stem + ".json"
	for n := 2; f.Documents[path] != nil; n++ {
		path = fmt.Sprintf("%s-%d.json", stem, n)
	}
	// Indenting makes a change readable, but could take a large document past the limit on documents.
	const maxIndented = 4 << 20
	var indented bytes.Buffer
	if len(document) <= maxIndented && json.Indent(&indented, document, "", " ") == nil {
		document = indented.Bytes()
	}
	f.Documents[path] = slices.Concat(document, []byte("\n"))
	return path
}

func newSource(c sources.Config, names map[string]string, dir string) source {
	s := source{
		Kind: c.Kind, Location: relative(c.Location, dir), BaseURL: c.BaseURL, Command: slices.Clone(c.Command),
		Env: c.Env, SecretEnv: c.SecretEnv, Headers: headerNames(c.Credentials), Include: c.Include, Exclude: c.Exclude, Names: names,
		Reads: c.Reads, Writes: c.Writes, Sensitive: c.Sensitive, AtOnce: c.AtOnce, PerCaller: c.PerCaller, Description: c.Description, Cwd: relative(c.Dir, dir),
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
	if document := f.Sources[c.Namespace].Document; document != "" {
		add("its document was added as text, and is in " + document + ". Check that it holds no credential.")
	} else if c.Location == "" && len(c.Command) == 0 {
		add("its document was added as text, and is not in this file. Here, apply keeps it. To share it, export to a file.")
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
