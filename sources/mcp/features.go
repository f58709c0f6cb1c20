package mcp

import (
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/sources"
)

// keyMethod begins the Key of a feature's tool.
const keyMethod = "method:"

// A feature is a request for resources or prompts, which scripts call as a read-only tool. Its name begins with an
// underscore and a letter. No tool of the server's own gets such a name, so the two never meet, even in a pattern's group.
type feature struct {
	name, method  string
	summary, text string
	input, output *sources.Schema
	// items names the member that holds a page's items, if the method lists.
	items string
}

var features = []feature{
	{
		name: "_resources.list", method: "resources/list", items: "resources",
		summary: "List the server's resources: its files, documents and data",
		text:    "Gives every page. Pass a uri to _resources.read. _resources.templates lists those that take parameters.",
		input:   arguments(""),
		output:  arrayOf(object("uri name", texts("uri name title description mimeType"), field("size", "integer", ""))),
	},
	{
		name: "_resources.templates", method: "resources/templates/list", items: "resourceTemplates",
		summary: "List the server's resource templates",
		text:    "Gives every page. Pass a uriTemplate to _resources.read as its uri, with variables.",
		input:   arguments(""),
		output:  arrayOf(object("uriTemplate name", texts("uriTemplate name title description mimeType"))),
	},
	{
		name: "_resources.read", method: "resources/read",
		summary: "Read a resource by its URI, or by a template",
		text:    "Gives its contents, each with text or a blob. _resources.list and _resources.templates say what there is.",
		input: arguments("uri", field("uri", "string", "A resource's uri, or with variables a uriTemplate."),
			field("variables", "object", "The template's values by name: each a string, a number or a list of them.")),
		output: arrayOf(object("uri", texts("uri mimeType text"), field("blob", "bytes", ""))),
	},
	{
		name: "_prompts.list", method: "prompts/list", items: "prompts",
		summary: "List the server's prompts, with their arguments",
		text:    "Gives every page. Pass a name to _prompts.get.",
		input:   arguments(""),
		output: arrayOf(object("name", texts("name title description"),
			[]sources.Property{{Name: "arguments", Schema: arrayOf(object("name", texts("name description"), field("required", "boolean", "")))}})),
	},
	{
		name: "_prompts.get", method: "prompts/get",
		summary: "Get a prompt's messages, with its arguments filled in",
		text:    "_prompts.list says what there is.",
		input: arguments("name", texts("name"),
			[]sources.Property{{Name: "arguments", Schema: &sources.Schema{Types: []string{"object"}, Additional: &sources.Schema{Types: []string{"string"}}}}}),
		output: object("messages", texts("description"), []sources.Property{{Name: "messages", Schema: arrayOf(object("role content", texts("role"),
			[]sources.Property{{Name: "content", Schema: &sources.Schema{Types: []string{"string", "bytes", "object"}}}}))}}),
	},
}

// featureOf returns nil for a tool of the server's own.
func featureOf(tool sources.Tool) *feature {
	if i := slices.IndexFunc(features, func(f feature) bool { return tool.Key == keyMethod+f.method }); i >= 0 {
		return &features[i]
	}
	return nil
}

// featureTools returns the tools for what a server declares.
func featureTools(declared *sdk.ServerCapabilities) (tools []sources.Tool) {
	if declared == nil {
		return nil
	}
	has := map[string]bool{"resources": declared.Resources != nil, "prompts": declared.Prompts != nil}
	for _, f := range features {
		if group, _, _ := strings.Cut(f.method, "/"); !has[group] {
			continue
		}
		tool := sources.Tool{Name: f.name, Key: keyMethod + f.method, Summary: f.summary, ReadOnly: true}
		for _, property := range f.input.Properties {
			tool.Text.Params = append(tool.Text.Params, property.Name)
		}
		tools = append(tools, tool)
	}
	return tools
}

func (f *feature) description() *sources.Description {
	return &sources.Description{Text: f.summary + ". " + f.text, Input: f.input, Output: f.output}
}

// object takes the required names with spaces between them.
func object(required string, properties ...[]sources.Property) *sources.Schema {
	return &sources.Schema{Types: []string{"object"}, Required: strings.Fields(required), Properties: slices.Concat(properties...)}
}

func arguments(required string, properties ...[]sources.Property) *sources.Schema {
	schema := object(required, properties...)
	schema.Closed = true
	return schema
}

func arrayOf(item *sources.Schema) *sources.Schema {
	return &sources.Schema{Types: []string{"array"}, Items: item}
}

func field(name, typ, description string) []sources.Property {
	return []sources.Property{{Name: name, Schema: &sources.Schema{Types: []string{typ}, Description: description}}}
}

// texts takes the names of string properties with spaces between them.
func texts(names string) (properties []sources.Property) {
	for name := range strings.FieldsSeq(names) {
		properties = append(properties, field(name, "string", "")...)
	}
	return properties
}
