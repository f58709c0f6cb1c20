package folder

import (
	"encoding/json"

	"github.com/dotcall/dotcall/sources"
)

// A tool is one of the four that every folder has.
type tool struct {
	name, summary string
	readOnly      bool
	// keywords are further words that a search finds it by.
	keywords    []string
	description sources.Description
	// prepare sets the call's Action and Invoke. The path is clean.
	prepare func(s *source, call *sources.Call, path string, args sources.Value) error
}

var filePath = field("path", "string", "Relative to the folder, like reports/may.csv")

var tools = []tool{
	{
		name: "list", summary: "List the files in a folder", readOnly: true, keywords: []string{"directory", "browse"}, prepare: (*source).prepareList,
		description: sources.Description{
			Text:  "Lists one level, sorted by name.",
			Input: arguments(nil, field("path", "string", "A subfolder, like reports. The default is the folder itself")),
			Output: &sources.Schema{Types: []string{"array"}, Items: object([]string{"name", "path", "type", "modified"},
				field("name", "string", ""), field("path", "string", "What the other tools take"),
				sources.Property{Name: "type", Schema: &sources.Schema{
					Types: []string{"string"}, Enum: []json.RawMessage{[]byte(`"file"`), []byte(`"folder"`), []byte(`"link"`), []byte(`"other"`)},
				}},
				field("size", "integer", "A file's size in bytes"), field("modified", "string", "An ISO 8601 time"))},
		},
	},
	{
		name: "read", summary: "Read a file", readOnly: true, keywords: []string{"open", "load", "csv"}, prepare: (*source).prepareRead,
		description: sources.Description{
			Text:   "Gives a File, whose type comes from its extension. Use await file.text() or CSV.parse(file), or pass it to an upload.",
			Input:  arguments([]string{"path"}, filePath),
			Output: &sources.Schema{Types: []string{"bytes"}},
		},
	},
	{
		name: "write", summary: "Write a file, or replace one", keywords: []string{"save", "create", "export", "csv"}, prepare: (*source).prepareWrite,
		description: sources.Description{
			Text:   "Writes the whole file at once, and makes its parent folders. A string is written as UTF-8, such as that of CSV.stringify(rows).",
			Input:  arguments([]string{"path", "content"}, filePath, sources.Property{Name: "content", Schema: &sources.Schema{Types: []string{"string", "bytes"}}}),
			Output: object([]string{"path", "size", "replaced"}, field("path", "string", ""), field("size", "integer", ""), field("replaced", "boolean", "")),
		},
	},
	{
		name: "remove", summary: "Remove a file or an empty folder", keywords: []string{"delete"}, prepare: (*source).prepareRemove,
		description: sources.Description{
			Text:   "Removes it for good: there is no trash.",
			Input:  arguments([]string{"path"}, filePath),
			Output: object([]string{"removed"}, field("removed", "string", "Its path")),
		},
	},
}

func listTools() (list []sources.Tool) {
	for _, t := range tools {
		text := sources.Text{Description: t.description.Text, Tags: append([]string{"local", "disk"}, t.keywords...)}
		for _, property := range t.description.Input.Properties {
			text.Params = append(text.Params, property.Name)
		}
		list = append(list, sources.Tool{Name: t.name, Key: t.name, Summary: t.summary, ReadOnly: t.readOnly, Text: text})
	}
	return list
}

func findTool(key string) (*tool, error) {
	for i := range tools {
		if tools[i].name == key {
			return &tools[i], nil
		}
	}
	return nil, sources.Errorf(sources.SourceError, "a folder has no tool %q in this version of dotcall. Refresh the source", key)
}

func field(name, typeName, description string) sources.Property {
	return sources.Property{Name: name, Schema: &sources.Schema{Types: []string{typeName}, Description: description}}
}

func object(required []string, properties ...sources.Property) *sources.Schema {
	return &sources.Schema{Types: []string{"object"}, Required: required, Properties: properties}
}

func arguments(required []string, properties ...sources.Property) *sources.Schema {
	schema := object(required, properties...)
	schema.Closed = true
	return schema
}
