package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
)

// A codexServer is a table under mcp_servers in Codex's config.toml.
type codexServer struct {
	Command, Cwd, URL string
	Args              []scalar
	Env               map[string]scalar
	Enabled           *bool

	EnvVars        []codexVariable   `json:"env_vars"`
	BearerToken    string            `json:"bearer_token"`
	BearerVariable string            `json:"bearer_token_env_var"`
	Headers        map[string]scalar `json:"http_headers"`
	EnvHeaders     map[string]string `json:"env_http_headers"`
	Timeout        float64           `json:"tool_timeout_sec"`
	EnabledTools   []string          `json:"enabled_tools"`
	DisabledTools  []string          `json:"disabled_tools"`
}

var codexKeys = strings.Fields("command cwd url args env enabled env_vars bearer_token bearer_token_env_var http_headers env_http_headers tool_timeout_sec enabled_tools disabled_tools")

// A codexVariable is written as its name, or as a table that has its name.
type codexVariable struct{ Name string }

func (v *codexVariable) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		return json.Unmarshal(data, (*struct{ Name string })(v))
	}
	return json.Unmarshal(data, &v.Name)
}

// tomlLine matches a table's header or an assignment, neither of which can start a line of JSON.
var tomlLine = regexp.MustCompile(`(?m)^[ \t]*(\[[ \t]*"?mcp_servers\b|[\w.-]+[ \t]*=)`)

func isTOML(data []byte) bool { return !json.Valid(data) && tomlLine.Match(data) }

func parseCodexConfig(data []byte) (servers []clientServer, err error) {
	if bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > maxOpen {
		return nil, errTooManyServers
	}
	var file struct {
		Servers map[string]any `toml:"mcp_servers"`
	}
	if err := toml.Unmarshal(withoutFence(data), &file); err != nil {
		place := ""
		if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := wrong.Position()
			place = fmt.Sprintf(" at line %d, column %d", line, column)
		}
		return nil, fmt.Errorf(`it isn't valid TOML%s. Look for a missing quote or bracket, a name that is given twice, or a single \ between double quotes`, place)
	}
	for _, name := range slices.Sorted(maps.Keys(file.Servers)) {
		server := clientServer{name: name}
		var table codexServer
		// By way of JSON, a table is checked like any other client's entry.
		if entry, err := json.Marshal(file.Servers[name]); err != nil {
			server.err = errors.New("it has a number that isn't finite. Mend it in the file")
		} else {
			server.decode(entry, &table, codexKeys)
		}
		table.copyTo(&server)
		servers = append(servers, server)
	}
	return servers, nil
}

func (c codexServer) copyTo(s *clientServer) {
	s.Command, s.Args, s.Env, s.Cwd, s.URL, s.Enabled = c.Command, c.Args, c.Env, c.Cwd, c.URL, c.Enabled
	for i, arg := range s.Args { // Codex has no placeholders, so a ${name} is for the program, which is often a shell
		s.Args[i] = scalar(strings.ReplaceAll(string(arg), "${", dollar+"{"))
	}
	s.IncludeTools, s.DisabledTools = c.EnabledTools, c.DisabledTools
	const maxSeconds = 24 * 60 * 60
	if c.Timeout > 0 && c.Timeout <= maxSeconds {
		s.timeout = time.Duration(c.Timeout * float64(time.Second))
	} else if c.Timeout != 0 {
		s.leftOut = append(s.leftOut, "tool_timeout_sec")
	}
	for _, variable := range c.EnvVars {
		s.passed = append(s.passed, variable.Name)
	}
	s.Headers = map[string]scalar{}
	maps.Copy(s.Headers, c.Headers)
	for name, variable := range c.EnvHeaders {
		s.Headers[name] = scalar("${" + variable + "}")
	}
	if c.BearerVariable != "" {
		s.Headers["Authorization"] = scalar("Bearer ${" + c.BearerVariable + "}")
	} else if c.BearerToken != "" {
		s.Headers["Authorization"] = scalar("Bearer " + c.BearerToken)
	}
}
