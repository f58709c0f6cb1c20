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
	"slices"
	"strings"
	"unicode"

	"github.com/tailscale/hujson"
	"golang.org/x/text/unicode/norm"
)

// maxClientConfig leaves room for a client that keeps its history in the same file.
const maxClientConfig = 64 << 20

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

	name string
	err  error // why it can't be read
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

// parseClientConfig returns the servers in order of name. Its errors quote nothing from the file, which holds keys.
func parseClientConfig(data []byte) ([]clientServer, error) {
	data, err := standardJSON(data)
	if err != nil {
		return nil, err
	}
	type block map[string]json.RawMessage
	var file struct {
		MCPServers, Servers block
		MCP                 struct{ Servers block } // VS Code's settings.json
	}
	_ = json.Unmarshal(data, &file) // a setting of another shape is none of ours
	var servers []clientServer
	for _, block := range []block{file.MCPServers, file.Servers, file.MCP.Servers} {
		for _, name := range slices.Sorted(maps.Keys(block)) {
			server := clientServer{name: name}
			if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(block[name], &server)); ok {
				server.err = fmt.Errorf("its %s has the wrong type. Mend it in the file", cmp.Or(strings.ToLower(wrong.Field), "entry"))
			}
			servers = append(servers, server)
		}
	}
	if len(servers) == 0 {
		return nil, errors.New(`it lists no servers. They go in an object, like {"mcpServers": {"notes": {"command": "notes-server"}}}`)
	}
	return servers, nil
}

// standardJSON removes comments and trailing commas. It also takes a block that
// was copied from a README, with its code fence or without its outer braces.
func standardJSON(data []byte) ([]byte, error) {
	const maxOpen = 100_000 // hujson recurses without a limit
	if len(data) > maxClientConfig || bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > maxOpen {
		return nil, errors.New("it is too large for a list of servers. Copy its mcpServers block to a file of its own")
	}
	data = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)) + "\n")
	if fenced, ok := bytes.CutPrefix(bytes.TrimSpace(data), []byte("```")); ok {
		data = bytes.TrimSuffix(bytes.TrimLeftFunc(fenced, unicode.IsLetter), []byte("```"))
	}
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

func (s clientServer) location() string { return cmp.Or(s.URL, s.ServerURL, s.HTTPURL) }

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
	if slices.Contains([]string{".vscode", ".cursor"}, filepath.Base(dir)) {
		dir = filepath.Dir(dir)
	}
	return dir, err
}
