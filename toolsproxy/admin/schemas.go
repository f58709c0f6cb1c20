package admin

import (
	"encoding/json"

	"github.com/dotcall/dotcall/sources"
)

func field(name string, schema *sources.Schema) sources.Property {
	return sources.Property{Name: name, Schema: schema}
}

func text(description string, choices ...string) *sources.Schema {
	schema := &sources.Schema{Types: []string{"string"}, Description: description}
	for _, choice := range choices {
		schema.Enum = append(schema.Enum, json.RawMessage(`"`+choice+`"`))
	}
	return schema
}

func count() *sources.Schema { return &sources.Schema{Types: []string{"integer"}} }

func listOf(item *sources.Schema) *sources.Schema {
	return &sources.Schema{Types: []string{"array"}, Items: item}
}

func object(required []string, fields ...sources.Property) *sources.Schema {
	return &sources.Schema{Types: []string{"object"}, Properties: fields, Required: required, Closed: true}
}

func addSchema(kind sources.Kind, namespace sources.Property) *sources.Schema {
	schema := object([]string{"namespace", "url"}, namespace, field("url", text("The endpoint")))
	if takesBaseURL(kind) {
		schema.Properties[1].Schema = text("The base URL of an API that has no document")
	}
	if described, ok := kind.(sources.Described); ok && described.TakesDocument() {
		schema = object([]string{"namespace", "spec"}, namespace,
			field("spec", &sources.Schema{Types: []string{"string", "object", "bytes"}, Description: "A URL, JSON or YAML text, or an object"}),
			field("baseUrl", text("Where calls go, whatever the document says")))
	}
	auth := object([]string{"type"},
		field("type", text("", "bearer", "apiKey", "basic", "oauth2")),
		field("secret", text("The name of a secret that a person stored, never its value")),
		field("in", text("", "header", "query", "cookie")), field("name", text("")), field("username", text("")),
		field("flow", text("", "clientCredentials", "authorizationCode")), field("clientId", text("")),
		field("authorizationUrl", text("")), field("tokenUrl", text("")), field("scopes", listOf(text(""))),
		field("deviceUrl", text("")), field("clientUrl", text("")), field("tokenPath", text("")),
		field("params", &sources.Schema{Types: []string{"object"}, Additional: text("")}))
	auth.Closed = false // parseAuth has more to say about an unknown field
	schema.Properties = append(schema.Properties,
		field("headers", &sources.Schema{Types: []string{"object"}, Additional: text(""), Description: "Sent with every request"}),
		field("auth", &sources.Schema{OneOf: []*sources.Schema{auth, listOf(auth)}}),
		field("include", listOf(text("An id pattern, like orders.*"))),
		field("exclude", listOf(text(""))))
	return schema
}

func addedSchema() *sources.Schema {
	ids := listOf(text(""))
	return object([]string{"namespace", "tools", "skipped", "warnings"},
		field("namespace", text("")), field("tools", count()),
		field("groups", &sources.Schema{Types: []string{"object"}, Additional: count()}), field("moreGroups", count()), field("ids", ids),
		field("skipped", listOf(object([]string{"operation", "reason"}, field("operation", text("")), field("reason", text(""))))),
		field("warnings", listOf(text(""))), field("added", ids), field("changed", ids), field("removed", ids))
}

func sourceInfoSchema() *sources.Schema {
	return object([]string{"namespace", "kind", "tools"},
		field("namespace", text("")), field("kind", text("")), field("title", text("")), field("tools", count()))
}
