package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tailscale/hujson"
	"golang.org/x/text/unicode/norm"
)

// maxClientConfig leaves room for a client that keeps its history in the same file.
const maxClientConfig = 64 << 20

// maxOpen bounds the brackets in a file, since hujson and go-toml recurse.
const maxOpen = 100_000

// A clientServer is one server in an MCP client's configuration.
type clientServer struct {
	Command   string
	Args      []scalar
	Env       map[string]scalar
	EnvFile   string
	Cwd       string
	URL       string
	ServerURL string
	HTTPURL   string
	Headers   map[string]scalar

	Disabled                                  bool
	Enabled                                   *bool
	DisabledTools, ExcludeTools, IncludeTools []string

	name    string
	project string        // the folder of the project that it belongs to, if any
	repeats bool          // an earlier server is the same
	passed  []string      // the variables that it gets from the client's environment, if they are set
	timeout time.Duration // on one call
	leftOut []string      // the keys that dotcall has no use for
	err     error         // why it can't be read
}

// A scalar is a string, or a number or boolean that stands for one.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == '{' || data[0] == '[' || string(data) == "null" {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

// A serverBlock maps names to servers.
type serverBlock map[string]json.RawMessage

// parseClientConfig returns the servers in order of name, and then those of each project. Its errors quote nothing from the file, which holds keys.
func parseClientConfig(data []byte) (servers []clientServer, err error) {
	switch {
	case len(data) > maxClientConfig:
		return nil, errTooManyServers
	case isTOML(data):
		servers, err = parseCodexConfig(data)
	default:
		servers, err = parseJSONConfig(data)
	}
	if err == nil && len(servers) == 0 {
		return nil, errors.New(`it lists no servers. They go in an object, like {"mcpServers": {"notes": {"command": "notes-server"}}}, or in TOML under [mcp_servers.notes]`)
	}
	return servers, err
}

var errTooManyServers = errors.New("it is too large for a list of servers. Copy its servers to a file of their own")

func parseJSONConfig(data []byte) ([]clientServer, error) {
	data, err := standardJSON(data)
	if err != nil {
		return nil, err
	}
	var file struct {
		MCPServers, Servers serverBlock
		MCP                 struct{ Servers serverBlock } // VS Code's settings.json
		Projects            map[string]struct {           // Claude Code's, by folder
			MCPServers         serverBlock
			DisabledMCPServers []string
		}
	}
	_ = json.Unmarshal(data, &file) // a setting of another shape is none of ours
	servers := slices.Concat(file.MCPServers.read(), file.Servers.read(), file.MCP.Servers.read())
	for _, folder := range slices.Sorted(maps.Keys(file.Projects)) {
		project := file.Projects[folder]
		for _, server := range project.MCPServers.read() {
			server.Disabled = server.Disabled || slices.Contains(project.DisabledMCPServers, server.name)
			// A program is started in its project, so only a remote server can be the same in two.
			server.repeats = server.Command == "" && slices.ContainsFunc(servers, func(other clientServer) bool {
				other.project, other.repeats = "", false
				return reflect.DeepEqual(other, server)
			})
			server.project = filepath.Clean(folder)
			servers = append(servers, server)
		}
	}
	return servers, nil
}

// carried lists the keys of a server that are read, or that say nothing more than those do.
var carried = strings.Fields("command args env envfile cwd url serverurl httpurl headers disabled enabled disabledtools excludetools includetools type transport")

func (b serverBlock) read() (servers []clientServer) {
	for _, name := range slices.Sorted(maps.Keys(b)) {
		server := clientServer{name: name}
		server.decode(b[name], &server, carried)
		servers = append(servers, server)
	}
	return servers
}

// decode reads a server's entry, and notes the keys that have a value and aren't among those known.
func (s *clientServer) decode(entry json.RawMessage, into any, known []string) {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(entry, into)); ok {
		s.err = fmt.Errorf("its %s has the wrong type. Mend it in the file", cmp.Or(strings.ToLower(wrong.Field), "entry"))
	}
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(entry, &fields) // reported above
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		isEmpty := slices.Contains([]string{"[]", "{}", `""`, "null"}, string(bytes.Join(bytes.Fields(fields[key]), nil)))
		if !isEmpty && !slices.Contains(known, strings.ToLower(key)) {
			s.leftOut = append(s.leftOut, key)
		}
	}
}

// standardJSON removes comments and trailing commas. It also takes a block that
// was copied from a README, with its code fence or without its outer braces.
func standardJSON(data []byte) ([]byte, error) {
	if json.Valid(data) {
		return data, nil
	}
	if bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > maxOpen {
		return nil, errTooManyServers
	}
	data = withoutFence(data)
	if text := bytes.TrimSpace(data); len(text) == 0 || text[0] == '"' {
		data = slices.Concat([]byte("{"), data, []byte("}"))
	}
	standard, err := hujson.Standardize(data)
	if err != nil {
		place, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ":")
		return nil, fmt.Errorf("it isn't valid JSON at %s. Comments and trailing commas are fine; look for a missing comma, quote or brace, or a single \\ in a path", place)
	}
	return standard, nil
}

// withoutFence also gives every line the same ending.
func withoutFence(data []byte) []byte {
	data = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)) + "\n")
	if fenced, ok := bytes.CutPrefix(bytes.TrimSpace(data), []byte("```")); ok {
		return bytes.TrimSuffix(bytes.TrimLeftFunc(fenced, unicode.IsLetter), []byte("```"))
	}
	return data
}

func (s clientServer) location() string { return cmp.Or(s.URL, s.ServerURL, s.HTTPURL) }

// unused names the keys that aren't carried over, with those that only the other sort of server has a use for.
func (s clientServer) unused() []string {
	names, local := slices.Clone(s.leftOut), strings.TrimSpace(s.Command) != ""
	for name, unused := range map[string]bool{
		"url": local && s.location() != "", "headers": local && len(s.Headers) > 0,
		"args": !local && len(s.Args) > 0, "env": !local && len(s.Env)+len(s.passed) > 0, "envFile": !local && s.EnvFile != "", "cwd": !local && s.Cwd != "",
	} {
		if unused {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (s clientServer) isDotcall() bool {
	const defaultPort = "4790"
	if u, err := url.Parse(s.location()); strings.EqualFold(s.name, "dotcall") || err == nil && u.Port() == defaultPort && u.Path == "/mcp" {
		return true
	}
	words := strings.Fields(s.Command)
	for _, arg := range s.Args {
		words = append(words, string(arg))
	}
	isProgram := func(word string) bool { // also as a module with a version, or an image with a tag
		word = strings.ToLower(word[strings.LastIndexAny(word, `/\`)+1:])
		return word == "dotcall" || word == "dotcall.exe" || strings.HasPrefix(word, "dotcall@") || strings.HasPrefix(word, "dotcall:")
	}
	i := slices.IndexFunc(words, isProgram)
	return isProgram(s.Command) || i >= 0 && slices.Contains(words[i:], "mcp")
}

// namespaceFor turns a name such as "Brave Search" into braveSearch.
func namespaceFor(name string) string {
	const maxLength = 40 // leaves room in the names of its secrets
	name = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1 // an accent
		}
		return r
	}, norm.NFD.String(name))
	namespace := ""
	for _, word := range strings.FieldsFunc(name, func(r rune) bool { return !isWordRune(r) }) {
		if word == strings.ToUpper(word) {
			word = strings.ToLower(word)
		}
		namespace += strings.ToUpper(word[:1]) + word[1:]
	}
	if namespace == "" || !unicode.IsLetter(rune(namespace[0])) {
		namespace = "Mcp" + namespace
	}
	namespace = strings.ToLower(namespace[:1]) + namespace[1:min(len(namespace), maxLength)]
	if slices.Contains([]string{"executor", "search", "describe", "then", "toJSON"}, namespace) {
		return namespace + "Mcp"
	}
	return namespace
}

func isWordRune(r rune) bool {
	return r < unicode.MaxASCII && (r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r))
}

// workspaceOf returns the folder that a file's relative paths start from.
func workspaceOf(path string) (string, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if slices.Contains([]string{".vscode", ".cursor", ".codex"}, filepath.Base(dir)) {
		dir = filepath.Dir(dir)
	}
	return dir, err
}
