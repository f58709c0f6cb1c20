package mcpserver

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/sources"
)

// decodeArguments reads a tool's input. usage is the tool's signature, for the error.
func decodeArguments(req *mcp.CallToolRequest, into any, usage string) error {
	if len(req.Params.Arguments) == 0 {
		return nil
	}
	// A misspelt dryRun must not become a real run.
	err := json.Unmarshal(unquote(req.Params.Arguments), into, json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		return nil
	}
	problem := "the arguments are not valid JSON"
	if bad, ok := errors.AsType[*json.SemanticError](err); ok {
		name := cmp.Or(strings.TrimPrefix(string(bad.JSONPointer), "/"), "the input")
		problem = name + " has the wrong type"
		if errors.Is(err, json.ErrUnknownName) {
			problem = name + " is not an argument"
		}
	}
	return sources.Errorf(sources.ArgumentError, "%s: %s", problem, usage)
}

// unquote mends the arguments of a client that sends numbers, booleans and lists as strings.
func unquote(arguments []byte) []byte {
	args, err := sources.ParseValue(arguments)
	if err != nil {
		return arguments // decoding reports it
	}
	changed := false
	for i, arg := range args.Members {
		want := kindOfArgument(arg.Name)
		if arg.Value.Kind != sources.String || want == sources.String {
			continue
		}
		value, err := sources.ParseValue(bytes.TrimSpace([]byte(cmp.Or(arg.Value.Text, "null"))))
		if err != nil && arg.Name == "queries" { // a query may hold both commas and spaces
			value, err = sources.Value{Kind: sources.Array}, nil
			for line := range strings.Lines(strings.TrimSpace(arg.Value.Text)) {
				value.Items = append(value.Items, sources.Value{Kind: sources.String, Text: line})
			}
		}
		if err != nil && want == sources.Array { // ids hold no commas or spaces
			value, err = sources.Value{Kind: sources.Array}, nil
			for _, id := range strings.FieldsFunc(arg.Value.Text, func(r rune) bool { return strings.ContainsRune(`, []'`, r) }) {
				value.Items = append(value.Items, sources.Value{Kind: sources.String, Text: id})
			}
		}
		if err == nil && (value.Kind == want || value.Kind == sources.Null && want != sources.Bool) {
			args.Members[i].Value, changed = value, true
		}
	}
	if changed {
		return args.JSON()
	}
	return arguments
}

func kindOfArgument(name string) sources.ValueKind {
	switch name {
	case "limit", "offset", "timeoutMs":
		return sources.Number
	case "dryRun", "plan":
		return sources.Bool
	case "ids", "approve", "queries":
		return sources.Array
	}
	return sources.String
}
